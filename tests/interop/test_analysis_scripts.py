"""The scripts in scripts/analysis draw the numbers that were planted."""

import math
import random
import runpy
import sys
from pathlib import Path

import pytest
from demo import SERVER
from exact_times import FAKE_CLOCK, MS, SECOND, idle, record, span
from harness import OUT, PYTHON, SOURCE, library, program, report, run
from python_package import reads_in_process

try:
    from matplotlib import pyplot
except ImportError:
    pyplot = None

pytestmark = reads_in_process

# Matplotlib would take this for a formula, and fail on it.
NAME = r"$\nope{$ [*]"
BACKEND_CLIENT = """
import ast, sys, time
from ctypes import *
backend, advance = CDLL(sys.argv[1]), CDLL(None).fake_clock_advance
backend.plan.argtypes = [c_uint32, c_char_p, c_char, c_uint64, c_uint32, c_uint64]
c_int.in_dll(backend, "layout").value = 2
events, fence = (c_uint64 * 2)(), (c_uint64 * 3)(0x23E08AAB)
backend.onnxReleaseEvent(None)
for length, operators in ast.literal_eval(sys.argv[2]):
    for index, (name, at, duration, lane) in enumerate(operators):
        backend.plan(index, name.encode(), b"X", time.monotonic_ns() // 1000 + at * 1000, lane, duration * 1000)
    backend.onnxSetIOAndRunGraph(c_void_p(16), 0, None, 0, None, fence, events)
    advance(c_int64(length * 1000000), False)
    backend.onnxWaitEvent(c_void_p(fence[2]))
"""


@pytest.fixture
def draw(monkeypatch):
    """Runs a script, and returns its figure."""
    if not pyplot:
        pytest.skip("Matplotlib is not installed")

    def run_script(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *arguments])
        runpy.run_path(str(SOURCE / "scripts" / "analysis" / f"{script}.py"), run_name="__main__")
        assert Path(f"{script}.png").read_bytes().startswith(b"\x89PNG")
        return pyplot.gcf()

    with pyplot.rc_context():
        yield run_script
    pyplot.close("all")


def near(values):
    return pytest.approx(list(values), abs=1e-4, nan_ok=True)


def breakdown(figure):
    """For each operator, the height of its part of each bar."""
    stack, means = figure.axes
    names = [label.get_text() for label in means.get_yticklabels()]
    layers = [patch.get_data() for patch in stack.patches]
    for lower, upper in zip(layers, layers[1:]):
        assert list(upper.baseline) == near(lower.values)
    return {name: list(layer.values - layer.baseline) for name, layer in zip(names, layers)}


def infer(*runs):
    """A run is (ms, operators), and an operator is (name, start in ms, ms, lane)."""
    command = [PYTHON, "-c", BACKEND_CLIENT, library("event_backend"), repr(runs)]
    result = run(command, traced=True, run_id="job", **FAKE_CLOCK)
    assert (result.returncode, result.stderr) == (0, "")


def test_latency_percentiles_follow_a_slowdown(draw):
    record(span(NAME, idle(999 * MS)), run_id="older")
    plan = [factor * ms for factor in (1, 1, 3) for ms in random.Random(factor).sample(range(1, 101), 100)]
    steps = [word for ms in plan for word in span(NAME, span("other", idle(ms * MS)))]
    record(idle(2000 * MS) + steps + ["push", NAME], run_id="newer")
    figure = draw("latency", OUT, NAME)
    over_time, histogram = figure.axes
    stairs = [patch.get_data() for patch in over_time.patches]
    assert [list(line.values) for line in stairs] == [near([p, p, 3 * p]) for p in (50, 90, 99)]
    assert list(stairs[0].edges[:3]) == near([0, 5.05, 10.1])
    assert list(over_time.lines[0].get_ydata()) == near(plan)
    assert [line.get_ydata()[0] for line in histogram.lines] == near(sorted(plan)[i] for i in (149, 269, 296))
    assert sum(bar.get_width() for bar in histogram.patches) == 300
    assert figure.texts[0].get_text() == f"Latency of {NAME} (n = 300)"


def test_latency_lines_up_the_clocks_of_hosts(draw):
    preload = f"{FAKE_CLOCK['LD_PRELOAD']}:{library('fake_host')}"
    for host, uptime in ("old", 90_000 * SECOND), ("new", 0):
        record(idle(uptime) + span("load", idle(MS)), LD_PRELOAD=preload, FAKE_HOST=host, run_id="job")
    assert max(draw("latency", OUT, "load").axes[0].lines[0].get_xdata()) < 1000


def test_one_range_of_no_length_is_enough(draw):
    record(span("once"), RANK=0)
    assert draw("latency", OUT, "once").texts[0].get_text() == "Latency of once (n = 1)"
    assert draw("rank_heatmap", OUT, "once").axes[0].images[0].get_array().shape == (1, 1)


def test_the_heat_map_has_a_cell_for_each_rank_and_step(draw):
    """Rank 1 left no trace, and rank 3 never finished its second step."""
    plan = {0: [1, 2, 3], 2: [4, 50, 6], 3: [7]}
    for rank, times in plan.items():
        steps = [word for ms in times for word in span("step", span(NAME, idle(ms * MS)), idle(MS))]
        record(idle(rank * 999 * MS) + steps + ["push", NAME] * (rank == 3), RANK=rank, WORLD_SIZE=5, run_id="job")
    heat, means, _ = draw("rank_heatmap", OUT, NAME).axes
    nan = math.nan
    cells = [[1, 2, 3], [nan] * 3, [4, 50, 6], [7, nan, nan], [nan] * 3]
    assert heat.images[0].get_array().filled(nan).tolist() == [near(row) for row in cells]
    assert [bar.get_width() for bar in means.patches] == near([2, nan, 20, 7, nan])


