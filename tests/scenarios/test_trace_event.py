"""Reading Trace Event JSON. interop/test_trace_event_writers.py has the files of real writers."""

import gzip
import json
import os
import random
import resource
import shutil
import subprocess
from pathlib import Path

import pytest
import synthetic
from harness import (BUILD, OUT, SANITIZE, SOURCE, TRACECTL, counts, dump, environment, losses, report, run, script,
                     strict_json, trace, tracectl)
from python_package import libtrace, reads_in_process, rerun_sanitized

test_with_the_sanitizers = rerun_sanitized(__file__)
EVERY_PHASE = SOURCE / "tests" / "traces" / "every-phase.json"
US = 1000


def x(name, ts, dur, **more):
    return {"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": ts, "dur": dur, **more}


def at(phase, name, ts, **more):
    return {"ph": phase, "name": name, "pid": 1, "tid": 1, "ts": ts, **more}


def saved(content, path="trace.json"):
    data = content if isinstance(content, (str, bytes)) else json.dumps(content)
    data = data.encode() if isinstance(data, str) else data
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(gzip.compress(data) if path.endswith(".gz") else data)
    return path


def times(path, *arguments):
    rows = report(*arguments, path=path)["ranges"]
    return {row["name"]: (row["count"], row["total_ns"], row["self_ns"]) for row in rows}


def of_type(kind, path):
    return [event for event in dump(path=path) if event["type"] == kind]


def parents(path):
    ranges = libtrace.read(path).ranges
    assert ranges.id.is_unique
    names = dict(zip(ranges.id, ranges.name))
    return {row.name: names.get(row.parent) for row in ranges.fillna({"parent": 0}).itertuples()}


def gaps(summary):
    return [(gap["kind"], gap["count"]) for gap in summary["gaps"]]


def answer(*command, status=0):
    return strict_json(tracectl(*command, "--format", "json", status=status).stdout)


@reads_in_process
def test_every_phase():
    summary = report(path=EVERY_PHASE)
    rows = [row for row in summary["ranges"] if row["count"]]
    assert {row["name"]: (row["cat"], row["total_ns"], row["self_ns"]) for row in rows} == {
        "outer": ("cpu_op", 100 * US, 59_500), "launch": ("cpu_op", 20_500, 20_500),
        "crossing": ("cpu_op", 50 * US, 50 * US), "gemm": ("kernel", 9 * US, 9 * US), "copy": ("kernel", 0, 0),
        "relay": ("trace_event", 4 * US, 4 * US), "fetch": ("net", 23 * US, 0), "legacy": ("net", 7 * US, 0)}
    assert counts(summary, "marks") == {"tick": 2, "headers": 1, "legacy": 1}
    assert {(row["name"], row["key"], row["max"]) for row in summary["counters"]} == {
        ("queue[2]", "depth", 3), ("queue[2]", "load", 0.5)}
    assert (losses(summary), summary["skipped"], summary["runs"]) == ({"open": 1, "unmatched": 1}, 1, 1)
    ranges = {event["name"]: event for event in of_type("range", EVERY_PHASE)}
    assert ranges["outer"]["args"] == {
        "dims": '[[2,8],{"a":null}]', "loss": "NaN", "text": "😀 \ufffd!", "on": True, "n": -3}
    assert ranges["relay"]["args"] == {"a": 1, "b": 2}
    assert (ranges["outer"]["thread"], ranges["gemm"]["thread"], ranges["gemm"]["pid"]) == ("main", "stream 7", 0)
    links = libtrace.read_links(EVERY_PHASE)
    assert sorted(zip(links.type, links.from_name, links.to_name)) == [
        ("flow", "launch", "copy"), ("flow", "launch", "relay"), ("flow", "relay", "gemm")]


EVENTS = [x("outer", 1, 10), x("inner", 2, 3), at("B", "pair", 20), at("E", "pair", 25)]
BODY = ",\n".join(map(json.dumps, EVENTS))


