"""A broken capture never passes a gate, and a healthy one is not taken for broken."""

import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest
from budgets import check
from harness import (
    OUT, PRELOAD, library, program, reach_wait, ring_files, run, script, start, strict_json, trace_files, tracectl
)

RULE = "step:count>=1"


def assert_refused(cause, *flags):
    """In each format, with a whole document that gives the cause."""
    shown = {f: check(RULE, status=2, flags=["--format", f, *flags]) for f in ("text", "md", "json", "junit")}
    assert all(cause in result.stderr and cause in result.stdout for result in shown.values())
    assert strict_json(shown["json"].stdout)["verdict"] == "unusable"
    assert cause in ElementTree.fromstring(shown["junit"].stdout).find(".//error").get("message")
    benchmark = tracectl("report", OUT, "--format", "benchmark", *flags, status=2)
    assert cause in benchmark.stderr and benchmark.stdout == ""


@pytest.mark.parametrize("ending,status,cause", [("exit 3", 3, "exited with status 3"), ("kill", -9, "signal 9")])
def test_a_command_that_failed(ending, status, cause):
    tracectl("record", "--", *script(f"pairs 1 step {ending}"), status=status)
    assert_refused(cause)
    tracectl("record", "--", *script("pairs 1 step"))
    assert_refused(cause)
    check(RULE, flags=["--last"])


def test_a_stored_status_of_0_excuses_an_abrupt_end():
    tracectl("record", "--", *script("pairs 1 step push main _exit"))
    check(RULE)


def test_without_a_status_an_abrupt_end_inside_a_range_is_a_crash():
    run(script("pairs 1 step push main kill"), True)
    assert_refused("ended abruptly inside")
    assert_refused("ended abruptly inside", "--name", "step")


def test_without_a_status_an_abrupt_end_between_ranges_is_a_warning():
    run(script("pairs 1 step kill"), True)
    assert "signal, _exit or exec" in check(RULE).stderr


def run_workers(recorded, *words):
    if recorded:
        tracectl("record", "--", program("leaving"), *words)
    else:
        assert run([program("leaving"), *words], True).returncode == 0


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize(
    "words", ["traced busy _exit", "traced async kill", "untraced busy abort", "untraced busy term"]
)
def test_a_worker_that_dies_inside_a_range(recorded, words):
    run_workers(recorded, *words.split())
    assert_refused("ended abruptly inside")
    assert "inside 'serve'" in tracectl("diff", OUT, OUT, "--name", "step", status=2).stderr


@pytest.mark.parametrize("recorded", [False, True])
def test_a_worker_that_exits_with_an_error_inside_a_range(recorded):
    run_workers(recorded, "traced", "busy", "exit")
    assert_refused("exited with status 1 inside")


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize("words", ["traced idle _exit", "traced idle term", "untraced idle term", "traced idle exit"])
def test_a_worker_that_ends_between_ranges_is_healthy(recorded, words):
    run_workers(recorded, *words.split())
    assert check(RULE).stderr == "" or (words.startswith("untraced") and not recorded)
    tracectl("diff", OUT, OUT)


def test_compare_takes_a_lone_programs_status_for_its_own():
    line = shlex.join(map(str, script("pairs 1 step push main _exit")))
    options = ["--base", line, "--runs", 1, "--warmup", 0]
    tracectl("compare", *options, "--new", line)
    assert "abruptly inside 'main'" in tracectl("compare", *options, "--new", f"{line}; true", status=2).stderr


def test_without_a_status_an_exec_is_healthy():
    assert run([program("leaving"), "exec"], True).returncode == 0
    assert len(trace_files()) == 2 and "abruptly" not in check(RULE).stderr


def test_a_running_program():
    with start(script("pairs 1 step wait")) as process:
        reach_wait(process)
        assert_refused("still running")


def test_dropped_events():
    slow_disk = f"{PRELOAD}:{library('slow_disk')}"
    run(script("pairs 200000 step"), True, LD_PRELOAD=slow_disk, on_full="drop", buffer="1k")
    assert_refused("events were dropped")


def test_the_size_limit():
    tracectl("record", "--max-size", "20k", "--", *script("pairs 1 step unique 100000 n%ld-%x"))
    assert_refused("dropped events: it reached")


def test_a_damaged_trace():
    run(script("pairs 1 step"), True)
    Path(OUT, "other.trace.lz4").write_bytes(trace_files()[0].read_bytes()[:-9])
    assert_refused("damaged")


def test_missing_rings():
    run(script("pairs 1 step kill"), True)
    ring_files()[0].unlink()
    assert_refused("last events are missing")


def test_no_events():
    run(script("pairs 1 step"), True, start="paused", counters=0)
    assert_refused("no event was recorded")


def test_no_traces():
    Path(OUT).mkdir()
    assert_refused("no traces")


def test_names_past_the_limit_would_lose_events():
    names = ["".join(chr(ord("a") + int(digit)) for digit in str(number)) for number in range(21_000)]
    run(script(["pairs", 1, "step", *(word for name in names for word in ("mark", name))]), True)
    assert "more than 10,000 names" in check(RULE, status=2).stderr
    check(RULE, flags=["--name", "step"])
