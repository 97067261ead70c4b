"""Ranges, marks and counters for Python programs. They do nothing unless the process is traced."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

from . import _recorder
from ._imports import when_imported
from ._recorder import native

_Function = TypeVar("_Function", bound=Callable[..., Any])
_NAMES_KEPT = 1024
# The releases of PyTorch with which tests/interop/annotated_models.py has passed.
_KNOWN_DYNAMO = [(2, minor) for minor in (5, 6, 7, 8, 9, 10, 12, 13, 14)]


class Run:
    """What `with ... as` gives: one run of a range. Untraced, that is the range itself."""

    __slots__ = ()

    def set(self, /, **values: object) -> None:
        """Gives the run values, which are recorded when it ends."""


class Range(Run):
    """What range() returns: a context manager and a decorator. Threads and tasks may share one.

    In a traced process it returns the native half's type instead, which borrows the methods of this one.
    """

    # Without an __init__, which would double the cost of making one.
    __slots__ = "_name", "_values", "_twin"
    _name: object
    _values: dict[str, object]

    def __enter__(self) -> Run:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        pass

    def __call__(self, function: _Function) -> _Function:
        if isinstance(function, type):
            raise TypeError(f"libtrace.range decorates functions, and {function.__name__} is a class")
        if not _recorder.is_attached:
            _recorder.note_bare(function, self)
            return function
        if isinstance(function, (classmethod, staticmethod)):
            return cast(_Function, type(function)(self(function.__func__)))
        from ._decorators import decorated

        if self._name is not None:
            return cast(_Function, decorated(function, recording(self)))
        name = getattr(function, "__qualname__", type(function).__name__)
        return cast(_Function, decorated(function, native.make(name, self._values)))

    def set(self, /, **values: object) -> None:
        """As set_values(), for the innermost run of this range."""
        if _recorder.is_attached:
            _set_innermost(recording(self), values)

    def __reduce__(self) -> tuple[object, ...]:
        return _made, (self._name, self._values)


class Inert(Run):
    """What compiled code has for a range, and for a run of it."""

    def __enter__(self) -> Inert:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def __call__(self, function: object) -> object:
        return function


def ignore(*arguments: object, **values: object) -> None:
    pass


def _made(name: object, values: dict[str, object]) -> Any:
    if _recorder.is_attached:
        return native.make(name, values)
    made = Range()
    made._name, made._values = name, values
    return made


def recording(range: Any) -> Any:
    """A range that was made before the process was traced has a native twin."""
    if isinstance(range, native.Range):
        return range
    if not hasattr(range, "_twin"):
        range._twin = native.make(range._name, range._values)
    return range._twin


def _set_innermost(range: object, values: dict[str, object]) -> None:
    from ._blocks import innermost_run

    if run := innermost_run(range, sys._getframe()):
        run.set(**values)


# Untraced, finding a range costs less than making one.
_by_name: dict[object, Range] = {}


@overload
def range(name: str | None = None, /, **values: object) -> Range: ...


@overload
def range(function: _Function, /) -> _Function: ...


def range(subject: Any = None, /, **values: object) -> Any:
    """Times a `with` block, or each call of a decorated function. The name defaults to the function's."""
    if not values:
        try:
            return _by_name[subject]
        except (KeyError, TypeError):
            pass
    if type(subject) is not str:
        return _range_of_other(subject, values)
    if _recorder.is_attached:
        return native.make(subject, values)
    made = Range()
    made._name = subject
    made._values = values
    if not values:
        if len(_by_name) >= _NAMES_KEPT:
            _by_name.clear()
        _by_name[subject] = made
    return made


def _range_of_other(subject: Any, values: dict[str, object]) -> Any:
    if callable(subject) or isinstance(subject, classmethod):
        return _made(None, values)(subject)
    return _made(values.pop("name", None) if subject is None else subject, values)


def set_values(**values: object) -> None:
    """Gives values to the innermost range around the caller, such as a decorator's. They are recorded when it ends."""
    if _recorder.is_attached:
        _set_innermost(None, values)


def mark(name: str, /, **values: object) -> None:
    """Records an instant."""
    if _recorder.is_attached:
        native.emit(False, name, values)


def counter(name: str, /, value: object = None, **values: object) -> None:
    """Records numbers that change over time: counter("loss", 0.5), or counter("queue", waiting=3, running=1)."""
    if _recorder.is_attached:
        native.emit(True, name, values if value is None else {"value": value, **values})


def _start_recording() -> None:
    from ._blocks import enter, leave

    def refuse(*arguments: object) -> None:
        raise TypeError("call libtrace.range() to make one")

    for method in "__call__", "set", "__reduce__":
        setattr(native.Range, method, getattr(Range, method))
    native.Range.__new__ = native.Pushed.__new__ = native.Held.__new__ = refuse
    setattr(Range, "__enter__", lambda self: enter(recording(self), sys._getframe(1)))
    setattr(Range, "__exit__", lambda self, *exception: leave(recording(self), sys._getframe(1)))
    _by_name.clear()


def _teach_dynamo(module: object) -> None:
    try:
        version = sys.modules["torch"].__version__
        release = tuple(map(int, version.split(".")[:2]))
        if release < _KNOWN_DYNAMO[0]:
            raise RuntimeError("it is older than 2.5")
        if release in _KNOWN_DYNAMO:
            from ._dynamo import teach
        else:
            from ._dynamo_public import teach
        teach()
        problem = release not in _KNOWN_DYNAMO and f"{version} is not known, so ranges also cost more"
    except Exception as error:
        problem = str(error) or type(error).__name__
    if problem and _recorder.is_attached:
        print(f"libtrace: with this PyTorch, annotations may break compiled graphs: {problem}", file=sys.stderr)


range_in_python = range
_recorder.when_attached(_start_recording)
_recorder.attach_to_preload()
if _recorder.is_attached and not TYPE_CHECKING:
    range = native.range
when_imported("torch._dynamo", _teach_dynamo)