def test_a_recursive_range_is_one_step(draw):
    record(span("solve", span("solve", idle(2 * MS)), idle(MS)) * 2, RANK=0)
    assert draw("rank_heatmap", OUT, "solve").axes[0].images[0].get_array().tolist() == [near([3, 3])]


def test_domains_are_told_apart(draw, capsys):
    run([program("labelled"), *"push a read pop a push b read pop b push b read pop b".split()], traced=True, RANK=0)
    assert draw("latency", OUT, "b:read").texts[0].get_text() == "Latency of b:read (n = 2)"
    assert draw("rank_heatmap", OUT, "a:read").axes[0].images[0].get_array().shape == (1, 1)
    with pytest.raises(SystemExit):
        draw("latency", OUT, "read")
    assert "try ['a:read', 'b:read']" in capsys.readouterr().err


def test_a_name_with_a_colon_comes_before_a_domains_name(draw):
    run([program("labelled"), *"push a b pop a push a b pop a push c a:b pop c".split()], traced=True, RANK=0)
    assert draw("latency", OUT, "a:b").texts[0].get_text() == "Latency of a:b (n = 1)"
    assert draw("rank_heatmap", OUT, "a:b").axes[0].images[0].get_array().shape == (1, 1)


def test_operators_add_up_to_their_inference(draw):
    """Both processes number their runs from 1. `copy` is not inside `graph`, being on another lane."""
    infer((20, [("graph", 1, 12, 0), (NAME, 1, 8, 0), ("im2col", 2, 3, 0), ("copy", 3, 2, 1)]), (9, [(NAME, 1, 7, 0)]))
    infer((30, [("copy", 1, 1, 0), ("copy", 2, 3, 0)]))
    expected = {NAME: [5, 0, 7], "copy": [2, 4, 0], "graph": [4, 0, 0], "im2col": [3, 0, 0]}
    expected["(outside operators)"] = [6, 26, 2]
    figure = draw("operators", OUT)
    columns = sorted(zip(*breakdown(figure).values()), key=lambda bar: round(bar[-1]))
    assert list(breakdown(figure)) == list(expected)
    assert columns == [near(bar) for bar in sorted(zip(*expected.values()), key=lambda bar: bar[-1])]
    assert [bar.get_width() for bar in figure.axes[1].patches] == near(sum(ms) / 3 for ms in expected.values())


def test_small_operators_are_summed(draw):
    infer((200, [(f"op{ms}", ms * ms, ms, 0) for ms in range(1, 12)]))
    expected = {f"op{ms}": ms for ms in range(11, 3, -1)} | {"(other operators)": 6, "(outside operators)": 134}
    assert breakdown(draw("operators", OUT)) == {name: near([ms]) for name, ms in expected.items()}


def test_the_demos_operators_agree_with_the_report(draw):
    assert run([SERVER, "--requests", 400, "--width", 64], traced=True, backend_events=1).returncode == 0
    totals = {row["name"]: row["total_ns"] / MS for row in report()["ranges"]}
    bars = breakdown(draw("operators", OUT))
    for name in ("fc1", "relu1", "fc2", "relu2", "fc3", "softmax"):
        assert len(bars[name]) == 200 and [2 * sum(bars[name])] == near([totals[name]])


@pytest.mark.parametrize(
    "command, message",
    [
        (f"latency {OUT} Load", "no finished range is named 'Load'; try ['load']"),
        (f"rank_heatmap {OUT} unfinished", "no finished range is named 'unfinished'; try ['load']"),
        (f"rank_heatmap {OUT} load", "no process with 'load' has a rank"),
        (f"operators {OUT}", "record with LIBTRACE_BACKEND_EVENTS=1"),
        ("latency nowhere load", "nowhere"),
        ("rank_heatmap nowhere load", "nowhere"),
        ("operators nowhere", "nowhere"),
    ],
)
def test_nothing_to_draw_is_explained(draw, capsys, command, message):
    record(span("load", idle(MS)) + ["push", "unfinished"])
    with pytest.raises(SystemExit) as leaving:
        draw(*command.split())
    assert leaving.value.code == 2 and message in capsys.readouterr().err
    assert not list(Path().glob("*.png"))


@pytest.mark.parametrize("script", [f"latency {OUT} request", f"rank_heatmap {OUT} request", f"operators {OUT}"])
@pytest.mark.parametrize("output, cause", [("absent/a.png", "No such file"), ("a.txt", "'txt' is not supported")])
def test_a_picture_that_cannot_be_written_is_explained(draw, capsys, script, output, cause):
    assert run([SERVER, "--requests", 3, "--width", 64], traced=True, backend_events=1, RANK=0).returncode == 0
    with pytest.raises(SystemExit) as leaving:
        draw(*script.split(), "-o", output)
    message = capsys.readouterr().err
    assert leaving.value.code == 2 and f"cannot write {output}: " in message and cause in message
