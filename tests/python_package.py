"""The Python package, bound to the build under test."""

import os
import sys

import pytest

from harness import BUILD, run, sanitizer_runtime, script

SCRIPTS = BUILD / "tests" / "checkout" / "scripts"
# Keyword arguments for harness.run(), with which a Python can import the package and read traces.
READING = {"PYTHONPATH": SCRIPTS, "PYTHONDONTWRITEBYTECODE": 1}
if sanitizer_runtime():
    READING.update(LD_PRELOAD=sanitizer_runtime()[0], ASAN_OPTIONS="detect_leaks=0")

sys.path.insert(0, str(SCRIPTS))

import libtrace  # noqa: E402, F401

needs_sanitizer_runtime = bool(sanitizer_runtime()) and "LD_PRELOAD" not in os.environ
reads_in_process = pytest.mark.deselect_if(needs_sanitizer_runtime, reason="the sanitizer's runtime is not preloaded")


def rerun_sanitized(module):
    """A test that runs the module's others where they are deselected."""

    @pytest.mark.deselect_if(not needs_sanitizer_runtime, reason="the other tests run in this process")
    def test():
        result = run([sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", module], **READING)
        assert result.returncode == 0, result.stdout + result.stderr

    return test


def long_capture(**variables):
    """Many chunks, with ranges that span them, one that stays open, and two ends without a beginning."""
    steps = ["start", "spanning", "start", "never stopped", "pop", "stop", 99, "push", "outer"]
    for part in range(4):
        steps += ["start", f"part {part}", "pairs", 50000, f"op {part}, op_id = {part}", "mark", "m", "stop", part + 3]
    assert run(script([*steps, "pop", "stop", 1]), True, **variables).returncode == 0
