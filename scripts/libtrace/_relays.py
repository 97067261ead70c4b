"""Gives a capture the functions that were decorated before it, when the decorator returned them as they were.

The program holds those by now in places that we cannot know. So each has its code exchanged, for the length of the
capture, for a relay that passes the call to a decorated copy.
"""

from __future__ import annotations

import functools
import inspect
import sys
import weakref
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

from . import _recorder

_TARGET = "_libtrace_target"
_CALL = f"{_TARGET}(*arguments, **keywords)"
# By a function's flag: Python wants the code that replaces its own to be of the same kind.
_FORMS = {
    0: ("def", f"return {_CALL}"),
    inspect.CO_GENERATOR: ("def", f"return (yield from {_CALL})"),
    inspect.CO_COROUTINE: ("async def", f"return await {_CALL}"),
    inspect.CO_ASYNC_GENERATOR: ("async def", f"""inner = {_CALL}
        from libtrace._decorators import _first_step
        step = _first_step(inner)
        while True:
            try:
                item = await step
            except StopAsyncIteration:
                return
            try:
                step = inner.asend((yield item))
            except BaseException as error:
                step = inner.athrow(error)"""),
}
_KINDS = sum(_FORMS)

# Each function that has a relay, and its copy.
_relayed: weakref.WeakKeyDictionary[FunctionType, FunctionType] = weakref.WeakKeyDictionary()


@functools.cache
def _relay_code(kind: int, cells: int) -> CodeType:
    """It must also have as many free variables."""
    keyword, body = _FORMS[kind]
    names = ", ".join(f"cell{i}" for i in range(cells))
    scope: dict[str, Any] = {}
    exec(compile(f"""def outer({names}):
    {keyword} relay(*arguments, {_TARGET}, **keywords):
        {f"nonlocal {names}" if names else ""}
        {body}
    return relay""", "<libtrace relay>", "exec"), scope)
    return scope["outer"](*[None] * cells).__code__  # type: ignore[no-any-return]


def _is_compiled(function: FunctionType) -> bool:
    """torch.compile watches the code that it has read through weak references, and would start over."""
    return "torch._dynamo" in sys.modules and weakref.getweakrefcount(function.__code__) > 0


def _relay(function: FunctionType, ranges: list[Any]) -> None:
    code = function.__code__
    copy = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, function.__closure__)
    functools.update_wrapper(copy, function)
    copy.__kwdefaults__, copy.__dict__ = function.__kwdefaults__, dict(vars(function))
    target: Callable[..., Any] = copy
    for range in ranges:
        target = range(target)
    relay = _relay_code(code.co_flags & _KINDS, len(code.co_freevars))
    _relayed[function] = copy
    vars(function).setdefault("__wrapped__", copy)  # for inspect.signature()
    # Before the code that needs it, since another thread may call meanwhile.
    function.__kwdefaults__ = {**(copy.__kwdefaults__ or {}), _TARGET: target}
    function.__code__ = relay.replace(co_flags=relay.co_flags | code.co_flags & inspect.CO_ITERABLE_COROUTINE)


def _restore(function: FunctionType, copy: FunctionType) -> None:
    function.__code__, function.__kwdefaults__ = copy.__code__, copy.__kwdefaults__
    if vars(function).get("__wrapped__") is copy:
        del vars(function)["__wrapped__"]
    del _relayed[function]


def begin() -> list[str]:
    """Returns the names of those that cannot be recorded."""
    missed = []
    for reference, ranges in list(_recorder.left_bare.items()):
        if isinstance(reference, str):
            missed.append(reference)
            continue
        function = reference()
        if function is None or function in _relayed:
            continue
        if isinstance(function, FunctionType) and not _is_compiled(function):
            _relay(function, ranges)
        else:
            missed.append(getattr(function, "__qualname__", type(function).__name__))
    return missed


def end() -> None:
    for function, copy in list(_relayed.items()):
        if not _is_compiled(function):
            _restore(function, copy)
