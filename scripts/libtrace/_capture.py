"""libtrace.capture(): records in an interpreter that was started without the preload."""

from __future__ import annotations

import copy
import ctypes
import functools
import itertools
import os
import shutil
import tempfile
import threading
import warnings
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _imports, _native, _recorder, _relays, annotate
from .errors import TraceError

if TYPE_CHECKING:
    from .reading import Trace as _Tables
else:
    _Tables = object

SONAME = "libtrace-capture.so.1"
# The result, then the parameters, as in preload/late/late.c.
FUNCTIONS: dict[str, list[Any]] = {
    "setting": [ctypes.c_char_p, ctypes.c_size_t],
    "accepts": [ctypes.c_bool, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_char_p],
    "begin": [ctypes.c_char_p, ctypes.POINTER(ctypes.c_char_p)],
    "attach": [None],
    "notice_imports": [None],
    "end": [None],
    "said": [ctypes.c_char_p],
}
# The extension modules of the sources that the library attaches to.
EXTENSIONS = ("torch._C", "onnxruntime.capi.onnxruntime_pybind11_state")
TABLES = ("ranges", "marks", "counters", "args", "links", "processes", "losses", "with_args")

# Guards `_running`, and every call of the library. A signal handler may come back here.
_lock = threading.RLock()
_running: Capture | None = None


@functools.cache
def _library() -> ctypes.PyDLL:
    try:
        loaded = ctypes.PyDLL(_native.path_of(SONAME), os.RTLD_LOCAL)
        for name, (result, *parameters) in FUNCTIONS.items():
            function = getattr(loaded, f"libtrace_capture_{name}")
            function.restype, function.argtypes = result, parameters
    except (OSError, AttributeError) as error:
        raise TraceError(f"cannot load libtrace's capture library: {error}") from None
    return loaded


def _on_import(module: object) -> None:
    with _lock:
        _library().libtrace_capture_notice_imports()


def _range_methods() -> dict[str, object]:
    return {name: vars(annotate.Range)[name] for name in ("__enter__", "__exit__")}


_IS_PRELOADED = _recorder.is_attached
_UNTRACED_METHODS = _range_methods()


@functools.cache
def _traced_methods() -> dict[str, object]:
    try:
        _recorder.attach(_library())
    except (AttributeError, KeyError, RuntimeError, ValueError) as error:
        raise TraceError(f"Python's annotations cannot be recorded: {error}") from None
    return _range_methods()


def _switch_annotations(is_on: bool) -> None:
    """Between captures, they cost what they do in a program that is never traced."""
    if _IS_PRELOADED:
        return
    for name, method in (_traced_methods() if is_on else _UNTRACED_METHODS).items():
        setattr(annotate.Range, name, method)
    _recorder.is_attached = is_on
    annotate._by_name.clear()


def _attach() -> list[str]:
    """Returns what cannot be recorded."""
    _switch_annotations(True)
    missed = _relays.begin()
    for name in EXTENSIONS:
        _imports.when_imported(name, _on_import)
    _library().libtrace_capture_attach()
    if not missed:
        return _said()
    return [*_said(), "these were decorated before the capture, and are compiled or no plain functions, "
            f"so their ranges are not recorded: {', '.join(missed)}"]


def _said() -> list[str]:
    lines: list[bytes] = list(iter(_library().libtrace_capture_said, None))
    return [os.fsdecode(line).removeprefix("libtrace: ") for line in lines]


def _warn(lines: list[str]) -> None:
    for line in lines:
        warnings.warn(f"libtrace: {line}", RuntimeWarning, stacklevel=3)


def _word(keyword: str, value: object) -> bytes:
    if isinstance(value, bool):
        value = "on" if value else "off"
    elif isinstance(value, (list, tuple, set, frozenset)):
        if not value:
            raise TraceError(f"{keyword}: the list is empty")
        value = ",".join(map(str, value))
    if keyword in ("out", "ring_dir") and isinstance(value, (str, bytes, os.PathLike)):
        # The library took note of the working directory as it was loaded.
        value = os.path.join(os.getcwd().replace("%", "%%"), os.path.expanduser(os.fsdecode(value)))
    word = os.fsencode(str(value))
    if b"\0" in word:
        raise TraceError(f"{keyword}: {value!r} holds a NUL character")
    return word


