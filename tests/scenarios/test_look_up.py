"""Our own search of the loaded objects gives the loader's answer, and needs none of its locks."""

import shutil
from pathlib import Path

import pytest
from compiling import build
from ctypes_programs import python, witnessed
from harness import SANITIZE, counts, events, losses, report, run, trace

SHARED = ["-shared", "-fPIC", "-Wl,--no-as-needed"]
POP = "int roctxRangePop(void) { return 0; }\n"
PUSH = "int roctxRangePushA(const char *name) { return %d; }\n"
PLUGIN = '#include "roctx.h"\nint pair(void) { int answer = roctxRangePushA("a"); return answer + roctxRangePop(); }'
# Its reference to _r_debug gives the program a copy of that.
OPENER = """#include <link.h>
int main(void) {
    dlopen("./decoy.so", RTLD_NOW);
    return _r_debug.r_version - 1 + ((int (*)(void))dlsym(dlopen("./plugin.so", RTLD_NOW), "pair"))();
}"""
VERSIONED = """
int old(void) { return 1; } int new(void) { return 7; }
__asm__(".symver old, roctxRangePushA@V1; .symver new, roctxRangePushA@@V2");
"""
INDIRECT = """
static int push(const char *name) { return 7; } static void *choose(void) { return push; }
int roctxRangePushA(const char *) __attribute__((ifunc("choose")));
"""
CHURN = """#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
static void *churn(void *path) { for (;;) dlclose(dlopen(path, RTLD_NOW)); }
int main(void) {
    pthread_t thread;
    char path[32];
    pthread_create(&thread, 0, churn, "./decoy.so");
    for (int i = 0; i < 40; i++) {
        sprintf(path, "./plugin%d.so", i);
        if (((int (*)(void))dlsym(dlopen(path, RTLD_NOW), "pair"))() != 7) _exit(1);
    }
    _exit(0);
}"""
PARKED = """#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
void roctxMarkA(const char *) __attribute__((weak));
static void *mark(void *name) { if (roctxMarkA) roctxMarkA(name); return 0; }
static int visit(struct dl_phdr_info *info, size_t size, void *name) {
    pthread_t thread;
    pthread_create(&thread, 0, mark, name);
    return !pthread_join(thread, 0);
}
int main(void) { dl_iterate_phdr(visit, "first"); dl_iterate_phdr(visit, "later"); }"""


def program(source):
    return [build("app", "#define _GNU_SOURCE\n#include <dlfcn.h>\n" + source, "-fPIE", "-pie", "-pthread", "-ldl")]


@pytest.mark.parametrize(
    "source, flags",
    [
        (PUSH % 7, ["-Wl,--hash-style=sysv"]),
        (PUSH % 7, ["-Wl,-Ttext-segment=0x3000000000"]),
        (PUSH % 7, ["-Wl,-Ttext-segment=0x7000000000000000"]),
        (VERSIONED, ["-Wl,--version-script=versions"]),
        (VERSIONED, ["-Wl,--version-script=versions,--hash-style=sysv"]),
        (INDIRECT, []),
    ],
    ids=["sysv-hash", "prelinked", "below-its-link-address", "versions", "sysv-versions", "ifunc"],
)
def test_a_plug_in_s_library_may_be_linked_in_any_way(source, flags):
    Path("versions").write_text("V1 {}; V2 {};")
    build("decoy.so", PUSH % 9 + POP, *SHARED)
    build("plugin.so", PLUGIN, *SHARED, build("own.so", source + POP, *SHARED, *flags))
    trace(program(OPENER), status=7)
    assert [(event["site"], event["source"]) for event in events()] == [("pair", "own.so")]


def test_a_plug_in_s_dependency_has_the_plug_in_s_scope():
    build("decoy.so", PUSH % 9 + POP, *SHARED)
    own, second = build("own.so", PUSH % 7 + POP, *SHARED), build("second.so", PUSH % 8 + POP, *SHARED)
    build("plugin.so", "", *SHARED, build("helper.so", PLUGIN, *SHARED, second), own)
    trace(program(OPENER), status=7)


def test_objects_may_come_and_go_during_a_search():
    build("decoy.so", PUSH % 9 + POP, *SHARED)
    plugin = build("plugin.so", PLUGIN, *SHARED, build("own.so", PUSH % 7 + POP, *SHARED))
    for number in range(40):
        shutil.copy(plugin, f"plugin{number}.so")
    trace(program(CHURN))
    assert (counts(report()), losses(report())) == ({"a": 40}, {})


@pytest.mark.deselect_if(SANITIZE, reason="the sanitizer's runtime asks the loader for each new thread")
def test_with_no_library_a_call_does_not_wait_for_the_loader():
    trace(program(PARKED))
    assert [event["name"] for event in events()] == ["first", "later"]


def test_a_library_that_takes_the_place_of_another_is_found():
    source = """
        other = load("finder")
        CDLL(None).roctxMarkA(b"early")
        _ctypes.dlclose(other._handle)
        load("roctx_witness", os.RTLD_GLOBAL)
        CDLL(None).roctxMarkA(b"late")
    """
    assert witnessed(run(python(source), traced=True)) == [("roctx_witness", "mark late")]


@pytest.mark.deselect_if(SANITIZE, reason="a child can inherit the sanitizer's own locks, held")
def test_a_child_s_first_call_reaches_a_global_library_before_a_plug_in_s_own():
    source = """
        load("roctx_versioned", os.RTLD_GLOBAL)
        plugin = load("plugin")
        if not os.fork():
            plugin.plugin_push(b"a"), plugin.plugin_pop()
        else:
            os.wait()
    """
    assert witnessed(trace(python(source))) == [("roctx_versioned", "push a"), ("roctx_versioned", "pop")]


def test_either_handle_for_us_works_as_the_loader_s_do():
    source = """#include <stdlib.h>
    #include <string.h>
    static int fails(void *tool) {
        return !dlsym(tool, "malloc") || dlsym(tool, "libtrace_absent") || !dlerror() || dlvsym(tool, "a", "b") ||
               dlsym(tool, "libtrace_emit") != dlsym(RTLD_NEXT, "libtrace_emit") || dlclose(tool);
    }
    int main(void) {
        const char *path = getenv("NVTX_INJECTION64_PATH");
        if (fails(dlopen(path, RTLD_LAZY)) || dlsym(RTLD_DEFAULT, "libtrace_absent")) return 1;
        if (fails(dlopen(strdup(path), RTLD_LAZY)) || fails(dlopen(NULL, RTLD_LAZY))) return 2;
        _Exit(dlopen(strdup(path), RTLD_LAZY) != dlmopen(LM_ID_BASE, path, RTLD_LAZY));
    }"""
    assert run(program(source), traced=True).returncode == 0
