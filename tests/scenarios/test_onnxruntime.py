"""ONNX Runtime's table and profile, on a mock. interop/test_onnxruntime.py has the real one."""

import resource
import shutil
from pathlib import Path

import pytest
from compiling import build
from harness import (OUT, PRELOAD, SANITIZE, counts, events, library, losses, program, report, run, trace, trace_files,
                     tracectl)

HEAD = """
#include "onnxruntime_mock.h"
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#pragma weak OrtGetApiBase
static const struct ort_api_base *base_in(void *library)
{
    return ((__typeof__(OrtGetApiBase) *)dlsym(library, "OrtGetApiBase"))();
}
"""
MOCK = library("onnxruntime_mock")
RUNS = """
    const void *api = base_in(dlopen(argv[1], RTLD_NOW))->get_api(16);
    void *session = ort_create(api, NULL);
    for (int i = 0; i < atoi(argv[2]); i++)
        ort_run(api, session);
"""


def client(body, functions=""):
    return build("client", f"{HEAD}{functions} int main(int argc, char **argv) {{ {body} }}", "-ldl")


def test_a_probe_finds_no_runtime():
    body = """void *found[] = {OrtGetApiBase, dlsym(NULL, "OrtGetApiBase"), dlsym(dlopen(NULL, 1), "OrtGetApiBase")};
        printf("%p %p %p %d", found[0], found[1], found[2], !!dlerror());"""
    assert trace([client(body)]).stdout == "(nil) (nil) (nil) 1"
    assert not Path(OUT).exists()


def test_copies_keep_their_callers_and_unloaded_ones_give_way():
    body = """
    for (int i = 1; i < argc; i += 2) {
        void *copies[] = {dlopen(argv[i], RTLD_NOW), dlopen(argv[i + 1], RTLD_NOW)};
        const void *apis[] = {base_in(copies[0])->get_api(1), base_in(copies[1])->get_api(16)};
        void *sessions[] = {ort_create(apis[0], NULL), ort_create(apis[1], NULL)};
        for (int run = 0; run < 5; run++)
            ort_run(apis[run % 2], sessions[run % 2]);
        for (int copy = 0; copy < 2; copy++) {
            const struct ort_api_base *base = base_in(copies[copy]);
            printf("%d %s %p\\n", *(int *)dlsym(copies[copy], "mock_runs"), base->get_version(), base->get_api(99));
            ort_release(apis[copy], sessions[copy]);
            dlclose(copies[copy]);
        }
        /* So that the next ones lie elsewhere. */
        for (int filler = 0; filler < 4; filler++)
            mmap(NULL, 20480, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }"""
    copies = [shutil.copy(MOCK, f"./copy{number}.so") for number in range(24)]
    assert trace([client(body), *copies], backend_events=1).stdout == "3 mock (nil)\n2 mock (nil)\n" * 12
    assert counts(report()) == {"CreateSession": 24, "ReleaseSession": 24, "Run": 60, "node": 60}


def test_a_table_that_ends_with_its_mapping():
    source = """
    #include "onnxruntime_mock.h"
    static void *nothing(void) { return 0; }
    static const void *table[512] __attribute__((aligned(4096)));
    static const void *get_api(uint32_t version)
    {
        for (int i = 0; i < 512; i++)
            table[i] = nothing;
        return table + 512 - ORT_RunAsync;
    }
    static const struct ort_api_base base = {get_api};
    const struct ort_api_base *OrtGetApiBase(void) { return &base; }"""
    short = build("short.so", source, "-shared", "-fPIC", "-nostdlib")
    body = """void *const *api = base_in(dlopen(argv[1], RTLD_NOW))->get_api(15);
        ort_run(api, NULL);
        printf("%d %d", api[ORT_RunAsync - 1] == api[0], api[ORT_Run] != api[0] && !api[ORT_RunAsync]);"""
    assert run([client(body), short], True).stdout == "1 1"
    assert counts(report()) == {"Run": 1}


def test_threads_that_share_options_leave_no_file():
    trace([program("onnxruntime_stress"), 4, 25], backend_events=1, TSAN_OPTIONS="halt_on_error=1:atexit_sleep_ms=10")
    assert [(node["depth"], node["dur_ns"]) for node in events("--name=node")] == [(1, 3000)] * 100
    assert list(Path(OUT).iterdir()) == trace_files()


def test_nodes_of_runs_that_span_chunks():
    trace([client(RUNS), MOCK, 20000], backend_events=1, buffer="32k")
    summary = report()
    rows = {row["name"]: row for row in summary["ranges"]}
    assert (rows["node"]["count"], rows["Run"]["count"], losses(summary)) == (20000, 20000, {})
    assert rows["Run"]["self_ns"] + rows["node"]["total_ns"] == rows["Run"]["total_ns"]


