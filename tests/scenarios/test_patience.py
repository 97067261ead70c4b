"""A thread waits for another's start-up, extent or drain for as long as that goes on, and no longer."""

import os
import signal
import time

import pytest
from harness import counts, losses, program, report, run, start
from points import WITH_POINTS

PAIRS = 5000
HELD = ["start.claimed", "pool.growing", "drain.written"]
SETTINGS = {"LD_PRELOAD": WITH_POINTS, "buffer": "32k"}


def assert_whole(path):
    summary = report(path=path)
    assert (counts(summary), losses(summary)) == ({"first": PAIRS, "second": PAIRS}, {})


def test_a_stop_drops_nothing():
    processes = {label: start([program("held_up"), label, "stop"], out=label, **SETTINGS) for label in HELD}
    for process in processes.values():
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
    time.sleep(2.1)  # longer than a blocked holder is waited for
    for process in processes.values():
        process.send_signal(signal.SIGCONT)
    for label, process in processes.items():
        process.communicate()
        assert process.returncode == 0
        assert_whole(label)


def test_a_holder_that_only_lacks_a_processor_is_waited_for():
    assert run([program("held_up"), "pool.growing", "crowd"], True, out="crowd", **SETTINGS).stderr == ""
    assert_whole("crowd")


@pytest.mark.parametrize("label", HELD)
def test_a_blocked_holder_is_waited_for_once(label):
    result = run([program("held_up"), label, "block"], True, **SETTINGS)
    assert result.returncode == 0 and "dropped" in result.stderr and result.stderr.count("\n") == 1
    summary = report()
    assert summary["dropped"] > 0 and summary["recorded"] + summary["dropped"] == 4 * PAIRS


@pytest.mark.parametrize("label", ["start.claimed", "pool.growing"])
def test_sigterm_ends_a_program_that_is_blocked_in_our_work(label):
    assert run([program("held_up"), label, "term"], True, **SETTINGS).returncode == -signal.SIGTERM
