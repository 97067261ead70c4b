"""The tests of the category python. A module that imports them gives the fixture `python`, a command."""

import json
import signal
from collections import Counter
from pathlib import Path

import pytest
from harness import SOURCE, counts, events, losses, report, run, trace

PROGRAM = SOURCE / "tests/programs/python_functions.py"
ON = {"categories": "python", "PYTHONDONTWRITEBYTECODE": 1}
CALLS = 50


def minor_of(python):
    return int(run([*python, "-c", "import sys; print(sys.version_info[1])"]).stdout)


def titles(*filters, lost=None):
    summary = report(*filters)
    assert losses(summary) == (lost or {})
    return {f"{row.get('domain', '')}:{row['name']}": row["count"] for row in summary["ranges"]}


def line_of(text):
    return 1 + [line.strip() for line in PROGRAM.read_text().splitlines()].index(text)


def test_counts_equal_cprofiles_beside_it(python):
    """The output, which is the same untraced, has cProfile's counts."""
    everything = {"python_modules": "all", "python_imports": "on"}
    told = json.loads(trace([*python, PROGRAM, "profiled"], **ON, **everything, PYTHONHASHSEED=0).stdout)
    theirs = Counter()
    for file, line, name, count in told["calls"]:
        theirs[file, line, name] += count
    found = events("--in", "workload") + events("--name", "workload")
    found = {event["ts_ns"]: event for event in found}.values()
    ours = Counter((event["args"]["file"], event["args"]["line"], event["name"].split(".")[-1]) for event in found)
    assert ours == theirs and len(ours) > 200
    assert told["hooks"] == [None] * 3
    names = titles()
    assert (names["python_functions:leaf"], names["python_functions:Table.__getitem__"]) == (CALLS, 100)
    assert {"asyncio.base_events:BaseEventLoop._run_once", "python_functions:fail"} <= set(names)
    (inner,) = events("--name", "Table.Row.cells.<locals>.inner")
    assert inner["site"] == f"Table.Row.cells.<locals>.inner ({PROGRAM}:{line_of('def inner():')})"
    comprehension = "<listcomp>." if minor_of(python) < 12 else ""
    assert names[f"python_functions:Table.Row.cells.<locals>.inner.<locals>.{comprehension}<lambda>"] == 3


def test_calls_that_the_interpreter_inlines(python):
    """It does not while cProfile runs."""
    trace([*python, PROGRAM, "specialised"], **ON)
    found = counts(report())
    hidden = ["Table.__getitem__", "Table.__getattr__", "Table.size", "language.<locals>.<lambda>"]
    assert [found[name] for name in hidden] == [100] * 4


def test_every_kind_of_thread(python):
    trace([*python, "-I", PROGRAM, "threads"], **ON)
    assert list(Counter(event["tid"] for event in events("--name", "leaf")).values()) == [CALLS] * 6
    assert losses(report()) == {}


def test_a_forked_child_ends_none_of_its_parents_ranges(python):
    trace([*python, PROGRAM, "forked"], **ON)
    assert list(Counter(event["pid"] for event in events("--name", "leaf")).values()) == [CALLS] * 2
    assert titles()["python_functions:split"] == 1


def test_a_killed_process_loses_nothing(python):
    trace([*python, PROGRAM, "killed"], status=-signal.SIGKILL, **ON)
    assert (counts(report())["leaf"], losses(report())) == (CALLS, {"open": 2})
    (last,) = events("--name", "killed")
    assert (last["open"], last["args"]) == (True, {"file": str(PROGRAM), "line": line_of("def killed():")})


def test_recursion_goes_as_deep_as_untraced(python):
    minor = minor_of(python)
    depth = 10_000 if minor < 11 else 30_000
    command = [*python, PROGRAM, "deep", depth]
    result = run(command, True, **ON)
    assert (result.returncode, result.stdout) == (0, run(command).stdout)
    names = titles(lost={"dropped": 1} if minor < 12 else None)
    assert names["python_functions:leaf"] == CALLS
    if minor < 12:
        assert result.stderr.count("\n") == 1 and "a quarter of a thread's stack" in result.stderr
        assert 1000 < names["python_functions:descend"] < depth
        assert names[":<calls are too deep to record>"] == 1
    else:
        assert (result.stderr, names["python_functions:descend"]) == ("", depth + 1)


def test_another_tool_that_raises_shifts_no_range(python):
    trace([*python, PROGRAM, "interrupted"], **ON)
    assert len(events("--in", "interrupted", "--name", "leaves")) == 2
    assert losses(report()) == {}


def test_odd_names(python):
    trace([*python, PROGRAM, "odd_names"], **ON)
    found = [event for event in events("--in", "odd_names") if event["depth"] == 2]
    assert [event["name"] for event in found[:5]] == ['a "b"\n<c>', "é" * 512, "\ufffd" * 3, "", "a:b"]
    assert found[0]["args"]["file"] == '/a "b"\n<c>.py'
    assert [event["domain"] for event in found] == ["odd"] * 5 + ["<made>", "<made>", "__main__"]


def test_code_is_freed_and_its_address_brings_no_name(python):
    trace([*python, "-X", "dev", PROGRAM, "made_and_freed"], **ON, python_modules="made")
    assert titles() == {"made:<module>": 150, **{f"made:made_{number}": 1 for number in range(1, 300, 2)}}


def test_another_tools_free_function_is_not_called(python):
    assert trace([*python, PROGRAM, "beside_co_extra"], **ON).stdout == "[]\n"


def write_shop():
    Path("shop/tests").mkdir(parents=True)
    for name in ("shop/__init__", "shop/cart", "shop/tests/__init__", "shop_extra"):
        Path(f"{name}.py").write_text("def work(): pass\nwork()\n")
    Path("serve.py").write_text(
        "import sys; sys.path.insert(0, '')\n"
        "import collections, colorsys, importlib, shop.cart, shop.tests, shop_extra\n"
        "collections.namedtuple('Point', 'x')(1)\n"
        "def work(): pass\n"
        "importlib.reload(shop)\n"
        "for module in (shop, shop.cart, shop.tests, shop_extra): module.work()\n"
        "colorsys.rgb_to_yiq(0, 0, 0); work()\n"
    )


@pytest.mark.parametrize(
    "arguments, main",
    [("-I -S serve.py", "serve"), ("-m serve", "serve"), ("-c exec(open('serve.py').read())", "__main__")]
    + [("-", "__main__")],
)
def test_the_main_module_is_recorded_and_imports_are_not(python, arguments, main):
    write_shop()
    trace([*python, *arguments.split()], options={"input": Path("serve.py").read_text()}, **ON)
    assert titles("--name", "*o*k") == {f"{m}:work": 1 for m in (main, "shop", "shop.cart", "shop.tests", "shop_extra")}
    assert set(titles("--name", "<module>")) == {f"{main}:<module>"}
