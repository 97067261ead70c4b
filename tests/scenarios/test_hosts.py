"""Processes on other machines: their clocks, their lives and their rings."""

import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import OUT, PRELOAD, TRACECTL, counts, library, losses, reach_wait, report, ring_files, run, script
from harness import program, start, strict_json, trace_files, tracectl, wait_until
from jobs import ON_HOST, isolated, marks, on_another_machine

DISKS = {"WekaFS": 0x18031977, "GFS2": 0x01161970, "OCFS2": 0x7461636F, "OpenAFS": 0x5346414F, "kAFS": 0x6B414653}
DISKS.update(StorNext=0xBEEFDEAD, NFS=0x6969)
ON_DISK = f"{PRELOAD}:{library('fake_disk')}"


@pytest.mark.parametrize("seconds", [-1, 30, 5000])
def test_one_host_name_with_two_clocks(seconds):
    shifted = [*isolated("--time", "--fork", f"--monotonic={seconds}"), "env", f"LD_PRELOAD={PRELOAD}"]
    variables = {"run_id": "job", "ASAN_OPTIONS": "detect_leaks=0"}
    run(script("mark 1"), True, **variables)
    run([*shifted, *script("mark 2")], **variables)
    run(script("mark 3"), True, **variables)
    tracectl("export", OUT, "-o", "timeline.json")
    found = [event for event in strict_json(Path("timeline.json").read_text())["traceEvents"] if event["ph"] == "i"]
    assert [event["name"] for event in sorted(found, key=lambda event: event["ts"])] == ["1", "2", "3"]


def states():
    return tracectl("report", OUT).stdout.split("Processes")[1]


@pytest.mark.parametrize("host", [{}, {"LD_PRELOAD": ON_HOST, "FAKE_HOST": "node2"}], ids=["our name", "its own"])
def test_a_living_process_elsewhere_is_not_called_killed(host):
    with start(on_another_machine(script("mark a wait")), ring_dir="/dev/shm", **host) as process:
        reach_wait(process)
        assert "may be running" in states() and "killed" not in states()
        assert report()["processes"][0]["state_unknown"]
        assert "may still be running on" in tracectl("report", OUT).stderr
        assert "not on this host" in tracectl("pause", OUT, status=2).stdout
    assert "exited" in states()


def test_a_lock_that_does_not_reach_us_proves_nothing():
    with start(on_another_machine(script("mark a wait kill"), own_memory=False)) as process:
        reach_wait(process)
        assert "running" in states() and "may be" not in states()
    assert "may be running" in states()


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize("ending", ["_exit", "vanish"])
@pytest.mark.parametrize("worker", ["mark b {0}", "set RANK 1 mark b {0}", "mark b fork mark c {0} end {0}"])
def test_workers_elsewhere_end_with_their_parent(worker, ending, recorded):
    worker = worker.format(ending)
    command = on_another_machine([program("spawner"), *f"mark a fork {worker} end".split()], own_memory=False)
    run([TRACECTL, "record", "-q", "--"] * recorded + command, not recorded)
    assert not report()["gaps"] and "may be" not in states()


@pytest.mark.parametrize("lock", ["rings out of reach", "lock out of reach"])
def test_a_rank_elsewhere_may_outlive_its_parent(lock):
    """A copy of the rings that is kept fresh stands for a shared disk whose locks stay on their host."""
    os.mkfifo("go")
    steps = '"$@" <> go > said & until grep -qs waiting said; do sleep 0.01; done; exec "$0" mark parent'
    command = ["sh", "-c", steps, program("script"), *script("mark child wait")]
    hidden = lock == "rings out of reach"
    with start(on_another_machine(command, hidden), out="original", ring_dir="/dev/shm" if hidden else "") as parent:
        assert parent.wait() == 0
    shutil.copytree("original", OUT)
    done = threading.Event()

    def mirror():
        while not done.wait(0.05):
            for ring in ring_files("original"):
                with open(Path(OUT, ring.name), "r+b") as copy:
                    copy.write(ring.read_bytes())

    # Without the originals in view, nothing but its clock shows that it lives.
    hide = [*isolated("--mount"), "sh", "-c", 'mount -t tmpfs none original && exec "$@"', "sh"]
    with ThreadPoolExecutor() as pool:
        pool.submit(mirror)
        try:
            said = run([*hide, TRACECTL, "report", OUT]).stdout
        finally:
            done.set()
            Path("go").write_text("\n")
    assert "may be running" in said and "killed" not in said


def test_a_copy_of_a_living_process_is_not_called_killed():
    with start(script("mark a wait kill"), out="original") as process:
        reach_wait(process)
        shutil.copytree("original", OUT)
        assert "killed" not in states()
    assert "killed" in states()


@pytest.mark.parametrize("own_memory", [False, True])
def test_record_leaves_a_process_on_another_machine_alone(own_memory):
    """Without its own /dev/shm it is dead, but a free lock on a shared disk looks the same."""
    os.mkfifo("go")
    steps = '"$@" <> go > said & until grep -qs waiting said; do sleep 0.01; done' if own_memory else '"$@"; true'
    remote = on_another_machine(script("mark a wait mark b" if own_memory else "mark a kill"), own_memory)
    options = ["--ring-dir", "/dev/shm"] * own_memory
    with start([TRACECTL, "record", "-q", *options, "--", "sh", "-c", steps, "sh", *remote], True) as tool:
        assert tool.wait() == 0
    assert (report()["processes"][0]["exit_code"], len(ring_files())) == (None, not own_memory)
    if own_memory:
        Path("go").write_text("\n")
        wait_until(lambda: report()["processes"][0]["clean_exit"])
        assert (marks(), losses(report())) == (["a", "b"], {})


@pytest.mark.parametrize("disk", DISKS)
def test_rings_stay_off_cluster_file_systems(disk):
    with start(script("pairs 2 step wait"), LD_PRELOAD=ON_DISK, FAKE_DISK=DISKS[disk]) as process:
        reach_wait(process)
        assert (ring_files(), counts(report())) == ([], {"step": 2})


def test_rings_on_a_shared_disk_are_not_swept():
    """The trace of a process on another host may be on that host's own disk."""
    run(script("mark a kill"), True, ring_dir="shared")
    trace_files()[0].unlink()
    run(script("mark b"), True, ring_dir="shared", LD_PRELOAD=ON_DISK, FAKE_DISK=DISKS["NFS"])
    assert len(ring_files("shared")) == 1


def test_a_living_process_whose_ring_is_gone():
    with start(script("mark a wait kill")) as process:
        reach_wait(process)
        ring_files()[0].unlink()
        assert "may be running" in states()
    assert "killed" in states()
