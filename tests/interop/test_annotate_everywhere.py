"""Python's annotations on every interpreter, with other loops and greenlets, and under PyTorch's compilers."""

import json
import os

import pytest
from annotated_tasks import CASES, check
from foreign import HERE, conda_environment
from harness import EMULATOR, PYTHON, SANITIZE, SOURCE, counts, events, losses, report, run

pytestmark = pytest.mark.deselect_if(SANITIZE or EMULATOR, reason="these are plain, native programs")
PACKAGE = {"PYTHONPATH": SOURCE / "scripts", "PYTHONDONTWRITEBYTECODE": 1}
ENVIRONMENTS = ["python-3.9", "python-3.10", "ml", "python-3.13", "python-3.13t", "python", "python-3.14t"]
MORE_TORCH = list(filter(None, os.environ.get("TEST_TORCH", "").split(":")))


def python_of(environment):
    return environment if environment in MORE_TORCH else conda_environment(environment) / "bin" / "python"


def debian_python(module):
    if run([PYTHON, "-I", "-c", f"import {module}"]).returncode:
        pytest.skip(f"python3-{module} is not installed")
    return PYTHON


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("environment", ENVIRONMENTS)
def test_every_interpreter(environment, case):
    check(CASES[case], python_of(environment))


@pytest.mark.parametrize("case", ["tasks and threads", "helpers", "generators"])
def test_uvloop(case):
    source, expected = CASES[case]
    check(("\n    import uvloop; uvloop.install()" + source, expected), debian_python("uvloop"))


def test_a_task_group():
    source = """
        @span
        async def fetch(): await turn(); op()
        @span
        async def request():
            async with asyncio.TaskGroup() as group:
                group.create_task(fetch()), group.create_task(fetch())
        asyncio.run(request())
    """
    check((source, "request 2\nrequest;fetch 1\nrequest;fetch 2\n" + "request;fetch;[op] 1\n" * 2))


GREENLETS = """
    from greenlet import getcurrent, greenlet
    main = getcurrent()
    @span
    def fetch():
        with span("read") as run:
            main.switch()
            op(), run.set(n=1)
    def request():
        with span("request"):
            greenlet(span("child")(op)).switch()
            fetch()
    with span("main"):
        first, second, killed = greenlet(request), greenlet(request), greenlet(fetch)
        first.switch(), second.switch(), killed.switch(), op("own"), first.switch(), second.switch()
        del killed
""", """
    [main] 5
    [main];[own] 1
    [main];request 4
    [main];request 4
    [main];request;child 1
    [main];request;child 1
    [main];request;child;[op] 1
    [main];request;child;[op] 1
    [main];request;fetch 3
    [main];request;fetch 3
    [main];request;fetch;read 3 n=1
    [main];request;fetch;read 3 n=1
    [main];request;fetch;read;[op] 1
    [main];request;fetch;read;[op] 1
    [main];fetch 3
    [main];fetch;read 3
"""


@pytest.mark.parametrize("environment", [None, "ml", "python"])
def test_greenlets(environment):
    check(GREENLETS, python_of(environment) if environment else debian_python("greenlet"))


@pytest.mark.parametrize("patch", ["", "import gevent.monkey; gevent.monkey.patch_all(thread=False)"])
def test_gevent(patch):
    source = f"""
        {patch}
        import gevent
        @span
        def fetch():
            gevent.sleep(0), op()
        def request(name):
            with span(name):
                gevent.joinall([gevent.spawn(fetch), gevent.spawn(lambda: gevent.spawn(fetch).join())])
        with span("accept"):
            first = gevent.spawn(request, "first")
        with span("wait"):
            first.join()
        request("in main")
    """
    expected = """
        accept 0
        accept;first 2
        wait 2
        in main 2
    """ + "".join(f"{path};fetch 1\n{path};fetch;[op] 1\n" * 2 for path in ("accept;first", "in main"))
    check((source, expected), debian_python("gevent"))


