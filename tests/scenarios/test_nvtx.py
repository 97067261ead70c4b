"""NVTX through the injection interface, with a client of our own."""

import os
from pathlib import Path

import pytest
from harness import LIBTRACE, OUT, SANITIZE, events, losses, program, report, run, sanitizer_runtime, trace, tracectl

CLIENT = program("nvtx_client")
VARIABLE = "NVTX_INJECTION64_PATH"
LEVELS = "0 1 0 0 0 1 0 -1 0"


def output(*arguments, traced=True, **variables):
    result = run([CLIENT, *arguments], traced, out=Path(OUT).resolve(), **variables)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def loaded_by(route):
    """Variables that bring the library in."""
    relative = {"LD_PRELOAD": ":".join([*sanitizer_runtime(), os.path.relpath(LIBTRACE)])}
    alone = {"LD_PRELOAD": ":".join(sanitizer_runtime()), VARIABLE: LIBTRACE}
    return {"preload": {}, "relative": relative, "empty": {VARIABLE: ""}, "variable": alone}[route]


@pytest.mark.parametrize("route", ["preload", "relative", "empty", "variable"])
def test_each_domain_has_its_own_stack(route):
    assert output("ranges", **loaded_by(route)) == LEVELS
    found = {event["name"]: event for event in events()}
    assert list(found) == ["outer", "inner", "crossing", "worker", "request"]
    assert {event["cat"] for event in found.values()} == {"nvtx"}
    ends = {name: event["ts_ns"] + event["dur_ns"] for name, event in found.items()}
    assert ends["worker"] < ends["inner"] < ends["outer"] < ends["crossing"]
    assert (found["outer"]["args"], found["inner"]["args"]) == ({}, {"category": 7})
    assert found["crossing"]["args"] == {"category": "io", "color": "0xff00ff00"}
    assert (found["crossing"]["source"], found["crossing"]["thread"]) == ("engine", "driver")
    assert found["request"]["async"]
    assert losses(report()) == {"unmatched": 1}


def test_levels_are_right_when_nothing_is_recorded():
    assert output("ranges", categories="roctx") == LEVELS


def test_attaching_starts_nothing():
    assert output() == ""
    assert not Path(OUT).exists()


def test_payloads_and_wide_text():
    output("values")
    found = events()
    payloads = [event["args"].get("payload") for event in found[:8]]
    assert payloads == [None, 2**64 - 1, -1, 2.5, 2**32 - 1, -1, 0.5, None]
    assert [event["name"] for event in found[8:13]] == ["aé€😀\ufffd", "€" * 1365, "", "", ""]
    assert (found[13]["name"], found[13]["args"]) == ("nvtxNameOsThread", {"tid": 2**32 - 1, "name": "other"})


def test_registered_strings_are_copied_and_shared():
    assert output("registered") == "1"
    assert [event["name"] for event in events()] == [f"{number:0100}" for number in range(6000)]


def test_another_tool_keeps_the_variable():
    assert trace([CLIENT, "ranges"], **{VARIABLE: "/other.so"}).stdout == "no tool at /other.so"


def test_bash_passes_the_variable_on():
    result = run(["bash", "-c", f"export A=1; echo ${VARIABLE}; printenv A {VARIABLE}"], True)
    assert result.stdout.split() == [str(LIBTRACE), "1", str(LIBTRACE)]


@pytest.mark.deselect_if(SANITIZE, reason="record does not preload the sanitizer's runtime")
@pytest.mark.parametrize("value, captured", [("", True), (LIBTRACE, True), ("/other.so", False)])
def test_record_says_when_nvtx_is_not_captured(value, captured):
    result = tracectl("record", "--", CLIENT, "ranges", **{VARIABLE: value})
    assert result.stdout == (LEVELS if captured else "no tool at /other.so")
    assert ("NVTX is not captured" in result.stderr) != captured
