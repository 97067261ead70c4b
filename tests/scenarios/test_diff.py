"""tracectl diff, and what it shares with compare: metrics, causes, lists of names, and formats."""

import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from comparing import RUNS, answer, command, compare, counted, diff, request, verdicts
from exact_times import FAKE_CLOCK, US, record, span, work
from harness import TRACECTL, library, program, run, script, tracectl


def record_runs(directory, steps, runs=RUNS):
    tracectl("record", "-q", "--runs", runs, "-o", directory, "sh", "-c", command(steps))


def shown(form, *options, status):
    return tracectl("diff", "out/base", "out/new", "--format", form, *options, status=status).stdout


def junit(*options, status):
    cases = ElementTree.fromstring(shown("junit", *options, status=status)).iter("testcase")
    outcomes = ("failure", "error", "skipped")
    return {case.get("name"): [part.tag for part in case if part.tag in outcomes] for case in cases}


def test_stored_captures_of_different_sizes_are_unpaired():
    record_runs("out/base", request(), 6)
    record_runs("out/new", request(parse=150), 9)
    result = diff(status=1)
    assert (result["paired"], result["base_runs"], result["new_runs"]) == (False, 6, 9)
    assert verdicts(result) == {"parse": "slower", "request": "parse", "decode": "unchanged"}
    assert result["machines_differ"] is None


def test_one_run_a_side_is_inconclusive():
    record(request(), out="out/base")
    record(request(decode=200), out="out/new")
    [row] = diff("--name", "decode")["changes"]
    assert (row["verdict"], row["change"], row["low"]) == ("inconclusive", pytest.approx(1), None)
    assert row["runs_needed"] > 1
    text = shown("text", status=0)
    assert "+100.0%" in text and "significance cannot be judged" in text
    assert diff("--strict", status=3)["verdict"] == "inconclusive"
    assert junit("--name", "decode", status=0) == {"decode (roctx, median)": ["skipped"]}
    assert junit("--name", "decode", "--strict", status=3) == {"decode (roctx, median)": ["failure"]}


def test_threshold_and_floor():
    compare(request(), request(decode=104), "--name", "decode")
    assert diff("--threshold", " 2.5 % ", "--name", "decode", status=1)["threshold"] == 0.025
    assert diff("--threshold", "2.5%", "--floor", "5 US", "--name", "decode")["verdict"] == "unchanged"


def test_each_metric_sees_its_own_change():
    base = request() * 10
    result = answer(base, request() * 9 + request(decode=1000), "--metric", "P99, total", "--metric", "self,median",
                    "--name", "parse", status=1)
    rows = {row["metric"]: (row["new"], row["verdict"], row["because_of"]) for row in result["changes"]}
    assert rows == {
        "median": (pytest.approx(200 * US, abs=5), "unchanged", None),
        "p99": (pytest.approx(1100 * US, abs=5), "slower", "decode"),
        "total": (pytest.approx(2900 * US, abs=50), "slower", "decode"),
        "self": (pytest.approx(1000 * US, abs=50), "unchanged", None),
    }
    assert "memory was not sampled" in diff("--metric", "median,memory", status=2)["broken"]


def test_skip_takes_the_earliest_of_each_process():
    # The outer ranges begin first and end last.
    nested = span("step", work(1000), span("step", work(1000), span("step", work(100)), span("step", work(10))))
    twice = f"{command(nested + span('once', work(5)))}; {command(nested)}"
    result = answer(twice, twice, "--skip", 2, "--metric", "total", "--runs", 1)
    assert [(row["name"], row["base"]) for row in result["changes"]] == [("step", pytest.approx(220, abs=8))]
    assert [(row["name"], row["difference"]) for row in result["names"]] == [("once", "all calls skipped")]
    assert "nothing to compare" in diff("--skip", 4, status=2)["broken"]


def test_a_median_of_many_ranges():
    steps = span("step", work(1000)) * 9000 + span("step", work(5000)) * 10000
    record(steps, out="many")
    assert diff(base="many", new="many")["changes"][0]["base"] == pytest.approx(5000, rel=0.008)


