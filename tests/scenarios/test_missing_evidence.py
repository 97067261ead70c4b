"""What a capture lacks never lets a gate pass, and what survives can still fail it."""

import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest
from budgets import check, findings
from comparing import diff, verdicts
from exact_times import FAKE_CLOCK, MS, SECOND, US, record, span, work
from harness import OUT, program, report, run, script, tracectl

FLIGHT = {"mode": "flight", "flight_size": "256k"}
LAPS = ["unique", 100000, "n%ld-%x"]
RUNS = 7


def judged(*rules, status, flags=()):
    return [row["verdict"] for row in findings(*rules, status=status, flags=flags)]


def lookup(ns):
    return span("lookup", work(ns))


def test_overwritten_events_prove_a_fault_but_not_its_absence():
    record(lookup(2 * SECOND) + LAPS + lookup(MS) * 3, **FLIGHT)
    only = ["--name", "lookup"]
    for form in ("text", "md", "json", "junit"):
        result = check("lookup:max<1s", status=2, flags=[*only, "--format", form])
        assert "overwrote 2.00 s" in result.stderr and "--flight-size" in result.stdout.replace("\\", "")
    doubtful = ["lookup:count==3", "lookup:count>=4", "lookup:total>1s", "lookup:min<1us", "lookup:p100>1s"]
    assert set(judged(*doubtful, status=2, flags=only)) == {"unusable"}
    broken = ["lookup:max<1us", "lookup:count<3", "lookup:count==2", "lookup:min>1s", "lookup:median<1us"]
    assert judged(*broken, "lookup:max<1s", status=1, flags=only) == ["failed"] * 5 + ["unusable"]
    check("lookup:max<1s", "lookup:count==3", flags=[*only, "--from", "1ns"])
    assert "overwrote" in diff(*only, base=OUT, new=OUT, status=2)["broken"]
    assert "overwrote" in tracectl("report", OUT, "--format", "benchmark", status=2).stderr
    assert "flight recorder overwrote: 1" in tracectl("dump", OUT, *only).stderr


def test_a_name_that_was_overwritten_is_not_called_a_slip():
    record(lookup(MS) + LAPS, **FLIGHT)
    assert "overwrote" in findings("lookup:max<1s", status=2, flags=["--name", "lookup"])[0]["reason"]


def test_a_flight_recorder_that_overwrote_nothing():
    record(lookup(MS) * 3, **FLIGHT)
    assert check("lookup:count==3").stderr == ""
    assert report()["gaps"] == []


def test_a_flight_recorders_lost_circle():
    run(script("pairs 1 lookup spin 1 kill"), True, **FLIGHT)
    check("lookup:count==1")
    next(Path(OUT).glob("*.flight")).unlink()
    assert ".flight files" in check("lookup:count==1", status=2).stderr
    assert "is accepted" in tracectl("diff", OUT, OUT, "--accept", "missing_circle").stderr


def test_dropped_records_have_their_time():
    """The small ring makes sure of several drains in each stretch of calm."""
    calm = ["pairs", 20000, "calm", *work(SECOND)] * 2
    too_deep = ["push", "deep"] * 32770 + ["pop"] * 32770
    run(script(calm + too_deep + work(SECOND) + calm), True, **FAKE_CLOCK, buffer="64k")
    summary = report()
    gaps = [gap for gap in summary["gaps"] if gap["kind"] == "dropped"]
    assert sum(gap["count"] for gap in gaps) == summary["dropped"] > 0
    assert all(1001 * SECOND <= gap["from_ns"] < 1003 * SECOND and gap["to_ns"] < 1004 * SECOND for gap in gaps)


def test_a_dead_workers_run_can_still_fail():
    run([program("leaving"), "traced", "busy", "kill"], True)
    assert judged("step:count<2", "step:count<9", "step:count>2", status=1) == ["failed", "unusable", "unusable"]


def record_worker(steps, **variables):
    """The shell stays, so the stored status is not the worker's."""
    line = shlex.join(map(str, script(steps)))
    tracectl("record", "--", "sh", "-c", f"{line}; true", **variables)


def gate_messages(status=0):
    return [tracectl(*gate, status=status).stderr
            for gate in (["check", "--budget", "work:max<100s", OUT], ["diff", OUT, OUT])]


CUT_JOBS = {
    "a stop": ("push job pairs 5 work", {"stop": "work:3"}),
    "a window": ("push job pairs 5 work", {"start": "work:2", "stop": "work:3"}),
    "a pause": ("push job pairs 5 work pause 0", {}),
    "one thread's pause": ("push job pairs 5 work pause self thread pairs 1 other end", {}),
}


