"""libtrace.read() gives what tracectl does, and keeps every value exact."""

import datetime
import math
import os
import shutil
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from demo import SERVER
from exact_times import MS, record, span, work
from harness import OUT, SOURCE, dump, library, program, report, run, script, trace_files
from python_package import READING, libtrace, reads_in_process, rerun_sanitized

test_with_the_sanitizers = rerun_sanitized(__file__)
STORED = SOURCE / "tests" / "traces"


def annotated(source):
    result = run([sys.executable, "-c", f"from libtrace import *\n{source}"], True, PYTHONPATH=READING["PYTHONPATH"])
    assert (result.returncode, result.stderr) == (0, "")


def as_dumped(row):
    double = int(row.value) if row.value.is_integer() else row.value  # JSON has one kind of number
    return {"string": row.text, "signed": row.signed, "unsigned": row.unsigned, "double": double,
            "bool": row.value == 1, "pointer": row.type == "pointer" and hex(row.unsigned)}[row.type]


def comparable(event):
    return repr(sorted({**event, "args": sorted(event["args"].items())}.items()))


def rebuilt_dump(trace):
    """The tables as `tracectl dump` would show them."""
    args = {}
    for row in [*trace.args.itertuples(), *trace.counters.itertuples()]:
        value = as_dumped(row)
        args.setdefault(row.id, {})[row.key] = value.item() if hasattr(value, "item") else value
    for kind, frame in ("range", trace.ranges), ("mark", trace.marks), ("counter", trace.counters):
        for row in frame.drop_duplicates("id").rename(columns={"is_async": "async"}).to_dict("records"):
            flags = {flag: True for flag in ("cut", "truncated", "forwarded") if row.get(flag)}
            yield shown_part({**row, "type": kind, "args": {**args.get(row["id"], {}), **flags}})


def shown_part(event):
    names = ["type", "cat", "name", "pid", "tid", "ts_ns", "thread", "args"]
    names += ["dur_ns", "depth", "async", "open"] if event["type"] == "range" else []
    return {"source": event.get("source", ""), **{name: event[name] for name in names}}


def assert_equals_dump(trace, *options, path=OUT):
    expected = Counter(comparable(shown_part(event)) for event in dump(*options, path=path))
    assert expected and Counter(map(comparable, rebuilt_dump(trace))) == expected


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    assert run([SERVER, "--requests", 50], True, out=out, backend_events=1).returncode == 0
    return out


@reads_in_process
@pytest.mark.filterwarnings("error")
def test_every_event_and_total_of_the_demo(demo):
    trace = libtrace.read(demo)
    assert_equals_dump(trace, path=demo)
    totals = trace.ranges[trace.ranges.counted].groupby(["cat", "name"], observed=True).self_ns.agg(["size", "sum"])
    assert {key: tuple(row) for key, row in totals.iterrows()} == {
        (row["cat"], row["name"]): (row["count"], row["self_ns"]) for row in report(path=demo)["ranges"]}
    assert trace.ranges.name.dtype.name == trace.ranges.cat.dtype.name == "category"
    assert set(trace.ranges.name.cat.categories) == set(trace.ranges.name)


@reads_in_process
@pytest.mark.filterwarnings("ignore::libtrace.LossWarning")
@pytest.mark.parametrize("name", ["version-1.trace.lz4", "version-1-annotated.trace.lz4", "cpuref-20.08.armnn"])
def test_stored_captures(name):
    assert_equals_dump(libtrace.read(STORED / name), path=STORED / name)


@reads_in_process
def test_parents_enclose_and_operators_belong_to_their_inference(demo):
    trace = libtrace.read(demo)
    ranges = trace.with_args("run")
    assert pd.concat([ranges.id, trace.marks.id]).is_unique
    assert ((ranges.parent == 0) == ((ranges.depth == 0) & (ranges.cat != "onnxifi_backend"))).all()
    links = ranges.merge(ranges, left_on="parent", right_on="id", suffixes=("", "_up"))
    assert len(links) == (ranges.parent != 0).sum()
    nested, operators = links[~links.is_async], links[links.is_async]
    assert (nested.depth == nested.depth_up + 1).all() and (nested.tid == nested.tid_up).all()
    children = nested.groupby("parent").agg({"dur_ns": "sum", "dur_ns_up": "first", "self_ns_up": "first"})
    assert (children.dur_ns + children.self_ns_up == children.dur_ns_up).all()
    assert set(operators.name_up) == {"inference"} and operators.parent.nunique() == 50
    assert (operators.arg_run == operators.arg_run_up).all()
    names = ["fc1", "infer", "queued"]
    some = libtrace.read(demo, name=names).ranges[["id", "parent"]]
    assert some.values.tolist() == ranges[ranges.name.isin(names)][["id", "parent"]].values.tolist()