def inside(name, *children):
    return span(name, work(100 * US), *children)


def leaf(name, us):
    return span(name, work(us * US))


@pytest.mark.parametrize("base, new, expected", [
    (request(), request(own=200), "slower"),
    (request(), request(own=150, decode=300), "slower"),
    (request(), request(own=103, parse=90, decode=200), "decode"),
    (inside("request"), inside("request", leaf("retry", 50)), "retry"),
    (inside("request", leaf("read", 50)), inside("request", leaf("read", 50) * 2), "read"),
    (inside("request", leaf("op", 1) * 9, leaf("op", 10)), inside("request", leaf("op", 1) * 9, leaf("op", 90)), "op"),
    (inside("request", leaf("log", 9)) + leaf("log", 9) * 3, leaf("request", 200) + leaf("log", 900) * 3, "slower"),
    (inside("request", inside("a", inside("b", leaf("a", 1)))), inside("request", inside("a", leaf("b", 300))), "b"),
], ids=["own", "both", "grandchild", "new child", "more calls", "one call", "slower elsewhere", "recursion"])
def test_the_cause_is_named_even_if_it_is_not_gated(base, new, expected):
    assert verdicts(answer(base, new, "--name", "request", "--runs", 6, status=1)) == {"request": expected}
    assert junit("--name", "request", status=1)["request (roctx, median)"] == ["failure"]


def test_a_cause_from_earlier_runs_is_kept_past_the_limit_on_names():
    record_runs("out/base", inside("request", leaf("read", 50)))
    record_runs("out/new", ["unique", "11000", "other%ld", *inside("request", leaf("read", 300))])
    assert verdicts(diff("--name", "request", status=1)) == {"request": "read"}


def test_names_and_counts_that_differ_are_listed():
    sometimes = f"if [ $N -le 3 ]; then {command(leaf('gc', 1))}; fi"
    base = command(leaf("read", 5) * 2 + leaf("old", 5)) + "; " + command(leaf("gc", 1))
    result = answer(base, counted(f"{command(leaf('read', 5) * 3 + leaf('young', 5))}; {sometimes}", "count"))
    assert [[row[key] for key in ("name", "difference", "base_calls", "new_calls", "new_runs")]
            for row in result["names"]] == [
        ["gc", "in some runs only", 1, 1, 3],
        ["old", "vanished", 1, 0, 0],
        ["read", "count changed", 2, 3, 8],
        ["young", "appeared", 0, 1, 8],
    ]
    assert verdicts(result) == {"read": "unchanged", "gc": "inconclusive"}
    assert re.search(r"gc +roctx +1 +8 of 8 +1 +3 of 8 +in some runs only", shown("text", status=0))
    for name in ("old", "young", "gc", "x*"):
        assert f"'{name}' is missing" in diff("--name", "read", "--name", name, status=2)["broken"]
    assert verdicts(diff("--group", "old|young=age", "--name", "a*")) == {"age": "unchanged"}


def test_overlapping_runs_are_told_apart():
    for run_id, us in [("a", 10), ("b", 200), ("a", 20), ("c", 7000), ("b", 100)]:
        record(leaf("step", us), out="runs", run_id=run_id)
    result = diff("--metric", "total", base="runs", new="runs")
    assert (result["base_runs"], result["changes"][0]["base"]) == (3, 300 * US)


def test_different_machines_are_warned_of():
    record_runs("out/base", request(), 1)
    preload = f"LD_PRELOAD={FAKE_CLOCK['LD_PRELOAD']}:{library('fake_host')}"
    tracectl("record", "-o", "out/new", "env", preload, "FAKE_HOST=elsewhere", *script(request()))
    [trace] = Path("out/new").iterdir()
    assert "the machines differ" in tracectl("diff", "out/base", trace).stderr
    assert re.fullmatch("host '.*' and 'elsewhere'", diff()["machines_differ"])
    assert "elsewhere" in shown("md", status=0)


