"""A process has the rank that its job knows it by, whoever set it and whenever."""

from pathlib import Path

import pytest
from harness import OUT, SANITIZE, program, reach_wait, report, run, script, start, trace, trace_files, tracectl
from harness import wait_until
from jobs import ON_HOST, ranks_by_mark, together

STEP = {"SLURM_JOB_ID": 5, "SLURM_STEP_ID": 0}


def spawner(steps):
    return [program("spawner"), *steps.split()]


def workers(name, locals_=range(2), each=""):
    return " ".join(f"fork set LOCAL_RANK {n} mark {name}{n} {each.format(name=f'{name}{n}')} end" for n in locals_)


def missing():
    return [line for line in tracectl("ranks", OUT).stdout.splitlines() if "trace" in line and "ank" in line]


@pytest.mark.parametrize(
    "variables, rank",
    [
        ({"PALS_RANKID": 3, "PALS_LOCAL_RANKID": 1, "SLURM_PROCID": 0}, 3),
        ({"FLUX_TASK_RANK": 2, "FLUX_JOB_SIZE": 4, "PMIX_RANK": 0, "SLURM_PROCID": 0}, 2),
        ({"JSM_NAMESPACE_RANK": 5, "JSM_NAMESPACE_SIZE": 6}, 5),
        ({"LOCAL_RANK": " 2 "}, 2),
        ({"LOCAL_RANK": -1}, None),
        ({"LOCAL_RANK": 1, "NODE_RANK": 2, "LOCAL_WORLD_SIZE": 4}, 9),
        ({"LOCAL_RANK": 1, "SLURM_PROCID": 0}, 1),
        ({"LOCAL_RANK": 1, "RANK": 5, "GROUP_RANK": 1, "SLURM_PROCID": 1}, 5),
    ],
)
def test_one_process_knows_its_rank(variables, rank):
    trace(script("mark a"), out=f"{OUT}/%r", **variables)
    assert ranks_by_mark() == {"a": rank}
    assert trace_files()[0].parent == Path(OUT, str(rank or 0))


@pytest.mark.parametrize(
    "node",
    [
        lambda n: {**STEP, "SLURM_PROCID": n, "SLURM_NTASKS": 2},
        lambda n: {"OMPI_COMM_WORLD_RANK": n, "OMPI_COMM_WORLD_SIZE": 2},
        lambda n: {"RANK": n, "WORLD_SIZE": 2},
        lambda n: {"NODE_RANK": n},
        lambda n: {},
    ],
    ids=["slurm", "mpi", "rank of the pod", "node rank", "host name"],
)
def test_workers_of_several_nodes_do_not_collide(node):
    def task(n):
        steps = f"fork set LOCAL_RANK 0 mark n{n}w0 {workers(f'n{n}w', [1])} wait end"
        return spawner(steps), {"LD_PRELOAD": ON_HOST, "FAKE_HOST": f"node{9 + n}", **node(n)}

    together(task(1), task(0))
    assert ranks_by_mark() == {"n0w0": 0, "n0w1": 1, "n1w0": 2, "n1w1": 3}
    assert report()["runs"] == 1 and not missing()


def test_a_script_s_copy_of_the_local_id_changes_nothing():
    def task(n):
        variables = {**STEP, "SLURM_PROCID": n, "SLURM_NTASKS": 4, "LOCAL_RANK": n % 2}
        return script(f"mark {n} wait"), {"LD_PRELOAD": ON_HOST, "FAKE_HOST": f"node{n // 2}", **variables}

    together(*map(task, range(4)))
    assert ranks_by_mark() == {str(n): n for n in range(4)}


