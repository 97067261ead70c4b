"""`tracectl ranks` on jobs with planned times."""

import random
import signal

import pytest
from exact_times import FAKE_CLOCK, MS, SECOND, idle, record, span, work
from harness import OUT, library, strict_json, tracectl

STEPS = 20


def record_rank(rank, steps, size=4, host="n1", run_id="job", **options):
    preload = f"{FAKE_CLOCK['LD_PRELOAD']}:{library('fake_host')}"
    record(steps, LD_PRELOAD=preload, FAKE_HOST=host, RANK=rank, WORLD_SIZE=size, run_id=run_id, **options)


def record_job(extra, size=4, hosts=None, collective="allreduce", slow="load", count=STEPS):
    """Each step loads for 2 ms and extra(rank, step) ms more, computes for 7, and meets the others for 1."""
    delays = [[extra(rank, step) * MS for rank in range(size)] for step in range(count)]
    for rank in range(size):
        steps = idle(rank * 500 * SECOND)  # no two clocks agree
        for delay in delays:
            wait = idle(max(delay) - delay[rank] + MS)
            phases = span(slow, work(2 * MS + delay[rank])), span("compute", work(7 * MS))
            if collective:
                steps += span("step", *phases, span(collective, span("poll", wait)))
            else:
                steps += span("step", *phases) + wait
        record_rank(rank, steps, size, hosts[rank] if hosts else "n1")


def ranks(*arguments):
    return strict_json(tracectl("ranks", OUT, "--format", "json", *arguments).stdout)


def verdict(*arguments):
    answer = ranks(*arguments)
    return answer["verdict"], answer["stragglers"], answer["phase"], round(answer["cost_ns"] / MS)


def text(*arguments):
    return tracectl("ranks", OUT, *arguments).stdout


def test_one_slow_rank():
    record_job(lambda rank, step: 5 * (rank == 2))
    assert verdict() == ("rank", [2], "load", 100)
    times = [(round(rank["work_ns"] / MS), round(rank["wait_ns"] / MS)) for rank in ranks()["ranks"]]
    assert times == [(180, 120), (180, 120), (280, 20), (180, 120)]
    assert text().startswith("Rank 2, on n1, holds the others up, in 'load'. That cost 100 ms, 33% of 300 ms.\n")
    assert "| 2 | n1 |" in text("--format", "md")


@pytest.mark.parametrize("size", [2, 4])
@pytest.mark.parametrize("collective, guess", [("ncclAllReduce", None), ("swap", "poll"), (None, "(between ranges)")])
def test_those_who_wait_are_not_blamed(size, collective, guess):
    record_job(lambda rank, step: 5 * (rank == 1), size, collective=collective)
    assert verdict() == ("rank", [1], "load", 100)
    assert ranks()["guessed_wait"] == guess


def test_the_wait_and_the_step_can_be_named():
    record_job(lambda rank, step: 5 * (rank == 1), collective="swap")
    assert verdict("--wait", "sw*", "--step", "step") == ("rank", [1], "load", 100)
    assert [ranks("--wait", "sw*")[key] for key in ("step", "guessed_wait")] == ["swap", None]
    assert "'stp'" in tracectl("ranks", OUT, "--step", "stp", status=2).stderr
    assert "'swop'" in tracectl("ranks", OUT, "--wait", "swop", status=2).stderr


@pytest.mark.parametrize("hosts, kind, host", [("aabb", "host", "b"), ("abab", "ranks", None), ("abbb", "ranks", None)])
def test_a_host_is_blamed_only_if_its_ranks_and_no_others_are_slow(hosts, kind, host):
    record_job(lambda rank, step: 4 * (rank >= 2), hosts=hosts)
    assert verdict() == (kind, [2, 3], "load", 80)
    assert ranks()["host"] == host
    assert text().startswith("Host b, with ranks 2-3, holds" if host else "Ranks 2-3 hold")


