"""A trigger judges each async range by its own ends, also where threads reuse an id."""

import pytest
from compiling import build
from exact_times import FAKE_CLOCK
from harness import report, run

LIBRARY = "long roctxRangeStartA(const char *name) { return 1; } void roctxRangeStop(long id) {}"
CLIENT = """
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <pthread.h>
    #include <stdlib.h>
    long roctxRangeStartA(const char *);
    void roctxRangeStop(long);
    static void pass(long ms) { ((void (*)(long, _Bool))dlsym(RTLD_DEFAULT, "fake_clock_advance"))(ms * 1000000, 0); }
    static void *other(void *unused) { roctxRangeStop(1); pass(20); roctxRangeStartA("request"); return 0; }
    int main(int argc, char **argv) {
        pthread_t thread;
        roctxRangeStartA("request");
        pass(1);
        pthread_create(&thread, 0, other, 0);
        pthread_join(thread, 0);
        pass(atoi(argv[1]));
        roctxRangeStop(1);
    }
"""


@pytest.mark.parametrize("second_ms, causes", [(1, []), (15, ["request took 15 ms"])])
def test_two_ranges_with_one_id_that_cross_threads(second_ms, causes):
    build("libreuse.so", LIBRARY, "-shared", "-fPIC")
    app = build("app", CLIENT, "-pthread", "-ldl", "-L.", "-lreuse", "-Wl,-rpath,$ORIGIN")
    result = run([app, second_ms], True, mode="flight", trigger="request>10ms", **FAKE_CLOCK)
    assert (result.returncode, result.stderr) == (0, "")
    assert [snapshot["cause"] for snapshot in report()["snapshots"]] == causes
