"""NVIDIA's NVTX: the v3 headers, both shared libraries and the Python package."""

import pytest
from foreign import CLIENTS, compile_c, conda_environment
from harness import LIBTRACE, SANITIZE, counts, events, losses, report, run, trace, tracectl

PYTHON_CLIENT = """
import nvtx

@nvtx.annotate()
def step():
    with nvtx.annotate("layer", domain="model", category="math", payload=2.5):
        nvtx.mark("ready", payload=-3)

for _ in range(3):
    step()
nvtx.end_range(nvtx.start_range("request", domain="server"))
"""


@pytest.fixture(scope="module")
def environment():
    return conda_environment("nvtx")


def flags_for(form, environment):
    include = f"-I{next(environment.glob('targets/*/include/nvtx3'))}"
    if form == "headers":
        return [include, "-ldl"]
    if form == "legacy":
        library = conda_environment("nvtx-legacy") / "lib" / "libnvToolsExt.so.1"
    else:
        library = environment / "lib" / "libnvtx3interop.so.1"
    return [include, "-DNVTX_NO_IMPL", library, f"-Wl,-rpath,{library.parent}"]


@pytest.mark.parametrize("form", ["headers", "interop", "legacy"])
def test_every_call(environment, form):
    client = compile_c(CLIENTS / "nvtx_calls.c", "client", *flags_for(form, environment))
    result = run([client], True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "0 1 2 2 1 0 0 0 0 0 ", "")
    summary, found = report(), events()
    names = ["narrow", "wide", "ex", "in a", "in w"]
    assert counts(summary, "marks") == dict.fromkeys(names, 1)
    for is_async in (False, True):
        assert [event["name"] for event in found if event.get("async") == is_async] == names
    assert not losses(summary)
    assert [event["args"] for event in found if event["name"] == "ex"] == [{"category": "io", "payload": 1.5}] * 3
    assert {event["source"] for event in found if event["name"] == "in w"} == {"w"}
    assert {event["thread"] for event in found} == {"driver"}


@pytest.mark.deselect_if(SANITIZE, reason="these routes do not preload the sanitizer's runtime")
@pytest.mark.parametrize("route", ["record", "variable"])
def test_a_call_from_a_constructor(environment, route):
    flags = flags_for("headers", environment)
    early = compile_c(CLIENTS / "nvtx_early.c", "libearly.so", "-shared", "-fPIC", *flags)
    client = compile_c(CLIENTS / "nvtx_calls.c", "client", "-Wl,--no-as-needed", early, *flags)
    if route == "record":
        tracectl("record", "--", client)
    else:
        assert run([client], NVTX_INJECTION64_PATH=LIBTRACE).returncode == 0
    summary = report()
    assert counts(summary, "marks") == dict.fromkeys(["early", "narrow", "wide", "ex", "in a", "in w"], 1)
    assert [process["clean_exit"] for process in summary["processes"]] == [True]


def test_the_python_package(environment):
    trace([environment / "bin" / "python", "-B", "-c", PYTHON_CLIENT])
    summary = report()
    assert counts(summary) == {"step": 3, "layer": 3, "request": 1}
    assert not losses(summary)
    layer = events("--name", "layer")[0]
    assert (layer["source"], layer["depth"]) == ("model", 1)
    assert layer["args"] == {"payload": 2.5, "category": "math", "color": "0xff"}
    assert [mark["args"]["payload"] for mark in events("--name", "ready")] == [-3] * 3
