"""Collections, imports and waits for the GIL, on each version of CPython."""

import pytest
from foreign import conda_environment
from harness import run
from interpreter_checks import *  # noqa: F401, F403
from interpreter_checks import output_of, ranges

ENVIRONMENTS = ["python-3.9", "python-3.10", "ml", "python-3.13", "python-3.13t", "python", "python-3.14t"]


@pytest.fixture(params=ENVIRONMENTS)
def python(request):
    return [conda_environment(request.param) / "bin/python"]


def test_in_a_virtual_environment(python):
    assert run([*python, "-m", "venv", "--without-pip", "venv"]).returncode == 0
    output_of(["venv/bin/python"], "imports")
    assert ranges("import shop")
