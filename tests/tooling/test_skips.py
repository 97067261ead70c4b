"""A skip fails in CI and is listed elsewhere. Each test runs a pytest of its own, on a module that it writes."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from harness import SOURCE, run

TESTS = SOURCE / "tests"
TEST = "def test_it(): pass"
SKIPS = {
    "call": "def test_it(): pytest.skip('absent')",
    "skipif": f"@pytest.mark.skipif(True, reason='absent')\n{TEST}",
    "importorskip": "def test_it(): pytest.importorskip('absent')",
    "module": f"pytest.skip('absent', allow_module_level=True)\n{TEST}",
    "module's import": f"pytest.importorskip('absent')\n{TEST}",
    "fixture": "@pytest.fixture(scope='module')\ndef tool(): pytest.skip('absent')\ndef test_it(tool): pass",
    "tear-down": "@pytest.fixture\ndef tool(): yield; pytest.skip('absent')\ndef test_it(tool): pass",
    "unittest": "import unittest\ndef test_it(): raise unittest.SkipTest('absent')",
    "xfail": "@pytest.mark.xfail(reason='absent')\ndef test_it(): assert False",
    "no parameters": "@pytest.mark.parametrize('absent', [])\ndef test_it(absent): pass",
    "beside hardware": "@pytest.mark.needs_hardware(True, reason='GPU')\ndef test_it(): pytest.skip('absent')",
}


def pytest_on(source, *arguments, ci, outcomes="outcomes"):
    Path("conftest.py").write_text("pytest_plugins = ['skips']")
    Path("test_planted.py").write_text(f"import pytest\n{source}\n")
    Path(outcomes).touch()
    command = [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider", "test_planted.py", *arguments]
    variables = {"TEST_OUTCOMES": Path(outcomes).resolve(), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}
    return run(command, CI="true" if ci else "", PYTHONPATH=TESTS, **variables)


def listing(*arguments, status=0):
    result = run([sys.executable, "-B", TESTS / "outcomes.py", *arguments])
    assert (result.returncode, result.stderr) == (status, "")
    return result.stdout


@pytest.mark.parametrize("source", SKIPS.values(), ids=SKIPS)
def test_a_skip_is_listed_and_fails_only_in_ci(source):
    assert pytest_on(source, ci=False).returncode == 0
    reason, test, totals = listing("outcomes").splitlines()
    assert reason.startswith("Skipped: ") and "absent" in reason and "test_planted.py" in test
    assert totals.endswith("0 failed, 1 skipped")

    result = pytest_on(source, ci=True, outcomes="strict")
    assert result.returncode != 0 and "In CI a test may not skip" in result.stdout
    assert listing("strict").endswith("1 failed, 0 skipped\n")


def test_a_skip_in_a_nested_pytest():
    Path("test_inner.py").write_text(f"import pytest\n{SKIPS['call']}")
    outer = "import subprocess, sys\n"
    outer += "def test_it(): subprocess.check_call([sys.executable, '-m', 'pytest', 'test_inner.py'])"
    assert pytest_on(outer, ci=False).returncode == 0
    assert "Skipped: absent\n    test_inner.py::test_it\n" in listing("outcomes")
    assert pytest_on(outer, ci=True).returncode == 1


def test_missing_hardware_is_a_skip_in_ci_too():
    assert pytest_on(f"@pytest.mark.needs_hardware(False, reason='no GPU')\n{TEST}", ci=True).returncode == 0
    assert listing("outcomes").startswith("Skipped: no GPU\n    test_planted.py::test_it\n")


def test_what_one_build_deselects_another_must_run():
    for build, condition in (("sanitized", True), ("plain", False)):
        source = f"pytestmark = pytest.mark.deselect_if({condition}, reason='too large')\n{TEST}"
        assert pytest_on(source, ci=True, outcomes=build).returncode == 0
    assert listing("sanitized") == "pytest: 0 passed, 0 failed, 0 skipped\n"
    assert "too large\n    test_planted.py::test_it\n" in listing("--all-builds", "sanitized", status=1)
    assert listing("--all-builds", "sanitized", "plain") == "pytest: 1 passed, 0 failed, 0 skipped\n"


def test_a_module_without_tests_is_still_an_error():
    assert pytest_on("", ci=False).returncode == pytest.ExitCode.NO_TESTS_COLLECTED


def test_this_suite_has_the_plug_in(pytestconfig):
    assert pytestconfig.pluginmanager.has_plugin("skips")


def set_up(group, ci, **stand_ins):
    """Runs scripts/setup with no package manager in reach but the stand-ins, which are lines of shell."""
    shutil.rmtree("bin", ignore_errors=True)
    Path("bin").mkdir()
    for name in ("env", "grep", "id", "mkdir", "readlink", "rm"):
        Path("bin", name).symlink_to(shutil.which(name))
    for name, line in {"sudo": '"$@"', **stand_ins}.items():
        path = Path("bin", name.replace("_", "-"))
        path.write_text(f"#!/bin/sh\n{line}\n")
        path.chmod(0o755)
    variables = {"PATH": Path("bin").resolve(), "XDG_CACHE_HOME": os.getcwd(), "CI": "true" if ci else ""}
    return run([SOURCE / "scripts" / "setup", group], **variables)


@pytest.mark.parametrize(
    "group, stand_ins, cause",
    [
        ("bench", {"apt_get": "true", "apt_cache": "true"}, "this distribution has no"),
        ("aarch64", {"dpkg_query": "echo installed", "apt_get": "exit 100"}, "apt could not download"),
        ("nvtx", {}, "there is no micromamba"),
        ("nvtx", {"micromamba": "exit 1"}, "micromamba could not install"),
    ],
)
@pytest.mark.parametrize("ci", [False, True])
def test_set_up_does_without_a_package_only_outside_ci(group, stand_ins, cause, ci):
    result = set_up(group, ci, **stand_ins)
    assert result.returncode == ci and cause in result.stderr
    assert not list(Path().rglob("installed"))


def test_an_environment_is_installed_once():
    create = 'until [ "$1" = --prefix ]; do shift; done; mkdir -p "$2"'
    assert set_up("nvtx", True, micromamba=create).returncode == 0
    assert sorted(path.parent.name for path in Path().rglob("installed")) == ["nvtx", "nvtx-legacy"]
    assert set_up("nvtx", True, micromamba="exit 1").returncode == 0
