"""Threads share each API, and rings with the collector, without a race. `scripts/test --sanitize thread` runs this."""

from collections import Counter, defaultdict
from pathlib import Path

import pytest
from harness import EMULATOR, PYTHON, SOURCE, counts, events, library, losses, program, report, run

RECORDS_PER_ROUND = 5
# A race ends the program with a status. The sanitizer's pause at exit would only fill the disk.
TSAN_OPTIONS = "halt_on_error=1:atexit_sleep_ms=10"


def stress(*arguments, **settings):
    result = run([program("stress"), *arguments], traced=True, TSAN_OPTIONS=TSAN_OPTIONS, **settings)
    assert result.returncode == 0, result.stderr
    return result


def marks_by_thread():
    numbers = defaultdict(list)
    for event in events():
        if event["type"] == "mark" and event["cat"] == "roctx":
            numbers[event["tid"]].append(int(event["name"]))
    return list(numbers.values())


@pytest.mark.parametrize(
    "waves, threads, rounds, settings",
    [
        pytest.param(1, 32, 500, {}, id="many threads"),
        pytest.param(80, 8, 3, {}, id="short-lived threads"),
        pytest.param(2, 4, 2500, {"buffer": "32k"}, id="tiny rings"),
        pytest.param(2, 4, 1000, {"buffer": "32k", "clock": "monotonic"}, id="general path"),
    ],
)
def test_every_event_arrives_once_and_in_order(waves, threads, rounds, settings):
    assert stress("join", waves, threads, rounds, **settings).stderr == ""
    assert marks_by_thread() == [list(range(rounds))] * (waves * threads)
    assert losses(report()) == {}


def test_tiny_rings_that_drop_keep_order_and_count():
    threads, rounds = 8, 4000
    stress("join", 1, threads, rounds, buffer="32k", on_full="drop")
    marks, summary = marks_by_thread(), report()
    assert len(marks) == threads
    assert all(numbers == sorted(set(numbers)) for numbers in marks)
    missing_marks = threads * rounds - sum(map(len, marks))
    assert missing_marks <= summary["dropped"] <= threads * rounds * RECORDS_PER_ROUND
    assert summary["damaged"] == 0


@pytest.mark.parametrize("buffer", ["32k", "1m"])
def test_exit_while_threads_record(buffer):
    threads, rounds = 4, 500
    stress("leave", 1, threads, rounds, buffer=buffer)
    marks = marks_by_thread()
    assert len(marks) == threads
    assert all(len(numbers) >= rounds and numbers == list(range(len(numbers))) for numbers in marks)
    assert report()["damaged"] == 0


THREADS, ROUNDS, SHARED_INFERENCES = 8, 300, 50
CALLS = THREADS * ROUNDS
# What api_stress.c records: for each folder of preload/api/, its ranges and its marks.
RECORDED = {
    "roctx": ({"roctx range": CALLS, "roctx async": CALLS}, {"roctx mark": CALLS}),
    # More trace lists than libtrace has places for, so that those are reused.
    "onnxifi": (
        {
            **dict.fromkeys(["onnxSetGraphIO", "onnxRunGraph", "onnxReleaseEvent", "onnxGetEventState"], CALLS),
            **dict.fromkeys(["onnxReleaseTraceEvents", "onnxWaitEventFor", "onnxReleaseGraph"], CALLS),
            "onnxGetExtensionFunctionAddress": THREADS,
            "onnxInitGraph": CALLS + 1,
            "onnxWaitEvent": CALLS + THREADS * SHARED_INFERENCES,
            "onnxSetIOAndRunGraph": 2 * CALLS + SHARED_INFERENCES,
            "inference": 3 * CALLS + SHARED_INFERENCES,
            "conv": 2 * CALLS + SHARED_INFERENCES,
        },
        {},
    ),
    "nvtx": (
        dict.fromkeys(["nvtx range", "nvtx domain range", "nvtx async"], CALLS),
        {f"nvtx mark {number}": THREADS for number in range(ROUNDS)},
    ),
    "omnitrace": ({"omnitrace range": CALLS}, {"omnitrace mark": CALLS}),
    "user": ({"user range": CALLS, "user async": CALLS}, {"user mark": CALLS}),
    "host": ({"outer_function": CALLS, "inner_function": 2 * CALLS}, {}),
    "io": (dict.fromkeys(["open", "write", "close"], CALLS), {}),
    "numa": ({"numa_alloc_onnode": CALLS}, {}),
}
# These are reached by rebinding, so in one way only.
REBOUND = ["io", "numa"]
# An API may have a program of its own instead: `programs/NAME_stress.c THREADS ROUNDS`. For each, the categories
# that it needs, and the ranges whose counts are certain. It may record others.
OWN_STRESS = {
    "pthread": ("+pthread", {"sem_timedwait": CALLS}),
    "kokkos": ("+kokkos", dict.fromkeys(["kokkos section", "kokkos region", "kokkos kernel", "deep_copy"], CALLS)),
    "torch": ("+torch", dict.fromkeys(["aten::bmm", "request", "later", "async", "handed over"], CALLS)),
    "openmp": ("+ompt", {"task": 3 * CALLS, "taskwait": 3 * CALLS, "barrier": 6 * CALLS}),
    "onnxruntime": ("+onnxruntime", dict.fromkeys(["CreateSession", "Run", "RunAsync", "ReleaseSession"], CALLS)),
    "mpi": ("+mpi", dict.fromkeys(["MPI_Irecv", "MPI_Send", "MPI_Wait"], CALLS)),
}
# The same for those that live in an interpreter: `programs/SCRIPT threads THREADS ROUNDS`.
PYTHON_STRESS = {
    "python": ("+python,+python_runtime", "python_functions.py", {"leaves": CALLS + 2}),
    "python_package": ("user", "python_package.py", dict.fromkeys(["pushed", "shared", "handed over"], CALLS)),
}
needs_process_vm_readv = pytest.mark.deselect_if(EMULATOR, reason="the emulator has no process_vm_readv")
APIS = [
    pytest.param(api, marks=needs_process_vm_readv if api == "onnxifi" else ())
    for api in RECORDED
    if api not in REBOUND
]


