"""`tracectl ranks` says no more than the capture shows: hidden waits, noise, hangs, leaks and missing events."""

import random
import shutil
import signal
from contextlib import ExitStack, contextmanager

import pytest
from exact_times import FAKE_CLOCK, MS, SECOND, US, idle, span, work
from harness import OUT, proceed, program, reach_wait, run, script, start, trace_files, wait_until
from test_ranks import STEPS, ranks, record_job, record_rank, text, verdict

UNKNOWN = ("unknown", [], None, 0)
# Shows that the process is alive, while its main thread does not move.
A_MINUTE = [*idle(60 * SECOND), "thread", "mark", "alive", "end"]


def meeting(name, delays, rank):
    """Each rank arrives after its delay, and all leave 1 ms after the last."""
    return span(name, idle((max(delays) - delays[rank] + 1) * MS))


def step_of(rank, delays, before=(), inside=(), collective="allreduce"):
    load = span("load", work((2 + delays[rank]) * MS), inside)
    return [*before, *span("step", load, span("compute", work(7 * MS)), meeting(collective, delays, rank))]


def record_steps(delays_of, count=STEPS, size=4, step=lambda rank, index, delays: step_of(rank, delays), **options):
    """The ranks share a clock, as on one host."""
    delays = [[delays_of(rank, index) for rank in range(size)] for index in range(count)]
    for rank in range(size):
        record_rank(rank, [word for i in range(count) for word in step(rank, i, delays[i])], size, **options)


def rank_2_is_slow(rank, index):
    return 5 * (rank == 2)


def assert_cannot_tell(*words, arguments=()):
    answer, headline = ranks(*arguments), text(*arguments).splitlines()[0]
    assert (answer["verdict"], answer["stragglers"], answer["phase"], answer["cost_ns"]) == UNKNOWN
    assert headline == f"Cannot tell whether a rank holds the others up: {answer['doubt']}."
    assert all(word in headline for word in words), headline


@pytest.mark.parametrize(
    "beside",
    [
        lambda rank, index: [],
        lambda rank, index: span("barrier", idle(rank * SECOND)) if index == 0 else [],
        lambda rank, index: span("ncclAllReduce", work(US)),
    ],
    ids=["nothing", "a barrier at the start", "a collective that only queues"],
)
def test_a_wait_that_is_hidden_in_work_is_no_all_clear(beside):
    record_steps(rank_2_is_slow, step=lambda rank, i, _: beside(rank, i) + span("step", span("backward", idle(9 * MS))))
    assert_cannot_tell("no rank was seen to wait", "record a range", "--wait")


def test_a_guessed_wait_that_also_holds_work_is_no_all_clear():
    noise = random.Random(1)

    def step(rank, index, delays):
        return span("forward", work((2 + delays[rank]) * MS)) + span("backward", idle((30 - delays[rank]) * MS))

    record_steps(lambda rank, index: noise.uniform(0, 1), step=step)
    assert_cannot_tell("work may hide there", "--wait")
    assert ranks()["guessed_wait"] == "backward"


def test_a_thread_that_waits_while_its_rank_works_is_no_all_clear():
    delays = [0, 5]
    for rank in range(2):
        step = span("mpi_wait_for_work", idle((2 + delays[rank]) * MS)) + meeting("allreduce", delays, rank)
        record_rank(rank, ["thread", *step * STEPS, "end"], 2)
    assert_cannot_tell("work may hide there")
    assert verdict("--wait", "allreduce")[:2] == ("rank", [1])


def test_naming_the_wrong_wait_is_no_all_clear():
    record_job(rank_2_is_slow, collective="swap")
    assert_cannot_tell("also seem to wait in 'poll'", arguments=["--wait", "compute"])
    assert_cannot_tell("work may hide there", arguments=["--wait", "step"])


@pytest.mark.parametrize("arguments", [[], ["--wait", "rest"]])
@pytest.mark.parametrize("unit", [100, MS])
def test_a_slower_rank_that_nobody_waits_for_holds_nobody_up(unit, arguments):
    for rank in range(2):
        record_rank(rank, span("step", span("load", work(unit * (2 + rank))), span("rest", work(unit))) * 50, 2)
    assert_cannot_tell("no rank was seen to wait", arguments=arguments)


