"""Ranges lie where the program's own CLOCK_MONOTONIC says that they do."""

import os
import sys

import pytest
from harness import PRELOAD, counts, library, losses, program, report, run, trace
from rounds import checked_ranges

SLACK_NS = 20_000
both_clocks = pytest.mark.parametrize("clock", ["auto", "monotonic"])


def test_the_fallback_clock_is_exact():
    trace([program("timed_rounds"), 500, 100], clock="monotonic")
    assert len(checked_ranges(slack_ns=0)) == 1000


@both_clocks
@pytest.mark.needs_hardware(len(os.sched_getaffinity(0)) > 1, reason="needs two cores")
def test_a_thread_that_moves_between_cores(clock):
    trace([program("timed_rounds"), 200, 0, "hop"], clock=clock)
    assert len(checked_ranges(SLACK_NS)) == 400


@both_clocks
def test_steps_of_the_wall_clock(clock):
    preload = f"{PRELOAD}:{library('wall_step')}"
    watch = "import time; print(abs(time.time() - time.time()) > 3600)"
    assert run([sys.executable, "-c", watch], True, LD_PRELOAD=preload).stdout == "True\n"
    result = run([program("timed_rounds"), 2000, 100], True, LD_PRELOAD=preload, clock=clock, buffer="32k")
    assert (result.returncode, result.stderr) == (0, "")
    assert len(checked_ranges(SLACK_NS)) == 4000
    assert losses(report()) == {}


def test_a_step_of_the_wall_clock_does_not_cut_a_wait_short():
    """Threads that start together wait for whichever of them is growing the ring file."""
    preload = f"{PRELOAD}:{library('wall_step')}:{library('slow_disk')}"
    result = run([program("start_together")], True, LD_PRELOAD=preload, SLOW_DISK_RINGS=1)
    assert (result.returncode, result.stderr) == (0, "")
    summary = report()
    assert (counts(summary, "marks"), losses(summary)) == ({"main": 1, "thread": 64}, {})


def test_a_long_range_agrees_within_a_ten_thousandth():
    """TEST_CLOCK_SECONDS=60 makes it a minute."""
    seconds = int(os.environ.get("TEST_CLOCK_SECONDS", 2))
    assert run([program("timed_rounds"), 1, seconds * 10**6], True).returncode == 0
    assert len(checked_ranges(slack_ns=seconds * 10**9 // 10_000 // 2)) == 2
