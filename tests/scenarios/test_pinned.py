"""What every reader and export prints for the stored captures of format 1, byte for byte.

tests/pinned/CAPTURE.txt is a transcript. Output that is binary or long stands there as its size and SHA-256.
After a change that is meant to alter the output, run this with TEST_REPIN=1 and read the difference.
"""

import hashlib
import os
import shlex
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from harness import SOURCE, TRACECTL, run
from python_package import READING

TRACES = SOURCE / "tests" / "traces"
SHOWN_BYTES = 9000


def in_formats(formats, *commands):
    return [f"{command} --format {form}" for command in commands for form in formats.split()]


def gate(*commands):
    return in_formats("text md json junit", *commands)


def answer(*commands):
    return in_formats("text md json", *commands)


def view(*commands):
    return in_formats("text md json csv", *commands)


FOR_EACH = [
    *in_formats("text md json csv html benchmark", "report {}"),
    *in_formats("text jsonl", "dump {}"),
    *in_formats("chrome perfetto csv folded armnn", "export {}"),
    "export {} -o events.db",
    "top {} --once",
]
BUDGETS = "--budget 'request:p99<5ms' --budget 'inference:count==24' --budget 'process_memory_hwm:max<1GiB'"
FURTHER = {
    "server": [
        *view("report {} --tree --top 2", "report {} --by thread --top 3", "report {} --by site --top 3"),
        *view("report {} --histogram request --name request", "report {} --sort p99 --top 2 --from 1ms --to 50ms"),
        *answer("explain request {}", "explain inference {} --top 1"),
        *gate(f"check {{}} {BUDGETS}", "check {} --budget 'requests:max<1s' --budget 'decode:min>1ns'"),
    ],
    "killed": [*view("report {} --tree"), *gate("check {} --budget 'early:count==5'"), "explain decode {}", "pause {}"],
    "flight": ["report {} --by thread", "explain early {}", "snapshot {}"],
    "snapshot": [*answer("explain request {}"), "check {} --budget 'request:max<1ms'", "resume {}"],
    "job": [
        *answer("ranks {}", "ranks {} --wait poll --step step --rank 0-1"),
        *view("report {} --by rank --name load", "report {} --by process --name load"),
        "explain step {}",
    ],
    "pairs": [
        *gate("diff {0}/base {0}/new", "diff {0}/base {0}/new/0001 --last"),
        *answer("diff {0}/new {0}/base --metric total,self,p99 --skip 1 --strict"),
        *gate("diff {0}/base {0}/new --metric memory"),
    ],
    "names": [
        *view("report {} --tree", "report {} --by thread --top 3"),
        *gate("check {} --budget '\"<script>alert(1)</script>\":max<1ns'"),
    ],
    "nvtx": ["report {} --last --tree"],
    "many": [*view("report {} --tree", "report {} --by process"), "explain serve {}", "diff {0} {0}"],
    "armnn": ["report {} --tree"],
}
FRAMES = """
import sys, libtrace
trace = libtrace.read(sys.argv[1])
for table in trace.ranges, trace.marks, trace.counters, trace.args, trace.processes:
    print(*table.columns)
    for row in table.itertuples(index=False):
        print(*(ascii(str(cell)) for cell in row))
"""


def shown(output):
    if len(output) <= SHOWN_BYTES and b"\0" not in output and output.endswith(b"\n"):
        return output
    return f"({len(output)} bytes, SHA-256 {hashlib.sha256(output).hexdigest()})\n".encode() if output else b""


def database_as_text():
    """The file's own bytes depend on the release of SQLite."""
    with closing(sqlite3.connect("events.db")) as database:
        return "".join(f"{line}\n" for line in database.iterdump()).encode()


def entry(title, command, **variables):
    result = run(command, options={"text": False, "errors": None}, **variables)
    output = database_as_text() if "events.db" in title else result.stdout
    messages = b"".join(b"stderr: " + line for line in result.stderr.splitlines(keepends=True))
    return f"$ {title}\n".encode() + shown(output) + messages + f"status {result.returncode}\n\n".encode()


def lay_out(capture):
    if capture == "armnn":
        # Such a capture has no wall clock but the time of its file.
        os.utime(shutil.copy(TRACES / "cpuref-20.08.armnn", capture), (10**9, 10**9))
    else:
        shutil.copytree(TRACES / "version-1" / capture, capture)


@pytest.mark.parametrize("capture", FURTHER)
def test_output_is_as_pinned(capture):
    pinned = SOURCE / "tests" / "pinned" / f"{capture}.txt"
    lay_out(capture)
    lines = [command.format(capture) for command in FOR_EACH + FURTHER[capture]]
    transcript = b"".join(entry(f"tracectl {line}", [TRACECTL, *shlex.split(line)]) for line in lines)
    reading = [sys.executable, "-Wignore", "-c", FRAMES, capture]
    transcript += entry(f"libtrace.read('{capture}')", reading, **READING)
    if os.environ.get("TEST_REPIN"):
        pinned.write_bytes(transcript)
    Path("transcript.txt").write_bytes(transcript)
    assert transcript.decode().split("\n") == pinned.read_bytes().decode().split("\n")