@pytest.mark.parametrize("collective", ["allreduce", "swap"])
def test_a_moving_straggler_though_the_totals_are_equal(collective):
    record_job(lambda rank, step: 6 * (rank == step % 4), collective=collective)
    assert verdict() == ("moving", [], "load", 120)


def test_taking_turns_is_not_blamed_if_nobody_waits():
    for rank in range(4):
        record_rank(rank, [word for step in range(STEPS) for word in span("step", work(MS + MS * (rank == step % 4)))])
    assert verdict() == ("unknown", [], None, 0)


def test_a_rank_that_is_slow_now_and_then():
    record_job(lambda rank, step: 30 * (rank == 0 and step % 5 == 0))
    assert verdict() == ("rank", [0], "load", 120)


@pytest.mark.parametrize("collective", ["allreduce", "swap"])
@pytest.mark.parametrize("kind", ["even", "jitter", "one hiccup", "all slow down", "slight"])
def test_nothing_is_claimed_without_a_cause(kind, collective):
    noise = random.Random(1)
    extras = {
        "even": lambda rank, step: 0,
        "jitter": lambda rank, step: noise.uniform(0, 2),
        "one hiccup": lambda rank, step: 50 * (rank == 1 and step == 7),
        "all slow down": lambda rank, step: step,
        "slight": lambda rank, step: 0.2 * (rank == 3),
    }
    record_job(extras[kind], collective=collective)
    # If the ranks never differ, nothing shows which range is the wait.
    wait_is_hidden = collective == "swap" and kind in ("even", "all slow down")
    assert verdict() == ("unknown" if wait_is_hidden else "none", [], None, 0)
    assert text("--wait", collective).startswith("No rank holds the others up.\n")


@pytest.mark.parametrize("extra, expected", [(1, ("none", [], None, 0)), (10, ("rank", [3], "load", 50))])
def test_a_short_job_needs_a_clear_delay(extra, expected):
    record_job(lambda rank, step: extra * (rank == 3), count=5)
    assert verdict() == expected


def test_a_phase_that_only_the_straggler_has_among_many_names():
    for rank in range(4):
        layers = [word for layer in range(80) for word in span(f"layer {layer}", work(MS / 10))]
        step = layers + (span("log", work(3 * MS)) if rank == 0 else []) + span("barrier", idle(3 * MS * (rank > 0)))
        record_rank(rank, step * 10)
    assert verdict() == ("rank", [0], "log", 30)


def test_helper_threads_and_processes_are_left_out():
    record_job(lambda rank, step: 5 * (rank == 2))
    record_rank(0, ["thread", *span("load", work(SECOND)) * STEPS, "end"])
    assert verdict() == ("rank", [2], "load", 100)


def test_a_killed_job_is_grouped_by_place_and_missing_ranks_are_listed():
    for rank, place in {0: "allreduce", 1: "allreduce", 2: "load", 5: "allreduce"}.items():
        record_rank(rank, ["push", "step", "push", place, "kill"], size=9, status=-signal.SIGKILL)
    record_rank(6, span("step"), size=9)
    assert (ranks()["verdict"], ranks()["missing"]) == ("too_short", "3-4,7-8")
    assert "Ranks without a trace: 3-4,7-8." in text()
    assert "0-1,5  step > allreduce\n2      step > load\n6      (exited)\n" in text()
    assert ranks("--rank", "0-2")["missing"] is None


def test_names_stay_text():
    name = 'a"|\x1b[2J<b>'
    record_job(lambda rank, step: 5 * (rank == 2), slow=name)
    assert ranks()["phase"] == name
    assert "\x1b" not in text() and "<b>" not in text("--format", "md")


def test_no_ranks_and_several_runs_are_refused():
    record(span("step"))
    assert "no process has a rank" in tracectl("ranks", OUT, status=2).stderr
    for run_id in "ab":
        record_rank(0, span("step"), run_id=run_id)
    assert "--last" in tracectl("ranks", OUT, status=2).stderr
    assert verdict("--run", "b")[0] == "too_short"
