"""Joins the pieces that batches give into DataFrames."""

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ._native import ARG_TYPES, FLAGS, FOLDED
from ._reader import Array, Piece

PLACE = ["name", "cat", "process", "pid", "rank", "tid", "thread", "source", "ts_ns"]
VALUE = ["key", "type", "value", "signed", "unsigned", "text"]
COLUMNS = {
    "ranges": [*PLACE, "dur_ns", "self_ns", "depth", "id", "parent", *FLAGS, "counted"],
    "marks": [*PLACE, "depth", "id", "parent", "truncated", "forwarded"],
    "counters": [*PLACE, "id", "parent", *VALUE],
    "args": ["id", *VALUE],
}
UNCOUNTED = FLAGS["open"] | FLAGS["cut"] | FLAGS["forwarded"]
# The built-in map(), or a thread pool's.
Mapper = Callable[[Callable[[str], Any], list[str]], Iterable[Any]]


def process_frame(processes: Sequence[dict[str, Any]]) -> pd.DataFrame:
    # A path need not be UTF-8, which pandas's own string type demands.
    dtypes = {"path": object, "exit_code": "Int64", "exit_signal": "Int64", "immediate_exit": "Int64"}
    names = [name for name in processes[0] if name not in ("from_ns", "to_ns", "timeline_error_ns")]
    if all(one["immediate_exit"] is None for one in processes):
        names.remove("immediate_exit")
    return pd.DataFrame({name: pd.Series([one[name] for one in processes], dtype=dtypes.get(name)) for name in names})


def starts(sizes: Iterable[int]) -> list[int]:
    return [0, *np.cumsum(list(sizes)).tolist()]


def split(strings: Array) -> Array:
    return np.array(strings.tobytes().decode().split("\0")[:-1], object)


class Joiner:
    """It uses the pieces up, a column at a time, so that the trace is never held twice."""

    def __init__(self, pieces: Sequence[Piece], processes: Sequence[dict[str, Any]]) -> None:
        self.pieces = pieces
        strings = [split(piece.pop("strings")["bytes"]) for piece in pieces]
        self.string_starts = starts(map(len, strings))
        self.origin_starts = starts(len(piece["origins"]["name"]) for piece in pieces)
        self.string_codes, self.strings = pd.factorize(np.concatenate(strings), sort=True)
        self.origins = {name: self.string_column("origins", name) for name in ("name", "cat", "source", "thread")}
        self.origins["tid"] = self.column("origins", "tid")
        owners = self.column("origins", "process")
        for name, kind in (("process", np.int32), ("pid", np.uint32), ("rank", np.int64)):
            self.origins[name] = np.array([process[name] for process in processes], kind)[owners]

    def column(self, table: str, name: str) -> Array:
        parts = [piece[table].pop(name) for piece in self.pieces]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def index_column(self, table: str, name: str, bases: list[int]) -> Array:
        """Numbers that count from the start of each piece, made to count from that of the first."""
        parts = [piece[table].pop(name) for piece in self.pieces]
        rows = starts(map(len, parts))
        joined = np.empty(rows[-1], np.intp)
        for part, base, first in zip(parts, bases, rows):
            np.add(part, np.intp(base), out=joined[first:first + len(part)], dtype=np.intp, casting="unsafe")
        return joined

    def string_column(self, table: str, name: str) -> Array:
        codes: Array = self.string_codes[self.index_column(table, name, self.string_starts)]
        return codes

    def categorical(self, codes: Array) -> pd.Categorical:
        """From positions among the strings, or -1 for none. Only what occurs becomes a category."""
        used = np.zeros(len(self.strings) + 1, bool)
        used[codes] = True
        numbers = np.cumsum(used, dtype=np.int32) - 1
        numbers[-1] = -1
        return pd.Categorical.from_codes(numbers[codes], pd.Index(self.strings[used[:-1]], dtype=str))

    def texts(self, table: str) -> pd.Categorical:
        """Unsorted, since there may be one for each event."""
        found, masks = [np.empty(0, object)], []
        for piece in self.pieces:
            masks.append(piece[table]["type"] == ARG_TYPES["string"])
            if masks[-1].any():
                found.append(split(piece["texts"]["bytes"])[piece[table]["bits"][masks[-1]]])
        is_text = np.concatenate(masks)
        codes = np.full(len(is_text), -1, np.int32)
        codes[is_text], distinct = pd.factorize(np.concatenate(found))
        return pd.Categorical.from_codes(codes, pd.Index(distinct, dtype=str))

    def args(self) -> pd.DataFrame:
        """frame("args"), but it can be called again after Ctrl-C."""
        spare = copy.copy(self)
        spare.pieces = [{**piece, "args": dict(piece["args"])} for piece in self.pieces]
        return spare.frame("args")

    def values(self, table: str) -> dict[str, Any]:
        texts = self.texts(table)
        types, bits = self.column(table, "type"), self.column(table, "bits")
        is_text, is_signed, is_double = (types == ARG_TYPES[name] for name in ("string", "signed", "double"))
        signed, whole = bits.view(np.int64), ~(is_text | is_double)
        return {
            "key": self.categorical(self.string_column(table, "key")),
            "type": pd.Categorical.from_codes(types.astype(np.int8) - 1, list(ARG_TYPES)),
            "value": np.select([is_text, is_double, is_signed], [np.nan, bits.view(np.float64), signed], bits),
            "signed": pd.arrays.IntegerArray(signed.copy(), ~(whole & (is_signed | (signed >= 0)))),
            "unsigned": pd.arrays.IntegerArray(bits, ~(whole & (~is_signed | (signed >= 0)))),
            "text": texts,
        }

    def frame(self, table: str, mapper: Mapper = map) -> pd.DataFrame:
        names = COLUMNS[table]
        values = self.values(table) if "key" in names else {}
        origin = self.index_column(table, "origin", self.origin_starts) if "name" in names else np.empty(0, np.intp)
        flags = self.column(table, "flags") if "forwarded" in names else np.empty(0, np.uint8)
        used = np.zeros(self.origin_starts[-1], bool)
        used[origin] = True

        def build(name: str) -> Any:
            if name in values:
                return values[name]
            if name in ("name", "cat", "source", "thread"):
                return self.categorical(np.where(used, self.origins[name], -1))[origin]
            if name in self.origins:
                return self.origins[name][origin]
            if name in FLAGS:
                return flags & FLAGS[name] != 0
            return flags & UNCOUNTED == 0 if name == "counted" else self.column(table, name)

        columns = dict(zip(names, mapper(build, names)))
        # Only where it says something, so that other captures keep the columns that they had.
        if (folded := flags & FOLDED != 0).any():
            columns["folded"] = folded
        return pd.DataFrame(columns, copy=False)
