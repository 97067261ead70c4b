"""The exports hold what `dump` shows. interop/test_perfetto.py has a viewer read the timelines."""

import csv
import io
import json
import os
import re
import resource
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from demo import SERVER
from harness import OUT, SANITIZE, SOURCE, TRACECTL, dump, events, run, script, trace, tracectl

MANUAL = (SOURCE / "docs" / "exports.md").read_text()
WORK = [
    *"name boss push outer start side push inner mark ready spin 50 pop stop 1 pairs 3 inner pop".split(),
    *("push", "aten::add, seq = 4, op_id = 12", "pop"),
    *"thread name worker pairs 2 inner end push unfinished mark last".split(),
]
FILTERS = [[], ["--name", "inner"], ["--from", "20us"], ["--group", "er$=merged"]]


def query(sql):
    with closing(sqlite3.connect("trace.db")) as database:
        return database.execute(sql).fetchall()


def expected_rows(filters):
    rows = []
    for event in dump(*filters):
        head = tuple(event[key] for key in ("type", "cat", "name", "pid", "tid", "ts_ns"))
        if event["type"] == "counter":
            rows += [(*head, *item) for item in event["args"].items()]
        else:
            shape = [event[key] for key in ("dur_ns", "depth", "async", "open") if key in event]
            rows.append((*head, *shape, json.dumps(event["args"], separators=(",", ":"))))
    assert rows
    return Counter(rows)


@pytest.mark.parametrize("filters", FILTERS)
def test_sqlite_has_the_events_of_dump(filters):
    trace(script(WORK))
    tracectl("export", OUT, "-o", "trace.db", *filters)
    args = "coalesce(args, '{}')"
    tails = {"range": f"dur_ns, depth, async, open, {args}", "mark": args, "counter": "key, value"}
    select = "SELECT '{0}', cat, name, pid, tid, ts_ns, {1} FROM {0}s JOIN processes ON id = process"
    assert Counter(row for item in tails.items() for row in query(select.format(*item))) == expected_rows(filters)
    assert query("PRAGMA integrity_check") == [("ok",)]
    assert sorted(os.listdir()) == [OUT, "trace.db"]


@pytest.mark.parametrize("filters", FILTERS)
def test_csv_has_the_events_of_dump(filters):
    trace(script(WORK))
    text = tracectl("export", OUT, "--format", "csv", *filters).stdout
    assert text.splitlines(keepends=True)[0] in MANUAL
    found = Counter()
    for row in csv.DictReader(io.StringIO(text), strict=True):
        assert None not in row and None not in row.values()
        numbers = [int(row[key]) for key in ("pid", "tid", "ts_ns", "dur_ns", "depth", "async", "open") if row[key]]
        tail = (row["key"], float(row["value"])) if row["type"] == "counter" else (row["args"] or "{}",)
        found[(row["type"], row["cat"], row["name"], *numbers, *tail)] += 1
    assert found == expected_rows(filters)


def test_the_manual_describes_the_database_and_its_queries_run():
    trace([SERVER, "--requests", 20])
    tracectl("export", OUT, "-o", "trace.db")
    for (table,) in query("SELECT name FROM sqlite_master WHERE type = 'table'"):
        columns = ", ".join(f"`{column[1]}`" for column in query(f"PRAGMA table_info({table})"))
        assert f"| `{table}` | {columns} |" in MANUAL
    times, callers, statuses, peaks = map(query, re.findall(r"```sql\n(.*?)```", MANUAL, re.DOTALL))
    nested = [event for event in events() if event["type"] == "range" and not event["async"]]
    assert sum(row[2] for row in times) == sum(event["dur_ns"] for event in nested if not event["depth"])
    assert sum(row[2] for row in callers) == sum(event["depth"] > 0 for event in nested) > 0
    assert ("onnxSetIOAndRunGraph", 0, 20) in statuses
    assert max(row[4] for row in peaks) > 0


def test_sqlite_names_threads_and_replaces_an_old_file():
    trace(script(WORK))
    for _ in range(2):
        tracectl("export", OUT, "-o", "trace.db")
    assert query("SELECT name FROM threads ORDER BY name") == [("boss",), ("worker",)]


def test_a_database_that_cannot_be_written_leaves_nothing():
    trace(script("pairs 5000 step"))
    assert "-o" in tracectl("export", OUT, "--format", "sqlite", status=2).stderr
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (65536, 65536))}
    result = run([TRACECTL, "export", OUT, "-o", "trace.db"], options=limited)
    assert result.returncode == 2 and "cannot write the database" in result.stderr
    assert os.listdir() == [OUT]


def test_folded_gives_each_path_its_self_time():
    trace(script([*"push a pairs 3 b;c".split(), "push", "", "pop", *"pop start side stop 1 pairs 1 d".split()]))
    total = Counter()
    for event in events():
        total[event["name"]] += event["dur_ns"]
    paths = {"a": total["a"] - total["b;c"] - total[""], "a;b:c": total["b;c"], "a;(unnamed)": total[""]}
    lines = tracectl("export", OUT, "--format", "folded").stdout.splitlines()
    assert sorted(lines) == sorted(f"{path} {ns}" for path, ns in {**paths, "d": total["d"]}.items())
    assert tracectl("export", OUT, "--format", "folded", "--name", "d").stdout == f"d {total['d']}\n"


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        (["a.json"], b"{"),
        (["csv"], b"{"),
        (["a.PFTRACE"], b"\x0a"),
        (["file:a.sqlite"], b"SQLite format 3"),
        (["a.db.csv"], b"type,"),
        (["a.folded"], b"step "),
        (["a.db", "--format", "csv"], b"type,"),
    ],
)
def test_the_suffix_chooses_the_format(arguments, start):
    trace(script("pairs 1 step"))
    assert tracectl("export", OUT, "-o", *arguments).stderr == ""
    assert Path(arguments[0]).read_bytes().startswith(start)


@pytest.mark.parametrize("form", ["chrome", "perfetto"])
def test_too_much_for_a_browser_gets_a_window_that_fits(form):
    run(script("pairs 2100000 step"), traced=True, counters=0)
    export = ["export", OUT, "--format", form, "-o", "/dev/null"]
    warning = tracectl(*export).stderr
    advice = re.search(r"2,100,000 events .* browser .* (--from \S+ --to \S+) has about ([\d,]+)", warning)
    assert 900_000 < int(advice[2].replace(",", "")) <= 1_000_000
    assert tracectl(*export, *advice[1].split()).stderr == ""


@pytest.mark.deselect_if(SANITIZE, reason="the sanitizers reserve far more address space")
def test_interning_is_bounded():
    run(script(["unique", 400_000, "x" * 400 + "%ld"]), traced=True)
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (128 << 20, 128 << 20))}
    result = run([TRACECTL, "export", OUT, "--format", "perfetto", "-o", "/dev/null"], options=limited)
    assert (result.returncode, result.stderr) == (0, "")
