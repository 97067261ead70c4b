"""The tests of the category python_runtime. A module that imports them gives the fixture `python`, a command."""

import json
import re
from collections import Counter

import pytest
from harness import OUT, SOURCE, events, losses, report, run, strict_json, trace, tracectl

PROGRAM = SOURCE / "tests/programs/python_runtime.py"
ON = {"categories": "python_runtime"}


def command(python, case, *flags):
    return [*python, "-B", *flags, PROGRAM, case]


def output_of(python, case, *flags, **settings):
    result = run(command(python, case, *flags), True, **ON | settings)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


def ranges(name):
    return [event for event in events("--name", name) if event["type"] == "range"]


def end_of(event):
    return event["ts_ns"] + event["dur_ns"]


def has_gil(python):
    return run([*python, "-c", "import sys; sys.exit(getattr(sys, '_is_gil_enabled', lambda: 1)())"]).returncode


def test_collections_equal_the_interpreters_own_count(python):
    stats = output_of(python, "collections", "-I")
    (mark,) = ranges("import colorsys")
    found = [event for event in ranges("gc") if event["ts_ns"] > mark["ts_ns"]]
    for generation, (before, after) in enumerate(zip(*stats)):
        own = {key: after[key] - before[key] for key in after}
        ours = [event["args"] for event in found if event["args"]["generation"] == generation]
        assert (len(ours), sum(args["collected"] for args in ours)) == (own["collections"], own["collected"])
    assert len({event["tid"] for event in found}) > 1 and losses(report()) == {}


def test_the_programs_callbacks_are_its_own(python):
    assert "ValueError('stop')" in trace(command(python, "callbacks"), **ON).stdout
    assert [1, 0] == [event["args"]["generation"] for event in ranges("gc") if event["args"]["generation"] < 2][:-3:-1]
    assert losses(report()) == {}


def test_imports_equal_the_interpreters_own_list(python):
    result = run(command(python, "imports", "-I", "-X", "importtime"), True, **ON)
    own = [(len(indent) // 2, name) for indent, name in re.findall(r"\d \| +\d+ \| ( *)(.*)", result.stderr)]
    ours = [(event["depth"], event["args"]["module"]) for event in sorted(ranges("import *"), key=end_of)]
    # We get in while `encodings` is imported. Each has its own way to show a name without UTF-8.
    first = next(place for place, (_, name) in enumerate(own) if name == "encodings")
    own = [entry for entry in own[first + 1:] if entry[1] not in ("(null)", r"\udc80")]
    ours = [entry for entry in ours if entry[1] not in ("encodings.aliases", "?")]
    assert len(ours) > 40 and ours == own


def test_imports_are_named_by_package_and_end_when_they_fail(python):
    assert "ZeroDivisionError" in trace(command(python, "imports"), **ON).stdout
    found = {event["args"]["module"]: event for event in ranges("import *")}
    assert Counter(event["args"]["module"] for event in ranges("import shop")) == Counter(
        ["shop", "shop.slow", "shop.parts", "shop.parts.wheel"])
    assert found["shop"]["dur_ns"] > found["shop.slow"]["dur_ns"] > 50_000_000
    assert found["größe"]["name"] == "import größe" and found["threaded"]["tid"] != found["shop"]["tid"]
    failed = {name for name, event in found.items() if event["args"].get("failed")}
    assert {"broken", "calls_broken", "absent", "absent.inner", "x" * 200, "?"} <= failed and "shop" not in failed
    assert losses(report()) == {}


def test_a_profiler_sees_nothing_of_ours(python):
    assert "c_call" in trace(command(python, "profiled"), **ON).stdout


@pytest.mark.parametrize("categories", ["python_runtime", "+deep"])
def test_a_wait_for_the_gil_is_one_range(python, categories):
    if not has_gil(python):
        output_of(python, "crowd", categories=categories)
        assert not ranges("GIL wait")
        tracectl("report", OUT)
        python = [*python, "-X", "gil=1"]
    holder = output_of(python, "gil", categories=categories)
    waits = [event for event in events("--last") if event["name"] == "GIL wait" and event["tid"] == event["pid"]]
    assert max(event["dur_ns"] for event in waits) > 50_000_000 and len(waits) < 20  # of 400 switch intervals
    summary = report("--last")
    (lock,) = [lock for lock in summary["locks"] if lock["cat"] == "python_runtime"]
    assert lock["holders"][0]["tid"] == holder and losses(summary) == {}


def test_the_gils_own_objects_are_no_waits_of_pthread(python):
    output_of(python if has_gil(python) else [*python, "-X", "gil=1"], "crowd", categories="+deep")
    waits = ranges("GIL wait")
    (gil,) = {int(event["args"]["lock"], 16) for event in waits}
    others = [int(event["args"].get("lock") or event["args"].get("condition", "0"), 16)
              for event in events("--category", "pthread") if event["type"] == "range"]
    assert len({event["tid"] for event in waits}) > 1 and all(abs(address - gil) > 256 for address in others)
    assert losses(report()) == {}


def test_a_lone_thread_never_waits(python):
    output_of(python, "alone")
    assert ranges("import *") and not ranges("GIL wait")


def test_a_fork_inside_an_import(python):
    trace(command(python, "fork"), PYTHONWARNINGS="default", **ON)
    parent, child = (process["pid"] for process in report()["processes"])
    in_child = {event["name"] for event in events("--pid", child)}
    assert {"import shop", "gc"} <= in_child and ("GIL wait" in in_child) == bool(has_gil(python))
    assert [event["pid"] for event in ranges("import forks")] == [parent]
    assert losses(report()) == {}


@pytest.mark.parametrize("case, cause", [("slow_by_gc", "gc"), ("slow_by_gil", "GIL wait")])
def test_explain_names_the_cause(python, case, cause):
    python = python if has_gil(python) else [*python, "-X", "gil=1"]
    output_of(python, case, categories="+deep", PYTHONPATH=SOURCE / "scripts")
    answer = strict_json(tracectl("explain", "request", OUT, "--format", "json").stdout)
    assert answer["worst"][0]["cause"]["name"] == cause
