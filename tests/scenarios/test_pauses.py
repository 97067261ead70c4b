"""Async ranges around pauses are neither lost nor left open, and a thread's pause ends with the thread."""

import itertools
import random

import pytest
from ctypes_programs import python
from harness import EMULATOR, OUT, PRELOAD, counts, events, losses, proceed, program, reach_wait, report, run, script
from harness import start, trace, tracectl

KEPT = 2048
CONTROLS = list(itertools.product(["pause", "resume"], ["all", "0", "1"]))
UP_TO_TWO = [steps for length in range(3) for steps in itertools.product(CONTROLS, repeat=length)]
OWN_PIDS = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]


def crew(steps, stderr="", **settings):
    result = run([program("crew")], True, {"input": steps}, **settings)
    assert (result.returncode, result.stderr) == (0, stderr)


def end(event):
    return event["ts_ns"] + event["dur_ns"]


def states(paused, controls):
    """Which threads are paused at first, and after each control."""
    yield paused
    for verb, target in controls:
        chosen = {"0", "1"} if target == "all" else {target}
        paused = paused | chosen if verb == "pause" else paused - chosen
        yield paused


def test_every_order_of_start_pause_resume_and_stop():
    """Thread 0 starts. A range shows if either end is recorded, or if that thread records in between."""
    choose = random.Random(1).choice
    steps, expected = [], {}
    for number, (before, between, stopper) in enumerate(itertools.product(UP_TO_TWO, UP_TO_TWO, "01")):
        controls = [[f"{choose('012')} {verb} {target}" for verb, target in part] for part in (before, between)]
        steps += [f"2 mark m{number}", *controls[0], f"0 start {number}", *controls[1], f"{stopper} stop {number}"]
        steps.append("2 resume all")
        during = list(states(list(states(set(), before))[-1], between))
        if stopper not in during[-1] or any("0" not in paused for paused in during):
            expected[str(number)] = "0" in during[0] or stopper in during[-1]
    crew(" ".join([*steps, f"2 mark m{number + 1}"]))
    found = {event["name"]: event for event in events()}
    ranges = {name: event for name, event in found.items() if event["type"] == "range"}
    assert {name: event["args"].get("cut", False) for name, event in ranges.items()} == expected
    assert losses(report()) == {"cut": sum(expected.values())}
    for name, event in ranges.items():
        assert found[f"m{name}"]["ts_ns"] < event["ts_ns"] < end(event) < found[f"m{int(name) + 1}"]["ts_ns"]


def test_a_new_thread_stops_a_range_that_spanned_the_window():
    crew("0 start whole 1 push step 1 pop - 2 stop 0", start="step", stop="step")
    whole, step = events()
    assert (whole["name"], losses(report())) == ("whole", {"cut": 1})
    assert whole["ts_ns"] <= step["ts_ns"] and end(step) <= end(whole)


def test_a_window_of_tracectl_in_which_no_call_is_made():
    with start(script("start whole start open wait stop 1"), start="paused") as process:
        reach_wait(process)
        tracectl("resume", OUT)
        tracectl("pause", OUT)
        proceed(process)
    assert {event["name"]: event["open"] for event in events()} == {"whole": False, "open": True}


def test_a_paused_thread_that_stops_many_ranges_keeps_its_own_cut():
    stops = " ".join(f"0 stop {n}" for n in range(1000))
    crew(f"0 push kept 0 push left 0 pause 0 0 pop - 1 mark later {'1 start request ' * 1000} {stops}")
    assert losses(report()) == {"cut": 1002}
    assert end(events("--name", "left")[0]) < events("--name", "later")[0]["ts_ns"]


@pytest.mark.parametrize("stride", [1, 2, 3])
def test_as_many_as_the_limit_are_kept_whatever_their_ids(stride):
    steps = [f"0 start r 0 stop {n}" if n % stride else "0 start kept" for n in range(KEPT * stride)]
    stops = [f"1 stop {n}" for n in range(0, KEPT * stride, stride)]
    crew(" ".join([*steps, "2 resume all", *stops]), start="paused")
    assert [event["name"] for event in events()] == ["kept"] * KEPT
    assert losses(report()) == {"cut": KEPT}


