"""libtrace.capture(), in an interpreter that was started without the preload. The programs assert for themselves."""

import os
import re
import textwrap
from pathlib import Path

import pytest
from compiling import build
from harness import BUILD, PYTHON, SANITIZE, counts, events, losses, report, run, trace_files
from python_package import READING

LIBRARY = BUILD / "libtrace-capture.so.1"
PRELUDE = """
import asyncio, ctypes, gc, os, sys, threading, warnings
import libtrace
warnings.simplefilter("error")
warnings.simplefilter("ignore", ResourceWarning)
def names(table):
    return list(table.sort_values("ts_ns").name)
def refusal(action):
    try:
        action()
    except libtrace.TraceError as error:
        return str(error)
    raise AssertionError("it was not refused")
def enter(**settings):
    with libtrace.capture(**settings):
        pass
"""


def python(source, traced=False, **variables):
    """Returns what it prints. It must leave no temporary file."""
    Path("tmp").mkdir(exist_ok=True)
    Path("program.py").write_text(PRELUDE + textwrap.dedent(source))
    needed = {key: value for key, value in READING.items() if not (traced and key == "LD_PRELOAD")}
    result = run([PYTHON, "program.py"], traced, **needed, TMPDIR=Path("tmp").absolute(), **variables)
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    assert not os.listdir("tmp")
    return result.stdout


def test_each_block_has_its_own_events_from_all_threads():
    python("""
        import pickle
        from concurrent.futures import ThreadPoolExecutor

        def work(number):
            with libtrace.range("work", number=number):
                libtrace.counter("queue", number)

        pool, environment, traces = ThreadPoolExecutor(2), dict(os.environ), []
        for block in range(3):
            pool.submit(work, -1).result()
            libtrace.mark("outside")
            with libtrace.capture(counters=0 if block else None) as trace:
                list(pool.map(work, range(block + 1)))
                libtrace.mark(f"block {block}")
                assert os.popen("env").read().count("LIBTRACE") == 1 and os.environ == environment
                assert "still running" in refusal(lambda: trace.ranges)
                assert "running already" in refusal(enter)
                assert "running already" in pool.submit(refusal, enter).result()
            traces.append(trace)
        for block, trace in enumerate(traces):
            assert sorted(trace.with_args("number").arg_number) == list(range(block + 1))
            assert names(trace.marks) == [f"block {block}"]
            assert (set(trace.counters.cat) == {"user"}) == bool(block)
            assert trace.processes.clean_exit.all() and not any(trace.losses.values())
            assert trace.ranges.equals(libtrace.read(trace.path).ranges)
        assert pickle.loads(pickle.dumps(trace)).ranges.equals(trace.ranges)
        assert "has ended" in refusal(trace.__enter__)

        for error in ValueError, KeyboardInterrupt:
            try:
                with libtrace.capture() as trace, libtrace.range("fails"):
                    raise error
            except error:
                assert names(trace.ranges[trace.ranges.counted]) == ["fails"]

        with libtrace.capture(max_size="8k") as trace:
            for i in range(20000):
                libtrace.mark("lost", noise=os.urandom(8).hex())
            warnings.simplefilter("ignore", RuntimeWarning)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            assert len(trace.marks) + trace.losses["dropped"] >= 20000
        assert [(warning.category, warning.filename) for warning in caught] == [(libtrace.LossWarning, __file__)]
    """, categories="-user")
    assert sorted(os.listdir()) == ["program.py", "tmp"]


def test_settings_are_refused_or_said():
    python("""
        assert refusal(lambda: enter(bufer=1)).startswith("'bufer' is not a setting; the settings are out, buffer")
        assert refusal(lambda: enter(buffer="lots")) == "buffer: 'lots' is not a size such as 64k or 4MiB"
        assert refusal(lambda: enter(categories=["user", "pyton"])) == "categories: 'pyton' is not a category"
        assert refusal(lambda: enter(categories="io, MPI")).endswith("`tracectl record`, can record mpi, io")
        assert refusal(lambda: enter(out="program.py/x")).endswith("not a directory; nothing is recorded")
        for _ in range(2):
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                enter(categories="+deep", start="step:2")
            said = [str(warning.message) for warning in caught]
            assert len(said) == 2 and said[0].endswith("record pthread, io") and "no range named 'step'" in said[1]
        os.chdir("tmp")
        with libtrace.capture(out="../kept", start="step:2", categories="+thread_cpu_time"):
            for step in range(3):
                with libtrace.range("step", step=step):
                    pass
        assert "pandas" not in sys.modules
    """)
    assert [(event["args"]["step"], "cpu_ns" in str(event)) for event in events(path="kept")] == [(1, True), (2, True)]
    assert list(Path("kept").iterdir()) == trace_files("kept")


