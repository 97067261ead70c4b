"""An exception, a cancellation or a longjmp that skips a wrapper ends its range, and later calls are as usual."""

import pytest
from compiling import build
from harness import EMULATOR, SANITIZE, events, library, losses, report, run, sanitizer_runtime, trace

needs_cxx = pytest.mark.deselect_if(EMULATOR, reason="there is no C++ compiler for the emulated machine")
unsanitized = pytest.mark.deselect_if(SANITIZE, reason="a sanitizer must intercept the throw from the start")

BACKEND = """
    #include "onnxifi_mock.h"
    void (*inside)(void);
    static int32_t reply(void) { if (inside) inside(); return 0; }
    int32_t onnxSignalEvent(handle event) { return reply(); }
    int32_t onnxWaitEvent(handle event) { return reply(); }
    int32_t onnxReleaseTraceEvents(struct trace_list *list) { return 0; }
    int32_t onnxSetIOAndRunGraph(handle graph, uint32_t ins, const struct tensor *in, uint32_t outs,
                                 const struct tensor *out, struct fence *fence, struct trace_list *list)
    { return reply(); }
"""
CLIENT = """
    #include <pthread.h>
    #include <stdio.h>
    #include <unistd.h>
    #ifdef __cplusplus
    extern "C" {
    #endif
    #include "abi/onnxifi.h"
    extern void (*inside)(void);
    int onnxSignalEvent(long), onnxWaitEvent(long), work(void);
    int onnxSetIOAndRunGraph(long, int, void *, int, void *, struct onnxifi_fence *, void *);
    #ifdef __cplusplus
    }
    #endif
    static struct onnxifi_fence fence = {ONNXIFI_FENCE_TAG, ONNXIFI_FENCE_EVENT, 7};
    static struct onnxifi_trace_list list;
    static void submit(void) { onnxSetIOAndRunGraph(1, 0, 0, 0, 0, &fence, &list); }
    static void infer(void) { inside = 0; submit(); onnxWaitEvent(7); }
"""
INFERENCE = [("onnxSetIOAndRunGraph", 0, False), ("onnxWaitEvent", 0, False)]


def client(output, source, *flags, cxx=True):
    build("libbackend.so", BACKEND, "-shared", "-fPIC")
    language = {"compiler": "g++", "suffix": ".cc"} if cxx else {}
    return build(output, CLIENT + source, "-pthread", "-L.", "-lbackend", "-Wl,-rpath,$ORIGIN", *flags, **language)


def calls():
    """Checks that nothing was left open, and that the inference at the end was seen as the program's own."""
    assert losses(report()) == {}
    assert [event["args"]["status"] for event in events("--name", "inference")] == [0]
    ranges = [event for event in events() if event["name"] != "inference"]
    return [(event["name"], event["depth"], event["args"].get("unwound", False)) for event in ranges]


@needs_cxx
@pytest.mark.parametrize("runtime", ["linked", *(pytest.param(way, marks=unsanitized) for way in ("static", "local"))])
def test_an_exception(runtime):
    source = """
        int work() {
            inside = [] { throw 42; };
            try { onnxSignalEvent(1); } catch (int thrown) { printf("%d\\n", thrown); }
            try { submit(); } catch (int thrown) { printf("%d\\n", thrown); }
            infer();
            return 0;
        }
        int main() { return work(); }
    """
    if runtime == "local":
        client("plugin.so", source, "-shared", "-fPIC")
        host = 'int main() { return ((int (*)(void))dlsym(dlopen("./plugin.so", RTLD_NOW), "work"))(); }'
        app = build("host", f"#include <dlfcn.h>\n{host}", "-ldl")
    else:
        app = client("app", source, *(["-static-libstdc++", "-static-libgcc"] if runtime == "static" else []))
    assert trace([app]).stdout == "42\n42\n"
    assert calls() == [("onnxSignalEvent", 0, True), ("onnxSetIOAndRunGraph", 0, True), *INFERENCE]


