"""Long captures, many files, and long work that is watched or cut short."""

import os
import pty
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from harness import OUT, SANITIZE, TRACECTL, counts, environment, report, run, script, trace, tracectl, wait_until

COMMANDS = ["report", "report --tree", "report --by thread", "dump", "export --format chrome"]
MIB = 1 << 20


def limited(kind, limit):
    return lambda: resource.setrlimit(kind, (limit, limit))


def start_tool(*arguments, **options):
    return subprocess.Popen([TRACECTL, *arguments], env=environment(), **options)


@pytest.mark.deselect_if(SANITIZE, reason="sanitizers map far more memory")
def test_memory_does_not_grow_with_the_events():
    """Keeping as little as 32 bytes of each range would pass the limit."""
    trace(script("push all pairs 2000000 step pop"))

    def confine():
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        limited(resource.RLIMIT_DATA, 48 * MIB)()

    for command in COMMANDS:
        with start_tool(*command.split(), OUT, stdout=subprocess.DEVNULL, preexec_fn=confine) as tool:
            assert tool.wait() == 0, command


def assert_same_on_one_core(command):
    words = [*command.split(), OUT, "--format", "json"]
    core = min(os.sched_getaffinity(0))
    alone = run([TRACECTL, *words], options={"preexec_fn": lambda: os.sched_setaffinity(0, [core])})
    assert alone.returncode == 0 and alone.stdout.splitlines() == tracectl(*words).stdout.splitlines(), command


@pytest.mark.parametrize("names", ["pairs 100000 step", "unique 20000 step%ld", "unique 40000 step%ld-%x"])
def test_an_answer_does_not_depend_on_the_number_of_cores(names):
    """With few names, with too many until digits are folded, and with too many even then."""
    for rank in range(2):
        steps = script(f"push all {names} thread push side {names} pop end pop")
        assert run(steps, traced=True, run_id="job", RANK=rank).returncode == 0
    for command in ["report --tree --by thread", "report --by rank", "explain all", "ranks"]:
        assert_same_on_one_core(command)


def test_the_open_ranges_that_are_listed_do_not_depend_on_the_number_of_cores():
    for _ in range(4):
        assert run(script("pairs 300000 step" + " push open" * 6000), traced=True).returncode == 0
    assert_same_on_one_core("report")


def test_there_may_be_more_files_than_descriptors():
    for _ in range(60):
        assert run(script("pairs 3 step"), traced=True).returncode == 0

    def confine():
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        limited(resource.RLIMIT_NOFILE, 16)()

    assert counts(report()) == {"step": 180}
    for command in COMMANDS:
        result = run([TRACECTL, *command.split(), OUT], options={"preexec_fn": confine})
        assert (result.returncode, result.stdout) == (0, tracectl(*command.split(), OUT).stdout), command


@pytest.mark.parametrize("command", ["dump", "export --format chrome"])
@pytest.mark.parametrize("inherited", [signal.SIG_DFL, signal.SIG_IGN])
def test_a_closed_pipe_ends_quietly(command, inherited):
    trace(script("pairs 100000 step"))
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with start_tool(
        *command.split(), OUT, preexec_fn=lambda: signal.signal(signal.SIGPIPE, inherited), **options
    ) as tool:
        tool.stdout.readline()
        tool.stdout.close()
        assert (tool.stderr.read(), tool.wait()) == (b"", -signal.SIGPIPE)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_export_leaves_nothing_under_the_final_name(ending):
    trace(script("pairs 3000000 step"))
    with start_tool("export", OUT, "--format", "chrome", "-o", "out.json") as tool:
        wait_until(lambda: any(part.stat().st_size for part in Path().glob("out.json.part-*")))
        tool.send_signal(ending)
        assert tool.wait() == -ending
    assert not Path("out.json").exists()
    assert ending == signal.SIGKILL or not list(Path().glob("out.json*"))


def test_a_failed_export_keeps_the_earlier_file():
    trace(script("pairs 10000 step"))
    Path("out.json").write_text("earlier")
    command = [TRACECTL, "export", OUT, "--format", "chrome", "-o", "out.json"]
    result = run(command, options={"preexec_fn": limited(resource.RLIMIT_FSIZE, 4096)})
    assert result.returncode == 2 and "cannot write" in result.stderr
    assert [(file.name, file.read_text()) for file in Path().glob("out.json*")] == [("out.json", "earlier")]


def messages_of_held_export(on_terminal, hold):
    """The export writes to a FIFO, so it lasts until that is read."""
    os.mkfifo("fifo")
    ours, theirs = pty.openpty() if on_terminal else os.pipe()
    with start_tool("export", OUT, "--format", "chrome", "-o", "fifo", stderr=theirs) as tool:
        with open("fifo", "rb") as fifo:
            with pytest.raises(subprocess.TimeoutExpired):
                tool.wait(hold)
            fifo.read()
        assert tool.wait() == 0
    os.write(theirs, b"$")
    said = b""
    while not said.endswith(b"$"):
        said += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    return said[:-1]


def test_long_work_shows_progress_on_a_terminal_and_erases_it():
    trace(script("pairs 300000 step"))
    said = messages_of_held_export(on_terminal=True, hold=1.1)
    assert b"tracectl: reading" in said and b"%\r\r\x1b[K" in said and not said.endswith(b"%\r")


def test_progress_stays_out_of_logs():
    trace(script("pairs 300000 step"))
    assert b"reading" not in messages_of_held_export(on_terminal=False, hold=1.1)
