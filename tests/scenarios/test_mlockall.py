"""A program that locks its memory runs as it does untraced, under the usual limit."""

import os
import resource

import pytest
from compiling import ROCTX, build
from harness import EMULATOR, LIBTRACE, SANITIZE, counts, library, losses, report, run, trace

pytestmark = pytest.mark.deselect_if(SANITIZE or EMULATOR, reason="these map far more than can be locked")

LIMIT = 8 << 20
MOST_ZEROED_BYTES = 512 << 10
UNPRIVILEGED = [] if os.geteuid() else ["setpriv", "--bounding-set=-ipc_lock", "--inh-caps=-ipc_lock"]
LIMITED = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (LIMIT, LIMIT))}
PRELUDE = """
    #include "onnxifi_mock.h"
    #include "roctx.h"
    #include <pthread.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <sys/mman.h>
    static void lock(void) { if (mlockall(MCL_CURRENT | MCL_FUTURE)) perror("mlockall"), exit(1); }
    static int take(size_t bytes) { return mmap(0, bytes, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED; }
    static void work(int count) {
        char name[32];
        for (int i = 0; i < count; i++) sprintf(name, "step %d", i % 500), roctxRangePushA(name), roctxRangePop();
        handle graph = 1;
        struct fence fence = {0x23E08AAB, 0, 9};
        onnxInitGraph(0, 0, 0, 0, 0, 0, &graph, 0, 0), onnxRunGraph(graph, 0, &fence), onnxWaitEvent(9);
    }
"""


def app(body):
    return [*UNPRIVILEGED, build("app", f"{PRELUDE} {body}", "-pthread", library("onnxifi_puppet"), *ROCTX)]


def test_the_library_has_little_zeroed_data():
    assert 0 < int(run(["size", LIBTRACE]).stdout.splitlines()[1].split()[2]) <= MOST_ZEROED_BYTES


@pytest.mark.parametrize("mode", ["stream", "flight"])
@pytest.mark.parametrize("first", ["lock(); work(1000); if (!take(3 << 20)) return 2", "work(1000); lock()"])
def test_locking_before_or_after_the_first_call(first, mode):
    # The last step shows that the limit is in force.
    trace(app(f"int main() {{ {first}; work(300000); return take({LIMIT}); }}"), options=LIMITED, mode=mode)
    summary = report()
    assert (sum(counts(summary).values()), counts(summary)["inference"], losses(summary)) == (301008, 2, {})


def test_a_program_that_leaves_us_nothing_runs_on():
    body = "int main() { lock(); work(1); while (take(4096)) continue; work(20000); }"
    result = run(app(body), True, LIMITED)
    assert (result.returncode, result.stderr.count("\n")) == (0, 1)
    assert report()["dropped"] > 0


def test_exit_handlers_have_a_whole_stack_when_our_thread_is_the_last():
    body = """
        static void deep(void) {
            volatile char room[1 << 20];
            for (int i = sizeof(room); i--;) room[i] = 1;
            puts("ran");
        }
        int main() { atexit(deep); work(1); pthread_exit(0); }
    """
    assert trace(app(body)).stdout == "ran\n"


def test_large_thread_local_storage_leaves_our_thread_its_stack():
    trace(app("__thread char large[250 << 10]; int main() { work(300000); return large[0]; }"))
    assert losses(report()) == {}
