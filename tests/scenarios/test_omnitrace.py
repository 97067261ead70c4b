"""The omnitrace user API, against a mock of its library."""

from pathlib import Path

import pytest
from harness import CC, PYTHON, SOURCE, events, library, losses, report, run

pytestmark = pytest.mark.parametrize("prefix", ["omnitrace_user", "rocprofsys_user"])
MOCK = library("omnitrace_user")


def play(prefix, scene):
    result = run([PYTHON, SOURCE / "tests/omnitrace_client.py", MOCK, prefix, scene], traced=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert losses(report()) == {}
    return result.stdout.splitlines()


def recorded():
    return [(event["name"], event["args"]) for event in events("--category=user")]


def test_every_value_type_from_push_and_pop(prefix):
    play(prefix, "values")
    values = {"t2": 2**40, "t3": -(2**40), "t4": 2**64 - 1, "t5": 0.1, "t7": -7, "t8": 2**32 - 1, "t9": 1.5}
    values |= {"t10": -9, "t11": 65535, "pointer": "0x10", "late": 1}
    assert recorded() == [("r", {**values, "text": text}) for text in ("x", "x", "y" * 100)]


@pytest.mark.parametrize("scene", ["overlap", "overlap through a hook"])
def test_each_form_of_pop_ends_the_region_that_it_names(prefix, scene):
    play(prefix, scene)
    by_end = sorted(events("--category=user"), key=lambda event: event["ts_ns"] + event["dur_ns"])
    assert [(event["name"], event["args"]) for event in by_end] == [
        ("first", {}),
        ("second", {"late": 1}),
        ("third", {}),
    ]


def test_switches_and_progress_are_marks(prefix):
    play(prefix, "marks")
    names = ["start_trace", "stop_trace", "start_thread_trace", "stop_thread_trace", "plain", "null"]
    first_64 = {f"k{i}": "0x1" for i in range(64)}
    assert recorded() == [*((name, {}) for name in names), ("many", {**first_64, "truncated": True})]


@pytest.mark.parametrize(
    ("scene", "first_call"), [("plain", None), ("hook", None), ("tool", "push"), ("tool+hook", "annotated")]
)
def test_hooks_and_tools_get_each_call_and_it_counts_once(prefix, scene, first_call):
    heard = play(prefix, scene)
    assert heard == ([f"{first_call} first", "pop first", "push second", "pop second"] if first_call else [])
    assert recorded() == [("first", {"hooked": 1} if "hook" in scene else {}), ("second", {})]


def test_a_message_that_cannot_be_written_keeps_errno(prefix):
    command = [PYTHON, SOURCE / "tests/omnitrace_client.py", MOCK, prefix, "many hooks, no stderr"]
    assert run(command, traced=True).stdout == "7\n"


def test_a_linked_program_finds_a_tool_bound(prefix):
    Path("app.c").write_text(
        f"int {prefix}_push_region(const char *), {prefix}_pop_region(const char *);\n"
        f'int main(void) {{ return {prefix}_push_region("r") || {prefix}_pop_region("r"); }}\n'
    )
    assert run([CC, "app.c", MOCK, f"-Wl,-rpath,{MOCK.parent}", "-o", "app"]).returncode == 0
    assert (run(["./app"]).returncode, run(["./app"], traced=True).returncode) == (1, 0)
    assert recorded() == [("r", {})]
