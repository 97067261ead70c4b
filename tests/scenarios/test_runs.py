"""A job is one run, and two jobs are two."""

import os
import shutil
from pathlib import Path

import pytest
from harness import OUT, TRACECTL, counts, losses, reach_wait, report, ring_files, run, script, start, strict_json
from harness import trace_files, tracectl
from jobs import marks, together

LAUNCHERS = {
    "srun": lambda n: {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_PROCID": n, "SLURM_NTASKS": 2},
    "srun without a step": lambda n: {"SLURM_JOB_ID": 7, "SLURM_PROCID": n, "SLURM_NTASKS": 2},
    "open mpi in slurm": lambda n: {
        **{"PMIX_NAMESPACE": 81, "OMPI_COMM_WORLD_RANK": n, "OMPI_COMM_WORLD_SIZE": 2, "SLURM_JOB_ID": 7},
        **({"SLURM_STEP_ID": 0} if n else {}),
    },
    "hydra": lambda n: {"PMI_RANK": n, "PMI_SIZE": 2},
    "hydra in pbs": lambda n: {"PMI_RANK": n, "PMI_SIZE": 2, "PBS_JOBID": "7.server"},
    "torchrun": lambda n: {"RANK": n, "WORLD_SIZE": 2, "TORCHELASTIC_RUN_ID": "none"},
    "flux": lambda n: {"FLUX_TASK_RANK": n, "FLUX_JOB_SIZE": 2, "FLUX_JOB_ID": "ƒ3ETxsR9H"},
    "pals": lambda n: {"PALS_RANKID": n, "PALS_APID": "a1"},
    "jsrun": lambda n: {"JSM_NAMESPACE_RANK": n, "JSM_NAMESPACE_SIZE": 2, "LSB_JOBID": 7},
}
BATCH = {"SLURM_JOB_ID": 7, "SLURM_PROCID": 0, "SLURM_NTASKS": 2}


def recorded(steps, *options):
    return [TRACECTL, "record", "-q", *options, "--", *script(steps)]


def in_turn(name, launcher="srun", **variables):
    """Ranks so brief that they miss each other."""
    for n in range(2):
        assert run(script(f"pairs 1 {name}{n}"), True, **{**LAUNCHERS[launcher](n), **variables}).returncode == 0


def ranks():
    return strict_json(tracectl("ranks", OUT, "--format", "json").stdout)


@pytest.mark.parametrize("launcher", LAUNCHERS)
@pytest.mark.parametrize("command", [script, recorded])
def test_two_jobs_in_turn(launcher, command):
    for job in ("old", "new"):
        members = [(command(f"mark {job}{n} wait"), LAUNCHERS[launcher](n)) for n in range(2)]
        together(*members, traced=command is script)
    assert (report()["runs"], marks("--last")) == (2, ["new0", "new1"])


@pytest.mark.parametrize("launcher", ["srun", "hydra"])
def test_brief_ranks(launcher):
    in_turn("old", launcher)
    in_turn("new", launcher)
    assert (report()["runs"], marks("--last")) == (2, ["new0", "new1"])
    assert "in several runs" in tracectl("ranks", OUT, status=2).stderr


def test_a_rank_that_the_older_job_lacks_stays_with_the_newer():
    run(script("mark old0"), True, **LAUNCHERS["srun"](0))
    together(*[(script(f"mark new{n} wait"), LAUNCHERS["srun"](n)) for n in (1, 0)])
    assert marks("--last") == ["new0", "new1"]


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_retry_does_not_complete_the_job_that_failed(launcher):
    run(recorded("mark old0"), **LAUNCHERS[launcher](0))
    together(*[(recorded(f"mark new{n} wait"), LAUNCHERS[launcher](n)) for n in (1, 0)], traced=False)
    assert (report()["runs"], marks("--last")) == (2, ["new0", "new1"])


@pytest.mark.parametrize("run_id", ["", "mine"])
def test_each_record_completes_only_its_own_processes(run_id):
    first, second = ({**LAUNCHERS["srun"](n), "run_id": run_id} for n in range(2))
    run(script("mark unrecorded kill"), True, **{**first, "SLURM_STEP_ID": 9, "run_id": ""})
    with start(recorded("mark a wait exit 3"), False, **first) as slow:
        reach_wait(slow)
        result = run([TRACECTL, "record", "--", *script("mark b")], **second)
        assert (result.returncode, len(ring_files())) == (0, 2) and "Missing" not in result.stderr
    assert [(process["rank"], process["exit_code"]) for process in report("--last")["processes"]] == [(0, 3), (1, 0)]
    assert "The command of rank 0 exited with status 3." in tracectl("report", OUT, "--last").stdout
    for name in (report("--last")["processes"][1]["run_id"], "7.0"):
        assert marks("--run", name) == ["a", "b"]


@pytest.mark.parametrize("run_id", ["", "mine"])
def test_repeated_runs_under_a_launcher(run_id):
    for n in range(2):
        run(recorded(f"mark {n}", "--runs", 3), run_id=run_id, **LAUNCHERS["srun"](n))
    assert (report()["runs"], marks("--last")) == (3, ["0", "1"])


def test_diff_takes_repeated_runs_whichever_rank_was_first():
    def record_rank(n, steps):
        command = [TRACECTL, "record", "-q", "--runs", 2, "--", "sh", "-c", steps, "sh", *script("")]
        return start(command, False, **LAUNCHERS["srun"](n))

    # In the first run rank 0 begins, and in the second rank 1.
    os.mkfifo("turn")
    os.mkfifo("back")
    first = 'if mkdir ran0; then "$@" pairs 1 step; echo > turn; else read x < back; "$@" pairs 1 step; fi'
    second = 'if mkdir ran1; then read x < turn; "$@" pairs 1 step; else "$@" pairs 1 step; echo > back; fi'
    with record_rank(0, first) as a, record_rank(1, second) as b:
        assert a.wait() == b.wait() == 0
    shutil.copytree(OUT, "new")
    answer = strict_json(run([TRACECTL, "diff", OUT, "new", "--format", "json"]).stdout)
    assert not answer.get("broken") and answer["new_runs"] == 2


def test_a_whole_batch_does_not_hide_an_unfinished_one():
    run(recorded("pairs 1 step", "--runs", 2))
    run([TRACECTL, "record", "--runs", 2, "--", "sh", "-c", 'mkdir ran && "$@"', "sh", *script("pairs 1 step")])
    shutil.copytree(OUT, "new")
    assert "3 of the 4 runs" in tracectl("diff", OUT, "new", status=2).stdout


def test_repeated_runs_and_commands_in_turn_within_an_allocation():
    run(recorded("mark repeated", "--runs", 3), **BATCH)
    run(recorded("mark first"), **BATCH)
    run(recorded("mark second"), **BATCH)
    assert (report()["runs"], marks("--last")) == (5, ["second"])


def test_a_batch_script_is_one_job():
    run(script("mark before"), True, **BATCH)
    in_turn("step")
    run(script("mark after"), True, **BATCH)
    assert marks("--last") == ["after", "before", "step0", "step1"]
    assert marks("--run", "7.0") == ["step0", "step1"]


def test_a_batch_script_has_no_ranks_to_miss():
    run(script("pairs 1 step"), True, **BATCH)
    tracectl("check", "--budget", "step:count>0", OUT)


@pytest.mark.parametrize("command", [script, recorded])
@pytest.mark.parametrize("steps", [False, True])
def test_a_batch_script_s_commands_side_by_side(command, steps):
    variables = [{**BATCH, "SLURM_STEP_ID": n, "SLURM_NTASKS": 1} if steps else BATCH for n in range(2)]
    together(*[(command(f"mark {n} wait"), variables[n]) for n in range(2)], traced=command is script)
    assert marks("--last") == ["0", "1"]


def test_two_steps_side_by_side_keep_their_own_ranks():
    order = [(0, 0), (1, 1), (1, 0), (0, 1)]
    together(*[(script(f"mark {step} wait"), {**LAUNCHERS["srun"](n), "SLURM_STEP_ID": step}) for step, n in order])
    assert (report()["runs"], marks("--last")) == (2, ["1", "1"])


def test_a_task_s_programs_are_one_job():
    for n in range(2):
        run(["sh", "-c", '"$@" main; "$@" after; true', "sh", *script("mark")], True, **LAUNCHERS["srun"](n))
    assert report()["runs"] == 1


@pytest.mark.parametrize("counter", ["TORCHELASTIC_RESTART_COUNT", "SLURM_RESTART_COUNT"])
@pytest.mark.parametrize("run_id", ["", "mine", "record-0123456789abcdef"])
def test_a_restart_is_a_new_run_even_beside_a_survivor(counter, run_id):
    def member(attempt, n):
        variables = {"RANK": n, "WORLD_SIZE": 2, "TORCHELASTIC_RUN_ID": "job", counter: attempt, "run_id": run_id}
        return script(f"mark {attempt}-{n} wait"), variables

    together(member(0, 0), member(1, 1), member(1, 0))
    assert (report()["runs"], marks("--last")) == (2, ["1-0", "1-1"])


def test_the_user_s_id_makes_one_run_and_ranks_answers_for_its_last_job():
    in_turn("old", run_id="mine")
    in_turn("new", run_id="mine")
    summary = report()
    assert summary["runs"] == 1
    assert [rank["pid"] for rank in ranks()["ranks"]] == [process["pid"] for process in summary["processes"][2:]]
    assert "launched its ranks 2 times" in tracectl("ranks", OUT).stderr


def test_missing_ranks_are_named_unless_filtered_out():
    for n in (0, 2):
        run(script("pairs 1 step"), True, RANK=n, WORLD_SIZE=6)

    def check(*filters):
        result = run([TRACECTL, "check", "--budget", "step:max<1h", OUT, *filters])
        return result.returncode, result.stdout + result.stderr

    status, said = check()
    assert status == 2 and "ranks 1,3-5 of 6 left no trace" in said and "another host" in said
    status, said = check("--rank", "0-2")
    assert status == 2 and "rank 1 of 6" in said
    assert check("--rank", "0,2")[0] == check("--pid", report()["processes"][0]["pid"])[0] == 0


@pytest.mark.parametrize(
    "name, numbers, others, status",
    [
        ("RANK", (4, 8), {}, 0),
        ("RANK", (0, 8), {}, 0),
        ("LOCAL_RANK", (2, 3), {}, 0),
        ("LOCAL_RANK", (2, 3), BATCH, 0),
        ("LOCAL_RANK", (2, 3), {**BATCH, "SLURM_STEP_ID": 0, "SLURM_NTASKS": 1}, 0),
        ("LOCAL_RANK", (2, 3), {**BATCH, "SLURM_STEP_ID": 0, "SLURM_NTASKS": 1, "LOCAL_WORLD_SIZE": 4}, 2),
        ("PALS_RANKID", (0, 2), {"PALS_APID": "a1"}, 2),
    ],
)
def test_without_a_size_only_a_launcher_s_ranks_can_be_missing(name, numbers, others, status):
    together(*[(script("pairs 1 step wait"), {name: n, **others}) for n in numbers])
    tracectl("check", "--budget", "step:max<1h", OUT, status=status)


@pytest.mark.parametrize("mode", ["stream", "flight"])
@pytest.mark.parametrize("ending", ["", "kill"])
@pytest.mark.parametrize("with_ring", [False, True])
def test_copies_count_once(mode, ending, with_ring):
    def copy(name):
        shutil.copytree(OUT, name, ignore=None if with_ring else shutil.ignore_patterns("*.ring", "*.flight"))

    with start(script(f"pairs 3 step wait pairs 2 step {ending}"), mode=mode) as process:
        reach_wait(process)
        copy("a")
        assert [found["live"] for found in report("a")["processes"]] == [True]
    copy("b")
    result = tracectl("report", "a", "b", OUT, "--format", "json")
    summary = strict_json(result.stdout)
    assert (counts(summary), losses(summary), result.stderr) == ({"step": 5}, {}, "")


def test_a_copy_that_has_the_ring_is_the_fuller():
    run(script("pairs 3 step kill"), True)
    Path(OUT).rename("moved")
    Path(OUT).mkdir()
    shutil.copy(*trace_files("moved"), OUT)
    summary = report("moved")
    assert (counts(summary), losses(summary)) == ({"step": 3}, {})


def test_a_copy_of_an_imported_capture():
    Path(OUT).mkdir()
    source = Path(__file__).parent.parent / "traces" / "cpuref-20.08.armnn"
    once = counts(report(path=shutil.copy(source, OUT)))
    shutil.copy(source, f"{OUT}/again")
    assert once and counts(report()) == once
