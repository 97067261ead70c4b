"""tracectl check: what it measures, and how it says so."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from budgets import check, findings
from demo import SERVER
from exact_times import FAKE_CLOCK, MS, US, record, span, work
from harness import OUT, SOURCE, program, report, run, script, strict_json, tracectl


@pytest.fixture
def steps():
    """The Nth of 100 steps takes N ms, of which 100 µs in a child."""
    plan = [span("step", span("child", work(100 * US)), work(n * MS - 100 * US)) for n in range(1, 101)]
    record([word for step in plan for word in step] + ["mark", "done"])


def test_every_metric(steps):
    exact = {"total": 5050, "self": 5040, "min": 1, "mean": 50.5, "max": 100, "p0": 1, "p100": 100}
    binned = {"median": 50, "p50": 50, "p7": 7, "p90": 90, "p95": 95, "p99": 99, "p12.5": 13}
    for expected, error in ((exact, 1e-5), (binned, 0.008)):
        values = {row["metric"]: row["value"] / MS for row in findings(*(f"step:{m}<1h" for m in expected))}
        assert values == pytest.approx(expected, rel=error)
    assert [row["value"] for row in findings("step:count>0", "done:count>0")] == [100, 1]


def test_a_fractional_percentile_takes_its_own_rank():
    record(span("step", work(US)) * 2997 + span("step", work(MS)) * 3)
    check("step:p99.9<2us", "step:p99.91>900us")
    record(span("rare", work(US)) * 644 + span("rare", work(MS)) * 356, out="other")
    check("rare:p64.4<2us", path="other")


@pytest.mark.parametrize(
    "operator,passing", [("<", [101]), ("<=", [100, 101]), ("==", [100]), (">=", [99, 100]), (">", [99])]
)
def test_operators_at_the_limit(steps, operator, passing):
    rows = findings(*(f"step:count{operator}{limit}" for limit in (99, 100, 101)), status=1)
    assert [row["limit"] for row in rows if row["verdict"] == "passed"] == passing


def test_counters():
    run([program("gauges")], True)
    rules = ["queue.waiting:min==-2", "queue.waiting:max==7", "queue.waiting:mean==2.5", "queue.running:count==2"]
    check(*rules, "load:max<0.75", "cache.used_bytes:max==3MiB", "cache.age_ns:max==2ms")
    check("process_memory_hwm:max<16GiB", "process_memory_hwm:max>100k")
    check("process_memory_hwm:max<100k", status=1)
    for rule, cause in [
        ("queue:max<9", "'queue.running' or 'queue.waiting'"),
        ("load:p99<1s", "is a counter"),
        ("cache.age_ns:max<5", "is not a time"),
        ("cache.used_bytes:max<5ms", "is not a size"),
    ]:
        assert cause in check(rule, status=2).stderr


def test_a_name_in_two_categories_is_judged_in_each():
    run([program("gauges")], True)
    rows = findings("both:count==1", status=1)
    assert {row["cat"]: row["verdict"] for row in rows} == {"roctx": "passed", "user": "failed"}
    check("both:count==1", flags=["--category", "roctx"])


def test_a_name_in_two_domains_is_judged_in_each():
    steps = [f"push {domain} read work {ms * MS} pop {domain}" for domain, ms in (("a", 1), ("b", 3), ("-", 5))]
    run([program("labelled"), *" ".join(steps).split()], True, **FAKE_CLOCK)
    rows = findings("read:max<2ms", status=1)
    assert {row.get("domain"): row["verdict"] for row in rows} == {"a": "passed", "b": "failed", None: "failed"}
    rows = findings("a:read:max<2ms", "b:read:max<4ms", ":read:max<6ms")
    assert [round(row["value"] / MS) for row in rows] == [1, 3, 5]


def test_recursive_and_async_ranges():
    record(span("solve", work(MS), span("solve", work(2 * MS))) + ["start", "load", *work(4 * MS), "stop", 1])
    rows = findings("solve:total<1s", "solve:mean<1s", "load:self<1s")
    assert [row["value"] / MS for row in rows] == pytest.approx([3, 2.5, 4], rel=1e-4)


@pytest.mark.parametrize(
    "rule,cause",
    [
        ("stpe:p99<1s", "named 'stpe'; the nearest are 'step'"),
        ("Step:count==0", "named 'Step'"),
        ("done:max<1s", "is a mark"),
        ("step:max<5", "column 10: '5' is not a time with a unit"),
        ("step:max<5GiB", "is not a time"),
        ("step:max<5m", "is not a time"),
    ],
)
def test_what_cannot_be_judged_outranks_a_failure(steps, rule, cause):
    result = check("step:count<1", rule, status=2)
    assert cause in result.stderr and cause in result.stdout and "0 passed, 1 failed, 1 unusable" in result.stdout


def test_text_and_markdown(steps):
    rules = "step:max<50ms", "done:count==1", "step:min<999.9us"
    lines = [re.split(r"\s\s+", line) for line in check(*rules, status=1).stdout.splitlines()]
    assert lines[2:4] == [["FAILED", "step:max<50ms", "100 ms", "roctx"], ["passed", "done:count==1", "1", "roctx"]]
    assert re.fullmatch(r"100000\d ns", lines[4][2]) and lines[-1] == ["1 passed, 2 failed"]
    assert "| FAILED | step:max&lt;50ms | 100 ms | roctx |" in check(*rules, status=1, flags=["--format=md"]).stdout


def test_junit(steps):
    check("step:max<50ms", "done:count==1", "gone:count>0", status=2, flags=["--format", "junit", "-o", "out.xml"])
    (suite,) = ElementTree.parse("out.xml").getroot()
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["3", "1", "1", "0"]
    assert [case[0].tag for case in suite] == ["failure", "system-out", "error"]
    assert suite[0].get("name") == "step:max<50ms (roctx)"
    assert suite[0][0].get("message") == "max is 100 ms; the budget is < 50ms"


def test_names_stay_text():
    names = [b"a\nb\x1b[2J", b"<script>&]]>", b"a|b `c` [d](e)", b'say "\\"', b"\xff\x9b", "\uffff größe".encode()]
    record([word for name in names for word in span(name, work(US))])
    rules = [name.decode(errors="surrogateescape") + suffix for name in names for suffix in (":count>1", "?:count>1")]
    shown = {form: check(*rules, status=2, flags=["--format", form]) for form in ("text", "md", "json", "junit")}
    assert all(line.isprintable() for result in shown.values() for line in (result.stdout + result.stderr).split("\n"))
    rows = strict_json(shown["json"].stdout)["budgets"]
    assert [row["name"] for row in rows if row["verdict"] == "failed"] == [n.decode(errors="replace") for n in names]
    assert len(list(ElementTree.fromstring(shown["junit"].stdout).iter("testcase"))) == len(rules)
    assert not set("<>`[]") & set(re.sub(r"\\.", "", shown["md"].stdout))
    entries = strict_json(tracectl("report", OUT, "--format", "benchmark").stdout)
    assert {entry["name"] for entry in entries} == {f"{n.decode(errors='replace')} (roctx)" for n in names}


def test_several_runs_count_together_and_say_so():
    for pairs in (3, 4):
        tracectl("record", "--", *script(f"pairs {pairs} step"))
    assert "Several runs: 2" in check("step:count==7").stderr
    assert check("step:count==4", flags=["--last"]).stderr == ""


def test_the_sample_budgets_hold_for_the_demo():
    tracectl("record", "--", SERVER, "--requests", 200, "--width", 64)
    assert "6 passed, 0 failed" in check(flags=["--budgets", SOURCE / "examples" / "budgets.txt"]).stdout


def test_benchmark_entries_have_medians_and_distinct_names():
    run([program("gauges")], True)
    summary = report()
    entries = strict_json(tracectl("report", OUT, "--format", "benchmark").stdout)
    medians = {f"both ({row['cat']})": (row["p50_ns"], "ns") for row in summary["ranges"]}
    peak = next(row["max"] for row in summary["counters"] if row["name"] == "process_memory_hwm")
    assert len(entries) == 3 and all(set(entry) <= {"name", "unit", "value", "extra"} for entry in entries)
    assert {e["name"]: (e["value"], e["unit"]) for e in entries} == {**medians, "peak memory": (peak, "bytes")}


def test_a_refused_benchmark_leaves_the_old_file():
    record(["mark", "alone"])
    Path("old.json").write_text("[]")
    assert "no finished range" in tracectl("report", OUT, "--format=benchmark", "-o", "old.json", status=2).stderr
    assert Path("old.json").read_text() == "[]"


def test_a_rank_that_the_job_s_median_hides_is_named():
    for rank, ms in enumerate([30, 1, 1, 30, 30, 1, 1]):
        record(span("load", work(ms * MS)) * 4, RANK=rank, WORLD_SIZE=7)
    rows = findings("load:median<20ms", "load:mean<20ms", "load:p90<40ms", "load:count>=28")
    assert [row["verdict"] for row in rows] == ["passed"] * 4
    assert [row.get("caveat") for row in rows] == ["not for ranks 0,3-4; --rank judges one alone"] * 2 + [None] * 2
    arguments = ["check", OUT, "--budget", "load:median<20ms"]
    assert "load:median<20ms holds for all ranks together, but not for ranks 0,3-4" in tracectl(*arguments).stderr
    assert tracectl(*arguments, "--rank", "1-2").stderr == ""
    tracectl(*arguments, "--rank", 3, status=1)
