"""Python's functions on each version of CPython, and beside other people's tools."""

import json
import sys
from collections import Counter
from pathlib import Path

import pytest
from foreign import CLIENTS, compile_c, conda_environment
from function_checks import *  # noqa: F401, F403
from function_checks import CALLS, ON, PROGRAM, titles
from harness import counts, events, losses, report, run, trace

ENVIRONMENTS = ["python-3.9", "python-3.10", "ml", "python-3.13", "python-3.13t", "python", "python-3.14t"]


def python_of(name):
    return [sys.executable if name == "system" else conda_environment(name) / "bin/python"]


@pytest.fixture(params=ENVIRONMENTS)
def python(request):
    return python_of(request.param)


def test_interactively_in_a_virtual_environment(python):
    assert run([*python, "-m", "venv", "--without-pip", "venv"]).returncode == 0
    next(Path("venv/lib").glob("*/site-packages")).joinpath("installed.py").write_text("def work(): pass")
    trace(["venv/bin/python", "-I", "-i"], options={"input": "import installed\ninstalled.work()\n"}, **ON)
    assert titles() == {"__main__:<module>": 2, "installed:work": 1}


def test_embedded_twice_and_with_subinterpreters(python):
    home = python[0].parent.parent
    command = [compile_c(CLIENTS / "embed_python.c", "embed", "-ldl"), next(home.glob("lib/libpython3.*.so"))]
    result = run(command, True, **ON, PYTHONHOME=home, PYTHONUNBUFFERED=1)
    assert (result.returncode, result.stdout) == (0, "main\nsub\nmain\n" * 2)
    assert result.stderr == "libtrace: what Python does in a subinterpreter is not recorded\n"
    assert titles()["__main__:work"] == 4


def test_a_plug_in_that_starts_python_as_it_loads():
    """We notice Python only at the host's next dlsym(), when it already runs."""
    library = conda_environment("python") / "lib/libpython3.14.so"
    Path("plug.c").write_text(
        "void Py_InitializeEx(int); __attribute__((constructor)) void start(void) { Py_InitializeEx(0); }"
    )
    Path("host.c").write_text(
        '#include <dlfcn.h>\nint main(void) { void *plug = dlopen("./plug.so", RTLD_NOW | RTLD_GLOBAL);\n'
        'return ((int (*)())dlsym(plug, "PyRun_SimpleString"))("def work(): pass\\nwork()"); }'
    )
    compile_c("plug.c", "plug.so", "-shared", "-fPIC", library, f"-Wl,-rpath,{library.parent}")
    trace([compile_c("host.c", "host", "-ldl")], **ON, PYTHONHOME=library.parent.parent)
    assert counts(report())["work"] == 1


@pytest.mark.parametrize("name", ["python-3.13t", "python-3.14t"])
def test_threads_without_a_gil_meet_new_code_together(name):
    trace([*python_of(name), PROGRAM, "threads", 8, 100], **ON, python_modules="all", buffer="32k")
    assert titles()["python_functions:leaf"] == (8 * 100 + 2) * CALLS


@pytest.mark.parametrize("name, core", [("system", "ctrace"), ("ml", "ctrace"), ("ml", "sysmon"), ("python", "sysmon")])
def test_beside_coverage(name, core):
    covered = []
    for traced in (False, True):
        command = [*python_of(name), "-m", "coverage"]
        result = run([*command, "run", PROGRAM, "threads"], traced, **ON, COVERAGE_CORE=core)
        assert (result.returncode, result.stderr) == (0, "")
        covered.append(json.loads(run([*command, "json", "-q", "-o", "-"]).stdout)["files"][str(PROGRAM)])
    assert covered[0] == covered[1] and covered[0]["executed_lines"]
    assert titles()["python_functions:leaf"] == 6 * CALLS


@pytest.mark.parametrize("name", ["system", "ml", "python"])
def test_each_greenlet_ends_its_own_ranges(name):
    trace([*python_of(name), PROGRAM, "greenlets"], **ON, python_modules="+colorsys")
    first, second = events("--name", "take_turns")
    assert first["ts_ns"] + first["dur_ns"] + 50_000_000 <= second["ts_ns"] + second["dur_ns"]
    assert Counter(event["async"] for event in events("--name", "leaf")) == {False: CALLS, True: 2}
    assert len(events("--in", "green", "--name", "leaf")) == 2
    assert "colorsys:<module>" not in titles()


def test_many_greenlets_of_gevent():
    source = "import gevent\ndef work(n): gevent.sleep(0); gevent.sleep(0)\n"
    source += "gevent.joinall([gevent.spawn(work, n) for n in range(2000)])"
    pytest.importorskip("gevent")
    trace([sys.executable, "-c", source], **ON)
    summary = report()
    assert (counts(summary)["work"], set(losses(summary)) - {"open"}) == (2000, set())


@pytest.mark.parametrize("name", ["ml", "ml-older"])
def test_beside_torch_compile_and_its_profiler(name):
    command = [*python_of(name), CLIENTS / "compiled_model.py"]
    plain, traced = (run(command, traced, **ON) for traced in (False, True))
    assert (traced.returncode, traced.stdout) == (0, plain.stdout) and "libtrace" not in traced.stderr
    told = json.loads(traced.stdout)
    assert (len(told["graphs"]), told["seen"]) == (1, 4)
    names = titles("--name", "compiled_model:*")
    assert (names["compiled_model:step"], names["compiled_model:activate"]) == (8, 5)
