"""The rows for PyTorch, which `scripts/setup ml` gets. A job's `pairs` are operators or requests."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path

from . import figures
from .results import Figure, Measure, Table, Target
from .running import SOURCE, Command, Job, Sample, Skipped, disk_bytes, output, timed

ENVIRONMENT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "libtrace-tests/conda/ml"
OPERATORS = 300_000
REQUESTS = 200
SERVER_TURNS = 4


def python(script: str, *arguments: str | Path) -> Command:
    if not (ENVIRONMENT / "installed").exists():
        raise Skipped("`scripts/setup ml` gets PyTorch")
    return [ENVIRONMENT / "bin/python", "-B", SOURCE / script, *arguments]


def operator_loop(job: Job, *arguments: Path) -> Command:
    return python("tests/bench/torch_operator.py", str(job.pairs), *arguments)


def preload(job: Job) -> dict[str, str | Path]:
    return {"LD_PRELOAD": job.build / "libtrace.so", "LIBTRACE_OUT": job.out}


def lost_events(job: Job, name: str, expected: int) -> int:
    report = json.loads(output([job.build / "tracectl", "report", job.out, "--format=json", f"--name={name}"]))
    return int(max(2 * abs(expected - sum(row["count"] for row in report["ranges"])), report["dropped"]))


def untraced(job: Job) -> Sample:
    return timed(operator_loop(job))


def libtrace(job: Job) -> Sample:
    sample = timed(operator_loop(job), **preload(job), LIBTRACE_SHAPES=job.arguments[0])
    return replace(sample, disk_bytes=disk_bytes(job.out), lost_events=lost_events(job, "aten::add_", job.pairs + 1))


def profiler(job: Job) -> Sample:
    job.out.mkdir()
    return replace(timed(operator_loop(job, job.out / "trace.json")), disk_bytes=disk_bytes(job.out))


def serving_ns(job: Job, traced: bool) -> int:
    text = output(python("examples/torch_server.py", f"--requests={job.pairs}"), **(preload(job) if traced else {}))
    return round(float(re.findall(r"in (\S+) s", text)[0]) * 1e9)


def server(job: Job) -> Sample:
    lifetimes = []
    # A quick run only shows that it works, and each turn imports PyTorch twice.
    for turn in range(SERVER_TURNS if job.pairs == REQUESTS else 1):
        ns = {traced: serving_ns(job, traced) for traced in (False, True)[:: -1 if turn % 2 else 1]}
        lifetimes.append((ns[False], ns[True]))
    lost = lost_events(job, "request", len(lifetimes) * job.pairs)
    return Sample(sum(traced for _, traced in lifetimes), lost_events=lost, lifetimes_ns=lifetimes)


PLAIN = Measure("torch operator, untraced", untraced, OPERATORS, base=None)
PEER = Measure("torch operator, torch.profiler", profiler, OPERATORS, base=PLAIN.name, peer=True)
OURS = Measure("torch operator", libtrace, OPERATORS, ("off",), base=PLAIN.name)

OPERATOR = Table(
    "A tiny PyTorch operator",
    (figures.CALLS, figures.CALL_WALL, figures.SPREAD, figures.ADDED, Figure("bytes/call", 2, figures.BYTES.of))
    + (figures.LOST,),
    (
        PLAIN,
        replace(OURS, targets=(Target(figures.ADDED, 0.333, PEER.name),)),
        replace(OURS, name="torch operator, shapes", arguments=("on",)),
        PEER,
    ),
    """\
add_ on one element, from Python. ns/call is the CPU time of all threads, so ours includes the collector's.
torch.profiler's includes stopping it and export_chrome_trace().""",
)

SERVER = Table(
    "A PyTorch server, from its first request to its last answer",
    (figures.SPAWNS, figures.WITHOUT, figures.WITH, figures.SLOWDOWN, figures.LOST),
    (Measure("torch server", server, REQUESTS, base=None, targets=(Target(figures.SLOWDOWN, 2),)),),
    f"examples/torch_server.py answers {REQUESTS} requests, at default settings. Traced and untraced runs take turns.",
)

TABLES = (OPERATOR, SERVER)
