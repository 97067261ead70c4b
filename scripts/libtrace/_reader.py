"""Owns the library's readers and batches. Each is freed with its last reference, so never under a running thread."""

import ctypes
import datetime
import itertools
import numbers
import os
import warnings
import weakref
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Union

import numpy as np
from numpy.typing import NDArray

from . import _native
from .errors import LossWarning, TraceError

OnePath = Union[str, bytes, "os.PathLike[str]", "os.PathLike[bytes]"]
Paths = Union[OnePath, Iterable[OnePath]]
Array = NDArray[Any]
# Columns by table and name, as libtrace/batch.h lists them.
Piece = dict[str, dict[str, Array]]

LOSS_WORDS = {
    "dropped": "records dropped",
    "unmatched": "ends without a beginning",
    "damaged": "damaged chunks or files",
    "missing_rings": "processes whose last events may be missing",
    "skipped": "events skipped",
}
WARNINGS_SHOWN = 5


def c_string(text: OnePath, what: str) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise TraceError(f"{what}: {text!r} holds a NUL character")
    return encoded


def filter_word(keyword: str, value: object) -> str:
    if isinstance(value, datetime.timedelta):
        return f"{value // datetime.timedelta(microseconds=1)}us"
    if isinstance(value, (str, numbers.Real)) and not isinstance(value, bool):
        return str(value)
    raise TraceError(f"{keyword}: {value!r} is neither text nor a number")


