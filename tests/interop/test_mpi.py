"""`tracectl ranks` on a real job: four ranks of Open MPI, in a network namespace that has only loopback."""

from pathlib import Path

import foreign
import harness
import pytest

ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
MPIRUN = (
    "mpirun.openmpi --allow-run-as-root -n 4 --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader"
    " --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1"
).split()


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    flags = foreign.output_of("mpicc.openmpi", "--showme").split()[1:]
    if harness.run([*ISOLATED, "true"]).returncode:
        pytest.skip("no network namespace can be made here")
    roctx = harness.library("roctx")
    flags += [f"-I{harness.SOURCE}/tests/libraries", roctx, f"-Wl,-rpath,{roctx.parent}"]
    return foreign.compile_c(foreign.CLIENTS / "mpi_steps.c", tmp_path_factory.mktemp("mpi") / "steps", *flags)


def job(*command):
    asan = harness.environment(traced=True)["ASAN_OPTIONS"]
    return [*ISOLATED, *MPIRUN, "-x", f"LD_PRELOAD={harness.PRELOAD}", "-x", f"ASAN_OPTIONS={asan}", *command]


def ranks():
    return harness.strict_json(harness.tracectl("ranks", harness.OUT, "--format", "json").stdout)


@pytest.mark.parametrize("collective", ["allreduce", "exchange"])
def test_the_slow_rank_is_named_and_waits_least(client, collective):
    result = harness.run(job(client, "slow", 2), COLLECTIVE=collective)
    assert result.returncode == 0, result.stderr
    answer = ranks()
    assert (answer["verdict"], answer["stragglers"], answer["phase"]) == ("rank", [2], "load")
    assert (answer["rounds"], answer["missing"]) == (16, None)
    assert min(answer["ranks"], key=lambda rank: rank["wait_ns"])["rank"] == 2


def test_a_moving_straggler(client):
    result = harness.run(job(client, "moving", 0))
    assert result.returncode == 0, result.stderr
    answer = ranks()
    assert (answer["verdict"], answer["stragglers"], answer["phase"]) == ("moving", [], "load")


def test_a_hung_job_is_read_while_it_hangs(client):
    places = ["step > allreduce", "step > compute", "step > allreduce", "step > allreduce"]

    def is_stuck():
        result = harness.run([harness.TRACECTL, "ranks", harness.OUT, "--format", "json"])
        answer = {} if result.returncode else harness.strict_json(result.stdout)
        hung = (answer.get("verdict"), answer.get("stragglers"), answer.get("rounds")) == ("hung", [1], 15)
        return hung and [rank["inside"] for rank in answer["ranks"]] == places

    with harness.start(job(client, "hang", 1), traced=False) as process:
        try:
            harness.wait_until(is_stuck)
            lines = [line.split() for line in harness.tracectl("ranks", harness.OUT).stdout.splitlines()]
        finally:
            Path("go").touch()
    assert process.returncode == 0
    assert ["0,2-3", "step", ">", "allreduce"] in lines and ["1", "step", ">", "compute"] in lines