def test_a_run_that_ends_before_a_range_that_began_in_it():
    body = f"""
    {RUNS}
    *(void **)dlsym(dlopen(argv[1], RTLD_NOW), "mock_after_node") = leak;
    for (int i = 0; i < 5; i++) {{
        ort_run(api, session);
        ((int (*)(void))dlsym(NULL, "roctxRangePop"))();
    }}"""
    leak = 'static void leak(void) { ((int (*)(const char *))dlsym(NULL, "roctxRangePushA"))("leaked"); }'
    assert run([client(body, leak), MOCK, 0], True, backend_events=1).returncode == 0
    assert counts(report()) == {"CreateSession": 1, **dict.fromkeys(["Run", "node", "leaked"], 5)}
    assert "Run;node " in tracectl("export", OUT, "--format=folded").stdout


def test_nodes_deep_in_ranges_of_their_own_name():
    push = '((int (*)(const char *))dlsym(NULL, "roctxRangePushA"))("node");'
    pop = '((int (*)(void))dlsym(NULL, "roctxRangePop"))();'
    times = "for (int i = 0; i < 50; i++)"
    assert run([client(f"{times} {push} {RUNS} {times} {pop}"), MOCK, 9], True, backend_events=1).returncode == 0
    rows = {(row["cat"], row["name"]): row for row in report()["ranges"]}
    assert (rows["onnxruntime", "node"]["count"], rows["onnxruntime", "node"]["total_ns"]) == (9, 27000)
    assert sum(row["self_ns"] for row in rows.values()) == rows["roctx", "node"]["total_ns"]


def test_a_limit_on_the_size_of_files_is_said():
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 26, 1 << 26))}
    result = run([client(RUNS), MOCK, 5], True, limit, backend_events=1)
    assert result.returncode == 0 and result.stderr.count("nodes are not recorded") == 1
    assert counts(report()) == {"CreateSession": 1, "Run": 5}


def test_a_step_of_the_wall_clock_misplaces_no_node():
    source = """
    #include <sys/syscall.h>
    #include <time.h>
    #include <unistd.h>
    int stepped;
    int clock_gettime(clockid_t clock, struct timespec *now)
    {
        syscall(SYS_clock_gettime, clock, now);
        now->tv_sec += clock == CLOCK_REALTIME && stepped;
        return 0;
    }"""
    preload = f"{PRELOAD}:{build('step.so', source, '-shared', '-fPIC')}"
    command = [client(f'{RUNS} *(int *)dlsym(NULL, "stepped") = 1; ort_run(api, session);'), MOCK, 5]
    assert "the wall clock was set" in run(command, True, backend_events=1, LD_PRELOAD=preload).stderr
    assert counts(report()) == {"CreateSession": 1, "Run": 6}


def test_a_library_that_is_unloaded_with_its_session():
    trace([client(f"{RUNS} void *held = dlopen(argv[1], RTLD_NOW); dlclose(held); dlclose(held);"), MOCK, 5])
    assert run(["./client", MOCK, 5], True, backend_events=1, out="nodes").returncode == 0
    assert [(gap["kind"], gap["count"]) for gap in report(path="nodes")["gaps"]] == [("missing_nodes", 5)]


def test_no_verdict_rests_on_runs_that_lack_their_nodes():
    body = f"""{RUNS}
    ort_release(api, session);
    session = ort_create(api, NULL);
    ort_run(api, session);
    ort_run(api, session);
    _Exit(0);"""
    trace([client(body), MOCK, 200], backend_events=1)
    assert [(gap["kind"], gap["count"]) for gap in report()["gaps"]] == [("missing_nodes", 2)]
    assert "Missing nodes: process" in tracectl("report", OUT).stdout
    assert "lacks nodes of ONNX Runtime" in tracectl("explain", "Run", OUT).stdout
    for gate in (["check", OUT, "--budget=node:count<=200"], ["diff", OUT, OUT]):
        refusal = tracectl(*gate, status=2)
        assert "--accept missing_nodes" in refusal.stdout + refusal.stderr
        tracectl(*gate, "--accept=missing_nodes")


@pytest.mark.deselect_if(SANITIZE, reason="a million events take half a minute")
def test_the_run_in_which_the_profile_fills_up_lacks_nodes_too():
    body = f"""{RUNS}
    *(int *)dlsym(dlopen(argv[1], RTLD_NOW), "mock_filler") = ORT_PROFILE_EVENTS_MAX - 6;
    ort_run(api, session);"""
    assert "ends at 1000000 events" in run([client(body), MOCK, 5], True, backend_events=1).stderr
    summary = report()
    assert counts(summary)["node"] == 6
    assert [(gap["kind"], gap["count"]) for gap in summary["gaps"]] == [("missing_nodes", 1)]


def test_a_slow_run_without_its_nodes_is_not_explained():
    body = f"""{RUNS}
    *(void **)dlsym(dlopen(argv[1], RTLD_NOW), "mock_after_node") = rest;
    ort_run(api, session);
    _Exit(0);"""
    trace([client(body, "#include <unistd.h>\nstatic void rest(void) { usleep(20000); }"), MOCK, 99], backend_events=1)
    assert "Cannot tell where the extra time went: process" in tracectl("explain", "Run", OUT).stdout
