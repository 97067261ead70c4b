"""Wraps a function in a range. The wrapper is of the function's kind, since frameworks call each in its own way."""

from __future__ import annotations

import ctypes
import functools
import inspect
import sys
import weakref
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Generator
from types import CoroutineType
from typing import Any

from . import _tasks
from ._recorder import native

# For _dynamo_public.py, which changes the wrappers that there are, and those to come.
wrappers: weakref.WeakSet[Callable[..., Any]] = weakref.WeakSet()
on_wrapper: Callable[[Any], None] = wrappers.add
is_compiling: Callable[[], bool] | None = None


class _Rest:
    """What is left of a call that returned a coroutine, for as long as ours has not begun to await that."""

    __slots__ = "coroutine", "key", "__weakref__"

    def __init__(self, coroutine: Coroutine[Any, Any, Any], held: Any) -> None:
        self.coroutine, self.key = coroutine, id(coroutine)
        _unawaited[self.key] = held, weakref.ref(self, functools.partial(_abandon, self.key))

    def __del__(self) -> None:
        # At shutdown the weak reference is garbage too, and does not call back.
        _abandon(self.key)


# By the address of the program's coroutine, since a reference would keep alive whatever that refers to.
_unawaited: dict[int, tuple[Any, object]] = {}


def _abandon(address: int, rest: object = None) -> None:
    """Ours was closed, cancelled or forgotten before it began, and gives any warning that is due.

    The program's must not warn too. A weak reference calls back before any garbage is finalised, in whatever order.
    """
    held, _ = _unawaited.pop(address, (None, None))
    if not held:
        return
    held.set(awaited=False)
    native.stop(held)
    coroutine = ctypes.cast(address, ctypes.py_object).value
    if inspect.getcoroutinestate(coroutine) == inspect.CORO_CREATED:
        coroutine.close()


async def _await(rest: _Rest) -> Any:
    # Another finaliser may have saved this coroutine from the garbage, after the range had ended.
    held, _ = _unawaited.pop(rest.key, (None, None))
    if not held:
        return await rest.coroutine
    try:
        native.take(held)
        return await rest.coroutine
    finally:
        native.stop(held)


def _covering(coroutine: Any, held: Any) -> Any:
    if id(coroutine) in _unawaited:  # it is returned a second time, and can be awaited only once
        native.stop(held)
        return coroutine
    native.release(held)
    covering: Any = _await(_Rest(coroutine, held))
    covering.__name__, covering.__qualname__ = coroutine.__name__, coroutine.__qualname__
    return covering


def _cell_contents(function: Any) -> list[Any]:
    contents = []
    for cell in getattr(function, "__closure__", None) or ():
        try:
            contents.append(cell.cell_contents)
        except ValueError:  # not assigned yet
            pass
    return contents


def _wraps_coroutine_function(function: Any, layers: int = 8) -> bool:
    if inspect.iscoroutinefunction(function):
        return True
    if isinstance(function, functools.partial):
        inner = [function.func]
    elif not inspect.isroutine(function):
        inner = [inspect.getattr_static(function, name, None) for name in ("__wrapped__", "__call__")]
    elif hasattr(function, "__wrapped__"):
        inner = [function.__wrapped__]
    else:
        passes_all_on = getattr(getattr(function, "__code__", None), "co_flags", 0) & inspect.CO_VARARGS
        inner = [item for item in _cell_contents(function) if inspect.isfunction(item)] if passes_all_on else []
    return layers > 0 and any(_wraps_coroutine_function(item, layers - 1) for item in inner if item is not None)


def _records(range: object) -> bool:
    """False in a wrapper that was pickled, and has come to a process that is not traced."""
    return isinstance(range, getattr(native, "Range", ()))


def _call_for_coroutine(range: Any, function: Any, arguments: Any, keywords: Any) -> Any:
    if not _records(range):
        return function(*arguments, **keywords)
    held, result = native.start(range, sys._getframe(), _tasks.ANY_TASK), None
    try:
        result = function(*arguments, **keywords)
    finally:
        if not isinstance(result, CoroutineType):
            native.stop(held)
    return _covering(result, held) if isinstance(result, CoroutineType) else result


def _plain(function: Callable[..., Any], range: Any) -> Callable[..., Any]:
    """A pushed range cannot be held, so we must know beforehand of a coroutine: by the function, or a past call."""
    gives_coroutines = _wraps_coroutine_function(function)

    def surprised(coroutine: Any) -> Any:
        nonlocal gives_coroutines
        gives_coroutines = True
        if not _records(range):
            return coroutine
        return _covering(coroutine, native.start(range, sys._getframe(), _tasks.ANY_TASK))

    def plain(*arguments: Any, **keywords: Any) -> Any:
        if is_compiling and is_compiling():
            return function(*arguments, **keywords)
        if gives_coroutines:
            return _call_for_coroutine(range, function, arguments, keywords)
        with range:
            result = function(*arguments, **keywords)
        return surprised(result) if isinstance(result, CoroutineType) else result

    return plain


def _first_step(generator: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """Hides a generator from the event loop, which at shutdown would close it while its wrapper does too."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(None, None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def _wrapper(function: Callable[..., Any], range: Any) -> Callable[..., Any]:
    def generator(*arguments: Any, **keywords: Any) -> Generator[Any, Any, Any]:
        with range:
            return (yield from function(*arguments, **keywords))

    async def coroutine(*arguments: Any, **keywords: Any) -> Any:
        with range:
            return await function(*arguments, **keywords)

    async def async_generator(*arguments: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        with range:
            inner = function(*arguments, **keywords)
            step = _first_step(inner)
            while True:
                try:
                    item = await step
                except StopAsyncIteration:
                    return
                try:
                    step = inner.asend((yield item))
                except BaseException as error:
                    step = inner.athrow(error)

    if inspect.isasyncgenfunction(function):
        return async_generator
    if inspect.iscoroutinefunction(function):
        return coroutine
    return generator if inspect.isgeneratorfunction(function) else _plain(function, range)


def decorated(function: Callable[..., Any], range: Any) -> Callable[..., Any]:
    wrapper = _wrapper(function, range)
    on_wrapper(wrapper)
    return functools.wraps(function)(wrapper)
