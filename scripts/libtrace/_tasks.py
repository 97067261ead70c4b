"""Ranges that are held while other code may run on their thread, and the tasks that they belong to.

A task is a contextvars.Context: asyncio, uvloop, trio and greenlet each give theirs one, and switch it with them.
A variable in it names the task's innermost range. A new task has a copy of its creator's, and so knows its parent.
"""

from __future__ import annotations

import _thread
import os
import sys
import weakref
from collections import OrderedDict
from contextvars import ContextVar
from types import FrameType
from typing import Any

from . import _greenlets
from ._recorder import add_values, native

# TASK_NONE of format/args.h: the range has a parent and children, but is not given whatever a task pushes.
_NO_TASK = 1

# Re-entrant, because garbage collection can end a range between any two lines.
_lock = _thread.RLock()  # type: ignore[attr-defined]
os.register_at_fork(after_in_child=_lock._at_fork_reinit)


def lock() -> Any:
    """Guards the lists of open ranges. At shutdown a daemon thread may have been stopped while it held the lock."""
    return _thread.RLock() if sys.is_finalizing() else _lock  # type: ignore[attr-defined]


def newest(ranges: OrderedDict[Any, None], order: Any = reversed) -> Any:
    while True:
        try:
            return next(order(ranges), None)
        except RecursionError:
            raise
        except RuntimeError:  # changed by garbage collection between the two calls
            pass


class Task:
    __slots__ = "context", "address", "thread", "creator", "ranges", "_by_range"

    def __init__(self, context: object, creator: Held | None) -> None:
        # Weak, since the program's variables must die with their task. The address alone is soon another task's.
        self.context = weakref.ref(self.__class__ if context is None else context)
        self.address = 0 if context is None else id(context)
        self.thread = _thread.get_ident()
        self.creator = creator
        self.ranges: OrderedDict[Held, None] = OrderedDict()  # the open ones, innermost last
        self._by_range: dict[object, OrderedDict[Held, None]] | None = None  # the same, once it has been needed

    def add(self, held: Held) -> None:
        self.ranges[held] = None
        if self._by_range is not None:
            self._by_range.setdefault(held.range, OrderedDict())[held] = None

    def remove(self, held: Held) -> None:
        del self.ranges[held]
        if self._by_range and (runs := self._by_range.get(held.range)):
            runs.pop(held, None)
            if not runs:
                self._by_range.pop(held.range, None)

    def innermost_of(self, range: object) -> Any:
        if range is None:
            return newest(self.ranges)
        if self._by_range is None:
            self._by_range = {}
            for held in list(self.ranges):
                self.add(held)
        return newest(self._by_range.get(range) or OrderedDict())


class Held:
    """One run of an async range, which `with ... as` gives."""

    range: object
    id: int
    serial: int
    address: int  # the task that its start names
    values: object = None  # for its end: a native range that carries them
    task: Task | None = None
    generator = 0  # the id of the async generator's range within which it began
    # It has ended as the innermost of a task whose variable could not be set to `outer`, and so still names it.
    is_stale = False
    outer: Held | None = None

    set = add_values


innermost: ContextVar[Held | None] = ContextVar("libtrace")
# Generators' open ranges, by their frame's address. They are no task's, since a generator yields with them open.
of_generators: dict[int, list[Held]] = {}
of_async_generators: dict[int, list[Held]] = {}  # some of the same


def _own_and_inherited() -> tuple[Task | None, Held | None]:
    """The running task, if it has had a range lately, and the range in which it was made."""
    last = innermost.get(None)
    task = last and last.task
    if task and task.context() is native.context():
        return task, task.creator
    while last and last.is_stale:
        last = last.outer
    return None, last or (_greenlets.creator(innermost) if _greenlets.current else None)


def _running_task() -> Task:
    task, creator = _own_and_inherited()
    if task:
        return task
    context = native.context()
    if context is None:
        innermost.set(None)  # gives the thread or the greenlet a Context
        context = native.context()
    return Task(context, creator)


