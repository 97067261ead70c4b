"""As _dynamo.py, for a release whose private tables we do not know. Annotations cost more this way, and a graph break
within a range leaves that function to Python. But what compiles untraced also compiles traced."""

from __future__ import annotations

import sys
from typing import Any

from . import _blocks, _decorators, _recorder, _values, annotate

_compiler = sys.modules["torch"].compiler
_is_compiling = _compiler.is_dynamo_compiling
# Dynamo would otherwise compile all that these call, where it has left their caller to Python.
_enter, _leave = _compiler.disable(_blocks.enter), _compiler.disable(_blocks.leave)


def _substitute(function: Any, stand_in: Any) -> None:
    # A function of its own for each, since the compiler makes it stand for the original.
    _compiler.substitute_in_graph(function, skip_signature_check=True)(lambda *a, **k: stand_in(*a, **k))


def _range(subject: object = None, /, **values: object) -> object:
    return subject if callable(subject) else annotate.Inert()


def _unless_compiling(function: Any, stand_in: Any) -> Any:
    outside = _compiler.disable(function)
    return lambda *a, **k: stand_in(*a, **k) if _is_compiling() else outside(*a, **k)


def _enter_unless_compiling(self: object) -> object:
    return annotate.Inert() if _is_compiling() else _enter(annotate.recording(self), sys._getframe(1))


def _leave_unless_compiling(self: object, *exception: object) -> None:
    if not _is_compiling():
        _leave(annotate.recording(self), sys._getframe(1))


_decorate = _unless_compiling(annotate.Range.__call__, lambda self, function: function)
_set = _unless_compiling(annotate.Range.set, annotate.ignore)


def _give_own_code(wrapper: Any) -> None:
    """Wrappers that share theirs would use up its allowance of recompilations."""
    wrapper.__code__ = wrapper.__code__.replace()


def _teach_native_half() -> None:
    _decorators.on_wrapper, _decorators.is_compiling = _give_own_code, _is_compiling
    for wrapper in list(_decorators.wrappers):
        _give_own_code(wrapper)
    native = _recorder.native
    for kind in annotate.Range, native.Range:
        setattr(kind, "__enter__", _enter_unless_compiling)
        setattr(kind, "__exit__", _leave_unless_compiling)
    native.Range.__call__, native.Range.set = _decorate, _set
    native.Pushed.set = native.Held.set = _unless_compiling(_recorder.add_values, annotate.ignore)
    native.emit = _compiler.disable(native.emit)
    _values.plain_value = _compiler.disable(_values.plain_value)
    _substitute(native.range, _range)


def teach() -> None:
    for function in annotate.mark, annotate.counter, annotate.set_values:
        _substitute(function, annotate.ignore)
    _substitute(annotate.range_in_python, _range)
    setattr(annotate.Range, "__call__", _decorate)
    setattr(annotate.Range, "set", _set)
    _recorder.when_attached(_teach_native_half)
