"""Trace Event JSON as torch.profiler, ONNX Runtime and viztracer write it."""

import gzip
import json
import re
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest
from foreign import conda_environment
from harness import TRACECTL, counts, report, run, strict_json, tracectl
from python_package import libtrace, reads_in_process

TORCH = """
import json, time, torch
from torch.profiler import profile, record_function, schedule, tensorboard_trace_handler
torch.set_num_threads(1)
torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.ReLU())

def request(delay):
    with record_function("request"):
        model(torch.ones(2, 8)).sum().backward()
        with record_function("fetch"):
            time.sleep(delay)

request(0)
with profile(with_stack=True, record_shapes=True, profile_memory=True) as profiler:
    for number in range(40):
        request(0.5 if number == 30 else 0)
profiler.export_chrome_trace("full.json")
json.dump({row.key: row.count for row in profiler.key_averages()}, open("averages", "w"))
for side, delay in ("base", 0.001), ("new", 0.03):
    handler = tensorboard_trace_handler(side, use_gzip=side == "new")
    with profile(schedule=schedule(wait=0, warmup=1, active=2, repeat=6), on_trace_ready=handler) as profiler:
        for _ in range(18):
            request(delay)
            profiler.step()
"""
ONNXRUNTIME = """
import os, numpy, onnxruntime, onnxruntime.datasets
options = onnxruntime.SessionOptions()
options.enable_profiling, options.intra_op_num_threads = True, 1
for name in "base.json", "new.json":
    session = onnxruntime.InferenceSession(onnxruntime.datasets.get_example("sigmoid.onnx"), options)
    for _ in range(300):
        session.run(None, {"x": numpy.ones((3, 4, 5), "float32")})
    os.rename(session.end_profiling(), name)
"""
FIBONACCI = """
import threading
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
thread = threading.Thread(target=fibonacci, args=[10])
thread.start()
fibonacci(12)
thread.join()
"""


def python(environment, *arguments, under=()):
    command = [*under, conda_environment(environment) / "bin/python", *arguments]
    result = run(command, OMP_NUM_THREADS=1, GLOO_SOCKET_IFNAME="lo")
    assert result.returncode == 0, result.stderr


def events_in(path):
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rt") as file:
        content = json.load(file, parse_float=Decimal)
    return content["traceEvents"] if isinstance(content, dict) else content


def assert_as_python_reads_it(path):
    """Returns the report."""
    lengths = {}
    for event in events_in(path):
        if event["ph"] == "X" and event["pid"] != "Spans":
            name = re.sub(r" \(.*:\d+\)$| at 0x\w+(?=>$)", "", event["name"])
            lengths.setdefault((event["cat"].replace("fee", "python"), name), []).append(round(event["dur"] * 1000))
    summary = report(path=path)
    assert {(row["cat"], row["name"]): (row["count"], row["min_ns"], row["max_ns"]) for row in summary["ranges"]} == {
        key: (len(values), min(values), max(values)) for key, values in lengths.items()}
    assert (len(summary["processes"]), summary["gaps"]) == (1, [])
    return summary


def answer(*command, status=0):
    return strict_json(tracectl(*command, "--format", "json", status=status).stdout)


@reads_in_process
@pytest.mark.parametrize("environment", ["ml", "ml-older"])
def test_torch_profiler(environment):
    python(environment, "-c", TORCH, under=[TRACECTL, "record", "-o", "own", "--"])
    summary = assert_as_python_reads_it("full.json")
    averages = json.loads(Path("averages").read_text())
    operators = counts(report("--category", "cpu_op,user_annotation", path="full.json"))
    # key_averages() leaves out an operator that is the only child of one with its name.
    assert {name for name in operators if operators[name] != averages[name]} <= {"aten::sum"}
    assert len(operators) > 20 and summary["processes"][0]["rank"] == 0
    assert counts(summary, "marks") == Counter(e["name"] for e in events_in("full.json") if e.get("s") == "t")

    trace = libtrace.read("full.json")
    assert set(trace.with_args("Input Dims").query("name == 'aten::relu'")["arg_Input Dims"]) == {"[[2,8]]"}
    assert Counter(zip(trace.links.from_name, trace.links.to_name))["aten::relu", "ReluBackward0"] == 40

    explained = answer("explain", "request", "full.json")
    assert explained["worst"][0]["dur_ns"] >= 5e8 and explained["parts"][0]["name"] == "<built-in function sleep>"
    tracectl("check", "--budget", "aten::addmm:count==40", "--budget", "fetch:max>=500ms", "full.json")
    tracectl("check", "--budget", "request:max<500ms", "full.json", status=1)
    assert (report(path="new")["runs"], counts(report(path="new"))["request"]) == (6, 12)
    changes = answer("diff", "base", "new", "--name", "ProfilerStep*", status=1)["changes"]
    assert [(row["name"], row["verdict"], row["because_of"]) for row in changes] == [
        ("ProfilerStep*", "slower", "fetch")]
    assert answer("explain", "ProfilerStep*", "new")["count"] == 12

    # The same process as libtrace saw it, and as its export has it.
    tracectl("export", "own", "--format", "chrome", "-o", "own.json")
    for sides in ("own", "full.json"), ("full.json", "own"), ("own.json", "full.json"), ("own.json", "own.json"):
        compared = {row["name"] for row in answer("diff", *sides)["changes"]}
        assert compared >= {"request", "fetch"} and ("aten::addmm" in compared) == (sides[0] == "full.json")


@pytest.mark.parametrize("environment", ["ml", "ml-older"])
def test_onnxruntime(environment):
    python(environment, "-c", ONNXRUNTIME, under=[TRACECTL, "record", "-o", "own", "--"])
    rows = {row["name"]: row for row in assert_as_python_reads_it("base.json")["ranges"]}
    runs_us = sum(event["dur"] for event in events_in("base.json") if event["name"] == "model_run")
    assert rows["model_run"]["total_ns"] == 1000 * runs_us
    assert answer("explain", "model_run", "base.json")["count"] == 300
    tracectl("check", "--budget", "model_run:count==300", "base.json")
    assert "model_run" in {row["name"] for row in answer("diff", "base.json", "new.json")["changes"]}
    assert [row["name"] for row in answer("diff", "base.json", "own", "--group", "model_run=Run")["changes"]] == ["Run"]


def test_viztracer():
    for name in "base.json", "new.json.gz":
        Path("program.py").write_text("\n" * len(name) + FIBONACCI)
        python("ml-older", "-m", "viztracer", "-o", name, "program.py")
        (row,) = [row for row in assert_as_python_reads_it(name)["ranges"] if row["name"] == "fibonacci"]
        assert (row["domain"], row["count"], row["self_ns"]) == ("program", 465 + 177, row["total_ns"])
    assert answer("explain", "builtins.exec", "base.json")["count"] == 1
    tracectl("check", "--budget", "fibonacci:count==642", "new.json.gz")
    python("ml-older", "program.py", under=[TRACECTL, "record", "--categories", "+python", "-o", "own", "--"])
    for base in "base.json", "own":
        comparison = answer("diff", base, "new.json.gz")
        assert "fibonacci" in {row["name"] for row in comparison["changes"]} and not comparison["machines_differ"]
    assert "Only a runtime's" not in tracectl("diff", "own", "new.json.gz").stdout

    python("ml-older", "-m", "viztracer", "--tracer_entries", "100", "-o", "short.json", "program.py")
    assert "overwrote" in tracectl("check", "--budget", "fibonacci:count<642", "short.json", status=2).stderr