@pytest.mark.parametrize("cut", CUT_JOBS)
def test_a_worker_that_may_have_died_in_a_cut_range_is_warned_of(cut):
    steps, variables = CUT_JOBS[cut]
    record_worker(f"{steps} kill", **variables)
    assert all("may have died inside 'job'" in message for message in gate_messages())


@pytest.mark.parametrize("cut", CUT_JOBS)
def test_a_worker_that_fails_after_its_range_was_cut_has_died(cut):
    steps, variables = CUT_JOBS[cut]
    record_worker(f"{steps} exit 1", **variables)
    assert all("status 1, and was last seen inside 'job'" in message for message in gate_messages(2))
    tracectl("check", "--budget", "work:max<100s", "--name", "work", OUT, status=2)


def test_a_worker_that_dies_in_a_range_whose_start_was_cut():
    record_worker("push job pairs 5 work kill", start="work:2")
    assert all("ended abruptly inside 'job'" in message for message in gate_messages(2))


@pytest.mark.parametrize("steps, variables", [
    ("pairs 5 work _exit", {"stop": "work:3"}),
    ("push job pairs 5 work pop _exit", {"start": "work:2"}),
    ("push job pause 0 pop resume 0 pairs 1 work _exit", {}),
    ("push job pairs 5 work pop exit 0", {"stop": "work:3"}),
])
def test_a_healthy_worker_under_a_window(steps, variables):
    record_worker(steps, **variables)
    assert not any("died" in message for message in gate_messages())


def leave_gap(kind):
    if kind == "died_in_range":
        run([program("leaving"), "traced", "busy", "term"], True)
    elif kind == "overwritten":
        record(LAPS + span("step"), **FLIGHT)
    else:
        record(span("step"), RANK=0, WORLD_SIZE=2)


@pytest.mark.parametrize("kind, other", [
    ("died_in_range", "overwritten"), ("overwritten", "missing_ranks"), ("missing_ranks", "died_in_range")
])
def test_a_gap_that_is_accepted_is_only_warned_of(kind, other):
    leave_gap(kind)
    for gate in ["check", "--budget", "step:max<100s", OUT], ["diff", OUT, OUT]:
        gate += ["--name", "step"]
        assert f"--accept {kind}" in tracectl(*gate, "--accept", other, status=2).stderr
        assert tracectl(*gate, "--accept", f"{other},{kind}").stderr.count(f"{kind} is accepted") == 1
        tracectl(*gate, "--accept", kind, "--accept", other)
        assert "'dropped' is not one of" in tracectl(*gate, "--accept", "dropped", status=2).stderr
    check("step:count>9", status=1, flags=["--name", "step", "--accept", kind])


def test_compare_accepts_a_worker_that_is_terminated_in_a_range():
    line = f"{program('leaving')} traced busy term"
    options = ["compare", "--base", line, "--new", line, "--runs", 2]
    assert "--accept died_in_range" in tracectl(*options, status=2).stderr
    assert tracectl(*options, "--accept", "died_in_range").stderr.count("is accepted") == 1


def test_missing_ranks():
    for rank in (0, 1):
        record(lookup(MS), RANK=rank, WORLD_SIZE=4, run_id="job")
    assert "ranks 2-3 of 4" in check("lookup:max<1s", status=2).stderr
    assert "ranks 2-3 of 4" in diff(base=OUT, new=OUT, status=2)["broken"]
    assert "Missing ranks: ranks 2-3 of 4" in tracectl("report", OUT).stdout
    check("lookup:max<1us", status=1)
    check("lookup:max<1s", flags=["--rank", "0-1"])


@pytest.mark.parametrize("ending, word", [
    (["push", "lookup", *work(2 * SECOND), "mark", "end"], "never ended"),
    (["start", "lookup", *work(2 * SECOND), "mark", "end"], "never ended"),
    (["push", "lookup", *work(2 * SECOND), "pause", 0, "pop", "resume", 0, "mark", "end"], "unrecorded"),
    (["pause", 0, "push", "lookup", "resume", 0, *work(2 * SECOND), "pop"], "unrecorded"),
], ids=["open", "async", "cut at its end", "cut at its start"])
def test_an_unfinished_range_counts_as_far_as_it_was_seen(ending, word):
    record(lookup(MS) * 3 + ending)
    rows = findings("lookup:max<1s", "lookup:total<1s", "lookup:p99<1s", "lookup:mean<100ms", status=1)
    assert [row["value"] for row in rows] == pytest.approx([2e9, 2.003e9, 2e9, 2.003e9 / 4], rel=0.001)
    assert all(row["verdict"] == "failed" and word in row["reason"] for row in rows)
    check("lookup:max<3s", "lookup:median<2ms", "lookup:count==3", "lookup:min<2ms")

    record(["mark", "begin", *ending], out="alone")
    assert "at least 2.00 s" in check("lookup:max<1s", path="alone", status=1).stdout
    for rule in ("lookup:max<3s", "lookup:count==0", "lookup:max>1s"):
        assert word in check(rule, path="alone", status=2).stderr