@pytest.mark.parametrize("path", ["trace.json", "trace.json.gz", "no-suffix"])
def test_every_form_gives_the_same(path):
    forms = [f"[{BODY}]", f"[{BODY}", f"[{BODY},\n", f"[{BODY},\n]", f"[{BODY},{{}}]", json.dumps(EVENTS[::-1]),
             f'{{"other":{{"traceEvents":[{{"ph":"X"}}]}},"traceEvents":[{BODY}],"name":[1]}}',
             "\ufeff\r\n" + json.dumps({"traceEvents": EVENTS}, indent=1).replace("\n", "\r\n"),
             json.dumps([{key: str(value) for key, value in event.items()} for event in EVENTS])]
    for form in forms:
        assert times(saved(form, path)) == {"outer": (1, 10 * US, 7 * US), "inner": (1, 3 * US, 3 * US),
                                            "pair": (1, 5 * US, 5 * US)}, form
        assert tracectl("dump", path).stderr == ""


@pytest.mark.parametrize("text, ns", [("1790857026123456.789", 1790857026123456789), ('" 12.5 "', 12500), ("0", 0),
                                      ("1.7908570261234567e15", 1790857026123456700), ("15E-4", 2),
                                      ("-2", 10**9 - 2000)])
def test_times_are_exact(text, ns):
    (event,) = dump(path=saved(f'[{{"ph":"X","name":"a","ts":{text},"dur":0.001}}]'))
    assert (event["ts_ns"], event["dur_ns"]) == (ns, 1)


@reads_in_process
def test_equal_starts_and_no_length():
    path = saved([x("a", 0, 10), x("b", 0, 10), x("c", 0, 4), x("nothing", 0, 0), x("d", 4, 6), x("e", 10, 5)])
    assert times(path) == {"a": (1, 10 * US, 0), "b": (1, 10 * US, 0), "c": (1, 4 * US, 4 * US), "nothing": (1, 0, 0),
                           "d": (1, 6 * US, 6 * US), "e": (1, 5 * US, 5 * US)}
    assert parents(path) == {"a": None, "b": "a", "c": "b", "nothing": "c", "d": "b", "e": None}
    assert set(times(path, "--in", "b")) == {"b", "c", "nothing", "d"}


@reads_in_process
def test_a_file_that_writes_slices_as_they_end():
    path = saved([x("node", 2, 1), x("execute", 1, 5), x("run", 1, 5)])
    assert parents(path) == {"node": "execute", "execute": "run", "run": None}


@reads_in_process
def test_begins_and_ends_of_one_instant_keep_their_order():
    steps = [("B", "a", 0), ("B", "last", 5), ("E", "", 5), ("E", "", 5), ("B", "between", 5), ("E", "", 5),
             ("B", "b", 5), ("B", "first", 5), ("E", "", 5), ("E", "", 9)]
    assert parents(saved([at(*step) for step in steps])) == {
        "a": None, "last": "a", "between": None, "b": None, "first": "b"}


@reads_in_process
def test_rounding_is_told_from_overlap():
    path = saved([x("run", 0, 10), x("node", 5, 6), x("next", 10, 5), x("early", 20, 10), x("late", 25, 10)])
    assert times(path) == {"run": (1, 10 * US, 4 * US), "node": (1, 6 * US, 6 * US), "next": (1, 5 * US, 5 * US),
                           "early": (1, 10 * US, 5 * US), "late": (1, 10 * US, 10 * US)}
    assert parents(path)["node"] == "run" and parents(path)["next"] is None


def test_a_shuffled_forest_over_many_chunks():
    """Times are coarse, so that most starts and ends are shared."""
    dice, events, expected = random.Random(1), [], {}

    def grow(depth, start):
        now, name = start + dice.randrange(2), f"depth {depth}"
        inside = 0
        for _ in range(20000 if not depth else dice.randrange(3) if depth < 5 else 0):
            length = grow(depth + 1, now)
            now, inside = now + length + dice.randrange(2), inside + length
        length = now - start + (now - start == inside)
        events.append(x(name, start, length, args={"padding": "x" * 40}))
        count, total, own = expected.get(name, (0, 0, 0))
        expected[name] = count + 1, total + length * US, own + (length - inside) * US
        return length

    grow(0, 0)
    dice.shuffle(events)
    assert times(saved(events)) == expected


def test_slices_that_cross_too_many_become_async():
    ranges = of_type("range", saved([x("slice", 10 * i, 10000) for i in range(100)]))
    assert [event["dur_ns"] for event in ranges] == [10000 * US] * 100
    assert sum(event["async"] for event in ranges) == 35


def requests(spans):
    """Each fetches for all but its first and last 10 µs."""
    return [each for ts, dur in spans for each in (x("request", ts, dur), x("fetch", ts + 10, dur - 20))]


