"""What the category `python` adds to a call, beside cProfile."""

import json
import os
from dataclasses import replace
from pathlib import Path

from . import figures
from .figures import LOST, SPREAD
from .results import Measure, Table, Target
from .running import Contender, Job, Sample, Skipped, disk_bytes, output, timed

CALLS = 2_000_000
WORKLOAD = Path(__file__).with_name("python_calls.py")
CONDA = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "libtrace-tests/conda"
ENVIRONMENTS = {"3.11": "ml-older", "3.12": "ml", "3.13": "python-3.13", "3.14": "python", "3.14t": "python-3.14t"}


def run(job: Job, *arguments: str, **variables: str | Path) -> Sample:
    python = CONDA / job.arguments[0] / "bin/python"
    if not python.exists():
        raise Skipped(f"`scripts/setup {job.arguments[0].partition('-')[0]}` gets this Python")
    return timed([python, "-B", WORKLOAD, str(job.pairs), *arguments], **variables)


def libtrace(modules: str) -> Contender:
    def contender(job: Job) -> Sample:
        settings = {"LIBTRACE_OUT": str(job.out), "LIBTRACE_CATEGORIES": "+python", "LIBTRACE_PYTHON_MODULES": modules}
        sample = run(job, LD_PRELOAD=job.build / "libtrace.so", **settings)
        if modules:
            return sample
        report = json.loads(output([job.build / "tracectl", "report", job.out, "--format=json", "--name=Handler.*"]))
        calls = sum(row["count"] for row in report["ranges"])
        return replace(sample, calls=calls, disk_bytes=disk_bytes(job.out), lost_events=2 * abs(job.pairs - calls))

    return contender


def rows(version: str) -> tuple[Measure, ...]:
    name = f"python {version} call"
    plain = Measure(f"{name}, untraced", run, CALLS, (ENVIRONMENTS[version],), base=None)
    other = replace(plain, base=plain.name)
    theirs = replace(other, name=f"{name}, cProfile", contender=lambda job: run(job, "cProfile"))
    targets = () if version == "3.11" else (Target(figures.ADDED, 0.75, theirs.name),)
    ours = replace(other, name=name, contender=libtrace(""), targets=targets)
    return plain, ours, replace(other, name=f"{name}, not chosen", contender=libtrace("-python_calls")), theirs


TABLE = Table(
    "A Python call",
    (figures.CALLS, figures.CALL_WALL, SPREAD, figures.ADDED, figures.CALL_CPU, figures.CALL_BYTES, LOST),
    tuple(row for version in ENVIRONMENTS for row in rows(version)),
    """\
An empty method, with its loop. added: a call's time on the calling thread, less the untraced one's.
CPU includes the collector and the interpreter's start. not chosen: LIBTRACE_PYTHON_MODULES leaves its module out.""",
)
