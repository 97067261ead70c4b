"""Whatever a program does to its own process, it behaves as it does untraced."""

import os
import sys
import tempfile
from pathlib import Path

import pytest

from harness import SANITIZE, counts, losses, program, report, run, start, trace, trace_files, wait_until

PAIRS = 100_000
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can drop privileges")


def habits(steps):
    return [program("habits"), *steps.split()]


def check_recorded(steps):
    """Every call of the steps, in one file, and no loss."""
    summary = report()
    assert counts(summary) == {"work": PAIRS * steps.count("work")}
    assert counts(summary, "marks").get("mark", 0) == steps.count("mark")
    assert losses(summary) == {}
    assert [process["clean_exit"] for process in summary["processes"]] == [True]


@pytest.fixture
def open_directory(monkeypatch):
    """One that an unprivileged user can reach, unlike pytest's."""
    with tempfile.TemporaryDirectory() as path:
        os.chmod(path, 0o777)
        monkeypatch.chdir(path)
        yield


@pytest.mark.parametrize(
    "command",
    [
        ["bash", "-c", "seq 1000 | sort -rn | head -3 | tr 0 x; ls /proc/$$/task | wc -l; ls /proc/self/fd; exit 0"],
        [sys.executable, "-c", "import ctypes, os; print(len(os.listdir('/proc/self/task')), os.dup(1))"],
        ["make", "-j2", "-f", "/dev/null", "--eval", "all: ; @echo made | cat"],
        ["bash", "-c", "git init -q r && echo a >r/f && git -C r add f && git -C r ls-files -s && rm -rf r"],
        habits("threads descriptor dispositions"),
    ],
    ids=["bash", "python", "make", "git", "linked"],
)
def test_no_traced_call_no_thread_file_or_output(command):
    assert trace(command).stdout
    assert os.listdir() == []


@pytest.mark.parametrize(
    "steps",
    [
        "mark descriptor work descriptor",
        "mark close work",
        "mark close open work check",
        "chdir work",
        "mark chdir work",
        "work close chdir open work check",
        "seccomp work threads",
        "mark seccomp work",
        "seccomp work close chdir open work check threads",
        "mark signals work signals",
        "dispositions work dispositions",
    ],
)
def test_habits(steps):
    trace(habits(steps))
    check_recorded(steps)
    assert all(path.stat().st_size == 0 for path in Path().rglob("own"))
    assert not list(Path().glob("elsewhere/libtrace*"))


def test_descriptors_that_are_closed_all_the_time():
    trace(habits("closing"))
    summary = report()
    assert (counts(summary), losses(summary)) == ({"closing": 10 * PAIRS}, {})


@needs_root
@pytest.mark.parametrize(
    "steps", ["mark drop work", "mark chdir drop work", "close chdir drop work", "drop nproc work threads"]
)
def test_dropped_privileges(steps, open_directory):
    trace(habits(steps))
    check_recorded(steps)


@needs_root
def test_a_file_that_can_no_longer_be_opened_has_its_losses_counted(open_directory):
    command = habits("mark close chdir drop work")
    plain, traced = run(command), run(command, True, {"umask": 0o022})
    assert (traced.returncode, traced.stdout) == (plain.returncode, plain.stdout) == (0, "")
    (warning,) = traced.stderr.splitlines()
    assert "permission denied" in warning
    summary = report()
    recorded = 2 * counts(summary).get("work", 0) + counts(summary, "marks").get("mark", 0)
    assert recorded + summary["dropped"] == 2 * PAIRS + 1


@pytest.mark.deselect_if(SANITIZE, reason="sanitizers need larger stacks")
@pytest.mark.parametrize("steps", ["small work", "small seccomp work", "small seccomp mark close work"])
def test_minimum_size_stacks(steps):
    trace(habits(steps))
    check_recorded(steps)


@pytest.mark.deselect_if(SANITIZE, reason="sanitizers need larger stacks")
def test_a_warning_fits_on_a_minimum_size_stack():
    result = run(habits("small mark"), True, buffer="plenty")
    assert result.returncode == 0 and "LIBTRACE_BUFFER" in result.stderr
    assert counts(report(), "marks") == {"mark": 1}


def test_exit_does_not_wait_for_a_living_child():
    with start(habits("work child")) as parent:
        assert parent.stdout.readline() == "child\n"
        wait_until(lambda: parent.poll() is not None)
        summary = report()
        assert parent.returncode == 0 and len(trace_files()) == 2
        assert sorted(process["clean_exit"] for process in summary["processes"]) == [False, True]
        assert (counts(summary), counts(summary, "marks")) == ({"work": PAIRS}, {"child": 1})
        parent.stdin.close()
        assert parent.stdout.read() == ""
