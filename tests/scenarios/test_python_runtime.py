"""Collections, imports and waits for the GIL, with the system's Python. interop/ tries the other versions."""

import pytest
from harness import OUT, PYTHON, counts, report, tracectl
from interpreter_checks import *  # noqa: F401, F403
from interpreter_checks import output_of


@pytest.fixture
def python():
    return [PYTHON]


def test_imports_do_not_swamp_the_report(python):
    output_of(python, "imports", categories="+deep")
    names = [name for name in counts(report()) if name.startswith("import ")]
    text = tracectl("report", OUT).stdout
    ranges = text.split("\nRanges\n")[1].split("\n\n")[0]
    assert ranges.count("\nimport ") == 10 and text.count("\nimport ") == 20  # the second table is of CPU time
    assert f"and {len(names) - 10} more imports" in text
    assert tracectl("report", OUT, "--name", "import *").stdout.count("\nimport ") == 2 * len(names)