@reads_in_process
@pytest.mark.parametrize(
    "keywords, options",
    [
        ({"name": ["step 1", "l*"]}, "--name=step 1|--name=l*"),
        ({"name": "load", "category": [" ROCTX", "nvtx"], "pid": None}, "--name=load"),
        ({"rank": [0, "2-3"]}, "--rank=0,2-3"),
        ({"rank": range(1, 2), "last": False}, "--rank=1"),
        ({"from_": "25 MS", "to": datetime.timedelta(milliseconds=35)}, "--from=25ms|--to=35ms"),
        ({"group": {"step [0-9]+": "step"}}, "--group=step [0-9]+=step"),
        ({"last": True}, "--last"),
        ({"run": 10}, "--run=10"),
    ],
)
def test_filters(keywords, options):
    steps = [word for i in range(5) for word in span(f"step {i}", span("load", work(10 * MS)))]
    for rank in range(3):
        record(steps, RANK=rank, SLURM_JOB_ID=10 + rank // 2)
    assert dump(*options.split("|")) != dump()
    assert_equals_dump(libtrace.read(OUT, **keywords), *options.split("|"))


@reads_in_process
def test_arguments_keep_their_type_and_every_bit():
    annotated("""
with range("a", small=-2**63, big=2**64 - 1, real=.5, word="=1", flag=True, mixed=2**62 + 1): pass
with range("b", small=2**63 - 1, big=1, real=2, mixed="x"): mark("m", at=2**53 + 1)
counter("queue", waiting=2**63 + 1, load=float("inf"))""")
    trace = libtrace.read(OUT, category="user")
    frame = trace.with_args("small", "big", "real", "word", "flag", "mixed", "absent").filter(like="arg_")
    assert list(map(str, frame.dtypes)) == ["Int64", "UInt64", "float64", "category", "boolean", "object", "Int64"]
    assert [frame[name].dropna().tolist() for name in frame] == [
        [-2**63, 2**63 - 1], [2**64 - 1, 1], [.5, 2], ["=1"], [True], [2**62 + 1, "x"], []]
    assert trace.with_args("at", events=trace.marks).arg_at.tolist() == [2**53 + 1]
    assert trace.marks.parent.tolist() == [trace.ranges.id[1]]
    waiting, load = trace.counters.itertuples()
    assert (waiting.key, int(waiting.unsigned), load.key, load.value) == ("waiting", 2**63 + 1, "load", math.inf)
    assert waiting.signed is pd.NA and load.unsigned is pd.NA
    assert libtrace.read(OUT, args=False).args.empty


@reads_in_process
def test_many_keys_cost_a_row_each():
    annotated("import builtins\nfor i in builtins.range(20000): mark('m', **{f'key{i}': i})")
    args = libtrace.read(OUT).args
    assert args.shape == (20000, 7) and args.key.tolist() == [f"key{i}" for i in args.signed]


@reads_in_process
def test_names_stay_text():
    names = [b"", b"nan", b"NA", b"1", b"a\nb", b"\xff", "名前".encode(), b"aten::add, op_id = 7", b"x" * 5000]
    run(script([word for name in names for word in ("name", name, "push", name, "mark", name, "pop")]), True)
    assert_equals_dump(libtrace.read(OUT))


@reads_in_process
def test_one_name_in_several_categories_threads_and_processes(monkeypatch):
    for text in "first", "second":
        annotated(f"""import ctypes
mark('a', text='{text}')
ctypes.CDLL('{library("roctx")}').roctxMarkA(b'a')
mark('a', text='{text} again')""")
        run(script("mark a thread mark a name other mark a end mark a"), True)
    for records in 1, 10**6:
        monkeypatch.setattr("libtrace.reading.PIECE_RECORDS", records)
        assert_equals_dump(libtrace.read(OUT))
    batch, = libtrace.read_batches(OUT)
    assert_equals_dump(batch)


@reads_in_process
def test_paths_and_processes(monkeypatch, tmp_path):
    odd = os.fsdecode(b"b \xff")
    record(span("a"), out="a", RANK=3)
    record(span("b"), out=odd)
    monkeypatch.setenv("HOME", str(tmp_path))
    trace = libtrace.read([Path("~/a"), os.fsencode(odd), *trace_files("a")])
    assert sorted(zip(trace.ranges.name, trace.ranges["rank"])) == [("a", 3), ("b", -1)]
    assert trace.processes.pid[trace.ranges.process].tolist() == trace.ranges.pid.tolist()
    assert all(map(os.path.isfile, trace.processes.path)) and trace.processes.exit_code.isna().all()
    listed, = report(path="a")["processes"]
    ours, = libtrace.read("a").processes.to_dict("records")
    assert all(ours[key] == listed[key] for key in ("pid", "host", "rank", "command", "clean_exit", "live"))


@reads_in_process
def test_the_status_given_to_an_immediate_exit():
    run([program("immediate_exit"), "failure"], True)
    assert libtrace.read(OUT).processes.immediate_exit.tolist() == [pd.NA, 3]


@reads_in_process
def test_nothing_kept_gives_empty_tables_of_the_same_types(demo):
    whole, empty = libtrace.read(demo), libtrace.read(demo, name="no such name")
    for table in "ranges", "marks", "counters", "args":
        assert getattr(empty, table).empty
        assert getattr(empty, table).dtypes.astype(str).equals(getattr(whole, table).dtypes.astype(str))


@reads_in_process
def test_a_killed_process_is_read_from_its_rings():
    run(script("start request push outer pairs 3 inner kill"), True)
    trace = libtrace.read(OUT)
    assert_equals_dump(trace)
    assert set(trace.ranges.name[trace.ranges.open]) == set(trace.ranges.name[~trace.ranges.counted]) == {
        "request", "outer"}


@reads_in_process
def test_losses_draw_one_warning_at_the_callers_line():
    record("pairs 3 a pop stop 99")
    Path(OUT, "bad.trace.lz4").write_text("no trace")
    with pytest.warns(libtrace.LossWarning, match="(?s)beginning: 2, damaged .*: 1.*bad.trace.lz4") as caught:
        trace = libtrace.read(OUT)
    assert [warning.filename for warning in caught] == [__file__] and len(trace.ranges) == 3
    assert trace.losses == {kind: report()[kind] for kind in ("dropped", "unmatched", "damaged", "missing_rings")}


@reads_in_process
@pytest.mark.parametrize(
    "path, keywords, cause",
    [
        ("absent", {}, "absent: No such file"),
        ([], {}, "no path"),
        (f"{OUT}\0x", {}, "NUL"),
        (__file__, {}, "is not a libtrace trace file"),
        (OUT, {"colour": "red"}, "'colour' is not a filter.* from_, "),
        (OUT, {"from_": 1.5}, "not a time with a unit"),
        (OUT, {"category": "rocks"}, "rocks"),
        (OUT, {"group": "(=a"}, "group"),
        (OUT, {"rank": 7}, "no process has"),
        (OUT, {"name": []}, "name: the list is empty"),
        (OUT, {"pid": True}, "pid: True"),
    ],
)
def test_bad_input_names_its_cause(path, keywords, cause):
    record(span("a"))
    for read in libtrace.read, libtrace.read_batches:
        with pytest.raises(libtrace.TraceError, match=cause):
            read(path, **keywords)


@reads_in_process
def test_a_copy_beside_its_original():
    annotated("with range('a', n=1): pass")
    shutil.copytree(OUT, "copy")
    assert libtrace.read([OUT, "copy"]).with_args("n").arg_n.tolist() == [1]


def test_importing_needs_no_pandas():
    source = "import sys, libtrace; print({'numpy', 'pandas', 'dask'} & set(sys.modules), 'read' in dir(libtrace))"
    assert run([sys.executable, "-c", source], **READING).stdout == "set() True\n"


@reads_in_process
def test_overwritten_events_draw_a_warning():
    assert run(script("unique 150000 n%ld-%x"), True, mode="flight", flight_size="256k").returncode == 0
    with pytest.warns(libtrace.LossWarning, match="flight recorder overwrote"):
        assert len(libtrace.read(OUT).ranges) < 150000
