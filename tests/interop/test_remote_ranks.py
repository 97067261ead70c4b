"""`tracectl record` with real launchers. A remote shell that clears the environment stands for another host."""

from pathlib import Path

import foreign
import harness
import pytest
from jobs import isolated, ranks_by_mark

AGENT = """#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
shift
exec env -i PATH="$PATH" HOME="$HOME" sh -c "$*"
"""
# Open MPI 5's daemons refuse the loopback device. The network namespace has no way out.
NETWORK = "ip link set lo up && ip link add v0 type veth && ip addr add 127.1.0.1/24 dev v0 && ip link set v0 up"
# Each rank marks its number and a variable that the user passes on.
RANK = ["sh", "-c", '"$0" mark "$OMPI_COMM_WORLD_RANK$MINE"', harness.program("script")]


def mpirun(version):
    Path("agent").write_text(AGENT)
    Path("agent").chmod(0o755)
    program = "mpirun.openmpi" if version == 4 else foreign.conda_environment("mpi") / "bin" / "mpirun"
    foreign.output_of(program, "--version")
    agent = ["--mca", "plm_rsh_agent", Path("agent").resolve()]
    return [program, "--allow-run-as-root", "--bind-to", "none", *agent, "--host", "localhost,other", "-n", 2]


def run(*command, **variables):
    command = [*isolated("--net"), "sh", "-c", f'{NETWORK} && exec "$@"', "sh", *command]
    result = harness.run(command, MINE="mine", **variables)
    assert result.returncode == 0, result.stderr
    return result


@pytest.mark.deselect_if(harness.SANITIZE, reason="mpirun cannot load a sanitized preload")
@pytest.mark.parametrize(
    "version, own",
    [(4, "-x MINE"), (4, "--mca mca_base_env_list MINE"), (4, "in a file"), (5, "-x MINE")],
)
def test_remote_ranks_get_the_settings_and_the_user_s_own_variables(version, own):
    if own == "in a file":
        Path(".openmpi").mkdir()
        Path(".openmpi/mca-params.conf").write_text("mca_base_env_list = MINE\n")
        own = ""
    record = [harness.TRACECTL, "record", "-o", "two words/%r", "--counters", 0, "--"]
    run(*record, *mpirun(version), *own.split(), *RANK, HOME=Path.cwd())
    Path("two words").rename(harness.OUT)
    summary = harness.report()
    assert ranks_by_mark() == {"0mine": 0, "1mine": 1}
    assert (summary["runs"], summary["counters"]) == (1, [])
    assert [process["exit_code"] for process in summary["processes"]] == [0, 0]


@pytest.mark.deselect_if(harness.SANITIZE, reason="mpirun cannot load a sanitized preload")
def test_where_they_cannot_be_passed_on_the_summary_names_the_missing_rank():
    Path("tuned").write_text("-x MINE\n")
    result = run(harness.TRACECTL, "record", "--", *mpirun(4), "--tune", "tuned", *RANK)
    assert ranks_by_mark() == {"0mine": 0} and "rank 1 of 2 left no trace" in result.stderr


def test_a_record_for_each_rank_twice():
    for _ in range(2):
        run(*mpirun(4), "-x", "MINE", "-x", "ASAN_OPTIONS", harness.TRACECTL, "record", "-q", *RANK, ASAN_OPTIONS="")
    assert harness.report()["runs"] == 2 and ranks_by_mark("--last") == {"0mine": 0, "1mine": 1}