def test_no_api_is_left_out():
    folders = {path.parent.name for path in SOURCE.glob("preload/api/*/descriptor.h")}
    assert folders == {*RECORDED, *OWN_STRESS, *PYTHON_STRESS}, "stress each API, and put what that records in a table"


def check_apis(route, *apis, **settings):
    categories = ",".join(["+host", *(f"+{api}" for api in apis if api in REBOUND)])
    settings.update(categories=categories, backend_events=1, onnxifi_abi="t2", TSAN_OPTIONS=TSAN_OPTIONS)
    result = run([program("api_stress"), route, THREADS, ROUNDS, *apis], traced=True, **settings)
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    summary = report()
    for index, kind in enumerate(("ranges", "marks")):
        found = Counter()
        # Each domain has a row of its own, and a function's name is followed by its line.
        for row in summary[kind]:
            found[row["name"].partition(" (")[0]] += row["count"]
        assert found == {name: count for api in apis for name, count in RECORDED[api][index].items()}
    assert losses(summary) == {}
    if "onnxifi" in apis:
        numbers = sorted(event["args"]["run"] for event in events("--name", "inference"))
        assert numbers == list(range(1, RECORDED["onnxifi"][0]["inference"] + 1))
    if "nvtx" in apis:
        found = Counter((event["source"], event["args"]["category"]) for event in events("--name", "nvtx async"))
        assert found == {(f"domain {number}", "named"): CALLS // 4 for number in range(4)}
    if "io" in apis:
        found = {(event["args"]["file"], event["args"]["bytes"]) for event in events("--name", "write")}
        assert found == {(str(Path(path).absolute()), len(path)) for path in ("/dev/null", "api_stress.out")}
    if "user" in apis:
        assert len(events("--name", "user counter")) == CALLS


@pytest.mark.parametrize("route", ["link", "dlsym"])
@pytest.mark.parametrize("api", APIS)
def test_threads_share_an_api(api, route):
    check_apis(route, api)


@pytest.mark.parametrize("api", REBOUND)
def test_threads_share_a_rebound_api(api):
    check_apis("link", api)


@pytest.mark.parametrize("buffer", ["32k", "1m"])
@pytest.mark.parametrize("api", [*OWN_STRESS, *PYTHON_STRESS])
def test_threads_share_an_api_in_its_own_program(api, buffer):
    categories, *script, expected = (OWN_STRESS | PYTHON_STRESS)[api]
    start = [PYTHON, SOURCE / "tests/programs" / script[0], "threads"] if script else [program(f"{api}_stress")]
    command = [*start, THREADS, ROUNDS]
    result = run(command, traced=True, categories=categories, buffer=buffer, TSAN_OPTIONS=TSAN_OPTIONS)
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    summary = report()
    assert ({name: counts(summary).get(name) for name in expected}, losses(summary)) == (expected, {})


def test_threads_share_the_answers_for_an_absent_library():
    Path("libtest_roctx.so").symlink_to(library("nested_calls"))  # which has no ROCTX
    check_apis("link", "roctx", LD_LIBRARY_PATH=Path.cwd())


@needs_process_vm_readv
def test_all_apis_by_both_routes_on_tiny_rings():
    check_apis("both", *RECORDED, buffer="32k")
