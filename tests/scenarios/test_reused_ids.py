"""An async range's id may be given out again as soon as it has stopped, on any thread."""

import sys

import pytest
from harness import OUT, PRELOAD, events, library, losses, program, report, run, script
from python_package import READING

COUNT = 6000


@pytest.mark.parametrize("buffer", ["16k", "1MiB"])
def test_each_stop_ends_the_range_that_had_its_id_then(buffer):
    preload = f"{PRELOAD}:{library('one_id')}"
    assert run([program("one_id"), COUNT, 1], True, LD_PRELOAD=preload, buffer=buffer).returncode == 0
    assert losses(report()) == {}
    marks = {event["name"]: event["ts_ns"] for event in events() if event["type"] == "mark"}
    ranges = [event for event in events() if event["type"] == "range"]
    assert [event["name"] for event in ranges] == [str(number) for number in range(COUNT, 0, -1)]
    for event, following in zip(ranges, ranges[1:]):
        assert marks[event["name"]] < event["ts_ns"] + event["dur_ns"] < marks[following["name"]]
    code = f"import libtrace; print(sum(t.ranges.counted.sum() for t in libtrace.read_batches('{OUT}', rows=1)))"
    assert run([sys.executable, "-c", code], **READING).stdout == f"{COUNT}\n"


def test_ends_with_overwritten_events_between_them_are_not_joined():
    """The first start is saved as it is overwritten, since it is open then. Its stop is not."""
    noise = ["unique", 40000, "%ld %x"]
    steps = ["start", "early", "stop", 7, "start", "early", "stop", 7, "start", "first", *noise * 4]
    steps += ["stop", 7, *noise, "start", "second", "stop", 7, *noise * 4, "stop", 7]
    settings = {"mode": "flight", "flight_size": "256k", "buffer": "64k"}
    assert run(script(steps), True, LD_PRELOAD=f"{PRELOAD}:{library('one_id')}", **settings).returncode == 0
    assert [event["args"] for event in events("--name", "first")] == [{"cut": True}]
