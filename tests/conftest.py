from pathlib import Path

import pytest

pytest.register_assert_rewrite("annotated_tasks", "function_checks", "harness", "interpreter_checks")

import harness  # noqa: E402

pytest_plugins = ["skips"]


@pytest.fixture(autouse=True)
def in_scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def beyond_the_emulator():
    """The tests that emulated.txt names, each with the comment above it."""
    reasons, reason = {}, None
    for line in (harness.SOURCE / "tests" / "emulated.txt").read_text().splitlines():
        if line.startswith("#"):
            reason = line.lstrip("# ")
        elif "::" in line:
            reasons[line.strip()] = reason
    return reasons


def pytest_collection_modifyitems(items):
    reasons = beyond_the_emulator() if harness.EMULATOR else {}
    for item in items:
        module = Path(item.fspath).relative_to(harness.SOURCE / "tests")
        if reason := reasons.get(f"{module}::{item.name}") or reasons.get(f"{module}::{item.originalname}"):
            item.add_marker(pytest.mark.deselect_if(True, reason=reason))