def test_nanoseconds_are_noise_even_if_they_are_waited_for():
    for rank in range(2):
        record_rank(rank, (span("load", work(200 + 300 * rank)) + span("barrier", idle(900 - 300 * rank))) * 50, 2)
    assert_cannot_tell("noise")


@pytest.mark.parametrize(
    "hiccups, blamed",
    [
        ({1: 30, 4: 30, 12: 30}, False),
        ({1: 900, 4: 9, 7: 9, 10: 9, 13: 9, 16: 9}, False),
        ({1: 30, 4: 30, 5: 30, 9: 30, 12: 30, 18: 30}, True),
        ({4: 30, 9: 30, 14: 30}, True),
    ],
    ids=["few", "one dwarfs the rest", "many", "periodic"],
)
def test_hiccups_on_one_of_two_ranks_must_be_beyond_chance(hiccups, blamed):
    record_steps(lambda rank, index: rank * hiccups.get(index, 0), size=2)
    assert verdict() == (("rank", [1], "load", sum(hiccups.values())) if blamed else UNKNOWN)


def test_a_few_hiccups_are_no_moving_straggler():
    record_steps(lambda rank, index: 20 * (index == 5 * rank))
    assert_cannot_tell("noise", "record more steps")


@pytest.mark.parametrize("planted", [0, 4])
def test_heavy_noise_is_not_blamed_and_does_not_hide_a_straggler(planted):
    for seed in range(12):
        noise, size = random.Random(seed), 2 + seed % 3
        record_steps(lambda rank, _: noise.paretovariate(1.5) / 2 + planted * (rank == 1), count=40, size=size)
        assert ranks()["stragglers"] == [1] * bool(planted), seed
        shutil.rmtree(OUT)


def test_most_ranks_may_be_the_slow_ones():
    record_job(lambda rank, step: 5 * (rank > 0), hosts="abbb")
    assert verdict() == ("host", [1, 2, 3], "load", 100)


@pytest.mark.parametrize(
    "names, arguments",
    [
        (["allreduce", "barrier"], []),
        (["halo", "allreduce"], []),
        (["halo", "swap"], []),
        (["halo", "swap"], ["--wait", "halo", "--wait", "sw*"]),
    ],
)
def test_a_job_may_wait_in_two_kinds_of_range(names, arguments):
    def step(rank, index, delays):
        later = [3 * (other == 2) for other in range(4)]
        first = span("load", work((2 + delays[rank]) * MS)) + meeting(names[0], delays, rank)
        return span("step", first, span("compute", work((7 + later[rank]) * MS)), meeting(names[1], later, rank))

    record_steps(rank_2_is_slow, step=step)
    assert verdict(*arguments) == ("rank", [2], "load", pytest.approx(160, abs=3))  # the last round may end halfway
    assert sorted(ranks(*arguments)["waits"]) == sorted(names)


def test_time_in_a_range_around_all_steps_falls_into_its_round():
    for rank in range(4):
        delays = [0, 0, 5, 0]
        record_rank(rank, span("train", (work((9 + delays[rank]) * MS) + meeting("barrier", delays, rank)) * STEPS))
    assert verdict() == ("rank", [2], "train", 100)


@pytest.mark.parametrize("between", [[], ["wrapper"]])
@pytest.mark.parametrize("leak", [[], ["push", "step"]], ids=["", "under a leaked one"])
def test_a_recursive_step_counts_once(between, leak):
    def step(rank, index, delays):
        inner = span("step", span("load", work((2 + delays[rank]) * MS)))
        for name in between:
            inner = span(name, inner)
        return leak * (index == 0) + span("step", inner, meeting("allreduce", delays, rank))

    record_steps(rank_2_is_slow, step=step)
    answer = ranks("--step", "step")
    assert (answer["verdict"], answer["stragglers"], answer["steps"]) == ("rank", [2], STEPS)
    assert answer["rounds"] == STEPS - bool(leak)


def test_a_collective_is_known_after_any_number_of_names():
    def step(rank, index, delays):
        return ["unique", 11000, "op %ld"] * (index == 0) + step_of(rank, delays)

    record_steps(rank_2_is_slow, step=step)
    assert verdict() == ("rank", [2], "(other names)", 100)
    assert ranks()["step"] == "allreduce"


