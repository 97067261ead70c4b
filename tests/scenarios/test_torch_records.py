"""PyTorch's records, from a mock of its callback's ABI. interop/test_torch.py has the real library."""

from pathlib import Path

import pytest
from harness import OUT, PYTHON, TRACECTL, counts, events, library, losses, program, report, run, strict_json, trace
from harness import tracectl

STRESS = [program("torch_stress"), 2, 100]
OPERATOR, SCOPE = 0, 7


def client(steps, mock="torch_mock"):
    """Python loads the mock late, as it does PyTorch."""
    prelude = f"""
import ctypes, os, threading, time
mock, roctx = ctypes.CDLL({str(library(mock))!r}), ctypes.CDLL({str(library("roctx"))!r})
mock.torch_mock_begin.restype = ctypes.c_void_p
def begin(name, scope={SCOPE}, sizes=()):
    global array
    array = (ctypes.c_int64 * len(sizes))(*sizes)
    return ctypes.c_void_p(mock.torch_mock_begin(name.encode(), scope, 0, len(sizes), array))
end = mock.torch_mock_end
def operator(name="aten::add", sizes=()):
    end(begin(name, {OPERATOR}, sizes))
def end_elsewhere(record):
    thread = threading.Thread(target=end, args=[record])
    thread.start()
    thread.join()
"""
    return [PYTHON, "-S", "-c", prelude + steps]


def span(event):
    return event["ts_ns"], event["ts_ns"] + event["dur_ns"]


@pytest.mark.parametrize("mock", ["torch_mock", "torch_mock_newer"])
def test_shapes_under_either_kind_of_string(mock):
    steps = "operator(sizes=[8, 2**40]); operator(sizes=range(6)); operator(); operator(sizes=[10**9] * 200)"
    trace(client(steps, mock), shapes="On")
    small, six, none, long = (event["args"] for event in events())
    assert (small, six) == ({"shapes": f"[[8, {2**40}], [], []]"}, {"shapes": "[[0, 1, 2, 3, 4, 5], [], []]"})
    assert none == {} and long["truncated"] and long["shapes"].endswith(", 1000000000...")


def test_shapes_are_off_by_default_and_a_bad_value_is_named():
    result = run(client("operator(sizes=[8])"), traced=True, shapes="maybe")
    assert result.stderr == "libtrace: LIBTRACE_SHAPES: 'maybe' is not on or off; ignoring it\n"
    assert [event["args"] for event in events()] == [{}]


@pytest.mark.parametrize("minor", [11, 15])
def test_a_release_that_no_test_has_seen_gets_one_line(minor):
    result = run(client("operator()", "torch_mock_newer"), traced=True, TORCH_MOCK_MINOR=minor)
    (line,) = result.stderr.splitlines()
    assert line.startswith(f"libtrace: PyTorch is not recorded: this is 2.{minor}, ")
    assert result.returncode == 0 and not Path(OUT).exists()


def test_nothing_happens_while_the_category_is_off():
    trace(STRESS, categories="-torch")
    trace(client("operator()", "torch_mock_newer"), categories="-torch", TORCH_MOCK_MINOR=15)
    assert not Path(OUT).exists()


def test_each_of_thousands_of_open_scopes_gets_its_own_end():
    steps = """
import random
records = [(number, begin(f"s{number}")) for number in range(3000)]
random.Random(1).shuffle(records)
for number, record in records:
    end(record)
    operator(f"after s{number}")
"""
    trace(client(steps))
    ended = [event["name"] for event in sorted(events(), key=lambda event: span(event)[1])]
    assert len(ended) == 6000 and [f"after {name}" for name in ended[::2]] == ended[1::2]
    assert not losses(report())