CROSSING = """
    def held(name):
        with libtrace.range(name):
            yield

    @libtrace.range
    async def fetch():
        await asyncio.sleep(0)
        with_helper()

    @libtrace.range("helper")
    def with_helper():
        pass

    async def serve():
        with libtrace.range("request"):
            await asyncio.gather(fetch(), fetch())

    with libtrace.capture(out="first"):
        next(generator := held("generator"))
        (pushed := libtrace.range("pushed")).__enter__()
    with libtrace.range("around"), libtrace.capture(out="second") as trace:
        pushed.__exit__(None, None, None)
        next(generator, None)
        asyncio.run(serve())
    libtrace.mark("after")
    by_id = dict(zip(trace.ranges.id, trace.ranges.name))
    print(sorted((name, by_id.get(parent, "")) for name, parent in zip(trace.ranges.name, trace.ranges.parent)))
"""


@pytest.mark.parametrize("preloaded", [False, True])
def test_tasks_and_ranges_that_cross_a_block(preloaded):
    assert python(CROSSING, preloaded) == f"""{[*[("fetch", "request")] * 2, *[("helper", "fetch")] * 2,
                                                ("request", "")]}\n"""
    assert losses(report(path="first")) == {"open": 2}
    assert not losses(report(path="second"))
    if preloaded:
        assert counts(report()) == {"generator": 1, "pushed": 1, "around": 1, "request": 1, "fetch": 2, "helper": 2}
        assert not losses(report())


def test_functions_that_were_decorated_before_the_block():
    python("""
        import inspect

        def make(offset):
            @libtrace.range("outer", layer=1)
            @libtrace.range("inner")
            def add(a, b=2, *, c=3):
                return a + b + c + offset
            return add

        class Model(dict):
            @libtrace.range
            @classmethod
            def load(cls):
                return super().fromkeys("a")

        @libtrace.range
        def echo():
            return (yield (yield))

        @libtrace.range
        async def stream():
            yield (yield)

        async def drive():
            items = stream()
            return [await items.asend(value) for value in (None, 5)] + [item async for item in items]

        add = make(10)
        look = lambda: (str(inspect.signature(add)), add(1), add(1, c=0), Model.load(), list(echo()),
                        asyncio.run(drive()), inspect.isasyncgenfunction(stream))
        code, expected = add.__code__, look()
        for _ in range(2):
            with libtrace.capture() as trace:
                assert look() == expected
            assert names(trace.ranges) == [*["outer", "inner"] * 2, "Model.load", "echo", "stream"]
            assert (add.__code__, add.__kwdefaults__, vars(add)) == (code, {"c": 3}, {})

    """)
    python("""
        import functools
        cached = libtrace.range(functools.lru_cache(names))
        try:
            enter()
        except RuntimeWarning as warning:
            assert str(warning).endswith("their ranges are not recorded: names")
        else:
            sys.exit("nothing was said")
    """)


def test_forked_children_record_nothing_until_they_ask():
    python("""
        warnings.filterwarnings("ignore", "This process")
        with libtrace.capture() as trace:
            libtrace.mark("before")
            if child := os.fork():
                assert os.waitpid(child, 0)[1] == 0
            libtrace.mark("parent" if child else "child")
        if not child:
            assert "forked" in refusal(lambda: trace.marks)
            for _ in range(3):
                with libtrace.capture(out="child"):
                    libtrace.mark("own")
            sys.exit()
        assert len(os.listdir("/proc/self/task")) == 1
        if not (child := os.fork()):
            with libtrace.capture(out="later"):
                libtrace.mark("later")
            sys.exit()
        assert os.waitpid(child, 0)[1] == 0
        assert names(trace.marks) == ["before", "parent"] and os.listdir(trace.path.parent) == [trace.path.name]
    """)
    assert counts(report(path="child"), "marks") == {"own": 3}
    assert counts(report(path="later"), "marks") == {"later": 1}


