"""Traces of every released format stay readable. The files in tests/traces are never recorded again."""

from collections import Counter

import pytest
from harness import SOURCE, counts, events, losses, report, tracectl

VERSION_1 = SOURCE / "tests" / "traces" / "version-1.trace.lz4"
ANNOTATED = VERSION_1.with_name("version-1-annotated.trace.lz4")
VERSION_2 = VERSION_1.with_name("version-2")


def test_version_1_process():
    summary = report(path=VERSION_1)
    (process,) = summary["processes"]
    assert (process["host"], process["rank"], process["clean_exit"]) == ("node1", 3, True)
    assert process["command"][0] == "/opt/demo/script"
    assert counts(summary) == {"step": 1, "aten::add": 1, "decode": 100, "request": 1}
    assert counts(summary, "marks") == {"ready": 1}
    assert losses(summary) == {"unmatched": 1, "open": 1}


def test_version_1_events():
    by_name = {event["name"]: event for event in events(path=VERSION_1)}
    assert (by_name["aten::add"]["depth"], by_name["aten::add"]["args"]["op_id"]) == (1, 12)
    assert (by_name["step"]["ts_ns"], by_name["step"]["dur_ns"]) == (3554826384373, 2504661974)
    assert by_name["decode"]["thread"] == "worker"
    assert by_name["request"]["async"] and by_name["shutdown"]["open"]


def test_version_1_edited_names():
    operators = events("--name", "aten::linear", path=ANNOTATED)
    assert [event["args"] for event in operators] == [
        {"seq": n, "op_id": 990 + n, "sizes": f"[[{1 + n % 8}, 768], [768, 3072]]"} for n in range(120)
    ]
    marks = [event["name"] for event in events(path=ANNOTATED) if event["type"] == "mark"]
    assert marks == [f"{n:02} of the layers" for n in range(40)]
    assert not losses(report(path=ANNOTATED))


def test_version_1_arguments_counters_and_async_ranges():
    found = events("--category=user", path=ANNOTATED)
    batch = {"shift": -3, "bytes": 2**63, "scale": 0.25, "model": "größe", "input": "0x1000", "warm": True}
    assert [(e["type"], e["name"], e.get("async"), e.get("dur_ns"), e["args"]) for e in found] == [
        ("range", "request", True, 480361, {"user": "first"}),
        ("range", "request", True, 477727, {"user": "second"}),
        ("range", "batch", False, 469976, {**batch, "tokens": 42}),
        *(("counter", "queue", None, None, {"waiting": 2 - n, "load": n / 2}) for n in range(3)),
    ]


def test_version_1_inferences():
    runs = events("--name", "inference", path=ANNOTATED)
    inputs = "X:float32[1,4] Z:int64[5000000000]"
    assert [(e["cat"], e["async"], e["dur_ns"], e["args"]["inputs"], e["args"]["status"]) for e in runs] == [
        ("onnxifi", True, 17466, inputs, 0),
        ("onnxifi", True, 15133, inputs, 1030),
    ]


@pytest.mark.parametrize("capture", ["killed", "flight"])
def test_version_2_rings(capture):
    summary = report(path=VERSION_2 / capture)
    assert counts(summary) == {"MPI_Init": 1, "MPI_Irecv": 20, "MPI_Send": 20, "MPI_Wait": 20, "MPI_Iprobe": 50}
    assert not losses(summary) and summary["processes"][0]["rank"] == 5
    links = [event["args"] for event in events(path=VERSION_2 / capture) if event["type"] == "link"]
    assert links == [{"comm": 0, "number": n, "tag": 7, "bytes": n} for n in range(1, 21)]


def test_version_2_job():
    found = events(path=VERSION_2 / "job")
    links = Counter(event["name"] for event in found if event["type"] == "link")
    assert (links["message"], links["collective"], links["fork"]) == (20, 11, 20)
    sizes = [event["args"]["bytes"] for event in found if event["name"] == "MPI_Sendrecv_replace"]
    assert sorted(sizes) == sorted(2 * list(range(4, 44, 4)))


def folded(capture):
    lines = tracectl("export", VERSION_2 / capture, "--format=folded").stdout.splitlines()
    return {path: int(ns) for path, ns in (line.split() for line in lines)}


def test_version_2_nodes():
    """Its sessions have a subgraph, an async run, no nodes at all, and an end by _exit()."""
    nodes = {"peak": 5469, "cast": 25, "choice": 36, "choice;then": 18, "product": 111, "erf": 8, "soft": 20}
    inside = {path: ns for path, ns in folded("nodes").items() if ";" in path}
    assert inside == {f"Run;{path}": 1000 * us for path, us in nodes.items()}
    summary = report(path=VERSION_2 / "nodes")
    assert (counts(summary)["Run"], counts(summary)["RunAsync"], counts(summary)["erf"]) == (7, 1, 2)
    assert [(gap["kind"], gap["count"]) for gap in summary["gaps"]] == [("missing_nodes", 2)]


def test_version_2_tasks():
    assert counts(report(path=VERSION_2 / "tasks")) == {"serve": 1, "request": 3, "fetch": 6, "parse": 6}
    paths = ["serve", "serve;request", "serve;request;fetch", "serve;request;fetch;parse"]
    assert folded("tasks") == dict(zip(paths, [874640, 417041, 124495368, 8283]))