LEAKS = {
    "between steps": lambda rank, delays: step_of(rank, delays, before=["push", "leak"]),
    "in a phase": lambda rank, delays: step_of(rank, delays, inside=["push", "leak"]),
    "a collective's": lambda rank, delays: step_of(rank, delays)[:-1] + ["push", "allreduce"],
}


@pytest.mark.parametrize("arguments", [[], ["--step", "step"]])
@pytest.mark.parametrize("where", LEAKS)
@pytest.mark.parametrize("kind", ["steady", "now and then", "all alike"])
def test_pushes_that_leak_on_one_rank_change_no_verdict(kind, where, arguments):
    delays, expected = {
        "steady": (rank_2_is_slow, ("rank", [2], "load")),
        "now and then": (lambda rank, index: 30 * (rank == 2 and index % 5 == 4), ("rank", [2], "load")),
        "all alike": (lambda rank, index: 30 * (index % 5 == 4), ("none", [], None)),
    }[kind]

    def step(rank, index, delays):
        return LEAKS[where](rank, delays) if rank == 1 and index % 50 == 1 else step_of(rank, delays)

    record_steps(delays, count=100, step=step)
    assert verdict(*arguments)[:3] == expected


def test_time_between_steps_is_seen_under_a_leaked_push():
    for rank in range(2):
        step = work(5 * MS * rank) + span("step", span("load", work(9 * MS)), meeting("barrier", [0, 5], rank))
        record_rank(rank, span("start") + ["push", "leak"] + span("ready") + step * STEPS, 2)
    assert verdict() == ("rank", [1], "(between ranges)", 100)


def record_ending(endings, count=STEPS, collective="allreduce", **options):
    for rank, ending in enumerate(endings):
        steps = step_of(rank, [0] * len(endings), collective=collective) * count + ending
        record_rank(rank, steps, len(endings), status=-signal.SIGKILL * ("kill" in ending), **options)


def stuck(*names, then=A_MINUTE):
    return [word for name in ("step", *names) for word in ("push", name)] + then + ["kill"]


@pytest.mark.parametrize("count", [0, STEPS])
@pytest.mark.parametrize(
    "ending, place, phase",
    [
        (stuck("load"), "elsewhere, in 'step > load'", "load"),
        (A_MINUTE + ["kill"], "in no range", None),
        (stuck("load", then=[]), "gone, after dying in 'step > load'", "load"),
        (["mark", "bye"], "gone, after an exit", None),
    ],
)
def test_a_job_that_was_killed_while_it_stood_still_had_hung(ending, place, phase, count):
    record_ending([stuck("allreduce"), stuck("allreduce"), ending, stuck("barrier")], count)
    assert verdict()[:3] == ("hung", [2], phase)
    assert [rank.get("waits_in") for rank in ranks()["ranks"]] == ["allreduce", "allreduce", None, "barrier"]
    headline = text().splitlines()[0]
    assert headline.startswith("The job hung: it had stood still for ")
    assert headline.endswith(f"Ranks 0-1 wait in 'allreduce'. Rank 3 waits in 'barrier'. Rank 2 is {place}.")


def test_polling_in_a_wait_is_no_progress():
    record_ending([stuck("allreduce", then=span("MPI_Test", idle(SECOND)) * 60), stuck("load")])
    assert verdict() == ("hung", [1], "load", 60000)


def test_a_job_may_hang_where_no_wait_is_known_and_in_its_first_named_one():
    record_ending([stuck("swap"), stuck("load")], collective="swap")
    assert verdict()[:2] == ("hung", [])
    assert verdict("--wait", "swap")[:3] == ("hung", [1], "load")
    shutil.rmtree(OUT)
    record_ending([stuck("swap"), stuck("load")], count=0)
    assert verdict("--wait", "swap")[:3] == ("hung", [1], "load")


@pytest.mark.parametrize(
    "endings, expected",
    [
        ([stuck("allreduce", then=[]), stuck("load", then=[])], "none"),
        ([stuck("allreduce"), stuck("evaluate", then=span("batch", work(SECOND)) * 60)], "none"),
        ([stuck("allreduce"), stuck("evaluate", then=[*work(SECOND), "mark", "batch"] * 60)], "none"),
        ([span("load", work(70 * SECOND)) + stuck("allreduce")] * 2, "none"),
        ([span("load", work(50 * SECOND)) + stuck("allreduce")] * 2, "unknown"),
        ([["push", "leak", *A_MINUTE]] * 2, "none"),
        ([stuck("save")] * 2, "unknown"),
        ([stuck("allreduce", then=["pause", "self", *A_MINUTE])] * 2, "none"),
    ],
    ids=["killed at work", "one is busy", "marks", "as long as before", "longer", "a leak", "a new phase", "paused"],
)
def test_a_job_that_may_be_at_work_has_not_hung(endings, expected):
    record_ending(endings)
    assert verdict()[0] == expected