def test_ranges_that_take_turns_all_count_and_are_not_divided():
    path = saved(requests([(300 * i, 500) for i in range(99)] + [(30_050, 5000), (30_300, 500)]))
    found = answer("explain", "request", path)
    assert (found["count"], found["verdict"]) == (101, "unknown") and "took turns" in found["doubt"]
    assert not any(part["cause"] for part in found["parts"])
    assert "name on a thread: 196 (" in tracectl("report", path).stdout
    assert "took turns" in tracectl("export", path, "--format", "folded", "-o", "stacks").stderr


@pytest.mark.parametrize("slow, verdict", [((200_000, 5000), "causes"), ((97_900, 5000), "unknown"),
                                           ((-3000, 3100), "unknown")])
def test_a_few_that_take_turns_leave_the_rest_explained(slow, verdict):
    """The slow one has the thread to itself, holds another, or ends inside one."""
    spans = [(1000 * i, 500) for i in range(97)] + [(50_300, 500), (98_000, 500), slow]
    found = answer("explain", "request", saved(requests(spans)))
    assert (found["count"], found["verdict"]) == (100, verdict)
    assert [part["name"] for part in found["parts"] if part["cause"]] == ["fetch"] * (verdict == "causes")


@pytest.mark.parametrize("apart, cause", [(1000, "fetch"), (300, None)])
def test_diff_seeks_no_cause_inside_ranges_that_take_turns(apart, cause):
    for side, dur in ("base", 400), ("new", 500):
        for run_number in range(8):
            saved(requests([(apart * i, dur + run_number) for i in range(20)]), f"{side}/{run_number}.json")
    (request,) = (row for row in answer("diff", "base", "new", status=1)["changes"] if row["name"] == "request")
    assert (request["verdict"], request["because_of"]) == ("slower", cause)
    assert ("took turns" in tracectl("diff", "base", "new", status=1).stdout) == (not cause)


def test_recursion_and_overlaps_of_two_names_are_no_turns():
    path = saved(requests([(0, 900), (100, 200)]) + [x("other", 500, 900)])
    assert answer("explain", "request", path)["count"] == 1
    assert "took turns" not in tracectl("report", path).stdout


def test_processes_that_share_an_async_id():
    events = [at("b", "a", 0, id=1), at("b", "a", 1, id=1, pid=2), at("e", "a", 5, id=1), at("e", "a", 20, id=1, pid=2),
              at("b", "handed on", 0, id="k"), at("e", "handed on", 7, id="k", pid=2), at("e", "lone", 3, id=9)]
    assert {(e["pid"], e["name"], e["dur_ns"]) for e in of_type("range", saved(events))} == {
        (1, "a", 5 * US), (2, "a", 19 * US), (1, "handed on", 7 * US)}
    assert losses(report(path="trace.json")) == {"unmatched": 1}


def test_awkward_text():
    long = "é" * 200_000
    path = saved(b'[{"ph":"i","ts":1,"name":"a\xff\\u0000\\udc00\\ud800\\\\u"},' + json.dumps([
        at("i", long, 2), at("i", "text", 3, args={"long": long, "after": 2**64 - 1})])[1:-1].encode()
        + b',{"ph":"i","ts":4,"name":"deep","args":{"a":' + b"[" * 5000 + b"]" * 5000 + b',"b":-Infinity}}]')
    first, named, text, deep = dump(path=path)
    assert first["name"] == "a" + "\ufffd" * 4 + "\\u"
    assert (named["name"], named["args"]) == (long[:2048], {"truncated": True})
    assert text["args"] == {"long": long[:2048], "after": 2**64 - 1, "truncated": True}
    assert (deep["args"]["b"], deep["args"]["truncated"]) == ("-Infinity", True)


def test_a_nested_argument_is_its_json():
    value = [1, {"k:": 'é"\\\t[', "": {}}, [], ":", None, True, -1.5]
    (event,) = dump(path=saved([at("i", "a", 1, args={"v": value, "long": ["é" * 3000]})]))
    assert json.loads(event["args"]["v"]) == value
    assert (event["args"]["long"], event["args"]["truncated"]) == ('["' + "é" * 2047, True)