def filter_options(filters: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """The options of tracectl that these keywords stand for."""
    listed = itertools.takewhile(lambda entry: entry.name, _native.library().libtrace_filters())
    placeholders = {entry.name.decode(): entry.value for entry in listed}
    names = {f"{name}_" if name in ("from", "in") else name: name for name in placeholders}
    for keyword, value in filters.items():
        if keyword not in names:
            raise TraceError(f"'{keyword}' is not a filter; the filters are {', '.join(names)}")
        name = names[keyword]
        if placeholders[name] is None:
            yield from [(name, "")] if value else []
        elif value is not None:
            several = isinstance(value, Iterable) and not isinstance(value, (str, bytes))
            values: Any = value if several else [value]
            if isinstance(value, Mapping):
                values = [f"{pattern}={group}" for pattern, group in value.items()]
            words = [filter_word(keyword, one) for one in values]
            if not words and name != "group":
                raise TraceError(f"{keyword}: the list is empty")
            yield from ((name, word) for word in ([",".join(words)] if placeholders[name] == b"LIST" else words))


class Reader:
    def __init__(self, paths: Paths, options: Iterable[tuple[str, str]]) -> None:
        self.library = _native.library()
        self.handle = self.library.libtrace_reader_new()
        if not self.handle:
            raise MemoryError
        weakref.finalize(self, self.library.libtrace_reader_free, self.handle)
        self.messages: dict[bytes, None] = {}
        # A built-in, because a KeyboardInterrupt in a Python callback would be swallowed.
        self.on_warning = _native.WarningHandler(self.messages.__setitem__)
        self.library.libtrace_on_warning(self.handle, self.on_warning, None)
        self.skipped = 0
        self.told = self.losses()
        for name, word in options:
            value = c_string(word, name)
            self.check(self.library.libtrace_set_categories(self.handle, value) if name == "category"
                       else self.library.libtrace_set_filter(self.handle, name.encode(), value))
        several = [paths] if isinstance(paths, (str, bytes, os.PathLike)) else paths
        encoded = [c_string(os.path.expanduser(path), "path") for path in several]
        self.check(self.library.libtrace_open(self.handle, (ctypes.c_char_p * len(encoded))(*encoded), len(encoded)))
        count = self.library.libtrace_process_count(self.handle)
        self.processes = [self.describe(index) for index in range(count)]
        self.chunk_counts: list[int] = [self.library.libtrace_chunk_count(self.handle, i) for i in range(count)]
        for cause, events in (skip for index in range(count) for skip in self.skipped_in(index)):
            self.messages[cause] = None
            self.skipped += events

    def check(self, result: int) -> None:
        if result:
            raise TraceError(self.library.libtrace_error(self.handle).decode())

    def describe(self, index: int) -> dict[str, Any]:
        process = self.library.libtrace_process_at(self.handle, index).contents
        facts = {name: getattr(process, name) for name, _ in process._fields_}
        facts.update({name: facts[name].decode() for name in ("host", "run_id")})
        facts["path"] = os.fsdecode(self.library.libtrace_file_path(self.handle, index))
        facts["command"] = [word.decode() for word in itertools.takewhile(lambda w: w is not None, process.command)]
        if not facts.pop("has_status"):
            facts.update(exit_code=None, exit_signal=None)
        if facts["immediate_exit"] < 0:
            facts["immediate_exit"] = None
        return facts

    def set_window(self, process: int, from_ns: int, to_ns: int) -> None:
        self.check(self.library.libtrace_set_window(self.handle, process, from_ns, to_ns))

    def skipped_in(self, process: int) -> Iterator[tuple[bytes, int]]:
        cause = ctypes.c_char_p()
        for index in itertools.count():
            if not (events := self.library.libtrace_skipped(self.handle, process, index, ctypes.byref(cause))):
                return
            yield cause.value or b"", events

    def losses(self) -> dict[str, int]:
        losses = self.library.libtrace_losses(self.handle)
        counts = {kind: getattr(losses, kind) for kind in LOSS_WORDS if kind != "skipped"}
        return {**counts, "skipped": self.skipped} if self.skipped else counts

    def take_news(self) -> str:
        """The losses that have come to light since the last call."""
        before, self.told = self.told, self.losses()
        counts = [f"{LOSS_WORDS[kind]}: {count - before.get(kind, 0)}" for kind, count in self.told.items()
                  if count > before.get(kind, 0)]
        messages = [message.decode() for message in itertools.islice(self.messages, WARNINGS_SHOWN)]
        self.messages.clear()
        return "\n".join([", ".join(counts), *messages]).strip()

    def warn(self, depth: int = 0) -> None:
        """For a public function to call: the warning names the line that called that, through `depth` wrappers."""
        if news := self.take_news():
            warnings.warn(f"the trace is incomplete: {news}", LossWarning, stacklevel=3 + depth)

    def split(self, process: int, records: int) -> list[range]:
        """A process's chunks, in stretches of about that many records."""
        chunks = self.chunk_counts[process]
        count = min(chunks, max(1, -(-self.processes[process]["recorded"] // records)))
        return [range(chunks * i // count, chunks * (i + 1) // count) for i in range(count)]


class Batch:
    """For one thread at a time."""

    def __init__(self, reader: Reader, tables: Iterable[str]) -> None:
        wanted = set(tables)
        types = sum(bit for table, bit in _native.TYPES.items() if table in wanted)
        self.reader, self.library = reader, reader.library
        self.handle = self.library.libtrace_batch_new(reader.handle, types, "args" in wanted)
        if not self.handle:
            raise MemoryError
        weakref.finalize(self, self.library.libtrace_batch_free, self.handle)

    def add(self, process: int, chunk: int) -> None:
        self.reader.check(self.library.libtrace_batch_add(self.handle, process, chunk))

    def rows(self) -> int:
        return int(self.library.libtrace_batch_rows(self.handle))

    def take(self) -> Piece:
        piece: Piece = {}
        for column in itertools.takewhile(lambda entry: entry.name, self.library.libtrace_batch_columns(self.handle)):
            values = np.empty(column.count, column.type.decode())
            if column.count:
                ctypes.memmove(values.ctypes.data, column.values, values.nbytes)
            piece.setdefault(column.table.decode(), {})[column.name.decode()] = values
        self.library.libtrace_batch_clear(self.handle)
        return piece