def test_past_the_limit_they_are_counted_unless_they_end_in_the_pause():
    starts, stops = "0 start r " * (KEPT + 5), " ".join(f"0 stop {n}" for n in range(KEPT + 5))
    crew(f"{starts} {stops} 0 resume all 0 mark m", start="paused", out="hidden")
    assert losses(report(path="hidden")) == {}
    said = f"libtrace: more than {KEPT} async ranges began in a pause and were open at once; the rest are dropped"
    crew(f"{starts} 0 resume all {stops}", f"{said} and counted\n", start="paused")
    assert losses(report()) == {"cut": KEPT, "dropped": 5, "unmatched": 5}


def test_a_long_name_is_whole_or_flagged():
    crew(f"0 start {'a' * 300} 0 start {'€' * 300} 0 resume all 0 stop 0 0 stop 1", start="paused")
    found = [(event["name"], "truncated" in event["args"]) for event in events()]
    assert found == [("a" * 300, False), ("€" * 128, True)]


@pytest.mark.deselect_if(EMULATOR, reason="the emulator cannot start a thread after a fork")
def test_other_apis_keep_their_arguments_and_a_child_keeps_none():
    source = """
        import threading
        roctx, onnx, own = load("roctx"), load("onnxifi_puppet"), CDLL(None)
        words = lambda *values: (c_uint64 * len(values))(*values)
        key, text = ctypes.create_string_buffer(b"model"), ctypes.create_string_buffer(b"small")
        roctx.roctxProfilerPause(threading.get_native_id())
        request = own.libtrace_emit_start(b"request", words(ctypes.addressof(key), 1, ctypes.addressof(text)), 1)
        onnx.onnxRunGraph(7, None, words(0x23E08AAB, 0, 9))
        key.value = text.value = b"gone"
        if not os.fork():
            roctx.roctxProfilerPause(0), roctx.roctxProfilerResume(0), os._exit(0)
        os.wait()
        other = threading.Thread(target=lambda: (own.libtrace_emit_stop(request), onnx.onnxWaitEvent(9)))
        other.start(), other.join()
    """
    result = run(python(source), True)
    assert (result.returncode, result.stderr, losses(report())) == (0, "", {"cut": 2})
    request, inference, _ = events()
    assert (request["name"], request["args"]) == ("request", {"model": "small", "cut": True})
    assert inference["args"].items() >= {"run": 1, "inputs": "", "status": 0, "cut": True}.items()


@pytest.mark.deselect_if(EMULATOR, reason="the emulator starts threads of its own")
@pytest.mark.parametrize(
    "steps, expected",
    [
        ("0 pause 0 0 reborn - 0 mark new", ["new"]),
        ("0 mark old 1 pause 0 0 reborn - 0 mark new", ["old", "new"]),
        # Only its birth, in hundredths of a second, tells a thread that made no call from the next.
        ("1 pause 0 1 sleep 20 0 reborn - 0 mark new", ["new"]),
        ("1 pause all 0 resume 0 0 reborn - 0 mark hidden", []),
        ("0 pause 0 0 reborn - 1 pause 0 0 mark hidden", []),
        ("0 pause 0 0 reborn - 0 pause 0 0 mark hidden", []),
    ],
)
def test_a_new_thread_inherits_nothing_with_its_tid(steps, expected):
    if run([*OWN_PIDS, "true"]).returncode:
        pytest.skip("pid namespaces are not allowed here")
    command = [*OWN_PIDS, "env", f"LD_PRELOAD={PRELOAD}", program("crew")]
    result = run(command, options={"input": f"2 mark first {steps}"}, ASAN_OPTIONS="detect_leaks=0")
    assert (result.returncode, result.stderr) == (0, "")
    assert [event["name"] for event in events()] == ["first", *expected]


@pytest.mark.deselect_if(EMULATOR, reason="the emulator is slow to start threads")
@pytest.mark.parametrize("pauser", "01")
def test_dead_threads_do_not_use_up_the_table(pauser):
    steps = f"2 pause 2 {f'{pauser} pause 0 0 replace - ' * 1100} 0 pause 0 0 mark hidden 2 mark hidden 1 mark seen"
    trace([program("crew")], options={"input": steps})
    assert counts(report(), "marks") == {"seen": 1}


def test_resuming_all_cuts_nothing_on_a_thread_that_was_never_paused():
    trace(script("push whole thread push split pause self resume 0 pop end pop"))
    assert {event["name"]: event["args"] for event in events()} == {"whole": {}, "split": {"cut": True}}
