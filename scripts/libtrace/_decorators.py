"""Wraps a function in a range. The wrapper is of the function's kind, since frameworks call each in its own way."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Generator
from types import CoroutineType
from typing import Any

from . import _tasks


class _Awaiting:
    """The rest of a call that returned a coroutine. It ends the range even if nobody awaits that."""

    __slots__ = "held", "coroutine"

    def __init__(self) -> None:
        self.held: _tasks.Held | None = None
        self.coroutine: Any = None

    def end(self) -> None:
        held, self.held = self.held, None
        if held:
            _tasks.stop(held)

    def __del__(self) -> None:
        self.end()
        # Ours was closed, cancelled or forgotten before it began, and has given any warning that is due.
        if self.coroutine is not None and inspect.getcoroutinestate(self.coroutine) == inspect.CORO_CREATED:
            self.coroutine.close()


async def _await(rest: _Awaiting) -> Any:
    coroutine, rest.coroutine = rest.coroutine, None
    try:
        if rest.held:
            _tasks.take(rest.held)
        return await coroutine
    finally:
        rest.end()


def _covering(rest: _Awaiting, coroutine: Any, held: _tasks.Held) -> Coroutine[Any, Any, Any]:
    _tasks.release(held)
    rest.held, rest.coroutine = held, coroutine
    covering: Any = _await(rest)
    covering.__name__, covering.__qualname__ = coroutine.__name__, coroutine.__qualname__
    return covering  # type: ignore[no-any-return]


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
        inner = [inspect.getattr_static(function, "__wrapped__", None), inspect.getattr_static(function, "__call__", None)]
    elif hasattr(function, "__wrapped__"):
        inner = [function.__wrapped__]
    else:
        passes_all_on = getattr(getattr(function, "__code__", None), "co_flags", 0) & inspect.CO_VARARGS
        inner = [item for item in _cell_contents(function) if inspect.isfunction(item)] if passes_all_on else []
    return layers > 0 and any(_wraps_coroutine_function(item, layers - 1) for item in inner if item is not None)


def call_for_coroutine(range: Any, function: Any, arguments: Any, keywords: Any) -> Any:
    # Made before the coroutine, so that garbage collection finalises it first.
    rest = _Awaiting()
    held = rest.held = _tasks.start(range, sys._getframe(), may_move=True)
    try:
        result = function(*arguments, **keywords)
    except BaseException:
        rest.end()
        raise
    if type(result) is CoroutineType:
        return _covering(rest, result, held)
    rest.end()
    return result


def _plain(function: Callable[..., Any], range: Any) -> Callable[..., Any]:
    gives_coroutines = _wraps_coroutine_function(function)

    def surprised(coroutine: Any) -> Any:
        nonlocal gives_coroutines
        gives_coroutines = True
        return _covering(_Awaiting(), coroutine, _tasks.start(range, sys._getframe(), may_move=True))

    def plain(*arguments: Any, **keywords: Any) -> Any:
        if gives_coroutines:
            return call_for_coroutine(range, function, arguments, keywords)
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
    return functools.wraps(function)(_wrapper(function, range))
