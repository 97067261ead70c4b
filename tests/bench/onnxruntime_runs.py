"""Times runs of a model of three small nodes: onnxruntime_runs.py COUNT. The time includes the session's release."""

import json
import sys
import time
from pathlib import Path

import numpy
import onnxruntime

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "interop" / "clients"))

from onnx_models import WIDTH, layers  # noqa: E402


def main() -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if sys.argv[2:]:
        options.enable_profiling, options.profile_file_prefix = True, sys.argv[2]
    session = onnxruntime.InferenceSession(layers(), options)
    feed = {"x": numpy.ones((1, WIDTH), "f")}
    before = time.monotonic_ns()
    for _ in range(int(sys.argv[1])):
        session.run(["y"], feed)
    del session
    print(json.dumps({"wall_ns": time.monotonic_ns() - before}))


main()
