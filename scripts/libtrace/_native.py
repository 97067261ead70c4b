"""Loads the reader library, and declares what is used of libtrace/reader.h, batch.h and links.h."""

import ctypes
import functools
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from .errors import TraceError

SONAME = "libtrace-reader.so.1"
PACKAGE = Path(__file__).absolute().parent
# A wheel's own copy, then that of a checkout's build.
PLACES = (PACKAGE / "lib", PACKAGE.parent.parent / "build")

TYPES = {"ranges": 1, "marks": 2, "counters": 4}
FLAGS = {"is_async": 1, "open": 2, "cut": 4, "truncated": 8, "forwarded": 16}
FOLDED = 64
ARG_TYPES = {"string": 1, "signed": 2, "unsigned": 3, "double": 4, "pointer": 5, "bool": 6}


def fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Process(ctypes.Structure):
    _fields_ = [
        *fields(c_size_t, "process run"),
        *fields(c_char_p, "path host run_id"),
        ("command", POINTER(c_char_p)),
        *fields(c_uint32, "pid parent_pid"),
        ("rank", c_int64),
        ("world_size", c_uint64),
        *fields(c_bool, "clean_exit live has_status"),
        *fields(c_int, "exit_code exit_signal"),
        *fields(c_uint64, "recorded dropped"),
        *fields(c_int64, "start_ns first_ns last_ns wall_offset_ns timeline_offset_ns run_first_ns from_ns to_ns"),
        ("launch", c_size_t),
        ("state_unknown", c_bool),
        *fields(c_int64, "alive_ns timeline_error_ns"),
        ("immediate_exit", c_int),
    ]


class Losses(ctypes.Structure):
    _fields_ = fields(c_uint64, "dropped unmatched damaged missing_rings")


class Filter(ctypes.Structure):
    _fields_ = fields(c_char_p, "name value meaning")


class Column(ctypes.Structure):
    _fields_ = [*fields(c_char_p, "table name type"), ("values", c_void_p), ("count", c_size_t)]


class LinkSide(ctypes.Structure):
    _fields_ = [("process", c_void_p), *fields(c_uint32, "thread tid"), ("ts_ns", c_int64),
                *fields(c_char_p, "category name"), *fields(c_int64, "range_ns range_dur_ns")]


class Link(ctypes.Structure):
    _fields_ = [("type", c_uint32), ("tag", c_int32), *fields(c_uint64, "scope number bytes"),
                *fields(POINTER(LinkSide), "cause effect")]


INTEGERS = (c_int32, c_uint32, c_int64, c_uint64)
LinkHandler = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)
WarningHandler = ctypes.CFUNCTYPE(None, c_char_p, c_void_p)

# The result, then the parameters.
FUNCTIONS: dict[str, list[Any]] = {
    "reader_new": [c_void_p],
    "reader_free": [None, c_void_p],
    "error": [c_char_p, c_void_p],
    "on_warning": [None, c_void_p, WarningHandler, c_void_p],
    "filters": [POINTER(Filter)],
    "set_filter": [c_int, c_void_p, c_char_p, c_char_p],
    "set_categories": [c_int, c_void_p, c_char_p],
    "open": [c_int, c_void_p, POINTER(c_char_p), c_size_t],
    "process_count": [c_size_t, c_void_p],
    "process_at": [POINTER(Process), c_void_p, c_size_t],
    "losses": [Losses, c_void_p],
    "skipped": [c_uint64, c_void_p, c_size_t, c_size_t, POINTER(c_char_p)],
    "chunk_count": [c_size_t, c_void_p, c_size_t],
    "file_path": [c_char_p, c_void_p, c_size_t],
    "set_window": [c_int, c_void_p, c_size_t, c_int64, c_int64],
    "batch_new": [c_void_p, c_void_p, c_uint, c_bool],
    "batch_free": [None, c_void_p],
    "batch_add": [c_int, c_void_p, c_size_t, c_size_t],
    "batch_rows": [c_size_t, c_void_p],
    "batch_columns": [POINTER(Column), c_void_p],
    "batch_clear": [None, c_void_p],
    "read_links": [c_int, c_void_p, LinkHandler, c_void_p],
    "link_type_name": [c_char_p, c_uint32],
}


def path_of(soname: str) -> str:
    return next((str(place / soname) for place in PLACES if (place / soname).exists()), soname)


@functools.cache
def library() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(path_of(SONAME))
        for name, (result, *parameters) in FUNCTIONS.items():
            function = getattr(loaded, f"libtrace_{name}")
            function.restype, function.argtypes = result, parameters
    except (OSError, AttributeError) as error:
        raise TraceError(f"cannot load libtrace's reader library: {error}") from None
    return loaded