def test_ranges_inside_an_open_one_of_their_name_count_once():
    record(["push", "lookup", *lookup(SECOND) * 2, "mark", "end"])
    check("lookup:total<2.1s")


def test_a_name_whose_digits_were_folded():
    record(span("fc2", work(MS)) + lookup(MS) + ["unique", 11000, "n%ld"])
    assert "--name 'n2'" in check("n2:max<1s", status=2).stderr
    check("n2:max<1s", flags=["--name", "n2"])
    check("lookup:count==1", "fc2:count==1", "n#:count==11000")


def record_sides(steps_of, runs=RUNS):
    """`steps_of` takes whether the side is the new one, and a number that no other run has."""
    for is_new, side in enumerate(["base", "new"]):
        for number in range(runs):
            record(steps_of(is_new, is_new * runs + number), out=f"out/{side}", run_id=number)


def headline(*options, status=0):
    lines = {tracectl("diff", "out/base", "out/new", "--format", form, *options, status=status).stdout.split(":")[0]
             for form in ("text", "md")}
    [word] = lines
    return word


def letters(number):
    return "".join(chr(ord("k") + int(digit)) for digit in f"{number:03}")


@pytest.mark.parametrize("name_of, shape", [
    (lambda run, i: f"request {4000 + run}-{run * 3 + i}", "request #-#"),
    (lambda run, i: f"fc1 job{run * 3 + i}", "fc1 job#"),
    (lambda run, i: f"GET /{(run * 3 + i + 1) * 0x9e3779b1 % 2**32:08x}/{letters(run * 3 + i)}", "GET /#/#"),
], ids=["numbers", "a stem", "hex and letters"])
def test_names_with_ids_are_judged_together(name_of, shape):
    def steps(is_new, number):
        requests = [span(name_of(number, i), work((1 + 2 * is_new) * MS)) for i in range(3)]
        return sum(requests, span("fc2", work(MS)) + span("fc3", work(MS)))

    record_sides(steps)
    result = diff(status=1)
    assert verdicts(result) == {shape: "slower", "fc2": "unchanged", "fc3": "unchanged"}
    assert (result["changes"][0]["change"], result["compared"]) == (pytest.approx(2, rel=1e-4), 1)
    assert verdicts(diff("--name", f"{shape[:3]}*[0-9]*", status=1)) == {shape: "slower"}


@pytest.mark.parametrize("first_id", [0, 4000], ids=["ids like the layers", "other ids"])
def test_numbers_that_every_run_has_are_no_ids(first_id):
    def steps(is_new, number):
        layers = [span(f"layer {i} req {first_id + number}", work((20 if is_new and not i else 1) * MS))
                  for i in range(3)]
        return sum(layers, [])

    record_sides(steps)
    expected = {"layer 0 req #": "slower", "layer 1 req #": "unchanged", "layer 2 req #": "unchanged"}
    assert verdicts(diff(status=1)) == expected
    assert list(verdicts(diff("--skip", 1))) == ["layer # req #"]


def test_the_median_of_joined_names_does_not_hide_their_growth():
    def steps(is_new, number):
        return sum((span(f"job {number * 9 + i}", work((19 if is_new and not i else 1) * MS)) for i in range(9)), [])

    record_sides(steps)
    result = diff()
    assert (result["verdict"], headline(), headline("--strict", status=3)) == ("inconclusive", *["Inconclusive"] * 2)
    assert "'job #' take 200% longer" in result["uncompared"] and "--metric total" in result["uncompared"]
    assert diff("--metric", "median,total", status=1)["uncompared"] is None


def test_numbered_names_that_are_all_skipped_are_judged_together():
    record_sides(lambda is_new, _: sum((span(f"step {i}", work(MS + is_new * MS)) for i in range(9)), lookup(US) * 2))
    assert verdicts(diff("--skip", 1, status=1)) == {"step #": "slower", "lookup": "unchanged"}


@pytest.mark.parametrize("old, young", [("it's (old)", "young"), ("rev a1 [x]", "rev b2 [x]"), ("v12", "v13")])
def test_mostly_unpaired_time_is_not_judged_and_the_advice_works(old, young):
    record_sides(lambda is_new, _: lookup(MS) + span(young if is_new else old, work((9 + 18 * is_new) * MS)))
    result = diff(status=2)
    assert "only 10% of the base runs' time and 3% of the new" in result["broken"].replace(" 9%", " 10%")
    advice = shlex.split(re.search("--group '.*'", result["broken"].split("; ")[1])[0])
    assert sorted(verdicts(diff(*advice, status=1)).values()) == ["slower", "unchanged"]
    assert headline("--name", "lookup") == "Passed"


