"""The report says where ends had no range, and which ranges were never ended."""

import signal

import pytest
from compiling import ROCTX, build
from harness import OUT, report, run, script, trace, tracectl

FAULTY = """#include "roctx.h"
#include <libtrace/libtrace.h>
#include <pthread.h>
#include <stdio.h>
static void surplus(void) { roctxRangePop(); }
static void stray(void) { roctxRangeStop(99); }
static void leak(void) { roctxRangePushA("<leaked>"); }
static void *worker(void *unused) {
    char name[32];
    roctxNameOsThread("worker");
    for (int i = 0; i < 50000; i++) {
        snprintf(name, sizeof(name), "step %d", i);
        LIBTRACE_BEGIN(name);
        surplus();
        LIBTRACE_END();
    }
    LIBTRACE_BEGIN("closing");
    stray();
    LIBTRACE_END();
    return unused;
}
int main(void) {
    pthread_t thread;
    pthread_create(&thread, 0, worker, 0);
    pthread_join(thread, 0);
    LIBTRACE_BEGIN("outer");
    leak();
}
"""


def rows(*keys, arguments=()):
    return [tuple(row[key] for key in keys) for row in report(*arguments)["mismatches"]]


def test_thread_range_and_site_in_every_format():
    trace([build("app", FAULTY, "-g", "-pthread", *ROCTX, "-ldl")])
    assert rows("kind", "count", "thread", "name", "inside", "site", "varies") == [
        ("pop", 50000, "worker", None, "step 0", "surplus (app.c:5)", ["inside"]),
        ("stop", 1, "worker", None, "closing", "stray (app.c:6)", []),
        ("push", 1, "app", "outer", None, "main (app.c:26)", []),
        ("push", 1, "app", "<leaked>", "outer", "leak (app.c:7)", []),
    ]
    for form in ("text", "md", "html", "csv", "benchmark"):
        shown = tracectl("report", OUT, "--format", form)
        text = (shown.stdout + shown.stderr).replace("\\", "")
        for part in ("worker", "step 0 and others", "surplus (app.c:5)", "leak (app.c:7)", "any made inside these"):
            assert part in text, form
        assert form != "html" or "<leaked>" not in text


def test_a_named_pop_that_ends_nothing_gives_its_name():
    trace(script("open solve close slove close solve"))
    assert rows("kind", "cat", "name", "inside") == [("pop", "user", "slove", "solve")]


def test_few_threads_have_a_row_each_and_many_share_one():
    trace(script("thread name w1 pop end thread name w2 pop pop end"))
    assert rows("thread", "count", "varies") == [("w2", 2, []), ("w1", 1, [])]
    trace(script("".join(f"thread name w{i} pop end " for i in range(30))))
    assert rows("thread", "count", "varies", arguments=["--last"]) == [("w0", 30, ["thread"])]


def test_names_without_end_share_their_sites_row():
    names = [f"{first}{second}" for first in "abcdefghijklmno" for second in "abcdefghijklmno"]
    trace(script([word for name in names for word in ("close", name)]))
    assert rows("name", "count", "varies") == [("aa", len(names), ["name"])]


@pytest.mark.parametrize(("steps", "leaked"), [("push a push b", []), ("push a1 push b push a2 push a3", ["a2", "a3"])])
def test_a_killed_process_leaked_only_what_piled_up(steps, leaked):
    trace(script(f"{steps} kill"), -signal.SIGKILL)
    assert [name for (name,) in rows("name")] == leaked


def test_an_unmatched_pop_in_a_leftover_ring_keeps_its_site():
    run(script("pop kill"), True)
    assert [(kind, "script" in site) for kind, site in rows("kind", "site")] == [("pop", True)]


def test_a_leak_is_shown_in_the_range_that_it_outlasted():
    trace(script("open step push inner open leak pop close step " * 300 + "push outer start lost pop"), buffer="16K")
    assert rows("kind", "count", "name", "inside", "varies") == [
        ("push", 300, "leak", "inner", []),
        ("start", 1, "lost", "outer", []),
    ]
