"""A descriptor's rows: any signature is forwarded and recorded with no wrapper, and the compiler checks the rest."""

import re

import pytest
from harness import CC, SOURCE, events, library, losses, program, report, run, sanitizer_runtime

LONG_NAME = "a_name_of_sixty_letters_which_is_longer_than_any_real_symbol"
ANSWERS = ["42", "7", "12345678", "123456789012", "1234567890.25", "1.25", "4,3", "1,4,859", "4", "6", "errno=110"]
RANGES = [
    ("take_none", {}),
    ("give_none", {"out": 7}),
    ("take_eight", {"result": 12345678}),
    ("take_twelve", dict(zip("abcdefghijkl", [1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1, 2]))),
    ("take_reals", {"b": 2, "result": 1234567890.25}),
    ("give_function", {}),
    ("give_float", {}),
    ("swap_small", {"whole": 3}),
    ("add_large", {}),
    (LONG_NAME, {"text": "text"}),
    ("only_by_link", {}),
]


def answers(*command):
    result = run(command, traced=True, LD_PRELOAD=":".join([*sanitizer_runtime(), str(library("rows"))]))
    assert (result.returncode, result.stderr, losses(report())) == (0, "", {})
    return result.stdout.split()


def ranges():
    return [(event["name"], event["args"]) for event in events()]


def test_through_a_link():
    assert len(LONG_NAME) == 60
    assert answers(program("signatures_linked")) == run([program("signatures_linked")]).stdout.split() == ANSWERS
    assert ranges() == RANGES
    assert [event["cat"] for event in events()] == ["user"] * 10 + ["roctx"]


def test_through_a_handle_only_where_the_descriptor_says_so():
    assert answers(program("signatures_client"), library("signatures")) == ANSWERS
    assert ranges() == RANGES[:-1]
    thunked = set(re.findall(r" thunk_\d+_(\w+)", run(["nm", library("rows")]).stdout))
    assert thunked == {name for name, _ in RANGES[:-1]}


def test_without_the_library():
    expected = ["-1", "0", "0", "0", "0.50", "0.00", "3,4", "0,0,0", "0", "0", "errno=100"]
    assert answers(program("signatures_client")) == expected
    assert [name for name, _ in ranges()] == [name for name, _ in RANGES]


@pytest.mark.parametrize(
    ("result", "parameters", "agrees"),
    [
        ("void", "uint64_t id,", True),
        ("int", "uint64_t id,", False),
        ("void", "uint32_t id,", False),
        ("void", "uint64_t id, int more,", False),
        ("void", "", False),
    ],
)
def test_a_wrapper_compiles_only_if_it_agrees_with_its_row(result, parameters, agrees):
    source = f"""
        #include "preload/hook/calls.h"
        {result} wrap_roctxRangeStop({parameters} struct library *library, const void *site) {{ __builtin_trap(); }}
    """
    compiled = run([CC, "-fsyntax-only", f"-I{SOURCE}", f"-I{SOURCE}/include", "-xc", "-"], options={"input": source})
    assert (compiled.returncode == 0, "conflicting types" not in compiled.stderr) == (agrees, agrees), compiled.stderr