@pytest.mark.parametrize(
    "launcher",
    [
        lambda n: {**STEP, "SLURM_PROCID": n, "SLURM_NTASKS": 4},
        lambda n: {"OMPI_COMM_WORLD_RANK": n, "OMPI_COMM_WORLD_SIZE": 4, "PMIX_NAMESPACE": "job"},
        lambda n: {"PALS_RANKID": n, "PALS_APID": "job"},
    ],
    ids=["slurm", "mpi", "no size"],
)
@pytest.mark.parametrize(
    "place",
    [lambda n: {"LOCAL_RANK": 3 - n}, lambda n: {"LOCAL_RANK": n // 2, "NODE_RANK": n % 2, "LOCAL_WORLD_SIZE": 2}],
    ids=["reversed", "by node"],
)
@pytest.mark.parametrize("wrapped", [False, True])
def test_a_task_s_only_worker_keeps_the_launcher_s_rank(launcher, place, wrapped):
    def task(n):
        settings = " ".join(f"set {name} {value}" for name, value in place(n).items())
        steps = f"{settings} mark {n} wait"
        return spawner(f"mark {n}-wrapper fork {steps} end" if wrapped else steps), launcher(n)

    together(*map(task, range(4)))
    ranks = ranks_by_mark()
    assert ranks == {name: int(name[0]) for name in ranks} and len(ranks) == 4 + 4 * wrapped
    assert report()["runs"] == 1 and not report()["gaps"]


def test_a_lone_task_s_choice_of_a_gpu_is_no_rank():
    trace(script("mark a"), SLURM_PROCID=0, SLURM_NTASKS=1, LOCAL_RANK=3, **STEP)
    assert ranks_by_mark() == {"a": 0} and not report()["gaps"]


def test_one_of_several_tasks_names_its_directory_by_the_launcher_s_rank():
    trace(script("mark a"), out=f"{OUT}/%r", SLURM_PROCID=0, SLURM_NTASKS=4, LOCAL_RANK=3, **STEP)
    assert ranks_by_mark() == {"a": 0} and trace_files()[0].parent.name == "0"


def test_helpers_have_their_worker_s_rank_and_the_spawner_has_none():
    trace(spawner("mark spawner " + workers("w", each="fork mark {name}-loader end")), SLURM_PROCID=0, **STEP)
    assert ranks_by_mark("--last") == {"spawner": None, "w0": 0, "w0-loader": 0, "w1": 1, "w1-loader": 1}


def test_a_spawner_with_a_fork_server():
    inner = "fork set RANK {0} mark w{0} end"
    steps = f"mark spawner fork {inner.format(0)} {inner.format(1)} end"
    trace(spawner(steps), SLURM_PROCID=1, SLURM_NTASKS=2, **STEP)
    assert ranks_by_mark() == {"spawner": None, "w0": 0, "w1": 1}


def test_a_wrapper_that_copies_the_local_id_for_its_one_child():
    steps = "mark wrapper{0} fork set LOCAL_RANK {0} mark child{0} end wait"
    together(*[(spawner(steps.format(n)), {"SLURM_PROCID": n, **STEP}) for n in range(2)])
    assert ranks_by_mark() == {"wrapper0": 0, "child0": 0, "wrapper1": 1, "child1": 1}


@pytest.mark.parametrize("step", [STEP, {**STEP, "SLURM_NTASKS": 2}])
def test_a_spawner_that_is_the_first_worker(step):
    together(*[(spawner(f"mark n{n}w0 {workers(f'n{n}w', [1])} wait"), {"SLURM_PROCID": n, **step}) for n in range(2)])
    assert ranks_by_mark() == {"n0w0": 0, "n0w1": 1, "n1w0": 2, "n1w1": 3}


def test_the_inner_launcher_wins_over_an_inherited_rank():
    inner = 'OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=4 sh -c \'"$@"; true\' sh "$@"; true'
    run(["sh", "-c", inner, "sh", *script("mark a")], True, RANK=0, WORLD_SIZE=2, out=f"{OUT}/%r")
    assert ranks_by_mark() == {"a": 2} and trace_files()[0].parent.name == "2"


def test_a_rank_that_all_tasks_share_is_inherited():
    together(*[(script(f"mark {n} wait"), {"RANK": 0, "SLURM_PROCID": n, **STEP}) for n in range(3)])
    assert ranks_by_mark() == {"0": 0, "1": 1, "2": 2}


def test_mpi_s_lone_process_keeps_torchrun_s_rank():
    trace(spawner("mark a set PMIX_RANK 0 fork mark loader end"), RANK=3, WORLD_SIZE=4)
    assert ranks_by_mark() == {"a": 3, "loader": 3}


@pytest.mark.parametrize("name", ["RANK", "LOCAL_RANK"])
def test_a_rank_set_after_the_first_call(name):
    trace(spawner(f"mark a fork mark early-loader end set {name} 3 fork mark loader end"), SLURM_PROCID=0)
    assert ranks_by_mark() == {"a": 3, "early-loader": 3, "loader": 3}


def test_a_late_rank_outlives_exit_without_handlers():
    with start(spawner("mark a set RANK 2 wait set RANK 3 wait unset RANK _exit")) as process:
        for rank in (2, 3):
            reach_wait(process)
            wait_until(lambda: report()["processes"][0]["rank"] == rank)
            print(file=process.stdin, flush=True)
    assert ranks_by_mark() == {"a": 3}


def test_a_launcher_that_hands_out_ranks_has_none():
    trace(spawner("mark launcher set RANK 0 fork mark a end set RANK 1 fork mark b end"))
    assert ranks_by_mark() == {"launcher": None, "a": 0, "b": 1}


@pytest.mark.deselect_if(SANITIZE, reason="a sanitizer reads the environment too")
@pytest.mark.parametrize("hazard", ["mark a set RANK 2 churn", "filter mark a set RANK 2"])
def test_looking_for_a_late_rank_does_no_harm(hazard):
    with start(spawner(f"{hazard} wait")) as process:
        reach_wait(process)
        # The second chunk comes a second after the first, so the collector has looked several times.
        for _ in range(2):
            size = trace_files()[0].stat().st_size
            wait_until(lambda: trace_files()[0].stat().st_size > size or process.poll() is not None)
        process.stdin.close()
        assert process.wait() == 0
    assert ranks_by_mark() == {"a": 2}