def enclosing(range: object) -> Any:
    """The running task's innermost run of a range, or of any if that is None; else the one in which it was made."""
    task, creator = _own_and_inherited()
    with lock():
        if held := task and task.innermost_of(range):
            return held
        while creator and range not in (None, creator.range) and creator.task:
            held = creator.task.innermost_of(range)
            creator = held if held and held.serial < creator.serial else creator.task.creator
    return creator if creator and range in (None, creator.range) else None


def _running_generator(frame: FrameType | None) -> int:
    """The innermost range of the nearest async generator that runs this frame."""
    while frame:
        if ranges := of_async_generators.get(id(frame)):
            return ranges[-1].id
        frame = frame.f_back
    return 0


def _parent(own: Held | None, creator: Held | None, generator: int) -> int:
    if generator and not (own and own.generator == generator):
        return generator
    around = own or creator
    return around.id if around else 0


def adopter() -> int:
    """The range of which a push is part, unless the running task's address will say so."""
    last = innermost.get(None)
    if last and last.task and last.address == id(last.task.context()) == id(native.context()):
        if not last.is_stale and not of_async_generators:
            return 0  # the common case, which the rest would also find
    task, creator = _own_and_inherited()
    with lock():
        own = newest(task.ranges) if task else None
        parent = _parent(own, creator, _running_generator(sys._getframe()) if of_async_generators else 0)
    return 0 if own and own.id == parent and own.address != _NO_TASK else parent


def _record_start(range: object, frame: FrameType | None, task: Task, address: int) -> Held:
    held = Held()
    held.range, held.address = range, address
    if of_async_generators:
        held.generator = _running_generator(frame)
    parent = _parent(newest(task.ranges) if task.ranges else None, task.creator, held.generator)
    held.id, held.serial = native.start(range, frame, address, parent)
    return held


def _add(held: Held, task: Task) -> None:
    if task.address:
        held.task = task
        task.add(held)
        innermost.set(held)


def _try_set_innermost(task: Task, held: Held | None) -> bool:
    context: Any = task.context()
    if context is native.context():
        innermost.set(held)
        return True
    # On another thread, entering the Context could make that thread's own attempt fail.
    if context is None or task.thread != _thread.get_ident():
        return False
    try:
        context.run(innermost.set, held)
    except RuntimeError:  # it is running, and has called this one
        return False
    return True


def _remove(held: Held) -> None:
    task = held.task
    if not task or held not in task.ranges:
        return
    was_innermost = len(task.ranges) == 1 or newest(task.ranges) is held
    task.remove(held)
    outer = (newest(task.ranges) if task.ranges else None) or task.creator
    if _try_set_innermost(task, outer):
        held.task = None  # or a task that starts its successor would keep all before it
    elif was_innermost:
        held.outer, held.is_stale = outer, True


def start(range: object, frame: FrameType | None, may_move: bool = False) -> Held:
    """A range of the running task. If it may move, release() and take() give it to another."""
    task = _running_task()
    with lock():
        held = _record_start(range, frame, task, _NO_TASK if may_move else task.address)
        _add(held, task)
    return held


def start_in_generator(range: object, frame: FrameType, generator: int, is_async: bool) -> Held:
    task, creator = _own_and_inherited()
    with lock():
        held = _record_start(range, frame, task or Task(None, creator), _NO_TASK if is_async else 0)
        ranges = of_generators.setdefault(generator, [])
        ranges.append(held)
        if is_async:
            of_async_generators[generator] = ranges
    return held


def _true_task(held: Held) -> int:
    """The task whose pushes are part of the range, if its start did not name that; else 0."""
    if not held.task:
        return 0
    if held.task.context() is None:
        return _NO_TASK  # it has outlived its task, whose address may be another's by now
    return held.task.address if held.address == _NO_TASK else 0


def stop(held: Held, generator: int = 0) -> None:
    with lock():
        native.stop(held.id, held.values, held.address, _true_task(held))
        _remove(held)
        if generator:
            ranges = of_generators[generator]
            del ranges[-1 if ranges[-1] is held else ranges.index(held)]
            if not ranges:
                del of_generators[generator]
                of_async_generators.pop(generator, None)


def release(held: Held) -> None:
    with lock():
        _remove(held)


def take(held: Held) -> None:
    task = _running_task()
    with lock():
        _add(held, task)
