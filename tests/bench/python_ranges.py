"""What the Python package's annotations cost, beside an empty context manager."""

from dataclasses import replace
from pathlib import Path

from .contenders import lost_events
from .figures import CALL_WALL, CALLS, LOST, SPREAD
from .python_functions import CONDA, ENVIRONMENTS
from .results import Measure, Table, Target
from .running import SOURCE, Job, Sample, Skipped, timed

COUNT = 500_000
WORKLOAD = Path(__file__).with_name("python_blocks.py")
BLOCK = "with libtrace.range('load'): pass"
# Measured on one version.
OTHERS = {
    "range with a value": "with libtrace.range('load', batch=8): pass",
    "decorated call of a coroutine": "async:await decorated_coroutine()",
    "decorated call": "decorated()",
    "mark": "libtrace.mark('a')",
    "counter": "libtrace.counter('q', 0.5)",
}


def untraced(job: Job, **variables: str | Path) -> Sample:
    environment, statement = job.arguments
    python = CONDA / environment / "bin/python"
    if not python.exists():
        raise Skipped(f"`scripts/setup {environment.partition('-')[0]}` gets this Python")
    return timed([python, "-B", WORKLOAD, str(job.pairs), statement], PYTHONPATH=SOURCE / "scripts", **variables)


def traced(job: Job) -> Sample:
    sample = untraced(job, LD_PRELOAD=job.build / "libtrace.so", LIBTRACE_OUT=job.out)
    is_range = "libtrace.range" in job.arguments[1] or "decorated" in job.arguments[1]
    return replace(sample, lost_events=lost_events(job, job.pairs if is_range else None))


def both(version: str, name: str, statement: str, *targets: Target) -> tuple[Measure, Measure]:
    row = Measure(f"package {version} {name}", traced, COUNT, (ENVIRONMENTS[version], statement), base=None)
    row = replace(row, targets=targets)
    return replace(row, name=f"{row.name}, untraced", contender=untraced), row


def rows(version: str) -> tuple[Measure, ...]:
    made, _ = both(version, "empty, made", "with Empty(): pass")
    ready, _ = both(version, "empty", "with empty: pass")
    others = [row for name in OTHERS for row in both(version, name, OTHERS[name])] if version == "3.12" else []
    floor, _ = both(version, "variable", "variable.set(1); variable.set(None)")
    target = Target(CALL_WALL, 2, ready.name)
    return (made, ready, *both(version, "range", BLOCK, target), floor,
            *both(version, "range in a coroutine", f"async:{BLOCK}", target), *others)


TABLE = Table(
    "The Python package",
    (CALLS, CALL_WALL, SPREAD, LOST),
    tuple(row for version in ("3.11", "3.12", "3.13", "3.14") for row in rows(version)),
    """\
A statement, with its loop, in CPU time of the calling thread.
empty: `with` on an object whose __enter__ and __exit__ are empty Python methods.
made: the same, with the object made each time. range: `with libtrace.range("load")`.
variable: a ContextVar is set twice, as it is for a range in a coroutine.""",
)