@needs_cxx
def test_only_the_calls_below_the_handler_end():
    source = """
        static int depth;
        static void descend() {
            if (++depth == 20) throw 1;
            if (depth != 2) return (void)onnxWaitEvent(1);
            try { onnxWaitEvent(1); } catch (int) { inside = 0; onnxSignalEvent(1); }
        }
        int main() { inside = descend; onnxWaitEvent(1); infer(); }
    """
    trace([client("app", source)])
    nested = [("onnxWaitEvent", depth, depth >= 2) for depth in range(20)]
    assert calls() == [*nested, ("onnxSignalEvent", 2, False), *INFERENCE]


@needs_cxx
def test_submissions_that_throw_use_up_no_lists():
    source = """
        int main() {
            inside = [] { throw 1; };
            for (int i = 0; i < 4200; i++) try { submit(); } catch (int) {}
            infer();
        }
    """
    trace([client("app", source)])
    assert len(calls()) == 4202


@pytest.mark.parametrize("leave", ["pthread_cancel(pthread_self()); pause()", "pthread_exit(0)"])
def test_a_thread_that_ends_inside_a_call(leave):
    source = f"""
        static void leave(void) {{ {leave}; }}
        static void clean_up(void *unused) {{ infer(); }}
        static void *worker(void *unused) {{
            pthread_cleanup_push(clean_up, 0); onnxWaitEvent(1); pthread_cleanup_pop(0); return 0;
        }}
        int main() {{ pthread_t t; inside = leave; pthread_create(&t, 0, worker, 0); return pthread_join(t, 0); }}
    """
    trace([client("app", source, cxx=False)], categories="onnxifi")
    assert calls() == [("onnxWaitEvent", 0, True), *INFERENCE]


JUMPING = """
    #include <setjmp.h>
    static jmp_buf target;
    static void leave(void) { longjmp(target, 1); }
    __attribute__((noinline)) static void below(size_t bytes, void (*call)(void)) {
        volatile char *used = __builtin_alloca(bytes);
        for (size_t i = 0; i < bytes; i++) used[i] = 0;
        call();
        used[0] = 0;
    }
"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    "steps",
    ["submit(); else infer()", "below(99999, submit); else infer()"]
    + [f"below(500, submit); else below({size}, infer)" for size in (1000, 99999)],
)
def test_a_longjmp(steps, level):
    source = f"int main() {{ inside = leave; if (!setjmp(target)) {steps}; }}"
    trace([client("app", JUMPING + source, level, cxx=False)])
    assert calls() == [("onnxSetIOAndRunGraph", 0, True), *INFERENCE]
    assert [event["args"].get("late") for event in events("--name=onnx*")] == [True, None, None]


def test_a_longjmp_into_an_outer_call_over_many_and_a_large_frame():
    source = """
        static int depth;
        static void wait(void) { onnxWaitEvent(1); }
        static void descend(void) {
            if (++depth == 20) leave();
            if (depth != 2 || !setjmp(target)) below(9999, wait);
        }
        int main() { inside = descend; wait(); infer(); }
    """
    trace([client("app", JUMPING + source, cxx=False)])
    assert calls() == [*(("onnxWaitEvent", depth, depth >= 2) for depth in range(20)), *INFERENCE]


@needs_cxx
def test_a_plain_row():
    source = """
        extern "C" float give_float(float (*)(float), float);
        int main() { try { give_float([](float) -> float { throw 1; }, 0); } catch (int) { return 0; } return 1; }
    """
    real = library("signatures")
    app = build("app", source, real, f"-Wl,-rpath,{real.parent}", compiler="g++", suffix=".cc")
    result = run([app], traced=True, LD_PRELOAD=":".join([*sanitizer_runtime(), str(library("rows"))]))
    assert (result.returncode, result.stderr, losses(report())) == (0, "", {})
    assert [(event["name"], event["args"]) for event in events()] == [("give_float", {"unwound": True})]
