"""Collects what libtrace_read_links() hands over into a DataFrame."""

import array
import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from . import _native
from ._reader import Array, Reader

SIDES = ("from", "to")


class Collector:
    """Keeps the structures' own bytes, which is the least work for each link."""

    def __init__(self) -> None:
        self.links, self.sides = bytearray(), bytearray()
        self.labels: dict[tuple[bytes, bytes], int] = {}
        self.label_codes = array.array("I")
        self.stop = threading.Event()

    def add(self, address: int, _: object) -> bool:
        try:
            link = _native.Link.from_address(address)
            self.links += bytes(link)
            for side in (link.cause[0], link.effect[0]):
                self.sides += bytes(side)
                self.label_codes.append(self.labels.setdefault((side.category, side.name), len(self.labels)))
        except MemoryError:
            return True
        return self.stop.is_set()

    def read(self, reader: Reader) -> None:
        """On another thread, because a KeyboardInterrupt in a callback would be swallowed."""
        with ThreadPoolExecutor(1) as pool:
            try:
                result = pool.submit(reader.library.libtrace_read_links, reader.handle, _native.LinkHandler(self.add),
                                     None).result()
            finally:
                self.stop.set()
        if result > 0:
            raise MemoryError
        reader.check(result)

    def texts(self, side: int, part: int) -> pd.Categorical:
        codes, distinct = pd.factorize(np.array([label[part].decode() for label in self.labels], object), sort=True)
        chosen = codes[np.array(self.label_codes[side::2], np.intp)]
        return pd.Categorical.from_codes(chosen, pd.Index(distinct, dtype=str)).remove_unused_categories()


def rows_of(structure: Any, data: bytearray) -> Array:
    """Pointers are read as numbers."""
    names = [name for name, _ in structure._fields_]
    formats = [kind if kind in _native.INTEGERS else np.uintp for _, kind in structure._fields_]
    offsets = [getattr(structure, name).offset for name in names]
    layout = {"names": names, "formats": formats, "offsets": offsets, "itemsize": ctypes.sizeof(structure)}
    return np.frombuffer(data, np.dtype(layout))  # type: ignore


def link_frame(reader: Reader) -> pd.DataFrame:
    collector = Collector()
    collector.read(reader)
    links, sides = rows_of(_native.Link, collector.links), rows_of(_native.LinkSide, collector.sides)
    addresses = pd.Index([ctypes.addressof(reader.library.libtrace_process_at(reader.handle, index).contents)
                          for index in range(len(reader.processes))], dtype=np.uint64)
    codes, types = pd.factorize(links["type"], sort=True)
    names = [reader.library.libtrace_link_type_name(int(one)).decode() for one in types]
    columns: dict[str, Any] = {"type": pd.Categorical.from_codes(codes, pd.Index(names, dtype=str))}
    columns.update({name: links[name].copy() for name in ("scope", "tag", "number", "bytes")})
    offsets = np.array([process["timeline_offset_ns"] for process in reader.processes], np.int64)
    times = sides["ts_ns"] + offsets[addresses.get_indexer(sides["process"])]
    columns["delay_ns"] = times[1::2] - times[::2]
    for number, side in enumerate(SIDES):
        rows = sides[number::2]
        owners = addresses.get_indexer(rows["process"])
        columns.update({f"{side}_name": collector.texts(number, 1), f"{side}_cat": collector.texts(number, 0)})
        for name, kind in (("process", np.int32), ("pid", np.uint32), ("rank", np.int64)):
            columns[f"{side}_{name}"] = np.array([process[name] for process in reader.processes], kind)[owners]
        columns.update({f"{side}_{name}": rows[name].copy()
                        for name in ("tid", "ts_ns", "range_ns", "range_dur_ns")})
    return pd.DataFrame(columns, copy=False)


def with_ids(links: pd.DataFrame, ranges: pd.DataFrame) -> pd.DataFrame:
    """Adds the id of each side's range, or 0."""
    key = ["process", "tid", "ts_ns"]
    names = [*links["from_name"].cat.categories, *links["to_name"].cat.categories]
    # Of async ranges, only a task's is a side.
    nested = ranges.loc[ranges["name"].isin(names), [*key, "id", "is_async"]]
    nested = nested.sort_values("is_async", kind="stable").drop_duplicates(key)
    places, ids = pd.MultiIndex.from_frame(nested[key]), np.append(nested["id"].to_numpy(), 0)
    for side in SIDES:
        wanted = pd.MultiIndex.from_frame(links[[f"{side}_process", f"{side}_tid", f"{side}_range_ns"]])
        links[f"{side}_id"] = np.where(links[f"{side}_cat"] == "", 0, ids[places.get_indexer(wanted)])
    return links
