"""Each process has a file of its own, with its own events and no other's."""

import ctypes
import struct
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from compiling import ROCTX, build
from harness import EMULATOR, OUT, PRELOAD, SANITIZE, counts, events, library, losses, program, report, run, script
from harness import start, trace, trace_files, tracectl

CHILDREN = 8
POOL = """
import ctypes, multiprocessing, sys
roctx = ctypes.CDLL(sys.argv[2])
def work(number):
    roctx.roctxRangePushA(b"work %d" % number)
    roctx.roctxRangePop()
if __name__ == "__main__":
    roctx.roctxRangePushA(b"parent")
    workers = [multiprocessing.get_context(sys.argv[1]).Process(target=work, args=(n,)) for n in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    print(roctx.roctxRangePop(), [worker.exitcode for worker in workers])
"""


def check_children(count):
    """The untraced run's children come first in the list."""
    pids = [pid for (pid,) in struct.iter_unpack("i", Path("children").read_bytes())][count:]
    assert len(pids) == count and len(trace_files()) == count + 1
    for pid in pids:
        (file,) = Path(OUT).glob(f"*-{pid}-*.trace.lz4")
        found = [(e["name"], e["pid"], e["tid"], e.get("depth")) for e in events(path=file)]
        assert found == [("child", pid, pid, 0), ("child mark", pid, pid, None)]


def forking(how):
    reason = "a child can inherit the lock of AddressSanitizer's allocator, held"
    return pytest.param(how, marks=pytest.mark.deselect_if("address" in SANITIZE, reason=reason))


@pytest.mark.parametrize("how", [forking("fork"), forking("_Fork"), "vfork", "posix_spawn", "system"])
def test_children_of_a_busy_parent(how):
    if how == "_Fork" and not hasattr(ctypes.CDLL(None), how):
        pytest.skip("this glibc has no _Fork")
    trace([program("family"), how])
    check_children(CHILDREN)
    summary = report()
    assert counts(summary) == {"parent": 1, "busy": 2 * CHILDREN * 20000, "child": CHILDREN}
    assert counts(summary, "marks") == {"child mark": CHILDREN, **({"before exec": CHILDREN} if how == "vfork" else {})}
    assert losses(summary) == {}
    assert len(report("--last")["processes"]) == CHILDREN + 1


def test_daemon():
    trace([program("family"), "daemon"])
    check_children(1)
    assert [(e["name"], e["open"]) for e in events("--name", "parent")] == [("parent", True)]
    assert len(report("--last")["processes"]) == 2


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing(method):
    Path("pool.py").write_text(POOL)
    assert trace([sys.executable, "-S", "pool.py", method, library("roctx")]).stdout == "0 [0, 0, 0]\n"
    found = events("--last")
    assert sorted(event["name"] for event in found) == ["parent", "work 0", "work 1", "work 2"]
    assert len({event["pid"] for event in found}) == len(trace_files()) == 4
    assert all(event["tid"] == event["pid"] and event["depth"] == 0 for event in found)
    assert losses(report()) == {}


def test_64_processes_share_a_directory():
    with ExitStack() as stack:
        processes = [stack.enter_context(start(script(f"wait pairs 100 p{n}"))) for n in range(64)]
        for process in processes:
            process.stdin.close()
        assert [(process.stdout.read(), process.wait()) for process in processes] == [("waiting\n", 0)] * 64
    summary = report()
    assert counts(summary) == {f"p{n}": 100 for n in range(64)} and losses(summary) == {}
    assert sorted(row["pid"] for row in summary["processes"]) == sorted(process.pid for process in processes)


def test_equal_pids_from_different_containers():
    container = ["unshare", "--user", "--map-root-user", "--pid", "--fork"]
    if run([*container, "true"]).returncode:
        pytest.skip("pid namespaces are not allowed here")
    for name in ("first", "second"):
        command = [*container, "env", f"LD_PRELOAD={PRELOAD}", *script(f"mark {name} _exit")]
        assert run(command).returncode == 0
    assert [(event["name"], event["pid"]) for event in events()] == [("first", 1), ("second", 1)]
    assert [event["name"] for event in events("--last")] == ["second"]


@pytest.mark.parametrize("ending, status", [("", 0), ("kill", -9)])
def test_a_second_run_keeps_the_first(ending, status):
    trace(script(f"mark first {ending}"), status)
    before = {file: file.read_bytes() for file in Path(OUT).iterdir()}
    trace(script("mark second"))
    assert {file: file.read_bytes() for file in before} == before
    assert [event["name"] for event in events()] == ["first", "second"]
    assert "--last picks the newest" in tracectl("report", OUT).stdout
    assert [event["name"] for event in events("--last")] == ["second"]


HALF_CLEARED = """
#include <pthread.h>
#include <roctx.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
static sem_t begun, forked;
static int armed;
/* Holds the child's thread at the start of clearing the capture that it inherited. */
void *memset(void *bytes, int value, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        ((volatile char *)bytes)[i] = value;
        if (armed && size > 16384 && i == 64)
            armed = 0, sem_post(&begun), sem_wait(&forked);
    }
    return bytes;
}
static void *first_call(void *unused) { armed = 1; roctxMarkA("child"); return unused; }
int main(void)
{
    pthread_t thread;
    sem_init(&begun, 0, 0), sem_init(&forked, 0, 0);
    roctxMarkA("parent");
    if (fork())
        return wait(NULL) < 0;
    alarm(60);
    pthread_create(&thread, NULL, first_call, NULL);
    sem_wait(&begun);
    if (!fork())
        roctxMarkA("grandchild"), exit(0);
    sem_post(&forked), wait(NULL), pthread_join(thread, NULL);
}
"""


@pytest.mark.deselect_if(SANITIZE or EMULATOR, reason="it replaces memset, and forks beside threads")
def test_a_fork_beside_a_child_s_first_call():
    result = run([build("app", HALF_CLEARED, "-pthread", "-rdynamic", *ROCTX)], traced=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert (counts(report(), "marks"), losses(report())) == ({"parent": 1, "child": 1, "grandchild": 1}, {})
