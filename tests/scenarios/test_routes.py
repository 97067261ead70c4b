"""However a program reaches a library, the call is recorded once and arrives where it would untraced."""

import shutil

import pytest
from compiling import build
from ctypes_programs import python, sources, witnessed
from exact_times import FAKE_CLOCK
from harness import counts, events, library, losses, program, report, run, trace, trace_files

POOL = 32


@pytest.mark.parametrize(
    "opening",
    [
        "a, b = load('roctx_witness'), load('roctx_versioned')",
        "a, b = load('roctx_witness', os.RTLD_GLOBAL), load('roctx_versioned', os.RTLD_GLOBAL)",
        "a, b = load('plugin'), load('plugin_versioned')",
    ],
)
def test_two_roctx_libraries_keep_their_own_stacks_and_ids(opening):
    source = f"""
        {opening}
        a.roctxRangePushA(b"a"), b.roctxRangePushA(b"b"), a.roctxRangePop(), b.roctxRangePop()
        print(a.roctxRangeStartA(b"c"), b.roctxRangeStartA(b"d"))
        b.roctxRangeStop(1), a.roctxRangeStop(1)
    """
    assert "\n1 1\n" in trace(python(source)).stdout
    found = events()
    assert sources(found) == list(zip(["roctx_witness", "roctx_versioned"] * 2, "abcd"))
    assert [e["name"] for e in sorted(found, key=lambda e: e["ts_ns"] + e["dur_ns"])] == list("abdc")
    assert not losses(report())


def test_local_plug_ins_reach_their_own_libraries():
    source = """
        a, b = load("plugin"), load("plugin_versioned")
        print(a.plugin_push(b"a"), b.plugin_push(b"b"), b.plugin_pop(), a.plugin_pop())
    """
    assert trace(python(source)).stdout.endswith("0 0 0 0\n")
    assert sources(events()) == [("roctx_witness", "a"), ("roctx_versioned", "b")]


def test_a_global_library_comes_before_a_plug_in_s_own():
    source = """
        load("roctx_versioned", os.RTLD_GLOBAL)
        plugin = load("plugin")
        plugin.plugin_push(b"a"), plugin.plugin_pop()
    """
    trace(python(source))
    assert sources(events()) == [("roctx_versioned", "a")]


def test_a_plug_in_keeps_its_library_when_a_global_one_comes_later():
    source = """
        plugin = load("plugin")
        plugin.plugin_push(b"a")
        load("roctx_versioned", os.RTLD_GLOBAL)
        CDLL(None).roctxMarkA(b"b")
        plugin.plugin_pop()
    """
    trace(python(source))
    assert sources(events()) == [("roctx_witness", "a"), ("roctx_versioned", "b")]
    assert not losses(report())


def test_a_library_that_comes_after_the_first_call_is_found():
    source = """
        CDLL(None).roctxMarkA(b"early")
        load("roctx_witness", os.RTLD_GLOBAL)
        CDLL(None).roctxMarkA(b"late")
    """
    assert witnessed(run(python(source), traced=True)) == [("roctx_witness", "mark late")]
    assert [e["name"] for e in events()] == ["early", "late"]


def test_two_backends_get_their_own_calls_and_extensions():
    source = """
        backends, waits = [load("onnxifi_mock_3"), load("onnxifi_mock_4")], [c_void_p(), c_void_p()]
        for backend, wait in zip(backends, waits):
            backend.onnxGetExtensionFunctionAddress(0, b"onnxWaitEventForFunction", byref(wait))
        for backend, wait in zip(backends, waits):
            backend.onnxSignalEvent(1)
            ctypes.CFUNCTYPE(ctypes.c_int)(wait.value)(1, 2, byref(c_uint64()), byref(c_uint64()))
    """
    result = trace(python(source))
    expected = [(f"onnxifi_mock_{n}", name) for n in (3, 4) for name in ("onnxSignalEvent", "onnxWaitEventFor")]
    assert sources(events())[2:] == [(file, text.split()[0]) for file, text in witnessed(result)][2:] == expected


@pytest.mark.parametrize("relay", ["load('onnxifi_relay')", "load('onnxifi_relay', os.RTLD_GLOBAL) and CDLL(None)"])
def test_a_call_through_a_wrapper_library_counts_once(relay):
    trace(python(f"({relay}).onnxWaitEvent(1)"), RELAY_TO=library("onnxifi_mock"))
    assert [(e["depth"], e["args"]) for e in events()] == [
        (0, {"status": 0, "event": "0x1"}),
        (1, {"status": 0, "event": "0x2", "forwarded": True}),
    ]
    assert counts(report()) == {"onnxWaitEvent": 1}


