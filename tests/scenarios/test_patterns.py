"""Globs in LIBTRACE_START, LIBTRACE_STOP and LIBTRACE_TRIGGER."""

import pytest
from exact_times import MS, SECOND, idle, record, span
from harness import counts, report, script, trace


def spans(*names):
    return [word for name in names for word in span(name)]


@pytest.mark.parametrize("glob", ["step *", "step ?", "step [0-9]", "st[a-f]p [!a-z]*", "*p *"])
def test_a_window_counts_the_ranges_that_match(glob):
    record(spans("step", *(f"step {i}, op_id = {i}" for i in range(1, 9))), start=f"{glob}:3", stop=f"{glob}:5")
    assert counts(report()) == {"step 3": 1, "step 4": 1, "step 5": 1}


@pytest.mark.parametrize(
    "exact, decoy",
    [("step", "step 1"), ("layers[3]", "layers3"), (r"a\b", "ab"), ("x[", "x"), ("T::operator*", "T::operator()")]
    + [("f(char*)", "f(char*, int)"), ("list<T *>", "list<T const>")],
)
def test_a_name_without_wildcards_is_exact(exact, decoy):
    record(spans(decoy, exact, "after"), start=exact)
    assert counts(report()) == {exact: 1, "after": 1}


def test_a_name_that_looks_like_a_glob_is_exact_once_it_has_occurred():
    record(spans("A+x", "A*x", "A-x", "A*x", "after"), start="A*x:2")
    assert counts(report()) == {"A*x": 1, "after": 1}


@pytest.mark.parametrize("name", ["A*x", "f(char*)", "operator*"])
def test_a_backslash_makes_a_wildcard_plain(name):
    record(spans(name.replace("*", "+"), name, "after"), start=name.replace("*", r"\*"))
    assert counts(report()) == {name: 1, "after": 1}


def test_a_question_mark_is_one_character():
    record(spans("gröösse", "grösse", "after"), start="gr?sse")
    assert counts(report()) == {"grösse": 1, "after": 1}


def test_a_glob_that_could_backtrack_without_end_does_not():
    trace(script(spans("a" * 4000, "a" * 40 + "b")), start="*a" * 30 + "b")
    assert counts(report()) == {"a" * 40 + "b": 1}


def test_a_trigger_fires_for_a_slow_range_that_matches_and_names_it():
    slow = idle(80 * MS)
    steps = span("step 1", idle(MS)) + span("other", slow) + idle(2 * SECOND) + span("step 2, op_id = 5", slow)
    record(steps + idle(2 * SECOND) + ["start", "step 3", *slow, "stop", 1], trigger="step *>50ms")
    assert [shot["cause"] for shot in report()["snapshots"]] == ["step 2 took 80 ms", "step * took 80 ms"]


def test_a_trigger_with_an_exact_name_ignores_what_it_would_match_as_a_glob():
    record(span("A+x", idle(MS)) + span("A*x") + span("A+x", idle(80 * MS)), trigger="A*x>50ms")
    assert report()["snapshots"] == []


def test_an_earlier_match_does_not_cost_the_exact_name_its_snapshot():
    record(span("A+x", idle(80 * MS)) + span("A*x", idle(80 * MS)), trigger="A*x>50ms")
    assert report()["snapshots"][-1]["name"] == "A*x"


def test_a_star_after_a_bracket_is_a_wildcard():
    record(spans("before", "step(1)"), start="step(*)")
    assert counts(report()) == {"step(1)": 1}
