"""The way to the native half, preload/api/python_package/. Until attach() has been called, nothing is recorded."""

from __future__ import annotations

import _weakref
import ctypes
import sys
from collections.abc import Callable
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any

native: Any = ModuleType("libtrace._native_half")
is_attached = False
# What the other modules do when recording becomes possible.
_on_attach: list[Callable[[], None]] = []
# The functions that the decorator has returned as they were, and their ranges, for a later libtrace.capture().
left_bare: dict[Any, list[Any]] = {}


def when_attached(function: Callable[[], None]) -> None:
    if is_attached:
        function()
    else:
        _on_attach.append(function)


def note_bare(function: Any, range: object) -> None:
    if isinstance(function, (classmethod, staticmethod)):
        function = function.__func__
    try:
        left_bare.setdefault(_weakref.ref(function, left_bare.pop), []).append(range)
    except TypeError:  # it cannot be hashed, or referred to weakly
        left_bare[type(function).__name__] = []


def add_values(self: Any, /, **values: object) -> None:
    """Gives this run of a range values, which are recorded when it ends."""
    self.values = native.make(None, {**self.values._values, **values} if self.values else values)


def _flags_offset() -> int:
    """Where a code object has its flags: the one word that holds them in each of two objects."""
    codes = [eval(source).__code__ for source in ("lambda *a: 0", "lambda **k: (yield)")]
    words = [memoryview(ctypes.string_at(id(code), CodeType.__basicsize__ & ~3)).cast("i") for code in codes]
    return 4 * list(zip(*words)).index((codes[0].co_flags, codes[1].co_flags))


def _with_statement() -> tuple[int, int]:
    """The operation that only a `with` statement has, and how many bytes before the call of __enter__ it is."""
    from opcode import opmap

    if "LOAD_SPECIAL" in opmap:
        return opmap["LOAD_SPECIAL"], 2
    return opmap.get("BEFORE_WITH") or opmap["SETUP_WITH"], 0


def _for_the_native_half() -> SimpleNamespace:
    """The fields of `struct package`."""
    from . import _blocks, _greenlets, _tasks, _values
    from .annotate import range_in_python

    def make_range(passed: tuple[Any, ...], keywords: tuple[str, ...] = ()) -> object:
        count = len(passed) - len(keywords)
        return range_in_python(*passed[:count], **dict(zip(keywords, passed[count:])))

    with_opcode, with_distance = _with_statement()
    return SimpleNamespace(
        str_type=str, int_type=int, float_type=float, bool_type=bool, make_range=make_range,
        enter=_blocks.enter, leave=_blocks.leave, greenlet_creator=_greenlets.creator, innermost=_tasks.innermost,
        of_async_generators=_tasks.of_async_generators, running_generator=_tasks.running_generator,
        plain_text=_values.plain_text, values=_values,
        type_offset=object.__basicsize__ - ctypes.sizeof(ctypes.c_void_p), flags_offset=_flags_offset(),
        with_opcode=with_opcode, with_distance=with_distance)


def attach(library: ctypes.CDLL) -> None:
    """From now on, annotations go to this library, which must stay loaded. Only the first call does anything."""
    global is_attached
    if is_attached:
        return
    # It needs the interpreter's lock, however the library was opened.
    prototype = ctypes.PYFUNCTYPE(ctypes.c_bool, ctypes.py_object, ctypes.py_object)
    if not prototype(("libtrace_python_install", library))(native, _for_the_native_half()):
        raise RuntimeError(f"{sys.executable} does not export CPython's functions")
    from . import _greenlets, _tasks

    native.Range._values = property(native.values_of)
    native.Pushed.set = native.Held.set = add_values
    _greenlets.watch(_tasks.innermost, native)
    for function in _on_attach:
        function()
    is_attached = True


def attach_to_preload() -> None:
    program = ctypes.PyDLL(None)
    try:
        if hasattr(program, "libtrace_emit"):
            attach(program)
    except (AttributeError, KeyError, RuntimeError, ValueError) as error:
        print(f"libtrace: Python's annotations are not recorded: {error}", file=sys.stderr)