def test_a_library_behind_our_exports_outlives_dlclose():
    source = """
        roctx = load("roctx_witness", os.RTLD_GLOBAL)
        CDLL(None).roctxMarkA(b"before")
        _ctypes.dlclose(roctx._handle)
        CDLL(None).roctxMarkA(b"after")
    """
    result = run(python(source), traced=True)
    assert witnessed(result) == [("roctx_witness", "mark before"), ("roctx_witness", "mark after")]


def test_a_closed_library_unloads_and_can_come_back_elsewhere():
    source = f"""
        import mmap
        obstacles = []
        for _ in range({3 * POOL}):
            for name in ("roctx_witness", "roctx_versioned"):
                roctx = load(name)
                print(roctx.roctxRangeStartA(name.encode()))
                roctx.roctxRangeStop(1)
                _ctypes.dlclose(roctx._handle)
                obstacles.append(mmap.mmap(-1, mmap.PAGESIZE))
    """
    assert trace(python(source)).stdout.splitlines().count("1") == 6 * POOL
    assert sources(events()) == [(name, name) for name in ("roctx_witness", "roctx_versioned")] * 3 * POOL


def test_libraries_beyond_the_pool_still_work_and_one_line_says_so():
    names = [f"copy{n}" for n in range(POOL + 3)]
    for name in names:
        shutil.copy(library("roctx_witness"), f"{name}.so")
    source = f"""
        for name, copy in [(name, CDLL(f"./{{name}}.so")) for name in {names}]:
            copy.roctxMarkA(name.encode())
        plugin = load("plugin")
        plugin.plugin_push(b"export"), plugin.plugin_pop()
    """
    traced = run(python(source), traced=True)
    assert (traced.returncode, traced.stdout) == (0, run(python(source)).stdout)
    assert traced.stderr.count("\n") == 1
    assert f"more than {POOL} traced libraries" in traced.stderr
    assert [e["name"] for e in events()] == [*names[:POOL], "export"]


def test_look_ups_keep_the_scope_of_their_caller():
    source = """
        find = load("plugin").plugin_find
        find.restype = c_char_p
        default, following = c_void_p(0), c_void_p(-1)
        for handle, name in ((default, b"plugin_pop"), (following, b"plugin_pop"), (following, b"roctxMarkA")):
            print(find(handle, name).decode())
    """
    assert trace(python(source)).stdout.split() == ["libtest_plugin.so", "none", "libtest_roctx_witness.so"]
    assert not trace_files()


def test_look_ups_keep_their_answers_dlerror_and_errno():
    names = ["roctxMarkA", "roctxNameOsThread", "onnxRunGraph", "roctxMark", "r", "puts"]
    lines = trace([program("look_up"), library("roctx_witness"), *names]).stdout.splitlines()
    assert [line.split()[0] for line in lines if " found " in line] == ["roctxMarkA", "puts", "puts"]
    assert lines[1].endswith("undefined symbol: roctxNameOsThread")
    assert lines[-1].endswith("undefined symbol: pending")


def test_a_plug_in_s_dlerror_survives_the_end_of_its_range():
    source = """
        fail = load("plugin").plugin_fail_in_range
        fail.restype = c_char_p
        print(fail())
    """
    assert "missing.so: cannot open" in trace(python(source)).stdout
    assert [e["name"] for e in events()] == ["loading"]


@pytest.mark.parametrize(
    ("library_flags", "program_flags"),
    [
        ([], ["-fno-pie", "-no-pie"]),
        (["-Wl,--hash-style=sysv"], []),
        (["-Wl,-Ttext-segment=0x3000000000"], []),
        (["-Wl,-Ttext-segment=0x7000000000000000"], []),
    ],
    ids=["no-pie", "sysv-hash", "prelinked", "loaded-below-its-link-address"],
)
def test_a_library_may_be_linked_in_any_way(library_flags, program_flags):
    source = "int roctxRangePushA(const char *name) { return *name; } int roctxRangePop(void) { return 0; }"
    roctx = build("libown.so", source, "-shared", "-fPIC", *library_flags)
    source = '#include <roctx.h>\nint main(void) { int answer = roctxRangePushA("A"); roctxRangePop(); return answer; }'
    trace([build("app", source, roctx, *program_flags)], status=ord("A"))
    assert counts(report()) == {"A": 1}


def test_a_faked_clock_does_not_spoil_the_search_for_a_programs_header():
    """Ahead of the real one, it makes a futex's past deadline invalid. Without PIE, the first guess is address 0."""
    source = """#include <roctx.h>
        void fake_clock_advance(long ns, _Bool on_cpu) __attribute__((weak));
        int main(void) { fake_clock_advance(1L << 58, 0); roctxRangePushA("A"); roctxRangePop(); }"""
    roctx = build("libown.so", "int roctxRangePushA() { return 0; } int roctxRangePop() { return 0; }", "-shared")
    assert run([build("app", source, roctx, "-fPIC", "-no-pie")], True, **FAKE_CLOCK).returncode == 0
    assert counts(report()) == {"A": 1}
