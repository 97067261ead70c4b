"""ONNX Runtime itself, from C++ and Python. TEST_ONNXRUNTIME may name further conda environments, with colons."""

import json
import os
import signal
import sys
from collections import Counter
from pathlib import Path

import pytest
from clients.onnx_models import write_all
from foreign import CLIENTS, conda_environment, query_perfetto
from harness import OUT, counts, events, losses, report, run, strict_json, trace, trace_files, tracectl
from python_package import READING

RUNS = 20
NODES = {"product": "MatMul", "erf": "Erf", "soft": "Softmax"}
OTHERS = [path for path in os.environ.get("TEST_ONNXRUNTIME", "").split(":") if path]


def python_client(prefix):
    return [prefix / "bin/python", "-B", CLIENTS / "onnxruntime_work.py"]


def compile_client(prefix, directory, *flags):
    headers = next((prefix / "include").rglob("onnxruntime_cxx_api.h")).parent
    library = [f"-I{headers}", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-Wl,--allow-shlib-undefined"]
    result = run(["c++", "-pthread", CLIENTS / "onnxruntime_work.cpp", "-o", directory / "work", *library, *flags])
    assert result.returncode == 0, result.stderr
    return [directory / "work"]


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    return compile_client(conda_environment("ml-onnxruntime"), tmp_path_factory.mktemp("client"), "-lonnxruntime")


@pytest.fixture(scope="module")
def by_dlsym(tmp_path_factory):
    return compile_client(conda_environment("ml-onnxruntime"), tmp_path_factory.mktemp("client"), "-DBY_HANDLE", "-ldl")


@pytest.fixture(scope="module", params=["linked", "by_dlsym", "ml", "ml-older", *OTHERS])
def client(request, tmp_path_factory):
    if request.param in ("linked", "by_dlsym"):
        return request.getfixturevalue(request.param)
    prefix = Path(request.param) if request.param in OTHERS else conda_environment(request.param)
    if (prefix / "bin/python").exists():
        return python_client(prefix)
    return compile_client(prefix, tmp_path_factory.mktemp("client"), "-lonnxruntime")


@pytest.fixture
def python():
    return python_client(conda_environment("ml"))


@pytest.fixture(autouse=True)
def models():
    write_all(Path())


def ranges(*arguments):
    return [event for event in events("--category=onnxruntime", *arguments) if event["type"] == "range"]


def nodes_in(found):
    return [event for event in found if "op_type" in event["args"]]


def runs_without_nodes():
    return [gap["count"] for gap in report()["gaps"] if gap["kind"] == "missing_nodes"]


def stray_files():
    files = {path for path in Path().rglob("*") if path.is_file()}
    return [path for path in files - set(trace_files()) if path.suffix not in (".onnx", ".ring")]


def check_nesting(found, names=tuple(NODES)):
    """Each run holds its own nodes, in order, and none was trimmed to fit."""
    runs = [event for event in found if event["name"] == "Run"]
    assert runs
    for outer in runs:
        end_ns = outer["ts_ns"] + outer["dur_ns"]
        inside = [node for node in nodes_in(found) if node["tid"] == outer["tid"]]
        inside = [node for node in inside if outer["ts_ns"] < node["ts_ns"] < end_ns]
        assert tuple(node["name"] for node in inside) == names
        assert inside[-1]["ts_ns"] + inside[-1]["dur_ns"] < end_ns - 1
        assert {node["depth"] for node in inside} == {outer["depth"] + 1}


@pytest.mark.parametrize("backend_events", ["off", "on"])
def test_sessions_and_runs(client, backend_events):
    trace([*client, "calls"], backend_events=backend_events)
    found = ranges()
    calls = [(event["name"], event["args"]) for event in found if event not in nodes_in(found)]
    assert [call for call in calls if call[0] not in ("InitializeSession", "ReleaseSession")] == [
        ("CreateSession", {"session": 1, "model": "layers.onnx", "status": 0}),
        ("Run", {"session": 1, "tag": "request 7", "status": 0}),
        ("Run", {"session": 1, "status": 0}),
        ("RunWithBinding", {"session": 1, "status": 0}),
        ("Run", {"session": 1, "status": 2}),
        ("RunAsync", {"session": 1, "tag": "request 7", "status": 0}),
        ("Run", {"session": 1, "status": 0}),
        ("CreateSession", {"session": 2, "model": "absent.onnx", "status": 3}),
        ("CreateSession", {"session": 3, "bytes": Path("layers.onnx").stat().st_size, "status": 0}),
        ("Run", {"session": 3, "status": 0}),
    ]
    assert sorted(args["session"] for name, args in calls if name == "ReleaseSession") == [1, 3]
    expected = dict.fromkeys(NODES, 6) if backend_events == "on" else {}
    assert Counter(node["name"] for node in nodes_in(found)) == expected
    assert losses(report()) == {} and tracectl("report", OUT).stderr == "" and stray_files() == []


def test_nodes_equal_the_programs_own_profile(client):
    plain = run([*client, "own_profile"])
    for path in stray_files():
        path.unlink()
    traced = run([*client, "own_profile"], True, backend_events=1)
    assert (traced.returncode, traced.stdout, traced.stderr) == (0, plain.stdout, plain.stderr)
    assert sorted(path.name.partition("_")[0] for path in stray_files()) == ["ended", "released"]
    found = ranges()
    for session, path in enumerate(sorted(stray_files()), 1):
        profile = json.loads(path.read_text())
        own = [event for event in profile if event["name"].endswith("_kernel_time")]
        ours = [node for node in nodes_in(found) if node["args"]["session"] == session]
        assert [f"{node['name']}_kernel_time" for node in ours] == [event["name"] for event in own]
        assert [node["dur_ns"] for node in ours] == [event["dur"] * 1000 or 1 for event in own]
        assert len(ours) == RUNS * len(NODES)
        # The runtime's own runs, moved as its last node was, lie within ours but for its rounding.
        origin_ns = ours[-1]["ts_ns"] - own[-1]["ts"] * 1000
        runs = [event for event in found if event["name"] == "Run" and event["args"]["session"] == session]
        for outer, inner in zip(runs, [event for event in profile if event["name"] == "model_run"], strict=True):
            assert outer["ts_ns"] - 1000 < origin_ns + inner["ts"] * 1000
            assert origin_ns + (inner["ts"] + inner["dur"]) * 1000 < outer["ts_ns"] + outer["dur_ns"] + 1000
    check_nesting(found)


def test_a_session_that_is_never_released(client):
    trace([*client, "never_released"], backend_events=1)
    check_nesting(ranges())
    shapes = {"inputs": "float[2,64]", "outputs": "float[2,64]", "provider": "CPUExecutionProvider", "session": 1}
    assert [node["args"] for node in ranges("--name=erf")] == [{**shapes, "op_type": "Erf"}] * RUNS
    assert stray_files() == []


def test_a_session_that_outlives_its_environment(linked):
    trace([*linked, "outlive_environment"], backend_events=1)
    assert counts(report()) == {"CreateSession": 2, "ReleaseSession": 1, **dict.fromkeys(["Run", *NODES], RUNS)}


def test_a_model_without_nodes_lacks_none(python):
    script = """import numpy, onnxruntime
session = onnxruntime.InferenceSession("constant.onnx")
session.run(None, {"x": numpy.zeros((2, 64), "f")})"""
    trace([python[0], "-c", script], backend_events=1)
    assert counts(report("--in=Run")) == {"Run": 1} and report()["gaps"] == []


def test_threads(client):
    trace([*client, "threads"], backend_events=1)
    found = ranges()
    assert list(Counter(event["tid"] for event in found if event["name"] == "Run").values()) == [RUNS] * 4
    check_nesting(found)


def test_forked_children_have_their_own_nodes_or_are_said_not_to(client):
    trace([*client, "forks"], backend_events=1)
    found = ranges()
    runs = Counter(event["pid"] for event in found if event["name"] == "Run")
    nodes = Counter(event["pid"] for event in found if event["name"] == "erf")
    assert {runs[pid]: nodes[pid] for pid in runs} == {4: 4, 5: 5, 7: 0}
    check_nesting([event for event in found if nodes[event["pid"]]])
    assert runs_without_nodes() == [7]
    assert stray_files() == []


def test_a_killed_server_loses_no_run(client):
    assert run([*client, "killed"], True, backend_events=1).returncode == -signal.SIGKILL
    assert counts(report())["Run"] == RUNS
    assert runs_without_nodes() == [RUNS]
    assert stray_files() == []


def test_custom_operators_stay_in_the_options(linked):
    trace([*linked, "custom_operator"], backend_events=1)
    check_nesting(ranges(), ("mine",))


def test_inspect_knows_both_routes(linked, by_dlsym):
    for command, route in ((linked, "linked"), (by_dlsym, "dlsym")):
        assert f"ONNX Runtime  in work: {route}\n" in tracectl("inspect", *command).stdout


def test_readers_take_nodes_for_parts_of_their_run(python):
    trace([*python, "one_slow"], backend_events=1)
    found = ranges()
    slowest = max(nodes_in(found), key=lambda node: node["dur_ns"])
    answer = strict_json(tracectl("explain", "Run", OUT, "--format=json").stdout)
    assert answer["worst"][0]["cause"]["name"] == slowest["name"]
    paths = {line.rpartition(" ")[0] for line in tracectl("export", OUT, "--format=folded").stdout.splitlines()}
    assert {f"Run;{name}" for name in NODES} <= paths
    rows = {row["name"]: row for row in report()["ranges"]}
    assert sum(rows[name]["self_ns"] for name in ["Run", *NODES]) == rows["Run"]["total_ns"]
    assert counts(report("--name=erf")) == counts(report("--in=erf")) == {"erf": 100}
    assert counts(report("--in=Run", "--skip=10")) == dict.fromkeys(["Run", *NODES], 90)
    script = f"import libtrace; print(libtrace.read({OUT!r}).ranges.to_json(orient='records'))"
    frame = json.loads(run([sys.executable, "-c", script], **READING).stdout)
    names = {row["id"]: row["name"] for row in frame}
    assert Counter(names[row["parent"]] for row in frame if row["name"] in NODES) == {"Run": 300}


@pytest.mark.parametrize("form", ["chrome", "perfetto"])
def test_viewers_nest_nodes(python, form):
    trace([*python, "never_released"], backend_events=1)
    tracectl("export", OUT, "--format", form, "-o", "exported")
    pairs = "select a.name as around, b.name as inside from slice a join slice b on b.parent_id = a.id"
    found = query_perfetto("exported", pairs=pairs)["pairs"]
    assert Counter((row["around"], row["inside"]) for row in found) == {("Run", name): RUNS for name in NODES}


def test_subgraphs_odd_names_and_other_threads(python):
    trace([*python, "models"], backend_events=1)
    depths = Counter((node["name"], node["depth"]) for node in nodes_in(ranges()))
    outer = ["peak", "cast", "choice", "product", "erf", 'a "b"\\,\n<é>']
    assert depths == {**{(name, 1): RUNS for name in outer}, ("then", 2): RUNS}


def test_a_worker_of_multiprocessing_keeps_its_nodes(python):
    trace([*python, "workers"], backend_events=1)
    assert sorted(Counter(node["pid"] for node in ranges("--name=erf")).values()) == [1, RUNS]


def test_exit_waits_for_a_run_in_progress(python):
    trace([*python, "daemon"], backend_events=1)
    assert counts(report())["erf"] >= 1 and stray_files() == []


def test_nodes_belong_to_the_task_that_ran_them(python):
    trace([*python, "tasks"], backend_events=1, **READING)
    assert counts(report("--in=request")) == dict.fromkeys(["request", "Run", *NODES], RUNS)
    assert "request;Run;erf " in tracectl("export", OUT, "--format=folded").stdout


def test_waits_during_a_node_count_once(python):
    trace([*python, "threads"], backend_events=1, categories="+deep")
    check_nesting(ranges())
    rows = report("--in=Run")["ranges"]
    assert sum(row["self_ns"] for row in rows) == next(row["total_ns"] for row in rows if row["name"] == "Run")


def test_a_capture_needs_no_preload(python):
    result = run([*python, "captures"], **READING)
    assert result.stdout.splitlines()[-2:] == ["{'Run': 5, 'erf': 3}", "{'Run': 3}"], result.stderr
    assert stray_files() == []


def test_a_window_has_the_nodes_of_its_runs(python):
    trace([*python, "never_released"], backend_events=1, start="Run:5", stop="Run:7")
    assert counts(report()) == dict.fromkeys(["Run", *NODES], 3)


def test_flight_mode_says_that_it_has_no_nodes(python):
    result = run([*python, "never_released"], True, backend_events=1, mode="flight")
    assert result.stderr.count("flight mode keeps no nodes") == 1
    assert counts(report())["Run"] == RUNS and not nodes_in(ranges())


def test_the_category_can_be_off(python):
    trace([*python, "calls"], backend_events=1, categories="-onnxruntime")
    assert not Path(OUT).exists()
