"""`tracectl ranks` on PyTorch's jobs, whose waits for Gloo have no range, planned with exact times."""

from harness import OUT, strict_json, tracectl
from synthetic import MS, SECOND, US, job, write

START, STOP, STEPS = 10, 11, 20


def launch(rank, number):
    with rank.range("c10d::allreduce_", "torch"):
        rank.work(10 * US).step("event", "gloo:all_reduce", "torch", START, 0, number)


def train(load_ms, overlapped_ms=0):
    """A receive is forgotten, and a long start-up follows. In each step, an operator may run beside the collective."""
    ranks = job(len(load_ms), world=False)
    for rank, own_ms in zip(ranks, load_ms):
        with rank.range("aten::empty", "torch"):
            rank.work(US).step("event", "gloo:recv", "torch", START, 0, 1000)
        rank.work(10 * SECOND)
        for number in range(1, STEPS + 1):
            with rank.range("step", "torch"):
                done_ns = rank.now + (max(load_ms) + overlapped_ms + 1) * MS
                with rank.range("load", "torch"):
                    rank.work(own_ms * MS)
                launch(rank, number)
                with rank.range("aten::mm", "torch"):
                    rank.work(overlapped_ms * MS)
                rank.until(done_ns).step("event", "", "torch", STOP, 0, number)
    return ranks


def ask(ranks):
    write(ranks)
    return strict_json(tracectl("ranks", OUT, "--format=json").stdout)


def test_the_wait_for_a_collective_in_flight_is_no_work():
    answer = ask(train([10, 10, 40], overlapped_ms=5))
    assert (answer["stragglers"], answer["phase"], answer["step"], answer["rounds"]) == ([2], "load", "step", STEPS - 1)
    per_round = [(rank["work_ns"], rank["wait_ns"]) for rank in answer["ranks"]]
    assert [[round(ns / MS / (STEPS - 1)) for ns in pair] for pair in per_round] == [[15, 31], [15, 31], [45, 1]]


def test_equal_ranks_are_cleared():
    assert ask(train([10, 10, 10]))["verdict"] == "none"


def test_a_collective_that_never_ends_is_where_its_ranks_hang():
    first, second = ranks = train([10, 10])
    launch(first.push("step", "torch"), 99)
    second.push("step", "torch").push("load", "torch")
    for rank in ranks:
        rank.work(30 * SECOND).kill()
    answer = ask(ranks)
    assert (answer["stragglers"], answer["ranks"][0]["waits_in"]) == ([1], "gloo:all_reduce")
