"""tracectl top: single frames, and the full-screen view in a real terminal."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import OUT, TRACECTL, proceed, reach_wait, run, script, start, tracectl, wait_until
from jobs import on_another_machine

UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1}


def frame(*arguments):
    return tracectl("top", OUT, *arguments).stdout


def row(text, name):
    return next((line.split() for line in text.splitlines() if line.endswith(f"  {name}")), None)


def seconds(number, unit):
    return float(number) * UNITS[unit.rstrip(":")]


def test_a_frame_has_rates_percentiles_and_each_threads_innermost_range():
    steps = "pairs 1000 quick push slow spin 20000 pop push outer thread name worker push deep push deeper wait end"
    with start(script(steps)) as process:
        reach_wait(process)
        text = frame("--window", "100s")
    span = seconds(*text.splitlines()[1].split()[1:3])
    assert float(row(text, "quick")[0].replace(",", "")) * span == pytest.approx(1000, rel=0.02)
    assert 0.0198 <= seconds(*row(text, "slow")[1:3]) <= span
    assert row(text, "outer")[:2] == [str(process.pid)] * 2
    assert row(text, "deeper")[-3:] == ["1", "worker", "deeper"]
    assert not row(text, "deep")


def test_old_ranges_leave_the_window_while_an_idle_threads_range_ages():
    with start(script("pairs 5 old push stuck wait"), counters=0) as process:
        reach_wait(process)
        wait_until(lambda: seconds(*row(frame("--window=100ms"), "stuck")[2:4]) > 1.5)
        assert "No range ended" in frame("--window=100ms")
        assert row(frame("--window=100s"), "old")


def test_a_finished_capture_shows_its_last_seconds():
    run(script("pairs 1 early start long spin 300000 stop 1 pairs 1 late\x1b[2J"), traced=True, counters=0)
    text = frame("--window=200ms")
    assert "0 recording, 0 paused, 1 ended" in text
    assert row(text, "long")
    assert not row(text, "early")
    assert "\x1b" not in text


@pytest.mark.parametrize("option", ["--window=0s", "--window=long", "--from=1s"])
def test_bad_options_are_named(option):
    assert option.split("=")[0] in tracectl("top", OUT, option, status=2).stderr


def tmux(*arguments):
    command = ["tmux", "-u", "-S", "tmux.socket", "-f", "/dev/null", *arguments]
    return subprocess.check_output(command, text=True)


def screen_with(text):
    return wait_until(lambda: text in (screen := tmux("capture-pane", "-p")) and screen)


@pytest.fixture
def watched():
    """A waiting program, with top on it in an 80 by 24 terminal."""
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed")
    top = shlex.join([str(TRACECTL), "top", OUT, "--window=100s"])
    shell = f"trap : INT; stty -g >before; echo prompt; {top}; s=$?; stty -g >after; echo status $s; read line"
    steps = ["unique", 40, "名前" * 15 + "%ld", "push", "first", "wait", "pop", "push", "second", "wait"]
    with start(script(steps)) as process:
        reach_wait(process)
        tmux("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", shell)
        try:
            screen_with("first")
            yield process
        finally:
            tmux("kill-server")


def test_a_narrow_screen_keeps_long_names_apart(watched):
    names = [line.split()[-1] for line in screen_with("first").splitlines() if "名前" in line]
    assert len(set(names)) == len(names) > 10


def assert_restored(status):
    assert screen_with(f"status {status}").startswith("prompt\n")
    assert tmux("display-message", "-p", "#{alternate_on} #{cursor_flag}") == "0 1\n"
    assert Path("before").read_text() == Path("after").read_text()


@pytest.mark.parametrize("key, status", [("q", 0), ("C-c", 130)])
def test_quitting_restores_the_terminal(watched, key, status):
    assert tmux("display-message", "-p", "#{alternate_on}") == "1\n"
    tmux("send-keys", key)
    assert_restored(status)


def test_it_follows_the_program_through_a_resize_to_its_end(watched):
    screen_with("... and 24 more")
    tmux("resize-window", "-x", "60", "-y", "12")
    lines = screen_with("... and 36 more").splitlines()
    assert lines[0].startswith("Processes: 1 recording")
    proceed(watched)
    wait_until(lambda: row(tmux("capture-pane", "-p"), "second"))
    tmux("resize-window", "-x", "150", "-y", "70")
    proceed(watched)
    assert "1 ended" in screen_with("status 0")
    assert tmux("display-message", "-p", "#{alternate_on}") == "0\n"


def test_a_process_on_another_machine_is_not_counted_as_ended():
    with start(on_another_machine(script("push waiting wait")), ring_dir="/dev/shm") as process:
        reach_wait(process)
        assert "0 ended, 1 perhaps running elsewhere" in tracectl("top", OUT, "--once").stdout
