"""A newcomer's first minutes: scripts/demo in a fresh checkout, and then what the README says next."""

import re
import sys
from pathlib import Path

from checkout import commit_working_tree, run
from compiling import build
from harness import OUT, counts, strict_json

APP = """
#include "roctx.h"
int main(void) { roctxRangePushA("step"); return roctxRangePop(); }
"""
READ = f"import libtrace; print(*libtrace.read('{OUT}').ranges.name)"


def test_the_demo_builds_all_that_the_next_commands_use():
    commit_working_tree(Path.cwd())
    # Unoptimised, to be quick.
    assert "ui.perfetto.dev" in run("scripts/demo", "--requests", "20", CMAKE_BUILD_TYPE="None").stdout

    # As a program that was built where there is ROCm, it has no path to a ROCTX library.
    build("app", APP, "-Lbuild/standin", "-lroctx64")
    run("build/tracectl", "record", "--", "./app")
    commands = re.findall(r"^```sh\n(.*?)^```", Path("README.md").read_text(), re.MULTILINE | re.DOTALL)[1]
    run("sh", "-ec", commands, LD_LIBRARY_PATH="build/standin")

    assert counts(strict_json(run("build/tracectl", "report", OUT, "--format=json").stdout)) == {"step": 2}
    assert Path("trace.pftrace").stat().st_size and "step" in Path("report.html").read_text()
    assert run(sys.executable, "-c", READ, PYTHONPATH="scripts").stdout == "step step\n"
