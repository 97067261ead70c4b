"""libtrace.capture() with the real PyTorch and ONNX Runtime, imported before the block or in it."""

import json
import textwrap
from pathlib import Path

import pytest
from foreign import conda_environment
from harness import SANITIZE, counts, losses, report, run
from python_package import READING

pytestmark = pytest.mark.deselect_if(SANITIZE, reason="PyTorch's exceptions need a sanitizer that knows of C++")

PRELUDE = """
import collections, json, threading, warnings
import libtrace
warnings.filterwarnings("error", "libtrace")
"""


def python(environment, source, traced=False):
    Path("program.py").write_text(PRELUDE + textwrap.dedent(source))
    result = run([conda_environment(environment) / "bin/python", "program.py"], traced, **READING, OMP_NUM_THREADS=1)
    assert result.returncode == 0 and "libtrace" not in result.stderr, result.stderr
    return result.stdout


@pytest.mark.parametrize("environment, preloaded", [("ml", False), ("ml-older", False), ("ml-older", True)])
def test_operators_equal_the_profilers_in_each_block(environment, preloaded):
    output = python(environment, """
        with libtrace.capture(out="imported"):
            import torch
            torch.zeros(1).cumsum(0)
        torch.set_num_threads(1)
        model, x = torch.nn.Sequential(torch.nn.Linear(8, 4), torch.nn.ReLU()), torch.ones(2, 8)

        def step():
            with torch.profiler.record_function("step"):
                model(x).sum().backward()
                model.zero_grad()

        step()
        with torch.profiler.profile() as profile:
            step()
        with libtrace.capture(out="thread"):
            (thread := threading.Thread(target=step)).start()
            thread.join()
        step()
        with libtrace.capture(out="off", categories="-torch"):
            step()
        with libtrace.capture(out="shapes", shapes=True):
            step()
        profile.export_chrome_trace("profile.json")
        kinds = "cpu_op", "user_annotation"
        events = json.load(open("profile.json"))["traceEvents"]
        print(json.dumps(collections.Counter(event["name"] for event in events if event.get("cat") in kinds)))
    """, preloaded)
    expected = json.loads(output)
    assert counts(report(path="imported"))["aten::cumsum"] == 1
    for block in "thread", "shapes":
        assert counts(report(path=block)) == expected and not losses(report(path=block))
    assert counts(report(path="off")) == {}
    assert "[2, 8]" in str(report("--by", "arg:shapes", path="shapes")).replace("2,8", "2, 8")
    if preloaded:
        assert counts(report())["step"] == 6 and not losses(report())


def test_nothing_is_compiled_again():
    python("ml", """
        import torch
        from torch._dynamo.testing import CompileCounter

        def build():
            @libtrace.range
            def layer(x, scale=2):
                return x * scale

            def model(x):
                with libtrace.range("model"):
                    return layer(x) + 1

            counter = CompileCounter()
            return torch.compile(model, backend=counter, fullgraph=True), counter

        x = torch.ones(2)
        compiled, counter = build()
        compiled(x)
        with warnings.catch_warnings(record=True) as caught:
            warnings.filterwarnings("always", "libtrace")
            with libtrace.capture():
                compiled(x)
        assert counter.frame_count == 1 and "layer" in str(caught[0].message)

        torch._dynamo.reset()
        warnings.filterwarnings("ignore", "libtrace")
        compiled, counter = build()
        for _ in range(2):
            with libtrace.capture():
                assert compiled(x).tolist() == [3, 3]
            compiled(x)
        assert counter.frame_count == 1
    """)


@pytest.mark.parametrize("environment, preloaded", [("ml", False), ("ml-older", False), ("ml", True)])
def test_sessions_and_nodes(environment, preloaded):
    output = python(environment, """
        def make():
            import onnxruntime.datasets
            return onnxruntime.InferenceSession(onnxruntime.datasets.get_example("mul_1.onnx"))

        def serve(session):
            assert session.run(None, {"X": [[1, 1]] * 3})[0].sum() == 21

        with libtrace.capture(out="imported", backend_events=True):
            session = make()
            serve(session)
            serve(session)
        serve(session)
        between = make()
        print(between.get_session_options().enable_profiling, between.get_profiling_start_time_ns())
        with libtrace.capture(out="later"):
            serve(session)
            serve(between)
        with warnings.catch_warnings(record=True) as caught:
            warnings.filterwarnings("always", "libtrace")
            with libtrace.capture(backend_events=True):
                serve(session)
        print(*(warning.message for warning in caught))
    """, preloaded)
    assert output.startswith("False 0\n") and "only to the capture in which it is made" in output
    imported = counts(report(path="imported"))
    assert (imported["CreateSession"], imported["Run"], imported["mul_1"]) == (1, 2, 2)
    assert counts(report(path="later")) == {"Run": 2}
    if preloaded:
        assert counts(report())["Run"] == 6
