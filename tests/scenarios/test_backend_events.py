"""The events that a backend returns are recorded once, in every layout, unit and clock."""

from collections import Counter

import pytest
from compiling import build
from demo import SERVER
from harness import PRELOAD, PYTHON, events, library, losses, report, run, trace

PRELUDE = """
import sys, time
from ctypes import *
backend = CDLL(sys.argv[1])
backend.plan.argtypes = [c_uint32, c_char_p, c_char, c_uint64, c_uint32, c_uint64]
def variable(name):
    return c_int.in_dll(backend, name)
mine = (c_uint64 * 2)()
fence = (c_uint64 * 3)(0x23E08AAB)
def submit(planned, passed=mine, unit=1000, clock=time.time_ns):
    # The clock is read inside the call, so that no delay can put the events before it.
    now = 0
    @CFUNCTYPE(None)
    def plan():
        nonlocal now
        now = clock() // unit + 1
        for index, (name, kind, at, lane, duration) in enumerate(planned):
            backend.plan(index, name.encode(), kind.encode(), now + at, lane, duration)
    hook = c_void_p.in_dll(backend, "while_submitting")
    hook.value = cast(plan, c_void_p).value
    backend.onnxSetIOAndRunGraph(c_void_p(16), 0, None, 0, None, fence, passed)
    hook.value = None
    while clock() // unit <= now + 10:
        pass
def wait():
    backend.onnxWaitEvent(c_void_p(fence[2]))
def release_event():
    backend.onnxReleaseEvent(c_void_p(fence[2]))
def release():
    backend.onnxReleaseTraceEvents(mine)
backend.onnxReleaseEvent(None)
variable("layout").value = 2
ONE = [("conv", "X", 5, 7, 2)]
"""
UNSORTED = [
    ("relu", "E", 5, 1, 0),
    ("relu", "B", 2, 1, 0),
    ("copy", "b", 1, 2, 0),
    ("relu", "B", 3, 2, 0),
    ("relu", "E", 9, 2, 0),
    ("copy", "e", 8, 3, 0),
    ("tick", "I", 4, 1, 0),
    ("brief", "E", 6, 1, 0),
    ("brief", "B", 6, 1, 0),
    ("whole", "B", 0, 1, 0),
    ("", "E", 10, 1, 0),
]
SPANS = [("whole", 0, 10, 1), ("copy", 1, 7, 2), ("relu", 2, 3, 1), ("relu", 3, 6, 2), ("tick", 4, 0, 1)]


def client(code, backend="event_backend"):
    return [PYTHON, "-c", PRELUDE + code, library(backend)]


def recorded():
    return events("--category", "onnxifi_backend")


@pytest.mark.parametrize(
    "layout, unit, clock, late",
    [(0, 10**6, "time", 0), (0, 10**6, "time", 1), (1, 10**6, "time", 1), (1, 1000, "monotonic", 0)]
    + [(2, 1000, "time", 1), (2, 1000, "monotonic", 0), (2, 1, "monotonic", 1)],
)
def test_every_layout_and_time_base(layout, unit, clock, late):
    choices = f"variable('layout').value, variable('fill_late').value = {layout}, {late}\n"
    trace(client(choices + f"submit({UNSORTED}, mine, {unit}, time.{clock}_ns); wait(); release()"))
    spans = recorded()
    start = spans[0]["ts_ns"]
    found = [(s["name"], (s["ts_ns"] - start) / unit, s["dur_ns"] / unit, s["args"]["lane"]) for s in spans]
    assert found == [*SPANS, ("brief", 6, 0, 1)]
    assert [span["name"] for span in spans if span["args"].get("instant")] == ["tick"]
    (inference,) = events("--name", "inference")
    assert {span["args"]["run"] for span in spans} == {inference["args"]["run"]}
    assert inference["ts_ns"] - 3 * 10**6 <= start <= inference["ts_ns"] + inference["dur_ns"]
    assert not losses(report())


