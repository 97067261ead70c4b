"""Everything that scripts/bench measures, with its targets. Another route, workload or setting is another row."""

from dataclasses import replace

from . import counting, figures, mpi, ort, processes, python_functions, python_ranges, pytorch, ranks, readers
from .contenders import floor, idle_libtrace, libtrace, uftrace, untraced
from .figures import BYTES, CPU, LOST, PEAK, SPREAD, TO_FLOOR, WALL
from .lttng import lttng
from .results import Measure, Table, Target
from .tracy import tracy

PAIRS = 20_000_000
SOME = PAIRS // 5
FEWER = PAIRS // 10
WITH_GAPS = 500_000
PACED = 60_000_000  # a minute, so that the kernel writes the ring back
LOOK_UPS = 100_000  # short, so that neighbouring runs meet the same noise
SPAWNS = 150
DEMO_RUNS = 4
MPI_CALLS = 900_000
LAMMPS_STEPS = 1000
LOCKS = 100_000

COST = (figures.PAIRS, WALL, SPREAD, TO_FLOOR, CPU, BYTES, LOST, PEAK)
LIKE_LINKED = Target(WALL, 1.15, "libtrace")


def times_floor(bound: float) -> Target:
    return Target(WALL, bound, "floor")


def with_flat_memory(row: Measure) -> tuple[Measure, Measure]:
    """The row, and one a tenth as long whose memory it must match, give or take noise."""
    short = replace(row, name=f"{row.name} 1/10", pairs=row.pairs // 10, targets=())
    return replace(row, targets=(*row.targets, Target(PEAK, 1.1, short.name))), short


def look_ups(scope: str) -> tuple[Measure, Measure]:
    plain = Measure(f"look-up {scope}, untraced", untraced, LOOK_UPS, (f"look-up-{scope}",), base=None)
    target = Target(figures.LOOK_UP, 1.15, plain.name)
    return plain, replace(plain, name=f"look-up {scope}", contender=idle_libtrace, base=plain.name, targets=(target,))


def mpi_call(workload: str) -> tuple[Measure, Measure, Measure]:
    name = f"mpi {workload}"
    plain = Measure(f"{name}, untraced", mpi.untraced, MPI_CALLS, (workload,), "tests/bench_mpi", base=None)
    peer = replace(plain, name=f"{name}, eztrace", contender=mpi.eztrace, base=plain.name, peer=True)
    targets = (
        Target(figures.ADDED, 2.5, "floor", over_figure=WALL),
        Target(figures.ADDED, 0.5, peer.name),
        Target(figures.CALL_BYTES, 8),
    )
    return plain, replace(plain, name=name, contender=mpi.libtrace, base=plain.name, targets=targets), peer


PEERS = Table(
    "A push and a pop",
    COST,
    (
        Measure("untraced", untraced, PAIRS),
        Measure("floor", floor, PAIRS),
        *with_flat_memory(
            Measure(
                "libtrace", libtrace(), PAIRS, targets=(times_floor(1.25), Target(CPU, 2.2, "floor"), Target(BYTES, 2))
            )
        ),
        Measure("tracy", tracy, FEWER, peer=True, targets=(Target(WALL, 2.5, "libtrace", at_least=True),)),
        Measure("lttng-ust", lttng, FEWER, peer=True, targets=(Target(WALL, 8, "libtrace", at_least=True),)),
        Measure("uftrace", uftrace, FEWER // 2, peer=True),
    ),
    """\
ns/pair: wall time on the calling thread. spread: the slowest run less the fastest.
CPU: all threads from start to exit, with a peer's daemon or recorder. peak: resident memory of the process.
lost: events that the tracer's own reader did not find, in the worst run.
Tracy only queues in memory, since no viewer is connected: it writes nothing, and its losses are unknown.""",
)

ROUTES = Table(
    "Other routes and settings",
    COST,
    (
        Measure("roctx by dlsym", libtrace(), PAIRS, ("dlsym",), targets=(LIKE_LINKED,)),
        Measure("nvtx injection", libtrace(), PAIRS, ("nvtx",), targets=(LIKE_LINKED,)),
        Measure("two threads", libtrace(), PAIRS, ("threads",), threads=2, targets=(times_floor(2.5),)),
        Measure("onnxifi by dlsym", libtrace(), SOME, ("onnxifi",), targets=(times_floor(2),)),
        Measure("four annotations", libtrace(), FEWER, ("annotated",), targets=(times_floor(4),)),
        Measure("paused", libtrace(keeps_all=False, start="paused"), PAIRS, targets=(times_floor(1),)),
        Measure(
            "flight, trigger armed",
            libtrace(keeps_all=False, mode="flight", trigger="request>50ms"),
            PAIRS,
            targets=(Target(WALL, 1.1, "libtrace"),),
        ),
    ),
    "two threads: each makes all the pairs. Wall time is divided by one thread's pairs, CPU and bytes by all.",
)

NAMES = Table(
    "Harder names",
    COST,
    (
        *with_flat_memory(
            Measure("pytorch", libtrace(), FEWER, ("pytorch",), targets=(times_floor(3), Target(BYTES, 16)))
        ),
        *with_flat_memory(Measure("unique", libtrace(), FEWER, ("unique",))),
        Measure("random, floor", floor, SOME, ("random",), base="random, floor"),
        Measure("random", libtrace(), SOME, ("random",), base="random, floor"),
    ),
    """\
pytorch: 200 bytes, each unique. unique: 24 bytes, each unique. Making the name is part of their time.
random: 4 to 96 bytes, in random order, from one reused buffer; divided by the floor on that same work.""",
)

GAPS = Table(
    "Random names, with work between events",
    (figures.PAIRS, WALL, SPREAD, figures.ADDED, CPU, BYTES, LOST),
    (
        Measure("gaps, untraced", untraced, WITH_GAPS, ("gaps",), base=None),
        Measure("gaps, floor", floor, WITH_GAPS, ("gaps",), base="gaps, untraced"),
        Measure("gaps", libtrace(), WITH_GAPS, ("gaps",), base="gaps, untraced"),
    ),
    "added: a pair's time less the untraced one's. Up to 1,024 multiplications follow each event.",
    turns=2,
)

PACED_FLOOR = Measure("paced, floor", floor, PACED, (), "tests/bench_paced", base=None)
TAIL = Table(
    "Single pairs, at a million a second",
    (figures.PAIRS, WALL, *figures.SINGLES, figures.TAIL, LOST),
    (
        PACED_FLOOR,
        replace(
            PACED_FLOOR, name="paced", contender=libtrace(), base=PACED_FLOOR.name, targets=(Target(figures.TAIL, 10),)
        ),
    ),
    "One run each. ns/pair is the pace that was kept. A pair's time includes one reading of the counter.",
    once=True,
)

PROCESSES = Table(
    "Whole processes, from spawn to exit",
    (figures.SPAWNS, figures.WITHOUT, figures.WITH, figures.LIFETIME, figures.SLOWDOWN, LOST),
    tuple(
        Measure(name, contender, runs, arguments, program, base=None, targets=(target,))
        for name, contender, runs, program, arguments, target in (
            ("no traced library", processes.no_call, SPAWNS, "/bin/true", (), Target(figures.LIFETIME, 1.1)),
            ("no traced call", processes.no_call, SPAWNS, "tests/bench_brief", (), Target(figures.LIFETIME, 1.1)),
            ("one pair", processes.one_pair, SPAWNS, "tests/bench_brief", ("pair",), Target(figures.LIFETIME, 2.5)),
            ("demo server", processes.demo, DEMO_RUNS, "examples/demo-server", (), Target(figures.SLOWDOWN, 1)),
        )
    ),
    """\
Runs with and without libtrace take turns. Without is untraced, or for the first two under an empty preload.
no traced library: /bin/true. no traced call: a program that is linked to a ROCTX library.
slowdown: the median over neighbouring runs, with its 95% interval. One that spans its target is inconclusive.""",
)

UNRELATED = Table(
    "dlsym of an unrelated name",
    (figures.LOOK_UP, SPREAD, figures.TO_UNTRACED),
    (*look_ups("handle"), *look_ups("default")),
    "Functions of the C library, found on its handle and with RTLD_DEFAULT.",
    turns=20,
)

READING = Table(
    "Reading",
    (figures.PAIRS, figures.EVENT_RATE, figures.RANGE_RATE, SPREAD, CPU, LOST),
    (
        Measure("babeltrace2", readers.babeltrace, SOME, base=None, peer=True),
        Measure(
            "tracectl report",
            readers.report,
            SOME,
            base=None,
            targets=(Target(figures.EVENT_RATE, 40, "babeltrace2", at_least=True),),
        ),
        Measure(
            "python", readers.data_frame, SOME, base=None, targets=(Target(figures.RANGE_RATE, 10, at_least=True),)
        ),
    ),
    """\
A push and a pop are two events, and one range. babeltrace2 reads LTTng's trace of the same work into its dummy sink.
Commands are timed from start to exit. python: libtrace.read() into a DataFrame, the faster of two calls.""",
)

MPI = Table(
    "An MPI call",
    (figures.CALLS, figures.CALL_WALL, SPREAD, figures.ADDED, figures.CALL_CPU, figures.CALL_BYTES, LOST),
    tuple(row for workload in ("Iprobe", "Sendrecv", "Allreduce", "Irecv-Send-Wait") for row in mpi_call(workload)),
    """\
One rank of Open MPI, with one double. Iprobe finds nothing, and messages go to the rank itself.
added: a call's time on the calling thread, less the untraced one's. CPU includes MPI_Init and MPI_Finalize.
EZTrace's losses are not counted.""",
)

LAMMPS = Table(
    "LAMMPS, from mpirun's start to its exit",
    (figures.SPAWNS, figures.WITHOUT, figures.WITH, figures.SLOWDOWN, figures.CALL_BYTES, LOST),
    (
        Measure(
            "lammps",
            mpi.lammps,
            LAMMPS_STEPS,
            base=None,
            targets=(Target(figures.SLOWDOWN, 1), Target(figures.CALL_BYTES, 8)),
        ),
    ),
    f"The example `melt`, for {LAMMPS_STEPS:,} steps on {mpi.LAMMPS_RANKS} ranks. Traced and untraced runs take turns.",
)

INSTRUCTIONS = Table(
    "Instructions",
    (figures.BASELINE, figures.COUNTED, figures.MORE),
    tuple(
        Measure(name, contender, LOCKS, arguments, program, base=None, targets=(Target(figures.MORE, bound),))
        for name, contender, program, arguments, bound in (
            ("lock, pthread off", counting.locks("-pthread"), "tests/bench_locks", (), 0),
            ("lock, pthread on", counting.locks("+pthread"), "tests/bench_locks", (), 10),
            ("start-up of true", counting.start_up, "/bin/true", (), 20_000),
            ("start-up of bash", counting.start_up, "/bin/bash", ("--norc", "-c", ":"), 20_000),
        )
    ),
    """\
lock: an uncontended lock and unlock, with its loop. The baseline is untraced.
start-up: what a preload adds to a whole process, over an empty one. The baseline is release 0.1.0.""",
    once=True,
)

TABLES = (
    *(PEERS, ROUTES, NAMES, GAPS, TAIL, PROCESSES, UNRELATED, READING, MPI, LAMMPS, ranks.TABLE),
    python_functions.TABLE,
    python_ranges.TABLE,
    *pytorch.TABLES,
    ort.TABLE,
    INSTRUCTIONS,
)
MEASURES = {row.name: row for table in TABLES for row in table.rows}
