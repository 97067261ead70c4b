"""A worker that leaves by _exit(0) has exited; one that fails or is killed is still shown as such."""

import re

import pytest
from budgets import check
from compiling import build
from harness import OUT, PRELOAD, PYTHON, SOURCE, TRACECTL, program, report, ring_files, run, script, trace, tracectl

RULE = "step:count>=1"
IDLE = "ended between ranges (signal or exec)"


def states():
    """Oldest first."""
    table = tracectl("report", OUT).stdout.split("Processes\n")[1].split("\n\n")[0].splitlines()
    start, end = table[0].index("state"), table[0].index("command")
    return [line[start:end].strip() for line in table[1:] if re.match(r"\s*\d+ ", line)]


def gaps():
    return [gap["kind"] for gap in report()["gaps"] if gap["kind"] not in ("open", "cut")]


def capture(how, recorded, **settings):
    if recorded:
        tracectl("record", "--", program("immediate_exit"), how, **settings)
        assert not ring_files()
    else:
        trace([program("immediate_exit"), how], **settings)
    return report()["processes"][1]


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize("how", ["_exit", "_Exit", "handler", "thread", "paused"])
def test_a_status_of_0_is_a_normal_end(how, recorded):
    worker = capture(how, recorded)
    assert (worker["immediate_exit"], worker["clean_exit"]) == (0, False)
    assert states() == ["exited", "exited"] and not gaps()
    assert "process" not in check(RULE).stderr


@pytest.mark.parametrize("recorded", [False, True])
def test_a_failure_is_shown(recorded):
    assert capture("failure", recorded)["immediate_exit"] == 3
    assert states() == ["exited", "exited with status 3"] and gaps() == ["failed_exit"]
    assert "exited with status 3" in check(RULE).stderr


@pytest.mark.parametrize("how, state", [("vfork", IDLE), ("fork", IDLE), ("busy", "killed or exec")])
def test_a_killed_worker_does_not_take_its_childs_status(how, state):
    assert "immediate_exit" not in capture(how, False)
    assert states() == ["exited", state]
    assert gaps() == ["died_in_range"] * (how == "busy")


def test_in_flight_mode():
    assert capture("_exit", True, mode="flight")["immediate_exit"] == 0


def test_a_root_that_leaves_well_needs_no_stored_status():
    run(script("pairs 1 step _exit"), True)
    assert check(RULE).stderr == ""
    assert "it has exited" in run([TRACECTL, "pause", OUT]).stdout


def test_a_later_preload_still_sees_the_call():
    source = """
        #include <sys/syscall.h>
        #include <unistd.h>
        void _exit(int status) { for (;;) syscall(SYS_exit_group, status + 40); }"""
    other = build("libother.so", source, "-shared", "-fPIC")
    assert run(script("mark a _exit"), True, LD_PRELOAD=f"{PRELOAD}:{other}").returncode == 40


WORKERS = """
import concurrent.futures, multiprocessing, sys
import libtrace

def job(number):
    with libtrace.range("job"):
        return 1 / number

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    with libtrace.range("step"):
        for number in (1, 0):
            worker = context.Process(target=job, args=(number,))
            worker.start()
            worker.join()
        with concurrent.futures.ProcessPoolExecutor(1, context) as executor:
            executor.submit(job, 1).result()
        with context.Pool(1) as pool:
            pool.map(job, [1])
"""


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_pythons_workers(method, tmp_path):
    (tmp_path / "workers.py").write_text(WORKERS)
    assert run([PYTHON, "-B", tmp_path / "workers.py", method], True, PYTHONPATH=SOURCE / "scripts").returncode == 0
    # A spawned worker calls exit(). A pool's worker may see the end of its queue before it sees SIGTERM.
    assert states()[:4] == ["exited", "exited", "exited" if method == "spawn" else "exited with status 1", "exited"]
    assert states()[4] in ("exited", IDLE)
    assert gaps() == ["failed_exit"] * (method != "spawn")


LOOP = """
import multiprocessing, os, sys

def loop(pipe):
    pipe.send("ready")
    os._exit(pipe.recv())

ours, theirs = multiprocessing.Pipe()
worker = multiprocessing.get_context("fork").Process(target=loop, args=(theirs,))
worker.start()
ours.recv()
worker.terminate() if sys.argv[1] == "terminate" else ours.send(int(sys.argv[1]))
worker.join()
"""


@pytest.mark.parametrize("how, state, gap", [
    ("terminate", "ended in a function (signal or exec)", ["ended_in_function"]),
    ("0", "exited", []),
    ("1", "exited with status 1", ["died_in_range"]),
])
def test_an_open_python_function_is_no_sign_of_work(how, state, gap):
    assert run([PYTHON, "-B", "-c", LOOP, how], True, categories="+python,+deep").returncode == 0
    assert (states(), gaps()) == (["exited", state], gap)


BETWEEN_JOBS = """
import gc, multiprocessing, os, libtrace

def stream():
    with libtrace.range("stream"):
        yield

def idle(*_):
    theirs.send("ready")
    theirs.recv()

def work():
    {}

ours, theirs = multiprocessing.Pipe()
worker = multiprocessing.get_context("fork").Process(target=work)
with libtrace.range("step"):
    worker.start()
    ours.recv()
{}
worker.join()
"""


@pytest.mark.parametrize("work, end, gap", [
    ("gc.callbacks.append(idle); gc.collect()", "worker.terminate()", ["ended_in_function"]),
    ("import starting", "worker.terminate()", ["ended_in_function"]),
    ("items = stream(); next(items); idle(); os._exit(0)", "ours.send(0)", []),
    ("with libtrace.range('job'): idle(); os._exit(0)", "ours.send(0)", ["died_in_range"]),
    ("with libtrace.range('job'): print(end='pt_data_worker', file=open('/proc/self/comm', 'w')); idle(); os._exit(0)",
     "ours.send(0)", []),
])
def test_what_a_healthy_worker_may_have_open(work, end, gap, tmp_path):
    (tmp_path / "starting.py").write_text("import __main__; __main__.idle()")
    command = [PYTHON, "-B", "-c", BETWEEN_JOBS.format(work, end)]
    trace(command, categories="+python_runtime", PYTHONPATH=f"{SOURCE}/scripts:{tmp_path}")
    assert gaps() == gap


def test_a_spawned_worker_needs_no_traced_parent(tmp_path):
    (tmp_path / "spawns.py").write_text(
        "import multiprocessing, libtrace\n"
        "def work(pipe): libtrace.mark('ready'); pipe.send(1); pipe.recv()\n"
        "if __name__ == '__main__':\n"
        "    ours, theirs = multiprocessing.Pipe()\n"
        "    multiprocessing.get_context('spawn').Process(target=work, args=(theirs,), daemon=True).start()\n"
        "    ours.recv()\n"
    )
    trace([PYTHON, "-B", tmp_path / "spawns.py"], PYTHONPATH=SOURCE / "scripts")
    assert (states(), gaps()) == ([IDLE], [])


def test_a_forked_worker_needs_no_traced_parent():
    assert run([program("leaving"), "untraced", "idle", "term"], True).returncode == 0
    assert (states(), gaps()) == ([IDLE], [])
