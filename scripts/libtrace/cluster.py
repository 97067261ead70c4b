"""Reads captures into lazy Dask DataFrames. A task carries all that it needs, so any worker can run it."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any, Optional

import dask.dataframe as dd
import pandas as pd

from ._args import SOURCES, arg_column
from ._frames import COLUMNS, Joiner
from ._reader import Batch, Paths, Reader, filter_options
from .errors import TraceError

# The others choose processes or times, which needs the whole run: the client applies those.
EVENT_FILTERS = ("name", "category", "group", "in", "skip")


@dataclasses.dataclass(frozen=True)
class Partition:
    process: dict[str, Any]  # as the client saw it
    chunks: Optional[range]  # None for the whole file, however it has grown
    chunk_count: int


def frame_of(batch: Batch, processes: list[dict[str, Any]], table: str, args: Mapping[str, str]) -> pd.DataFrame:
    joiner = Joiner([batch.take()], processes)
    # All partitions need the same columns, and only some have this one.
    frame = joiner.frame(table).drop(columns="folded", errors="ignore")
    if not args:
        return frame
    values = joiner.frame("args")
    return frame.assign(**{f"arg_{key}": arg_column(values, key, frame, dtype) for key, dtype in args.items()})


@dataclasses.dataclass(frozen=True)
class PartitionReader:
    table: str
    options: list[tuple[str, str]]
    arg_types: dict[str, str]

    def tables(self) -> list[str]:
        if self.table == "args":
            return ["ranges", "marks", "args"]
        return [self.table, "args"] if self.arg_types else [self.table]

    def __call__(self, partition: Partition) -> pd.DataFrame:
        process = partition.process
        reader = Reader(process["path"], self.options)
        # An imported file may hold several processes.
        index = next((i for i, other in enumerate(reader.processes) if other["pid"] == process["pid"]), 0)
        if partition.chunks is not None and reader.chunk_counts[index] != partition.chunk_count:
            raise TraceError(f"{process['path']} has changed since read_dask() divided it")
        reader.take_news()  # The client has warned of what opening shows.
        reader.set_window(index, process["from_ns"], process["to_ns"])
        batch = Batch(reader, self.tables())
        for chunk in partition.chunks or range(reader.chunk_counts[index]):
            batch.add(index, chunk)
        reader.warn()
        return frame_of(batch, [process] * (index + 1), self.table, self.arg_types)


def partitions_of(reader: Reader, records: int) -> list[Partition]:
    partitions = []
    for index, process in enumerate(reader.processes):
        facts = {name: process[name] for name in ("process", "pid", "rank", "from_ns", "to_ns")}
        facts["path"] = os.path.join(os.getcwd(), process["path"])
        stretches, count = reader.split(index, records), reader.chunk_counts[index]
        whole = process["live"] or process["state_unknown"] or len(stretches) < 2
        partitions += [Partition(facts, None, count)] if whole else [Partition(facts, s, count) for s in stretches]
    return partitions


def read_dask(
    path: Paths,
    table: str = "ranges",
    *,
    args: Optional[Mapping[str, str]] = None,
    partition_records: int = 4_000_000,
    **filters: object,
) -> Any:
    """One of read()'s tables as a Dask DataFrame, with a partition for each file or part of a large one.

    `args` adds columns arg_KEY, and gives their types: {"batch": "Int64"}. The filters are those of read().
    """
    if table not in COLUMNS:
        raise TraceError(f"table: '{table}' is not one of {', '.join(COLUMNS)}")
    if partition_records < 1:
        raise TraceError(f"partition_records: {partition_records} is not positive")
    if args and not (isinstance(args, Mapping) and set(args.values()) <= set(SOURCES)):
        raise TraceError(f"args: give each key one of the types {', '.join(SOURCES)}, as in {{'batch': 'Int64'}}")
    if args and table not in ("ranges", "marks"):
        raise TraceError("args: only ranges and marks have arguments")
    options = list(filter_options(filters))
    reader = Reader(path, options)
    reader.warn()
    task = PartitionReader(table, [option for option in options if option[0] in EVENT_FILTERS], dict(args or {}))
    empty = frame_of(Batch(reader, []), reader.processes, table, task.arg_types)
    # Each partition has categories of its own.
    meta = dd.utils.clear_known_categories(empty)
    return dd.from_map(task, partitions_of(reader, partition_records), meta=meta, label="read-libtrace",
                       enforce_metadata=False)
