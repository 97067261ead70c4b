"""PyTorch 1.10.2's Caffe2 as an ONNXIFI client of the demo's backend. It takes 1.3 GB."""

from pathlib import Path

import pytest
from demo import BACKEND, expected_calls
from foreign import conda_environment
from harness import counts, events, losses, report, trace

CLIENT = Path(__file__).resolve().with_name("caffe2_client.py")
RUNS = 5


@pytest.fixture(scope="module")
def python():
    return conda_environment("caffe2") / "bin" / "python"


@pytest.mark.parametrize(
    "path, variables, binding",
    [("extension", {}, "onnxSetIOAndRunGraph"), ("core", {"DEMO_BACKEND_CORE_ONLY": 1}, "onnxSetGraphIO")],
)
def test_the_onnxifi_operator(python, path, variables, binding):
    Path("libonnxifi.so").symlink_to(BACKEND)
    result = trace([python, "-B", CLIENT, RUNS], LD_LIBRARY_PATH=Path.cwd(), **variables)
    assert result.stdout.count("scores [[") == RUNS

    summary = report()
    look_ups = {"onnxGetBackendIDs": 2, "onnxGetExtensionFunctionAddress": 4}
    assert counts(summary) == {**expected_calls(path, RUNS), **look_ups}
    assert not losses(summary)
    (graph,) = events("--name", "onnxInitGraph")
    assert graph["args"]["weight_count"] == 6
    assert all(f"fc{layer}.{part}" in graph["args"]["weights"] for layer in (1, 2, 3) for part in ("weight", "bias"))
    bindings = {(call["args"]["inputs"], call["args"]["outputs"]) for call in events("--name", binding)}
    assert bindings == {("features:float32[2,4]", "scores:float32[2,3]")}


def test_backend_events_although_caffe2_passes_no_list(python):
    Path("libonnxifi.so").symlink_to(BACKEND)
    trace([python, "-B", CLIENT, RUNS], LD_LIBRARY_PATH=Path.cwd(), backend_events=1)
    operators = dict.fromkeys(["fc1", "relu1", "fc2", "relu2", "fc3", "softmax"], 2 * RUNS)  # two rows a run
    assert counts(report("--category", "onnxifi_backend")) == {**operators, "mlp": RUNS}