def test_the_package_is_still_a_module_where_it_has_no_getattr():
    source = """if True:
        import libtrace, pickle
        print(pickle.loads(pickle.dumps(libtrace)) is libtrace, "read" in dir(libtrace), libtrace.capture.__name__)
        from libtrace import Capture
        print(hasattr(libtrace, "absent"))
    """
    assert run([python_of("python"), "-c", source], **PACKAGE).stdout == "True True capture\nFalse\n"


@pytest.mark.parametrize(
    "environment, traced, first",
    [("ml", True, "libtrace"), ("ml", False, "torch._dynamo"), ("ml-older", True, "torch._dynamo"),
     ("ml-older", False, "libtrace"), *((python, True, "libtrace") for python in MORE_TORCH)],
)
def test_pytorch_compiles_the_same(environment, traced, first):
    command = [python_of(environment), HERE / "annotated_models.py", first]
    result = run(command, traced, {"timeout": 300}, categories="user", **PACKAGE)
    assert result.returncode == 0 and "libtrace" not in result.stderr, result.stderr
    cases = {case["case"]: case for case in map(json.loads, result.stdout.splitlines())}
    assert {name: case["annotated"] for name, case in cases.items()} == {
        name: case["bare"] for name, case in cases.items()}
    graphs = {name: len(cases[name]["bare"]["graphs"]) for name in ("block", "graph break", "many decorated")}
    assert graphs == {"block": 1, "graph break": 5, "many decorated": 12}
    if traced:
        summary = report()
        recorded = {name: counts(summary).get(name) for name in ("around", "inside", "left to Python", "inner")}
        assert (recorded, losses(summary)) == ({"around": 2, "inside": 12, "left to Python": 2, "inner": None}, {})


def test_an_unknown_pytorch_compiles_without_its_private_tables():
    # Before 2.14, Dynamo enters no context manager that was made outside the compiled function.
    command = [python_of("ml"), HERE / "annotated_models.py", "torch", "2.99.0", "ready-made", "export and trace"]
    result = run(command, True, {"timeout": 300}, categories="user", **PACKAGE)
    said = "libtrace: with this PyTorch, annotations may break compiled graphs: 2.99.0 is not known"
    assert (result.returncode, result.stderr.count("libtrace"), said in result.stderr) == (0, 1, True), result.stderr
    cases = {case["case"]: case for case in map(json.loads, result.stdout.splitlines())}
    for name in "graph break", "not compiled":  # left to Python, and so recorded
        case = cases.pop(name)
        assert case["annotated"] | {"breaks": 0} == case["bare"] | {"breaks": 0, "graphs": []}
    assert [case["annotated"] for case in cases.values()] == [case["bare"] for case in cases.values()]
    summary = report()
    assert ([counts(summary)[name] for name in ("around", "outer", "in a callee")], losses(summary)) == ([2] * 3, {})


@pytest.mark.parametrize("environment", ["ml", "ml-older"])
def test_tensors_are_numbers(environment):
    expected = {
        "tensor(0.5, requires_grad=True) * 3": 1.5, "nn.Parameter(ones(1, 1))": 1, "tensor(2**62 + 1)": 2**62 + 1,
        "tensor(0.25, dtype=bfloat16)": 0.25, "tensor([True])": True, "tensor(7, dtype=uint8)": 7,
        "tensor(1j)": "1j", "arange(2)": "tensor([0, 1])",
        "ones((), device='meta')": "tensor(..., device='meta', size=())",
    }
    source = "import libtrace; from torch import arange, bfloat16, nn, ones, tensor, uint8\n"
    source += "".join(f"libtrace.mark('m', v={expression})\n" for expression in expected)
    source += "libtrace.counter('loss', tensor(0.5, requires_grad=True))"
    result = run([python_of(environment), "-Werror::UserWarning", "-c", source], True, categories="user", **PACKAGE)
    assert (result.returncode, result.stderr) == (0, "")
    assert [event["args"] for event in events()] == [*({"v": value} for value in expected.values()), {"value": 0.5}]
