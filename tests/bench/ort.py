"""What is added to a run of ONNX Runtime from Python, in the environment that `scripts/setup ml` makes."""

import json
import os
from dataclasses import replace
from pathlib import Path

from . import figures
from .results import Measure, Table
from .running import SOURCE, Contender, Job, Sample, Skipped, disk_bytes, output, timed

RUNS = 50_000
NODES = 3
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PYTHON = CACHE / "libtrace-tests" / "conda" / "ml" / "bin" / "python"


def serve(job: Job, *arguments: Path, **variables: str | Path) -> Sample:
    if not PYTHON.exists():
        raise Skipped("`scripts/setup ml` installs ONNX Runtime")
    workload = SOURCE / "tests" / "bench" / "onnxruntime_runs.py"
    return timed([PYTHON, "-B", workload, str(job.pairs), *arguments], **variables)


def own_profile(job: Job) -> Sample:
    return replace(serve(job, job.scratch / "profile"), calls=job.pairs, disk_bytes=disk_bytes(job.scratch))


def traced(nodes: int) -> Contender:
    def contender(job: Job) -> Sample:
        switch = "on" if nodes else "off"
        sample = serve(job, LD_PRELOAD=job.build / "libtrace.so", LIBTRACE_OUT=job.out, LIBTRACE_BACKEND_EVENTS=switch)
        report = json.loads(output([job.build / "tracectl", "report", job.out, "--format=json", "--in=Run"]))
        missing = job.pairs * (1 + nodes) - sum(row["count"] for row in report["ranges"])
        return replace(sample, calls=job.pairs, disk_bytes=disk_bytes(job.out), lost_events=2 * abs(missing))

    return contender


PLAIN = Measure("onnxruntime, untraced", serve, RUNS, base=None)
TABLE = Table(
    "A run of ONNX Runtime",
    (figures.CALLS, figures.CALL_WALL, figures.SPREAD, figures.ADDED, figures.CALL_BYTES, figures.LOST),
    (
        PLAIN,
        Measure("onnxruntime", traced(0), RUNS, base=PLAIN.name),
        Measure("onnxruntime, nodes", traced(NODES), RUNS, base=PLAIN.name),
        Measure("onnxruntime, own profile", own_profile, RUNS, base=PLAIN.name, peer=True),
    ),
    f"A model of {NODES} small nodes, run from Python. The time includes writing and reading the profile.",
)
