"""Reads captures into pandas DataFrames: whole, or a batch at a time."""

import functools
import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Optional

import pandas as pd

from ._args import arg_column
from ._frames import COLUMNS, Joiner, Mapper, process_frame
from ._links import link_frame, with_ids
from ._reader import Batch, Paths, Piece, Reader, filter_options
from .errors import TraceError

PIECE_RECORDS = 1 << 21


class Trace:
    """The tables of a capture, or of a batch. `losses` counts what was found missing so far."""

    def __init__(self, reader: Reader, pieces: Sequence[Piece], processes: pd.DataFrame, mapper: Mapper = map) -> None:
        self._joiner = Joiner(pieces, reader.processes)
        self.ranges = self._joiner.frame("ranges", mapper)
        self.marks = self._joiner.frame("marks", mapper)
        self.counters = self._joiner.frame("counters", mapper)
        self.processes = processes
        self.losses = reader.losses()
        self._reader: Optional[Reader] = None  # of a whole capture

    @functools.cached_property
    def args(self) -> pd.DataFrame:
        """A row for each argument of a range or mark. It is built on first use."""
        args = self._joiner.args()
        del self._joiner
        return args

    @functools.cached_property
    def links(self) -> pd.DataFrame:
        """What read_links() gives, with the ids of its ranges. The files are read again on first use."""
        if self._reader is None:
            raise TraceError("links: a batch has none, since their sides lie apart; use libtrace.read_links()")
        links = with_ids(link_frame(self._reader), self.ranges)
        self._reader.warn(depth=1)
        return links

    def __getstate__(self) -> dict[str, Any]:
        """A reader cannot be copied, so the links are read first."""
        return {**({"links": self.links} if self._reader else {}), **self.__dict__, "_reader": None}

    def with_args(self, *keys: str, events: Optional[pd.DataFrame] = None) -> pd.DataFrame:
        """The ranges, or the given rows of `ranges` or `marks`, with a column arg_KEY for each key."""
        events = self.ranges if events is None else events
        return events.assign(**{f"arg_{key}": arg_column(self.args, key, events) for key in keys})

    def __repr__(self) -> str:
        sizes = (f"{table}={len(getattr(self, table)):,}" for table in ("ranges", "marks", "counters", "processes"))
        return f"<libtrace.Trace {' '.join(sizes)}>"


def tables_for(args: bool) -> list[str]:
    return [table for table in COLUMNS if args or table != "args"]


def read(path: Paths, *, args: bool = True, **filters: object) -> Trace:
    """Reads trace files or directories, on all cores.

    The filters are those of tracectl: name, category, pid, rank, from_, to, group, last, run, in_ and skip.
    `args=False` leaves the table of arguments empty, which saves time and memory.
    """
    reader = Reader(path, filter_options(filters))
    trace = read_whole(reader, args)
    reader.warn()
    return trace


def read_whole(reader: Reader, args: bool) -> Trace:
    stretches = [(i, chunks) for i in range(len(reader.processes)) for chunks in reader.split(i, PIECE_RECORDS)]
    own = threading.local()

    def read_stretch(stretch: tuple[int, range]) -> Piece:
        batch: Batch = getattr(own, "batch", None) or Batch(reader, tables_for(args))
        own.batch = batch
        for chunk in stretch[1]:
            batch.add(stretch[0], chunk)
        return batch.take()

    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        trace = Trace(reader, list(pool.map(read_stretch, stretches)), process_frame(reader.processes), pool.map)
    finally:
        pool.shutdown(cancel_futures=True)
    trace._reader = reader
    return trace


def read_links(path: Paths, **filters: object) -> pd.DataFrame:
    """A row for each link, such as a message, whose two sides both pass the filters. It reads no other table."""
    reader = Reader(path, filter_options(filters))
    links = link_frame(reader)
    reader.warn()
    return links


def read_batches(path: Paths, *, rows: int = 1_000_000, args: bool = True, **filters: object) -> Iterator[Trace]:
    """What read() gives, in batches of about `rows` events, for a capture that is larger than memory."""
    if rows < 1:
        raise TraceError(f"rows: {rows} is not positive")
    return batches_of(Reader(path, filter_options(filters)), rows, args)


def batches_of(reader: Reader, rows: int, args: bool) -> Iterator[Trace]:
    batch, processes = Batch(reader, tables_for(args)), process_frame(reader.processes)
    for process, count in enumerate(reader.chunk_counts):
        for chunk in range(count):
            batch.add(process, chunk)
            if batch.rows() >= rows:
                reader.warn()
                yield Trace(reader, [batch.take()], processes)
    reader.warn()
    if batch.rows():
        yield Trace(reader, [batch.take()], processes)