@reads_in_process
def test_categories_are_the_files_own():
    path = saved([x("op", 0, 1, cat="cpu_op"), x("both", 1, 1, cat="blink,Loading"), x("none", 2, 1),
                  x("ours", 3, 1, cat="roctx")])
    for chosen, names in {"cpu_op": "op", "loading,roctx": "both ours", "-cpu_*": "both none ours",
                          "trace_event,-blink": "op none"}.items():
        assert set(times(path, "--category", chosen)) == set(names.split())
    assert "cpu_op" in tracectl("report", path).stdout
    assert "no event has the category 'cpu'" in tracectl("report", path, "--category", "cpu").stderr
    assert list(libtrace.read(path, category="cpu_op").ranges.cat) == ["cpu_op"]


@reads_in_process
def test_what_is_skipped_is_counted():
    harmless = [x("a", 0, 1), at("P", "sample", 0), at("O", "object", 0), at("s", "flow", 0, id=1),
                at("C", "counter", 0, args={"value": float("nan")})]
    assert gaps(report(path=saved(harmless))) == [("skipped", 2), ("skipped", 1), ("skipped", 1)]
    tracectl("check", "--budget", "a:count==1", "trace.json")
    assert report("--pid", "2", path=saved([*harmless, x("b", 0, 1, pid=2)]))["skipped"] == 4
    path = saved([*harmless, x("a", "soon", 1), x("a", 0, -1), at("X", "a", 0), 7, {"name": "a"}])
    assert gaps(report(path=path))[:3] == [("unreadable", 2), ("unreadable", 1), ("unreadable", 2)]
    assert 'have a "dur" that is missing, negative or out of range (events: 2)' in tracectl("dump", path).stderr
    tracectl("check", "--budget", "a:count==1", path, status=2)
    tracectl("check", "--budget", "a:count==1", path, "--accept", "unreadable")
    with pytest.warns(libtrace.LossWarning, match='(?s)events skipped: 9.*no "ph"'):
        assert libtrace.read(path).losses["skipped"] == 9


