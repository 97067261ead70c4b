"""Readers do a bounded amount of work for each event, however ranges nest or overlap. Callgrind counts it."""

import re

import pytest
from exact_times import US, record, span, work
from foreign import output_of
from harness import EMULATOR, SANITIZE, TRACECTL, run

FEW, MANY = 500, 2000
STEP = span("step", span("load", work(US)), span("allreduce", work(US)))
SHAPES = {
    "leaks between steps": lambda count: (["push", "leak"] + STEP) * count,
    "leaks inside steps": lambda count: (STEP[:-1] + STEP) * count,
    "recursion": lambda count: (["push", "descend"] + STEP) * count + ["pop"] * count,
    "recursive steps": lambda count: STEP * 10 + STEP[:-1] * count + ["pop"] * count,
    "overlapping async ranges": lambda count: (["start", "step"] + STEP[2:-1]) * count
    + [word for i in range(count) for word in ("stop", i + 1)],
    "threads": lambda count: ["thread", *STEP * 10, "end"] * (count // 10),
}

pytestmark = pytest.mark.deselect_if(SANITIZE or EMULATOR, reason="callgrind needs a native build with no sanitizer")


def instructions(*arguments):
    result = run(["valgrind", "--tool=callgrind", "--callgrind-out-file=counts", TRACECTL, *arguments])
    assert result.returncode == 0, result.stderr
    return int(re.search(r"Collected : (\d+)", result.stderr)[1])


@pytest.mark.parametrize("command", ["explain step", "ranks"])
def test_work_grows_no_faster_than_the_events(command):
    output_of("valgrind", "--version")
    for count in FEW, MANY:
        for rank, shape in enumerate(SHAPES.values()):
            record(shape(count), out=count, RANK=rank, run_id="job")
    assert instructions(*command.split(), MANY) < 1.1 * MANY / FEW * instructions(*command.split(), FEW)