@pytest.mark.parametrize(
    "steps, count",
    [
        ("submit(ONE); release(); wait()", 1),
        ("submit(ONE); release_event(); release()", 1),
        ("submit(ONE); wait(); wait(); release_event()", 1),
        ("submit(ONE); wait(); release_event(); submit([]); wait(); release()", 1),
        ("for _ in range(3): submit(ONE); wait(); release_event(); release()", 3),
    ],
)
def test_a_list_is_copied_once(steps, count):
    trace(client(steps))
    assert [(span["name"], span["dur_ns"]) for span in recorded()] == [("conv", 2000)] * count


def test_a_half_without_its_partner_is_counted():
    trace(client("submit(ONE + [('lonely', 'B', 1, 1, 0)]); wait()"))
    assert [span["name"] for span in recorded()] == ["conv"]
    assert losses(report()) == {"dropped": 1}


def test_the_seventh_slot_is_not_read_without_evidence():
    trace(client("submit(ONE); wait()", "event_backend_without_release"), onnxifi_abi="t2")
    assert not recorded()


def test_wild_pointers_are_refused():
    result = run(client("submit(ONE); mine[1] = 4096; wait()"), traced=True)
    assert (result.returncode, recorded()) == (0, [])
    assert "none of the known layouts" in result.stderr


def test_the_setting_decides_what_cannot_be_told():
    command = client("for _ in range(2): submit([('later', 'X', 10**8, 1, 5)]); wait(); release_event(); release()")
    (line,) = run(command, traced=True).stderr.splitlines()
    assert "within their run" in line and "LIBTRACE_ONNXIFI_ABI" in line
    assert not recorded()
    trace(command, onnxifi_abi=" T2 ")
    assert [span["dur_ns"] for span in recorded()] == [5000, 5000]


@pytest.mark.parametrize(
    "steps, settings, given, released",
    [
        ("wait()", {}, 0, 0),
        ("wait()", {"backend_events": 1}, 0, 0),
        ("wait(); release_event()", {"backend_events": 1, "onnxifi_abi": "t2"}, 1, 1),
        ("variable('fired').value = 1; release_event()", {"backend_events": 1, "onnxifi_abi": "t2"}, 1, 1),
        ("release_event()", {"backend_events": 1, "onnxifi_abi": "t2"}, 1, 0),
    ],
)
def test_a_supplied_list_is_released_only_when_its_run_is_over(steps, settings, given, released):
    code = f"submit(ONE, None); {steps}; print(variable('lists_given').value, variable('releases').value)"
    result = run(client(code), traced=True, **settings)
    assert result.stdout == f"{given} {released}\n"
    assert ("has no effect" in result.stderr) == (len(settings) == 1)
    assert len(recorded()) == released


def test_the_demo_with_supplied_lists():
    trace([SERVER, "--requests", 50, "--width", 16], backend_events="on")
    spans = recorded()
    assert {span["name"] for span in spans} == {"mlp", "fc1", "relu1", "fc2", "relu2", "fc3", "softmax"}
    runs = Counter(inference["args"]["run"] for inference in events("--name", "inference"))
    assert Counter(span["args"]["run"] for span in spans if span["name"] == "mlp") == runs
    assert len(runs) == 50


def test_threads_that_lose_the_processor_between_two_clocks():
    source = """
        #include <sys/syscall.h>
        #include <time.h>
        #include <unistd.h>
        int clock_gettime(clockid_t clock, struct timespec *now) {
            static __thread __attribute__((tls_model("initial-exec"))) int readings;
            int result = syscall(SYS_clock_gettime, clock, now);
            if (clock == CLOCK_REALTIME && readings++ % 5 == 0) usleep(30000);
            return result;
        }
    """
    preload = f"{PRELOAD}:{build('preempting.so', source, '-shared', '-fPIC')}"
    result = run([SERVER, "--requests", 6, "--width", 16], True, LD_PRELOAD=preload, backend_events="on")
    assert (result.returncode, result.stderr) == (0, "")
    inferences = {event["args"]["run"]: event for event in events("--name", "inference")}
    wholes = [(span, inferences[span["args"]["run"]]) for span in recorded() if span["name"] == "mlp"]
    assert len(wholes) == 6
    assert all(-10**6 < span["ts_ns"] - outer["ts_ns"] < outer["dur_ns"] + 10**6 for span, outer in wholes)