def test_what_a_time_filter_hides_is_no_standstill():
    record_ending([stuck("allreduce"), stuck("evaluate", then=span("batch", work(SECOND)) * 60)])
    assert verdict("--to", "2s")[0] == "none"


@contextmanager
def waiting_ranks(steps):
    with ExitStack() as stack:
        jobs = [
            stack.enter_context(start(script(own), RANK=rank, WORLD_SIZE=2, run_id="job", counters=0))
            for rank, own in enumerate(steps)
        ]
        for job in jobs:
            reach_wait(job)
        yield jobs


def test_a_live_job_hangs_until_it_moves():
    """By the real clock, and with no counters to show that time passes."""
    steps = ["push step pairs 1 load push allreduce wait pop pop", "push step push load wait pop pop"]
    with waiting_ranks(steps) as jobs:
        wait_until(lambda: verdict()[0] == "hung")
        assert text().startswith("The job hangs: it has stood still for ")
        assert verdict()[1:3] == ([1], "load")
        for job in jobs:
            proceed(job)
    assert verdict()[0] == "too_short"


def test_a_live_rank_in_a_new_phase_may_be_at_work():
    steps = ["push barrier wait pop", "push checkpoint wait pop"]
    with waiting_ranks(steps) as jobs:
        wait_until(lambda: verdict()[0] != "too_short")
        assert_cannot_tell("rank 1 is in 'checkpoint', which no rank has finished")
        assert "Rank 0 waits in 'barrier'. Rank 1 is elsewhere, in 'checkpoint'." in text()
        for job in jobs:
            proceed(job)


@pytest.mark.parametrize(
    "then, status, expected",
    [
        (span("save", work(SECOND)) * 60, 0, "none"),
        (span("save", work(SECOND)) * 60 + ["_exit"], 0, "none"),
        (span("save", work(SECOND)) * 60 + ["kill"], -signal.SIGKILL, "unknown"),
        (A_MINUTE + ["kill"], -signal.SIGKILL, "hung"),
        (A_MINUTE + ["exit", 1], 1, "hung"),
    ],
    ids=["a normal exit", "_exit(0)", "killed at work", "killed", "a watchdog's exit"],
)
def test_a_thread_that_is_left_in_a_wait(then, status, expected):
    for rank in range(2):
        steps = ["thread", *step_of(rank, [0, 0]) * STEPS, "push", "mpi_wait_for_work", "end", *then]
        record_rank(rank, steps, 2, status=status)
    assert verdict()[0] == expected


def test_missing_ranks_allow_blame_but_no_all_clear():
    for extra, expected in [(0, UNKNOWN), (5, ("rank", [1], "load", 100))]:
        for rank in range(3):
            record_rank(rank, step_of(rank, [0, extra, 0, 0]) * STEPS)
        assert verdict() == expected
        assert verdict("--rank", "0-2")[0] == ("rank" if extra else "none")
        shutil.rmtree(OUT)


def test_a_rank_that_waits_for_a_missing_one_is_not_blamed():
    for rank in range(3):
        record_rank(rank, step_of(rank, [0, 5, 0, 30]) * STEPS)
    assert_cannot_tell("rank 3")


@pytest.mark.parametrize("slow, chosen", [(2, "0,1,3"), (3, "0-2")])
@pytest.mark.parametrize("size", [4, ""])
def test_ranks_that_wait_for_one_that_was_left_out_are_not_cleared(slow, chosen, size):
    for rank in range(4):
        record_rank(rank, step_of(rank, [5 * (other == slow) for other in range(4)]) * STEPS, size)
    assert_cannot_tell("not here", "--rank", arguments=["--rank", chosen])


@pytest.mark.parametrize("delays", [[0, 0, 0, 90], [0, 9, 0, 90]])
def test_a_job_of_unknown_size_may_wait_for_a_rank_without_a_trace(delays):
    for rank in range(3):
        record_rank(rank, step_of(rank, delays) * STEPS, "")
    assert_cannot_tell("not here", "WORLD_SIZE")