def test_a_scope_that_ends_on_another_thread_counts_once_and_ends_there():
    steps = """
outer, moved, inner = begin("outer"), begin("moved"), begin("inner")
end_elsewhere(moved)
roctx.roctxMarkA(b"afterwards")
time.sleep(0.01)
end(inner); end(outer)
"""
    trace(client(steps))
    summary = report()
    assert (counts(summary), losses(summary)) == (dict.fromkeys(["outer", "moved", "inner"], 1), {})
    pushed, whole = events("--name", "moved")
    (inner,), (mark,) = events("--name", "inner"), events("--name", "afterwards")
    assert pushed["args"] == {"moved": True, "forwarded": True} and whole["async"]
    assert pushed["ts_ns"] < whole["ts_ns"] < inner["ts_ns"] < span(whole)[1] < mark["ts_ns"] < span(inner)[1]
    assert {row["name"]: row["total_ns"] for row in summary["ranges"]}["moved"] == whole["dur_ns"]


def test_scopes_that_cross_a_pause_keep_their_names():
    steps = """
first, second, moved = begin("first"), begin("second"), begin("moved")
roctx.roctxProfilerPause(0)
end(first); end_elsewhere(moved)
third = begin("third")
roctx.roctxProfilerResume(0)
end(second); operator(); end(third)
"""
    trace(client(steps))
    found = {event["name"]: event for event in events("--category", "torch")}
    assert [name for name, event in found.items() if not event["args"].get("cut")] == ["aten::add"]
    assert span(found["first"])[1] < found["third"]["ts_ns"] < found["aten::add"]["ts_ns"] < span(found["third"])[1]
    assert set(losses(report())) == {"cut"}


def test_a_child_leaves_the_scopes_of_its_parent_alone():
    steps = """
scope = begin("scope")
child = os.fork()
end(scope); operator()
child and os.waitpid(child, 0)
"""
    trace(client(steps))
    assert (counts(report()), losses(report())) == ({"scope": 1, "aten::add": 2}, {})


def steps_of(scope, emit_nvtx=False):
    """Under emit_nvtx, PyTorch calls our callback first at both ends, so the two ranges cross."""
    return client(f"""
for number in range(20):
    scope = begin({scope!r})
    {emit_nvtx} and roctx.roctxRangePushA(b"step, op_id = %d" % number)
    operator("aten::add"); operator({scope!r} if {emit_nvtx} else "aten::mul"); roctx.roctxMarkA(b"%d" % number)
    end(scope)
    {emit_nvtx} and roctx.roctxRangePop()
""")


def test_a_name_that_emit_nvtx_repeats_counts_once():
    trace(steps_of("step", emit_nvtx=True), start="step:3", stop="step:14")
    assert {*map(int, counts(report(), "marks"))} == {*range(2, 14)}
    assert counts(report("--category", "roctx")) == {"step": 12}
    assert strict_json(tracectl("explain", "step", OUT, "--format", "json").stdout)["count"] == 12
    Path("budget").write_text("step:count <= 12\n")
    tracectl("check", OUT, "--budgets", "budget")


def test_a_name_means_the_scope_rather_than_an_operator_of_another_runtime():
    steps = 'scope = begin("write"); [os.write(1, b"x") for _ in range(3)]; end(scope)'
    trace(client(steps), categories="+io")
    Path("budget").write_text("write:count <= 1\n")
    tracectl("check", OUT, "--budgets", "budget")
    assert strict_json(tracectl("explain", "write", OUT, "--format", "json").stdout)["count"] == 1


@pytest.mark.parametrize(
    "scope, gated",
    [("step", {"step"}), ("Optimizer.step#SGD.step", {"Optimizer.step#SGD.step", "aten::add", "aten::mul"})],
)
def test_a_gate_judges_the_scopes_that_the_program_opened(scope, gated):
    for side in ("base", "new"):
        trace(steps_of(scope), out=side)
    answer = run([TRACECTL, "diff", "base", "new", "--format", "json"]).stdout
    assert {row["name"] for row in strict_json(answer)["changes"] if row["metric"] == "median"} == gated


def test_odd_names_stay_whole():
    names = ["", 'é "quoted"\n', "x" * 31, "x" * 32, "y" * 1000]
    trace(client(f"for name in {names!r}: end(begin(name))"))
    assert [event["name"] for event in events()][1:] == names[1:] and not losses(report())
