"""Python's share of the ranges that are held while other code may run. The tasks are the native half's, in held.c."""

from __future__ import annotations

import _thread
import os
import sys
from contextvars import ContextVar
from types import FrameType
from typing import Any

from ._recorder import native

# `enum holder`
TASK, ANY_TASK, _ASYNC_GENERATOR, _GENERATOR = range(4)

innermost: ContextVar[Any] = ContextVar("libtrace")
# Generators' open ranges, by their frame's address. They are no task's, since a generator yields with them open.
of_generators: dict[int, list[Any]] = {}
of_async_generators: dict[int, list[Any]] = {}  # some of the same

# Re-entrant, because garbage collection can end a range between any two lines.
_lock = _thread.RLock()  # type: ignore[attr-defined]
os.register_at_fork(after_in_child=_lock._at_fork_reinit)


def lock() -> Any:
    """Guards Python's lists of open ranges. At shutdown a daemon thread may have been stopped while it held it."""
    return _thread.RLock() if sys.is_finalizing() else _lock  # type: ignore[attr-defined]


def running_generator() -> int:
    """The innermost range of the nearest async generator that runs the caller."""
    frame: FrameType | None = sys._getframe()
    while frame:
        for held in of_async_generators.get(id(frame), ())[-1:]:
            return int(held.id)
        frame = frame.f_back
    return 0


def start_in_generator(range: object, frame: FrameType, generator: int, is_async: bool) -> Any:
    held = native.start(range, frame, _ASYNC_GENERATOR if is_async else _GENERATOR)
    with lock():
        ranges = of_generators.setdefault(generator, [])
        ranges.append(held)
        if is_async:
            of_async_generators[generator] = ranges
    return held


def stop_in_generator(held: Any, generator: int) -> None:
    native.stop(held)
    with lock():
        ranges = of_generators[generator]
        del ranges[-1 if ranges[-1] is held else ranges.index(held)]
        if not ranges:
            del of_generators[generator]
            of_async_generators.pop(generator, None)