@pytest.mark.parametrize("names", ["request %ld-%x", "request%ld", "request %2$x.%1$ld"])
def test_the_advice_past_the_limit_on_names_works(names):
    record(["unique", 10001, names])
    advice = shlex.split(re.search("--group '.*'", diff(base=OUT, new=OUT, status=2)["broken"])[0])
    assert list(verdicts(diff(*advice, base=OUT, new=OUT))) == ["request"]


def test_time_that_only_one_side_has_is_inconclusive():
    record_sides(lambda is_new, _: lookup(3 * MS) + span("warm", span("fill", work(MS))) * is_new)
    result = diff()
    assert (result["verdict"], result["compared"]) == ("inconclusive", pytest.approx(0.75, rel=1e-4))
    assert "'warm'" in result["uncompared"] and headline() == headline("--strict", status=3) == "Inconclusive"
    cases = ElementTree.fromstring(tracectl("diff", "out/base", "out/new", "--format", "junit").stdout)
    assert cases.find(".//testcase[@name='time compared']/skipped") is not None
    assert headline("--threshold", "30%") == "Passed"


def test_time_inside_a_judged_range_is_compared():
    def steps(is_new, _):
        name = "young" if is_new else "old"
        return span("request", span(name, span(name, span(f"{name} part", work(MS)))))

    record_sides(steps)
    assert (diff()["compared"], headline()) == (1, "Passed")


def test_a_range_that_hangs_does_not_make_its_name_faster():
    record_sides(lambda is_new, _: lookup(MS) * 2 + ["push", "lookup", *work(MS), *(["pop"], ["mark", "end"])[is_new]])
    assert verdicts(diff("--metric", "total"), "total") == {"lookup": "inconclusive"}
    assert "open or cut" in tracectl("diff", "out/base", "out/new").stdout


@pytest.mark.parametrize("metrics, steady_us, word", [
    ("median,memory", 0, "Inconclusive"), ("memory", 0, "Passed"), ("median", 1, "Inconclusive"),
    ("median", 90_000, "Passed"),
])
def test_passed_needs_most_of_the_time_decided(metrics, steady_us, word):
    def steps(_, number):
        return span("noisy", work((1 + number * 5 % 14) * MS)) + (lookup(steady_us * US) if steady_us else [])

    for number in range(2 * RUNS):
        record(steps(0, number), out=f"out/{['base', 'new'][number // RUNS]}", run_id=number, counters=1)
    assert headline("--metric", metrics, "--threshold", "40%") == word


def test_a_rows_figures_agree():
    """The medians are 100 and 190, though the test finds no change."""
    times = [[100, 100, 100, 100, 200, 200, 200], [100, 100, 100, 190, 200, 200, 200]]
    record_sides(lambda is_new, number: lookup(times[is_new][number % RUNS] * US))
    [row] = diff()["changes"]
    assert (row["base"], row["new"], row["change"]) == (100 * US, 100 * US, 0)


def test_the_new_value_lies_among_the_new_runs():
    """The base's median lies between its two kinds of run, where the change takes it past every new run."""
    times = [[100] * 4 + [900] * 4, [300 + i for i in range(8)]]
    record_sides(lambda is_new, number: lookup(times[is_new][number % 8] * US), runs=8)
    [row] = diff()["changes"]
    assert 300 * US <= row["new"] <= 308 * US
    assert row["new"] == pytest.approx(row["base"] * (1 + row["change"]))


def test_a_budget_on_self_leaves_out_async_ranges_if_the_name_has_others():
    def steps(is_new, _):
        waiting = work((4 + 4 * is_new) * MS)
        return span("job", work(MS)) + ["start", "job", "start", "load", *waiting, "stop", 1, "stop", 2]

    record_sides(steps)
    assert verdicts(diff("--metric", "self", status=1), "self") == {"job": "slower", "load": "slower"}
    record(steps(0, 0))
    rows = findings("job:self<2ms", "load:self<1s")
    assert [row["value"] for row in rows] == pytest.approx([MS, 4 * MS], rel=1e-4)


@pytest.mark.parametrize("option, value", [("--in", "lookup"), ("--category", "roctx")])
def test_memory_that_a_filter_left_out_is_not_called_unsampled(option, value):
    record(lookup(MS), counters=1)
    diff("--metric", "median,memory", base=OUT, new=OUT)
    reason = diff("--metric", "median,memory", option, value, base=OUT, new=OUT, status=2)["broken"]
    assert option in reason and "not sampled" not in reason
