"""Real PyTorch: two releases, and each interpreter in the `:` list TEST_TORCH."""

import json
import os
import re
import signal
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
from foreign import CLIENTS, compile_c, conda_environment
from harness import OUT, SOURCE, counts, events, losses, report, run, start, strict_json, trace, tracectl

MORE = list(filter(None, os.environ.get("TEST_TORCH", "").split(":")))
SERVER = SOURCE / "examples" / "torch_server.py"
WORK = """beside_the_profiler alone on_a_schedule raising unusual_tensors compiled threads out_of_order
script_that_waits collective workers fork_in_a_scope""".split()


def python_of(name):
    return name if name in MORE else conda_environment(name) / "bin" / "python"


def end_of(event):
    return event["ts_ns"] + event["dur_ns"]


def without_log(text):
    """PyTorch's own lines have the time and the process id."""
    return [line for line in text.splitlines() if not re.match(r"USDT:|STAGE:|\[W|\[Gloo\]", line)]


@pytest.fixture(scope="module", params=["ml", "ml-older", *MORE])
def work(request, tmp_path_factory):
    """All of WORK, untraced and then traced with shapes."""
    directory = tmp_path_factory.mktemp("torch")
    command = [python_of(request.param), "-B", CLIENTS / "torch_work.py", *WORK]
    plain, traced = (run(command, each, {"cwd": directory, "timeout": 400}, shapes="on") for each in (False, True))
    assert (plain.returncode, traced.returncode) == (0, 0), plain.stderr + traced.stderr
    assert without_log(traced.stderr) == without_log(plain.stderr)
    return SimpleNamespace(
        out=directory / OUT,
        plain=json.loads(plain.stdout.splitlines()[-1]),
        traced=json.loads(traced.stdout.splitlines()[-1]),
        events=events("--category", "torch", path=directory / OUT),
        bounds=json.loads((directory / "bounds.json").read_text()),
    )


def during(work, name):
    """That scope, and the ranges of every thread and process that lie within its time."""
    (scope,) = (event for event in work.events if event["name"] == name)
    inside = [event for event in work.events if scope["ts_ns"] <= event["ts_ns"] <= end_of(scope)]
    return [event for event in inside if not event["args"].get("forwarded")]


def names(found):
    return Counter(event["name"] for event in found)


@pytest.mark.parametrize("name", WORK)
def test_the_results_are_the_same_as_untraced(work, name):
    """They hold digests of tensors, the graphs that torch.compile made, and all that torch.profiler saw."""
    assert work.traced[name] == work.plain[name]


def test_nothing_is_lost(work):
    assert not losses(report(path=work.out))


def test_operators_and_shapes_equal_the_profilers(work):
    theirs = Counter(map(tuple, work.traced["beside_the_profiler"]["seen"]))
    ours = Counter((event["name"], event["args"].get("shapes", "[]")) for event in during(work, "profiled"))
    assert ours == theirs
    expected = {"step": 2, "AddmmBackward0": 8, "gelu_of_sum": 1, "aten::_transformer_encoder_layer_fwd": 1}
    expected["enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"] = 3
    assert expected.items() <= names(during(work, "profiled")).items()
    rows = report("--by", "arg:shapes", "--name", "aten::neg", path=work.out)
    assert "[[1, 2, 1, 3, 1, 4, 5]]" in json.dumps(rows)


def test_the_same_is_recorded_without_the_profiler(work):
    theirs = Counter(name for name, _ in work.plain["beside_the_profiler"]["seen"])
    ours = names(during(work, "alone"))
    for name in "aten::addmm", "aten::convolution_backward", "aten::_transformer_encoder_layer_fwd", "step":
        assert ours[name] == theirs[name] > 0


def test_a_profiler_that_comes_and_goes_takes_nothing_away(work):
    assert [[name for name, _ in seen].count("aten::cos") for seen in work.traced["on_a_schedule"]] == [2, 2]
    found = {event["name"]: event for event in during(work, "on_a_schedule")}
    assert names(during(work, "on_a_schedule"))["aten::cos"] == 10
    assert found["early"]["ts_ns"] < found["late"]["ts_ns"] < end_of(found["early"]) < end_of(found["late"])


def test_an_exception_ends_the_operator_and_the_scope(work):
    assert "cannot be multiplied" in work.traced["raising"]
    assert {"fails": 1, "aten::mm": 1}.items() <= names(during(work, "raising")).items()


def test_tensors_without_plain_sizes(work):
    shapes = {event["name"]: event["args"].get("shapes") for event in during(work, "unusual_tensors")[::-1]}
    assert [shapes[f"aten::{name}"] for name in ("relu", "sqrt", "tan")] == ["[[]]", "[[3, 3]]", "[[6]]"]


def test_compiled_code_is_recorded_and_compiled_once(work):
    assert len(work.traced["compiled"][0]) == 1
    shapes = {event["args"]["shapes"] for event in during(work, "compiled") if event["name"] == "aten::gelu"}
    assert {f"[[{size}, 3], []]" for size in (4, 5, 6)} <= shapes


def test_every_thread(work):
    by_thread = Counter(event["tid"] for event in work.events if event["name"] == "aten::sinh")
    assert list(by_thread.values()) == [100] * 4


def test_scopes_that_overlap_or_move_get_their_own_ends(work):
    found = {event["name"]: event for event in during(work, "out_of_order")}
    assert {"task 0", "task 3", "stream", "meanwhile"} <= work.bounds.keys()
    for name, times in work.bounds.items():
        if times:
            assert times[0] < found[name]["ts_ns"] < times[1] < times[2] < end_of(found[name]) < times[3], name
    assert {name for name, event in found.items() if event["async"]} == {"stream", "future"}
    assert names(during(work, "out_of_order"))["stream"] == 1


