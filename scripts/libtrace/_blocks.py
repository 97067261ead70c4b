"""Entering and leaving a range in any way but a function's or a coroutine's `with`, which is the native half's.

The frames tell who holds the range, and so whether it is pushed, a task's or a generator's. They also tell which of a
shared range's runs is the one that ends.
"""

from __future__ import annotations

import _thread
import sys
import weakref
from collections import OrderedDict
from operator import attrgetter
from types import FrameType
from typing import Any

from . import _greenlets, _tasks
from ._recorder import native

# As in the module inspect, which is slow to import.
_GENERATOR, _COROUTINE, _ITERABLE_COROUTINE, _ASYNC_GENERATOR = 0x20, 0x80, 0x100, 0x200
_SUSPENDS = _GENERATOR | _COROUTINE | _ASYNC_GENERATOR
_ENTERING = "__enter__", "__aenter__", "enter_context", "enter_async_context"
_LEAVING = "__exit__", "__aexit__"


class _Block:
    """A run that no `with` statement of the range's own will end."""

    __slots__ = "run", "generator", "keys", "kept"

    run: Any  # a native.Held or a native.Pushed
    generator: int  # the address of the frame that may yield with it open, or 0
    keys: list[tuple[int, ...]]
    kept: list[object]  # so that no other object gets an address that is in use here


# The open blocks, oldest first, under each of their _ways_to_end().
_open: dict[tuple[int, ...], OrderedDict[_Block, None]] = {}
# By a frame's address, the runs that its `with` statements hold, as in a _Block. Only that frame changes its list.
_statements: dict[int, list[tuple[Any, int]]] = {}


def _enters_for_its_caller(frame: FrameType) -> bool:
    """Whether this is another context manager, an ExitStack or a @contextmanager that has a range inside."""
    if frame.f_code.co_flags & (_GENERATOR | _ASYNC_GENERATOR):
        return frame.f_back is not None and frame.f_back.f_code.co_name in _ENTERING[:2]
    return frame.f_code.co_name in _ENTERING


def _suspending_frame(frame: FrameType | None) -> FrameType | None:
    while frame and (not frame.f_code.co_flags & _SUSPENDS or _enters_for_its_caller(frame)):
        frame = frame.f_back
    return frame


def _yields_values(frame: FrameType) -> bool:
    code = frame.f_code
    return not code.co_flags & (_COROUTINE | _ITERABLE_COROUTINE) and code.co_name != "__await__"


def _ends_within_a_step(frame: FrameType) -> bool:
    """Whether an async generator's `with` statement is over before the consumer runs again, as a coroutine's is."""
    if not frame.f_code.co_flags & _ASYNC_GENERATOR or not native.is_at_with(frame):
        return False
    from ._yields import may_yield_within

    return not may_yield_within(frame.f_code, frame.f_lasti)


def _is_loop_running() -> bool:
    get_loop = getattr(sys.modules.get("asyncio"), "_get_running_loop", None)
    return bool(get_loop and get_loop())


def _can_be_pushed(frame: FrameType) -> bool:
    """Whether the range will end before its thread turns to other work."""
    helper = frame
    while frame.f_back and _enters_for_its_caller(frame):
        helper, frame = frame, frame.f_back
    if frame.f_code.co_flags & _SUSPENDS or _greenlets.is_switchable():
        return False
    if native.is_at_with(frame):
        return True
    return helper.f_code.co_name == "enter_context" and not _suspending_frame(frame) and not _is_loop_running()


def _token(owner: object, kept: list[object]) -> int:
    """Stands for an object even after its death. An object has one plain weak reference, however often it is made."""
    try:
        kept.append(weakref.ref(owner))
    except TypeError:
        return id(owner)
    return id(kept[-1])


def _ways_to_end(range: object, frame: FrameType | None, kept: list[object]) -> list[tuple[int, ...]]:
    """The same context manager or function, the same task, or anything: the best sign first."""
    task = _token(native.context(), kept) if native.context() is not None else _thread.get_ident()
    if frame and frame.f_code.co_argcount and frame.f_code.co_name in _ENTERING + _LEAVING:
        caller = _token(frame.f_locals.get(frame.f_code.co_varnames[0]), kept), 0
    else:
        caller = id(frame), task
    return [(id(range), *caller), (id(range), 0, task), (id(range),)]