def test_many_captures_beside_busy_threads_leave_nothing():
    """The threads do not hold the GIL, so a capture ends amid their records."""
    source = """
        #include <stddef.h>
        volatile int stop;
        void spin(void (*emit)(int, const char *, void *, size_t))
        {
            while (!stop)
                emit(1, "spin", NULL, 0), emit(2, NULL, NULL, 0);
        }
    """
    build("spin.so", source, "-shared", "-fPIC")
    python(f"""
        spinner, emit = ctypes.CDLL("./spin.so"), ctypes.CDLL("{LIBRARY}").libtrace_emit
        threads = [threading.Thread(target=spinner.spin, args=[emit]) for _ in range(2)]
        for thread in threads:
            thread.start()
        held = lambda: (len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task")))
        before = held()
        for _ in range(30):
            with libtrace.capture(out="out", buffer="64k"):
                libtrace.mark("own")
            assert held() == before
        ctypes.c_int.in_dll(spinner, "stop").value = 1
        for thread in threads:
            thread.join()
        # One ring file for each thread that may not have recorded since, and the last two.
        assert len({{line.split()[4] for line in open("/proc/self/maps") if ".ring" in line}}) <= 4
    """)
    summary = report(path="out")
    assert counts(summary, "marks") == {"own": 30} and set(losses(summary)) <= {"open"}


def test_exit_within_a_block():
    python("""
        libtrace.capture(out="out").__enter__()
        libtrace.mark("last")
    """)
    python("libtrace.capture().__enter__()")
    assert counts(report(path="out"), "marks") == {"last": 1} and list(Path("out").iterdir()) == trace_files("out")


def test_python_functions_and_runtime():
    python("""
        import json

        def square(x):
            return x * x

        def work():
            square(2)
            json.dumps(1)
            gc.collect()

        gc.disable()
        callbacks, traces = list(gc.callbacks), []
        for settings in {}, {"python_modules": "json"}, {"categories": "python_runtime"}, {}:
            with libtrace.capture(**{"categories": "python", **settings}) as trace:
                work()
            work()
            traces.append(trace)
            assert gc.callbacks == callbacks
        seen = [names(trace.ranges) for trace in traces]
        assert seen == [["work", "square"], ["dumps", "JSONEncoder.encode", "JSONEncoder.iterencode"], ["gc"],
                        ["work", "square"]], seen

        def interrupt():
            global is_spinning
            while not is_spinning:
                os.stat(".")
            is_spinning = False

        import importlib._bootstrap as bootstrap
        loader, is_spinning = bootstrap._find_and_load_unlocked, False
        with libtrace.capture(categories="python_runtime") as trace:
            import colorsys
            (thread := threading.Thread(target=interrupt)).start()
            is_spinning = True
            while is_spinning:
                pass
            thread.join()
        assert set(trace.ranges.name) == {"import colorsys", "GIL wait"}, set(trace.ranges.name)
        assert not any(trace.losses.values())
        assert bootstrap._find_and_load_unlocked is loader
    """)


def initial_exec_library(size):
    source = f"""
        __thread __attribute__((tls_model("initial-exec"))) char room[{size}];
        char *get(void) {{ return room; }}
    """
    return build(f"tls{size}.so", source, "-shared", "-fPIC")


@pytest.mark.deselect_if(SANITIZE, reason="a sanitizer has storage and exports of its own")
def test_it_takes_no_static_tls():
    """Libraries of halving sizes fill the loader's reserve to the last byte."""
    sizes = [1 << power for power in range(12, -1, -1)]
    fill = f"""
        def fill():
            for size, path in zip({sizes}, {[initial_exec_library(size) for size in sizes]}):
                try:
                    ctypes.CDLL(path)
                    print(size)
                except OSError as error:
                    assert "static TLS" in str(error)

        def record():
            with libtrace.capture(out="out", categories="+python,+python_runtime"):
                libtrace.mark("recorded")
    """
    fitting = python(f"{fill}\n        fill()")
    assert 0 < len(fitting.split()) < len(sizes)
    assert python(f"{fill}\n        record(); fill()") == fitting
    assert python(f"{fill}\n        fill(); record()") == fitting
    assert counts(report(path="out"), "marks") == {"recorded": 2}

    tables = run(["readelf", "--wide", "--dynamic", "--dyn-syms", LIBRARY]).stdout
    exports = re.findall(r"GLOBAL +DEFAULT +\d+ (\S+)", tables)
    assert "STATIC_TLS" not in tables and exports and all(name.startswith("libtrace_") for name in exports)