def test_script_functions_that_wait_and_async_work(work):
    found = names(during(work, "script_that_waits"))
    assert (found["forked_in_script"], found["aten::cosh"]) == (5, 5)
    assert [event["async"] for event in work.events if event["name"] == "gloo:all_reduce"] == [True] * 3


def test_forked_and_spawned_workers(work):
    found = during(work, "workers")
    for name in "load", "aten::square":
        by_process = Counter(event["pid"] for event in found if event["name"] == name)
        assert sorted(by_process.values()) == [2, 4, 6] and found[0]["pid"] not in by_process
    assert names(found)["enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"] == 2 * (3 + 1)
    assert {"around the fork": 1, "aten::asin": 1}.items() <= names(during(work, "fork_in_a_scope")).items()


def test_ranks_names_the_loader_that_gloo_waits_for():
    assert run([python_of("ml"), "-B", CLIENTS / "gloo_job.py"], traced=True).returncode == 0
    answer = strict_json(tracectl("ranks", OUT, "--format=json").stdout)
    assert (answer["stragglers"], answer["phase"], answer["step"]) == ([1], "load", "step")


def test_scopes_that_take_turns_all_count_and_explain_cannot_tell():
    program = """if True:
        import asyncio, torch
        async def handle(number):
            with torch.profiler.record_function("request"):
                await asyncio.sleep(0.2 if number == 7 else 0)
                torch.ones(1)
        async def serve():
            for first in range(0, 40, 4):
                await asyncio.gather(*map(handle, range(first, first + 4)))
        asyncio.run(serve())"""
    trace([python_of("ml"), "-B", "-c", program])
    answer = strict_json(tracectl("explain", "request", OUT, "--format=json").stdout)
    assert (answer["count"], answer["verdict"]) == (40, "unknown") and "libtrace.range" in answer["doubt"]


def test_an_import_alone_makes_no_file():
    result = run([python_of("ml"), "-B", "-c", "import torch"], traced=True)
    assert (result.returncode, result.stderr, os.listdir()) == (0, "", [])


@pytest.mark.parametrize("first", ["", "import logging; logging.disable(); import caffe2.python.core; "])
def test_an_unknown_release_gets_one_line_and_runs(first):
    result = run([python_of("caffe2"), "-B", "-c", first + "import torch; print(torch.ones(3).sum())"], traced=True)
    (line,) = result.stderr.splitlines()
    assert line.startswith("libtrace: PyTorch is not recorded: this is older than 2.0")
    assert (result.returncode, result.stdout) == (0, "tensor(3.)\n")
    assert not Path(OUT).exists() or not events("--category", "torch")  # it may have used OpenMP


def test_a_program_in_cxx_that_links_libtorch_or_opens_it():
    prefix = conda_environment("ml")
    libraries = [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-ltorch_cpu", "-lc10"]
    flags = ["-std=c++20", "-w", "-shared", "-fPIC", f"-I{prefix}/include", "-o", "host.so", *libraries]
    result = run(["g++", CLIENTS / "torch_host.cpp", *flags])
    assert result.returncode == 0, result.stderr
    Path("opens.c").write_text(
        '#include <dlfcn.h>\nint main(void) { return ((int (*)(void))dlsym(dlopen("./host.so", RTLD_NOW), "main"))(); }'
    )
    linked = compile_c("./host.so", "linked", "-Wl,--allow-shlib-undefined")
    for host in linked, compile_c("opens.c", "opens", "-ldl"):
        out = f"{host.name}-out"
        assert trace([host], out=out).stdout == "3\n3\n"
        summary = report("--category", "torch", path=out)
        assert {"request": 2, "aten::mm": 2, "aten::ones": 4}.items() <= counts(summary).items()
        assert not losses(summary)
    assert re.search(r"PyTorch +in libtorch_cpu.so: global callback", tracectl("inspect", linked).stdout)


def test_the_tools_find_the_slow_tail_of_the_example_and_it_answers_as_untraced():
    command = [python_of("ml"), "-B", SERVER, "--requests", 100]
    plain, traced = (run(command, each, shapes=1).stdout.split()[-1] for each in (False, True))
    assert plain == traced and len(plain) == 16
    assert counts(report())["request"] == 100 and not losses(report())
    answer = strict_json(tracectl("explain", "request", OUT, "--format", "json").stdout)
    assert (answer["verdict"], answer["count"]) == ("causes", 100)
    products = events("--name", "aten::bmm")
    long = [event for event in products if "1024" in event["args"]["shapes"]]
    assert len(products) == 4 * 100 and len(long) == 4 * 2
    assert all(any(slow["ts_ns"] < event["ts_ns"] < end_of(slow) for slow in answer["worst"]) for event in long)


def test_a_killed_server_loses_nothing():
    with start([python_of("ml"), "-B", SERVER, "--requests", 100_000, "--verbose"]) as server:
        assert "20\n" in iter(server.stdout.readline, "")
        server.send_signal(signal.SIGKILL)
        answered = int(["20", *server.stdout.read().split()][-1])
    summary = report("--category", "torch")
    finished = counts(summary)
    # The next request may have been served, but not yet printed.
    assert finished["request"] - answered in (0, 1)
    assert finished["aten::_transformer_encoder_layer_fwd"] - 2 * finished["request"] in (0, 1, 2)
    assert set(losses(summary)) <= {"open"}
