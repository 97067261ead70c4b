"""An async range's id may be given out again as soon as it has stopped, on any thread."""

import sys

import pytest
from harness import OUT, PRELOAD, events, library, losses, program, report, run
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