@pytest.mark.needs_hardware(len(os.sched_getaffinity(0)) > 1, reason="needs two cores")
def test_fewer_cores_are_warned_of():
    cores = os.sched_getaffinity(0)
    record_runs("out/base", request(), 1)
    run(["taskset", "-c", min(cores), TRACECTL, "record", "-o", "out/new", *script("pairs 1 request")])
    assert diff()["machines_differ"] == f"cores '{len(cores)}' and '1'"


def test_unusable_captures_give_status_2_in_every_format():
    compare(request(), request(), "--runs", 3)
    shutil.rmtree("out/new/0002")
    assert "2 of the 3 runs" in diff(status=2)["broken"]
    assert diff("--last")["new_runs"] == 1
    assert junit(status=2) == {"capture": ["error"]}
    assert "2 of the 3 runs" in shown("md", status=2)
    assert "No such file" in diff(new=b"no\xffwhere", status=2)["broken"]
    record(leaf("other", 1), out="other")
    assert "nothing to compare" in diff(new="other", status=2)["broken"]
    record("unique 10001 n%ld", out="crowd")
    assert "--group" in diff(base="crowd", new="crowd", status=2)["broken"]
    assert list(verdicts(diff("--name", "n10000", base="crowd", new="crowd"))) == ["n10000"]


def test_a_parent_is_shown_but_not_blamed_and_names_stay_text():
    name = "<b>a|b</b> `c` [d](e) & \"f\" \x1b[2J\n名前"
    base, new = (inside("outer", leaf(name, us)) + leaf(f"{name}{us}", 1) for us in (100, 200))
    assert verdicts(answer(base, new, status=1)) == {name: "slower", "outer": name}
    cases = junit(status=1)
    assert cases.pop("outer (roctx, median)") == ["skipped"]
    assert list(cases.values()) == [["failure"], ["skipped"], ["skipped"]]
    assert all(case.startswith("<b>a|b</b>") and "名前" in case for case in cases)
    text = shown("text", status=1)
    assert text.startswith("Failed: 2 slower") and "slower because of <b>" in text and "\x1b" not in text
    markdown = re.sub(r"\\.", "", shown("md", status=1))
    assert not set("<>`[]\x1b") & set(markdown)
    assert [line.count("|") for line in markdown.splitlines() if "|" in line] == [9] * 4 + [8] * 4


def test_a_recursive_range_counts_once_in_a_total():
    """The same work, in more levels."""
    result = answer(leaf("solve", 600), inside("solve", leaf("solve", 500)), "--metric", "total")
    assert [(row["verdict"], row["new"]) for row in result["changes"]] == [("unchanged", pytest.approx(6e5, abs=5))]
    record(inside("solve", inside("solve", leaf("solve", 50))), out="deep")
    [row] = diff("--metric", "total", "--skip", 1, base="deep", new="deep")["changes"]
    assert row["base"] == pytest.approx(150 * US, abs=5)


def test_nvtx_domains_are_judged_apart():
    for side, us in ("base", 100), ("new", 300):
        steps = f"push - outer {'push storage read work 100000 pop storage ' * 9} push engine read work {us * US}"
        for number in range(RUNS):
            run([program("labelled"), *f"{steps} pop engine pop -".split()], True, **FAKE_CLOCK, out=f"out/{side}",
                run_id=number)
    rows = diff(status=1)["changes"]
    assert [(row.get("domain"), row["verdict"], row.get("because_of_domain")) for row in rows] == [
        ("engine", "slower", None), (None, "slower", "engine"), ("storage", "unchanged", None)]
    assert verdicts(diff("--name", "storage:read")) == {"read": "unchanged"}
    assert "slower because of engine:read" in shown("text", status=1)
    assert junit("--name", "read", status=1) == {
        "engine:read (nvtx, median)": ["failure"], "storage:read (nvtx, median)": []}