@pytest.mark.parametrize("size, collective_ms", [(3, 90), ("", 6)])
def test_equal_ranks_with_a_long_collective_are_cleared(size, collective_ms):
    for rank in range(3):
        record_rank(rank, (span("load", work(9 * MS)) + span("allreduce", idle(collective_ms * MS))) * STEPS, size)
    assert verdict()[0] == "none"


def checkpoints(rank, index):
    return 30 * (index % 5 == 4)


def rank_2_hiccups(rank, index):
    return checkpoints(rank, index) + 30 * (rank == 2 and index % 5 == 2)


@pytest.mark.parametrize("delays, expected", [(checkpoints, "none"), (rank_2_hiccups, "rank")])
def test_rounds_are_matched_across_one_rank_s_pause(delays, expected):
    def step(rank, index, delays):
        return {(1, 11): ["pause", 0], (1, 13): ["resume", 0]}.get((rank, index), []) + step_of(rank, delays)

    record_steps(delays, count=60, step=step)
    assert verdict()[:2] == (expected, [2] * (expected == "rank"))
    assert ranks()["rounds"] == 55  # less the two paused steps, the one after, and their neighbours


def test_a_window_by_name_needs_no_shared_clock():
    for rank in range(4):
        steps = [word for i in range(40) for word in step_of(rank, [rank_2_hiccups(other, i) for other in range(4)])]
        record_rank(rank, idle(rank * 500 * SECOND) + span("train", steps), start="step:11")
    assert (verdict(), ranks()["rounds"]) == (("rank", [2], "load", 180), 30)


def flooded_step(rank, index, delays):
    """The higher its number, the sooner a rank's history is overwritten."""
    noise = random.Random(index)
    marks = [word for _ in range(12 + 4 * rank) for word in ("mark", f"{noise.getrandbits(2000):x}")]
    return step_of(rank, delays, inside=marks)


@pytest.mark.parametrize("delays", [checkpoints, rank_2_hiccups])
def test_flight_histories_of_different_lengths_are_matched(delays):
    record_steps(delays, count=80, step=flooded_step, mode="flight", flight_size="256k")
    assert 10 < ranks()["rounds"] < 60
    if delays is checkpoints:
        assert_cannot_tell("overwrote", "--flight-size")
    else:
        assert verdict()[:3] == ("rank", [2], "load")
        assert "only the surviving rounds" in ranks()["caveat"] and ranks()["caveat"] in text()


def test_damage_allows_blame_but_no_all_clear():
    for delays, expected in [(checkpoints, ("unknown", [])), (rank_2_hiccups, ("rank", [2]))]:
        record_steps(delays, count=80, step=flooded_step)
        damaged = bytearray(trace_files()[1].read_bytes())
        damaged[len(damaged) // 2] ^= 1
        trace_files()[1].write_bytes(damaged)
        assert verdict()[:2] == expected
        shutil.rmtree(OUT)


def test_dropped_events_are_no_all_clear():
    for rank in range(2):
        steps = step_of(rank, [0, 0]) * STEPS + ["unique", 100000 * rank, "%ld %x"]
        variables = {**FAKE_CLOCK, "RANK": rank, "WORLD_SIZE": 2, "run_id": "job", "max_size": "256k"}
        assert run(script(steps), traced=True, **variables).returncode == 0
    assert_cannot_tell("dropped")


def test_equal_names_in_two_domains_are_two_phases():
    for rank in range(2):
        parts = [("disk", "read", 2 + 5 * rank), ("net", "read", 7), ("disk", "sync", 1), ("net", "sync", 6 - 5 * rank)]
        step = [word for domain, name, ms in parts for word in ("push", domain, name, *work(ms * MS), "pop", domain)]
        variables = {**FAKE_CLOCK, "RANK": rank, "run_id": "job"}
        assert run([program("labelled"), *step * STEPS], traced=True, **variables).returncode == 0
    for arguments in [], ["--wait", "net:sync", "--step", "net:sync"]:
        answer = ranks(*arguments)
        assert (answer["phase"], answer["phase_domain"], answer["waits"]) == ("read", "disk", ["net:sync"])
        assert "holds the others up, in 'disk:read'" in text(*arguments)
