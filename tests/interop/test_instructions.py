"""Guards the hot path by counting under callgrind, which a loaded machine cannot disturb.

Each workload runs at two sizes, and the difference is divided by the pairs, so that start-up cancels out.
"""

import platform
import re
from collections import Counter
from pathlib import Path

import pytest
from bench.running import cmake_setting
from foreign import output_of
from harness import BUILD, CC, EMULATOR, LIBTRACE, SANITIZE, counts, losses, program, report, run

FEW, MANY = 40_000, 240_000
# Instructions a pair, up to 15% above what GCC 12 makes. The calling thread's include the workload's own loop.
MOST_CALLING = {"repeated": 151, "dlsym": 147, "nvtx": 127, "onnxifi": 212, "regions": 280}
MOST_COLLECTING = {"repeated": 262, "dlsym": 262, "nvtx": 262, "onnxifi": 525, "regions": 262}
# A thread wakes the collector, or waits for it, only after thousands of pairs.
MOST_SYSTEM_CALLS = 0.01
ALLOCATION = re.compile(r"^cfn=(?:malloc|calloc|realloc|posix_memalign|aligned_alloc)\b.*\ncalls=(\d+)", re.MULTILINE)
CLOCK_SOURCE = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource")
IS_OPTIMISED = cmake_setting(BUILD, "CMAKE_BUILD_TYPE").lower() in ("release", "relwithdebinfo")
IS_GCC = "Free Software Foundation" in run([CC, "--version"]).stdout
HAS_TSC = platform.machine() == "x86_64" and CLOCK_SOURCE.exists() and CLOCK_SOURCE.read_text() == "tsc\n"

pytestmark = [
    pytest.mark.deselect_if(SANITIZE or EMULATOR, reason="the bounds are for a native build with no sanitizer"),
    pytest.mark.deselect_if(not (IS_GCC and IS_OPTIMISED), reason="the bounds are for GCC's optimised code"),
    pytest.mark.needs_hardware(HAS_TSC, reason="the bounds are for x86-64 with a TSC that the kernel trusts"),
]


@pytest.fixture(scope="module", autouse=True)
def needs_valgrind():
    output_of("valgrind", "--version")


def profile(workload, pairs):
    """The main thread's share of the last drain is collecting, so its counts are split where it calls exit."""
    directory = Path(str(pairs))
    directory.mkdir()
    callgrind = ["valgrind", "--tool=callgrind", "--fair-sched=yes", "--trace-children=yes", "--separate-threads=yes"]
    callgrind += ["--collect-systime=yes", "--compress-strings=no", "--dump-before=exit"]
    callgrind += [f"--callgrind-out-file={directory}/counts"]
    result = run([*callgrind, "env", f"LD_PRELOAD={LIBTRACE}", program("bench_pairs"), pairs, workload], out=directory)
    assert result.returncode == 0, result.stderr
    summary = report(path=directory)
    assert (sum(counts(summary).values()), losses(summary)) == (pairs, {})

    totals = Counter()
    for part in directory.glob("counts*-*"):
        text = part.read_text()
        instructions, system_calls, *_ = [*map(int, re.search(r"^totals:(.*)", text, re.MULTILINE)[1].split()), 0]
        if part.name == "counts.1-01":
            totals.update(calling=instructions, system_calls=system_calls)
        else:
            totals.update(collecting=instructions)
        totals.update(allocations=sum(map(int, ALLOCATION.findall(text))))
    return totals


@pytest.mark.parametrize("workload", MOST_CALLING)
def test_cost_of_a_pair(workload):
    few, many = profile(workload, FEW), profile(workload, MANY)
    per_pair = {kind: (many[kind] - few[kind]) / (MANY - FEW) for kind in many}
    print(workload, per_pair)
    assert 0 < per_pair["calling"] <= MOST_CALLING[workload]
    assert 0 < per_pair["collecting"] <= MOST_COLLECTING[workload]
    assert per_pair["system_calls"] <= MOST_SYSTEM_CALLS
    # The C library allocates for stdout, so none at all would mean that the pattern finds nothing.
    assert many["allocations"] == few["allocations"] > 0