def _variables(settings: dict[str, object]) -> ctypes.Array[ctypes.c_char_p]:
    """The settings as the environment would give them to a preload."""
    library = _library()
    names = itertools.takewhile(bool, map(library.libtrace_capture_setting, itertools.count()))
    keywords = [name.decode().lower() for name in names]
    variables = []
    for keyword, value in settings.items():
        if keyword not in keywords:
            raise TraceError(f"'{keyword}' is not a setting; the settings are {', '.join(keywords)}")
        word = _word(keyword, value)
        if not library.libtrace_capture_accepts(keywords.index(keyword), keyword.encode(), word):
            raise TraceError(_said()[-1])
        variables.append(f"LIBTRACE_{keyword.upper()}=".encode() + word)
    return (ctypes.c_char_p * (len(variables) + 1))(*variables)


def _remove(directory: str, pid: int) -> None:
    if pid == os.getpid():
        shutil.rmtree(directory, ignore_errors=True)


def _stop(ending: Capture | None) -> list[str]:
    """Ends that capture if it is running. Returns what the library has to say."""
    global _running
    with _lock:
        if ending is None or ending is not _running:
            return []
        try:
            _library().libtrace_capture_end()
        finally:
            _running = None
            _switch_annotations(False)
            _relays.end()
        return _said()


def _leave_to_parent() -> None:
    global _lock
    _lock = threading.RLock()
    if _running:
        _running._why_unreadable = "this capture belongs to the process that forked this one"
    _stop(_running)


os.register_at_fork(after_in_child=_leave_to_parent)


class Capture(_Tables):
    """What capture() returns. After its block it has all that a Trace has, which is read on first use."""

    def __init__(self, settings: dict[str, object]) -> None:
        self._settings = {keyword: value for keyword, value in settings.items() if value is not None}
        self._path: Path | None = None
        self._trace: _Tables | None = None
        self._why_unreadable = "this capture has not begun: use it in a `with` statement"

    def _begin(self) -> None:
        settings = dict(self._settings)
        if "out" not in settings:
            directory = tempfile.mkdtemp(prefix="libtrace-")
            weakref.finalize(self, _remove, directory, os.getpid())
            settings["out"] = directory.replace("%", "%%")
        self._variables = _variables(settings)
        path = _library().libtrace_capture_begin(self._variables)
        if not path:
            raise TraceError(_said()[-1])
        self._path, self._why_unreadable = Path(os.fsdecode(path)), ""

    def __enter__(self) -> Capture:
        global _running
        with _lock:
            if _running:
                raise TraceError("a capture is running already, and a process has one at a time; "
                                 "to time a part of it, use libtrace.range()")
            if self._path:
                raise TraceError("this capture has ended: call libtrace.capture() for another")
            _library()
            try:
                _running = self
                self._begin()
                _warn(_attach())
            except BaseException:
                _stop(self)
                raise
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        _warn(_stop(self))

    @property
    def path(self) -> Path:
        """The trace file, for tracectl and read(). Without `out` it lasts as long as this object."""
        if not self._path:
            raise TraceError(self._why_unreadable)
        return self._path

    def _tables(self) -> _Tables:
        if self is _running or self._why_unreadable:
            raise TraceError(self._why_unreadable or "this capture is still running: its tables come after the block")
        if self._trace is None:
            # Not before the block: pandas is slow to import, and would change the order of the program's imports.
            from ._reader import Reader
            from .reading import read_whole

            reader = Reader(self.path, [])
            self._trace = read_whole(reader, args=True)
            reader.warn(depth=1)
        return self._trace

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            if name not in TABLES:
                raise AttributeError(f"'Capture' object has no attribute {name!r}")
            return getattr(self._tables(), name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *TABLES]

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is a Trace, which needs no file."""
        return copy.copy, (self._tables(),)

    def __repr__(self) -> str:
        return repr(self._trace) if self._trace else f"<libtrace.Capture {self._path or 'not begun'}>"


def capture(**settings: object) -> Capture:
    """Records a `with` block, on all threads, and needs no preload.

    The keywords are the settings of `tracectl record`, such as categories="+python" or buffer="4MiB".
    `out` is a directory that keeps the trace.
    """
    return Capture(settings)