def _begin(range: object, frame: FrameType | None, kept: list[object]) -> tuple[Any, int]:
    if frame and frame.f_code.co_flags & _COROUTINE and frame.f_code.co_name not in _ENTERING:
        return native.start(range, frame, _tasks.TASK), 0  # as the rest would also find
    if frame and _can_be_pushed(frame):
        return native.push(range, frame), 0
    # In a greenlet, a plain function's `with` statement still ends before any generator around it yields.
    is_plain_with = frame and not frame.f_code.co_flags & _SUSPENDS and native.is_at_with(frame)
    holder = None if is_plain_with else _suspending_frame(frame)
    if frame and holder and _yields_values(holder) and not _ends_within_a_step(frame):
        if frame.f_code.co_name not in _ENTERING and not native.is_at_with(frame):
            kept.append(holder)  # the range may outlive the generator
        is_async = bool(holder.f_code.co_flags & _ASYNC_GENERATOR)
        return _tasks.start_in_generator(range, frame, id(holder), is_async), id(holder)
    return native.start(range, frame, _tasks.TASK), 0


def enter(range: object, frame: FrameType | None) -> Any:
    if frame and native.is_at_with(frame):
        begun = _begin(range, frame, [])
        _statements.setdefault(id(frame), []).append(begun)
        return begun[0]
    block = _Block()
    block.kept = []
    block.run, block.generator = _begin(range, frame, block.kept)
    block.keys = _ways_to_end(range, frame, block.kept)
    with _tasks.lock():
        for key in block.keys:
            # Again if garbage collection has just emptied the list, and so removed it.
            while block not in _open.get(key, ()):
                _open.setdefault(key, OrderedDict())[block] = None
    return block.run


def _first(blocks: OrderedDict[_Block, None], order: Any) -> Any:
    while True:
        try:
            return next(order(blocks), None)
        except RecursionError:
            raise
        except RuntimeError:  # changed by garbage collection between the two calls
            pass


def _find(range: object, frame: FrameType | None) -> Any:
    kept: list[object] = []
    for key in _ways_to_end(range, frame, kept):
        if blocks := _open.get(key):
            # Work that is handed to another task or thread mostly ends in the order in which it began.
            return _first(blocks, reversed if key[1:] else iter)
    return None


def _take_block(range: object, frame: FrameType | None) -> tuple[Any, int]:
    with _tasks.lock():
        block = _find(range, frame)
        if not block:
            return None, 0
        for key in block.keys:
            if blocks := _open.get(key):
                blocks.pop(block, None)
                if not blocks:
                    _open.pop(key, None)
    return block.run, block.generator


def leave(range: object, frame: FrameType | None) -> None:
    held = _statements.get(id(frame))
    if held and held[-1][0].range is range:
        run, generator = held.pop()
        if not held:
            del _statements[id(frame)]
    else:
        run, generator = _take_block(range, frame)
    if generator:
        _tasks.stop_in_generator(run, generator)
    elif isinstance(run, native.Held):
        native.stop(run)
    elif run:
        native.pop(run)


def _held_by_statement(range: object, frame: FrameType | None) -> Any:
    """The run that the nearest `with` statement holds, of those that are pushed or a generator's."""
    pushed = native.top()
    while pushed and not (pushed.frame and range in (None, pushed.range)):
        pushed = pushed.outer
    while frame:
        if pushed and pushed.frame == id(frame):
            return pushed
        for held in reversed(_tasks.of_generators.get(id(frame), ())):
            if range in (None, held.range):
                return held
        frame = frame.f_back
    return None


def innermost_run(range: object, frame: FrameType | None) -> Any:
    """The innermost run around the caller, of `range` unless that is None. None if there is none."""
    nearest, pushed = _held_by_statement(range, frame), native.top()
    while pushed and pushed is not nearest and (pushed.frame or range not in (None, pushed.range)):
        pushed = pushed.outer
    of_task = native.enclosing(range)
    if isinstance(nearest, native.Held) and not (of_task and of_task.generator == nearest.id):
        return nearest  # a generator's: the others are its consumer's, however late they began
    # A pushed range that has the serial of a task's began after it.
    return max(filter(None, (pushed, nearest, of_task)), key=attrgetter("serial"), default=None)