def test_a_file_that_is_cut_short_says_so():
    summary = report(path=saved(f"[{BODY[:-5]}"))
    assert (counts(summary)["inner"], gaps(summary)[0]) == (1, ("unreadable", 1))
    assert f"cut short at byte {len(BODY) - 4}" in tracectl("dump", "trace.json").stderr
    assert "without its closing brace" in tracectl("dump", saved(f'{{"traceEvents":[{BODY}')).stderr
    packed = gzip.compress(json.dumps([x("a", i, 1) for i in range(5000)]).encode())
    summary = report(path=saved(packed[:len(packed) // 2], "cut"))
    assert counts(summary)["a"] > 2000 and gaps(summary) == [("unreadable", 1)]


@pytest.mark.parametrize("content, message", [
    (f'[{BODY},\n  {{"ph": oops}}]', "line 5, column 10"),
    ("[" + " " * 300_000 + "\n\n?", "line 3, column 1 (byte 300003)"),
    ('{"ranges": []}', 'no array "traceEvents"'),
    ("[1, 2]", 'no event has a "ph"'),
    ('[{"ph": "X", "na', "is cut short at byte 16"),
    ("", "is empty"),
    ("[" * 2_000_000, "nested over a million deep"),
    ("[" + "1" * 100_000, "a number is too long"),
    (f"[{BODY}]".encode("utf-16"), "UTF-16"),
    (gzip.compress(f"[{BODY}]".encode())[:-8] + bytes(8), "incorrect data check"),
    (json.dumps([x("a", 0, 1, pid=pid) for pid in range(5000)]), "over 4096 processes"),
], ids=range(11))
def test_a_broken_file_is_refused(content, message):
    error = tracectl("report", saved(content), status=2).stderr
    assert "trace.json" in error and message in error


def test_standard_input():
    with open(saved(EVENTS)) as file:
        assert "outer" in run([TRACECTL, "report", "/dev/stdin"], options={"stdin": file}).stdout
    assert "save what the pipe gives" in run([TRACECTL, "report", "/dev/stdin"], options={"input": "[]"}).stderr


def test_a_directory_gives_json_only_without_other_traces():
    saved({"ranges": []}, f"{OUT}/report.json")
    assert "no traces" in tracectl("report", OUT, status=2).stderr
    for number, name in enumerate(["a.pt.trace.json", "deeper/b.pt.trace.json.gz"]):
        saved({"traceEvents": [x("step", number, 100)]}, f"{OUT}/{name}")
    shutil.copy(f"{OUT}/a.pt.trace.json", f"{OUT}/copy.json")
    summary = report()
    assert (counts(summary), summary["runs"], summary["gaps"]) == ({"step": 2}, 2, [])
    trace(script("pairs 3 native"))
    tracectl("export", OUT, "-o", f"{OUT}/export.json")
    assert counts(report()) == {"native": 3}


def test_the_ranks_of_torch_profiler_are_lined_up():
    for rank in range(3):
        work, first = 9000 if rank == 1 else 5000, 10**6 * (5 - rank)
        events = [event for start in range(first, first + 300_000, 10000) for event in (
            x("step", start, 9900), x("forward", start + 1, work), x("allreduce", start + work + 2, 9800 - work))]
        saved({"traceEvents": [*events, x("gemm", first + 5, 1, pid=0)],
               "baseTimeNanoseconds": (1700000000 + rank) * 10**9,
               "distributedInfo": {"rank": rank, "world_size": 3}}, f"{OUT}/{rank}.json")
    assert report()["runs"] == 1 and counts(report("--to", "5ms"))["step"] == 3
    assert counts(report("--rank", "2")) == {"step": 30, "forward": 30, "allreduce": 30, "gemm": 1}
    assert answer("ranks", OUT)["stragglers"] == [1]
    os.remove(f"{OUT}/2.json")
    assert gaps(report()) == [("missing_ranks", 1)]


@pytest.mark.parametrize("category, written, name, domain", [
    ("user_annotation", "ProfilerStep#12", "ProfilerStep*", None),
    ("user_annotation", "ProfilerStep#last", "ProfilerStep#last", None),
    ("python_function", "<built-in method get of dict object at 0x7f9b>", "<built-in method get of dict object>", None),
    ("python_function", "read at 0x10 (x.py:1)", "read at 0x10 (x.py:1)", None),
    ("fee", "Model.forward (/srv (new)/serve.py:12)", "Model.forward", "serve"),
    ("fee", "f (/v/lib/python3.11/site-packages/torch/nn/__init__.py:1)", "f", "torch.nn"),
    ("fee", "f (/usr/lib/python3.11/json/decoder.py:1)", "f", "json.decoder"),
    ("fee", "f (<frozen importlib._bootstrap>:1)", "f", "importlib._bootstrap"),
    ("FEE", "f (C:\\app\\main.py:1)", "f", "main"),
    ("fee", "f (x)", "f (x)", None)])
def test_names_lose_what_differs_between_runs(category, written, name, domain):
    (row,) = report(path=saved([x(written, 0, 1, cat=category)]))["ranges"]
    assert row["cat"] == ("python" if category.lower() == "fee" else category)
    assert (row["name"], row.get("domain")) == (name, domain)


def test_what_a_name_loses_is_an_argument():
    path = saved([x("ProfilerStep#12", 0, 1), x("f (/a/b.py:3)", 1, 1, cat="fee")])
    assert [event["args"] for event in of_type("range", path)] == [{"step": 12}, {"file": "/a/b.py", "line": 3}]


def test_a_writer_that_ran_out_of_room():
    for overflow in False, True:
        path = saved({"traceEvents": [x("f", 0, 1)], "viztracer_metadata": {"overflow": overflow}})
        assert gaps(report(path=path)) == [("unreadable", 1)] * overflow
    assert "--tracer_entries" in tracectl("check", "--budget", "f:count<2", path, status=2).stderr
    for count in 999_999, 1_000_000:
        path = saved("[" + json.dumps(x("model_run", 0, 1, cat="Session")) + ',{"ph":"P"}' * (count - 1) + "]")
        assert (("unreadable", 1) in gaps(report(path=path))) == (count == 1_000_000)


def test_onert():
    """Its EventRecorder writes every value as a string, lanes as tids, and an empty object last."""
    lane = "$0 sess, $0 subg, cpu"
    events = [at("B", "Graph", "100", pid="0", tid="runtime"), at("E", "Graph", "110", pid="0", tid="runtime")]
    events += [at(phase, name, ts, pid="0", tid=lane, args={"input_shape_0": "shape(1 2 3)"}) for phase, name, ts in [
        ("B", "Conv2D", "100"), ("E", "Conv2D", "107"), ("B", "Relu", "107"), ("E", "Relu", "107")]]
    path = saved({"traceEvents": [*events, at("C", "maxrss", "100", pid="0", args={"value": "5120"}), {}]})
    assert times(path) == {"Graph": (1, 10 * US, 10 * US), "Conv2D": (1, 7 * US, 7 * US), "Relu": (1, 0, 0)}
    assert {event["thread"] for event in of_type("range", path)} == {"runtime", lane}
    summary = report(path=path)
    assert (summary["counters"][0]["max"], summary["gaps"]) == (5120, [])


def comparable(path):
    """A backend's events come back on the rows that the export gave them."""
    summary = report("--tree", path=path)
    keys = ["type", "cat", "name", "domain", "dur_ns", "depth", "async", "open", "args", "rank"]
    found = [event for event in dump(path=path) if event["type"] != "link"]
    events = [{key: event.get(key) for key in keys + ["tid"] * (event["cat"] != "onnxifi_backend")} for event in found]
    return ({key: summary.get(key) for key in ["ranges", "marks", "counters", "tree", "graphs"]}, losses(summary),
            sorted(gaps(summary)), sorted(json.dumps(event, sort_keys=True) for event in events))


def assert_round_trip(path=OUT):
    tracectl("export", path, "-o", "export.json")
    assert comparable("export.json") == comparable(path)


def test_the_export_of_a_server_comes_back():
    run([BUILD / "examples" / "demo-server", "--requests", 20], True, backend_events=1).check_returncode()
    assert_round_trip()
    by_thread = ["--by", "thread", "--category", "-onnxifi_backend"]
    assert report(*by_thread, path="export.json")["split"] == report(*by_thread)["split"]


@pytest.mark.parametrize("name", ["1/nvtx", "1/killed", "1/flight", "1/names", "1/job", "2"])
def test_the_export_of_a_stored_capture_comes_back(name):
    assert_round_trip(SOURCE / "tests" / "traces" / f"version-{name}")


def test_the_export_of_an_import_comes_back():
    tracectl("export", EVERY_PHASE, "-o", "export.json")
    assert times("export.json") == times(EVERY_PHASE)
    assert gaps(report(path="export.json")) == gaps(report(path=EVERY_PHASE))


@reads_in_process
def test_the_export_of_an_mpi_job_has_flows_and_no_verdict():
    job = synthetic.job(2)
    for step in range(30):
        for rank, process in enumerate(job):
            process.push("step", cut=not step).work((1 + 4 * rank) * synthetic.MS)
            process.barrier(until=(step + 1) * 6 * synthetic.MS).pop()
    job[0].drop(3).mark("after")
    synthetic.write(job)
    assert_round_trip()
    links, flows = libtrace.read_links(OUT), libtrace.read_links("export.json")
    for column in "from_rank", "from_name", "to_rank", "to_name":
        assert len(links) == 30 and list(flows[column]) == list(links[column])
    verdict = answer("ranks", "export.json")
    assert verdict["verdict"] == "unknown" and "exported from" in verdict["doubt"]


def write_large(path, rounds):
    """No name or id comes twice."""
    with open(path, "w") as file:
        file.write("[")
        for i in range(rounds):
            place = f'"pid":1,"tid":1,"cat":"c","ts":{10 * i}'
            file.write(f'{{"ph":"X","name":"step {i}",{place},"dur":5,"args":{{"text":"{i:0400}"}}}},'
                       f'{{"ph":"b","name":"wait","id":{i},{place}}},{{"ph":"e","name":"wait","id":{i},{place}.5}},\n')
    return path


@pytest.mark.deselect_if(SANITIZE, reason="sanitizers map far more memory")
def test_memory_is_bounded():
    """The file is larger than the limit."""
    def confine():
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        resource.setrlimit(resource.RLIMIT_DATA, (160 << 20, 160 << 20))

    path = write_large("large.json", 300_000)
    assert os.path.getsize(path) > 160 << 20
    command = [TRACECTL, "report", path, "--format", "json"]
    output = subprocess.check_output(command, env=environment(), preexec_fn=confine)
    assert counts(strict_json(output)) == {"step #": 300_000, "wait": 300_000}
    assert "set TMPDIR" in tracectl("report", path, status=2, TMPDIR="absent").stderr
    os.remove(path)
