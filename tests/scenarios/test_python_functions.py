"""Python's functions, with the system's Python. interop/ tries the other versions, and other tools."""

import io
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from function_checks import *  # noqa: F401, F403
from function_checks import CALLS, ON, PROGRAM, line_of, titles, write_shop
from harness import CC, OUT, PYTHON, TRACECTL, counts, events, losses, program, report, run, trace, tracectl
from python_package import libtrace, reads_in_process

EVERY = "serve shop shop.cart shop.tests shop_extra"


@pytest.fixture
def python():
    return [PYTHON]


@pytest.mark.parametrize(
    "chosen, modules",
    [
        ("", EVERY),
        ("shop", "shop shop.cart shop.tests"),
        (" Shop.* , - shop.tests,,\r\n", "shop shop.cart"),
        ("-shop +shop.cart", "serve shop.cart shop_extra"),
        ("+colorsys", f"{EVERY} colorsys"),
        ("__main__,*-extra", "serve shop_extra"),
        ("./serve.py,shop/tests/,cart.py", "serve shop.cart shop.tests"),
    ],
)
def test_choosing_modules(chosen, modules):
    write_shop()
    assert run([PYTHON, "-S", "serve.py"], True, **ON, python_modules=chosen).stderr == ""
    assert {title.partition(":")[0] for title in titles()} == set(modules.split())


def test_a_process_with_no_chosen_function_leaves_nothing():
    write_shop()
    trace([PYTHON, "serve.py"], **ON, python_modules="sho")
    assert not Path(OUT).exists()


def test_explain_names_the_other_module():
    write_shop()
    trace([PYTHON, "serve.py"], **ON)
    assert "Several modules have this name" in run([TRACECTL, "explain", "work", OUT]).stdout
    assert "Several" not in run([TRACECTL, "explain", "shop.cart:work", OUT]).stdout


def test_a_trigger_goes_by_the_qualified_name():
    source = "import time\nclass Model:\n def run(seconds): time.sleep(seconds)\nModel.run(0); Model.run(0.06)"
    assert run([PYTHON, "-c", source], True, **ON, trigger="Model.run>50ms").returncode == 0
    assert "Model.run took" in tracectl("report", OUT).stdout
    assert counts(report())["Model.run"] == 2


def test_imports_on_request():
    write_shop()
    trace([PYTHON, "serve.py"], **ON, python_modules="shop", python_imports="On")
    assert titles("--name", "shop:*") == {"shop:<module>": 2, "shop:work": 3}


def test_a_list_that_is_too_long_is_refused():
    said = tracectl("record", "--python-modules", "a," * 600, "--", "true", status=2).stderr
    assert "is too long" in said


def test_readers_give_module_file_and_line():
    trace([PYTHON, PROGRAM, "forked"], **ON)
    site = f"leaf ({PROGRAM}:{line_of('def leaf():')})"
    text = tracectl("report", OUT, "--by", "site").stdout
    assert re.search(rf"^python_functions:leaf +python +{re.escape(site)} +{2 * CALLS} ", text, re.MULTILINE)
    rows = pd.read_csv(io.StringIO(tracectl("report", OUT, "--format", "csv", "--name", "leaf").stdout))
    assert rows[["domain", "name", "count"]].values.tolist() == [["python_functions", "leaf", 2 * CALLS]]
    stacks = tracectl("export", OUT, "--format", "folded").stdout
    assert "python_functions:forked;python_functions:leaves;python_functions:leaf " in stacks


@reads_in_process
def test_a_data_frame_has_them_too():
    trace([PYTHON, PROGRAM, "forked"], **ON)
    read = libtrace.read(OUT, name="split")
    assert read.ranges[["source", "name"]].values.tolist() == [["python_functions", "split"]]
    assert dict(zip(read.args.key, read.args.text))["file"] == str(PROGRAM)
    assert dict(zip(read.args.key, read.args.signed))["line"] == line_of("def split():")


def test_a_window_goes_by_the_qualified_name():
    trace([PYTHON, PROGRAM, "interrupted"], **ON, start="leaf:41", stop="leaf:60")
    assert (counts(report())["leaf"], set(losses(report()))) == (20, {"cut"})
    assert {event["args"]["line"] for event in events("--name", "leaves")} == {line_of("def leaves(_=None):")}


def test_our_own_package_is_left_out():
    shutil.copytree(Path(libtrace.__file__).parent, "libtrace")
    source = "import libtrace\ndef work():\n    with libtrace.range('step'): pass\nwork()"
    trace([PYTHON, "-c", source], **ON | {"categories": "python,user"}, python_modules="__main__,libtrace")
    assert counts(report()) == {"<module>": 1, "work": 1, "step": 1}


def test_an_unknown_python_gets_one_line():
    Path("later.c").write_text('const char *Py_GetVersion(void) { return "3.99.0"; } int main(void) {}')
    assert run([CC, "-rdynamic", "later.c", "-o", "later"]).returncode == 0
    result = run(["./later"], True, **ON)
    assert (result.returncode, result.stderr.count("\n")) == (0, 1) and "not CPython 3.9 to 3.14" in result.stderr
    trace(["./later"])


def test_inspect_says_what_to_turn_on():
    assert "--categories +python" in tracectl("inspect", PYTHON).stdout.splitlines()[0]
    assert "Python" not in tracectl("inspect", program("script")).stdout
