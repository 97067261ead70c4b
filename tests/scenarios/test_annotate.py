"""Python programs that annotate themselves. Each must print the same with and without the preload."""

import textwrap
from pathlib import Path

import pytest
from exact_times import FAKE_CLOCK, MS
from harness import PYTHON, SOURCE, events, library, losses, report, run, trace

PRELUDE = f"""
import sys
sys.path.insert(0, {str(SOURCE / "scripts")!r})
import libtrace
"""
# idle(ms) is the only thing that moves the fake clock.
CLOCK = """
import asyncio, contextlib, ctypes
def idle(ms):
    ctypes.CDLL(None).fake_clock_advance(ctypes.c_int64(ms * 1000000), False)
async def take_turns(ms):
    await asyncio.sleep(0)
    idle(ms)
"""


def python(source, before=""):
    return [PYTHON, "-BI", "-c", PRELUDE + before + textwrap.dedent(source)]


def recorded(source, *fields):
    trace(python(source))
    assert not losses(report())
    return [tuple(event.get(field) for field in fields) for event in events()]


def timed(source):
    """Each range as (name, async, milliseconds)."""
    result = run(python(source, CLOCK), traced=True, **FAKE_CLOCK)
    assert (result.returncode, result.stderr) == (0, "")
    assert not losses(report())
    return [(e["name"], e["async"], round(e["dur_ns"] / MS)) for e in events() if e["type"] == "range"]


def test_ranges_marks_and_counters():
    source = """
        def train():
            with libtrace.range(), libtrace.range("load", batch=8, name="x"), libtrace.range(name="keyword"):
                libtrace.mark("ready", cached=True)
            libtrace.counter("queue", waiting=3, running=1)
            libtrace.counter("loss", 0.0)
        train()
    """
    assert recorded(source, "type", "cat", "name", "depth", "args") == [
        ("range", "user", "train", 0, {}),
        ("range", "user", "load", 1, {"batch": 8, "name": "x"}),
        ("range", "user", "keyword", 2, {}),
        ("mark", "user", "ready", None, {"cached": True}),
        ("counter", "user", "queue", None, {"waiting": 3, "running": 1}),
        ("counter", "user", "loss", None, {"value": 0}),
    ]


def test_untraced_it_loads_nothing_and_touches_nothing():
    source = """
        class Untouchable:
            def __str__(self):
                sys.exit("converted")
        def function():
            pass
        with libtrace.range("a", value=Untouchable()):
            libtrace.mark("b", value=Untouchable())
            libtrace.counter("c", Untouchable())
        print(libtrace.range(function) is function, {"numpy", "pandas", "asyncio"} & set(sys.modules))
        print("libtrace-reader" in open("/proc/self/maps").read())
    """
    result = run(python(source))
    assert (result.stdout, result.stderr, list(Path().iterdir())) == ("True set()\nFalse\n", "", [])


def test_decorators_keep_the_function():
    source = """
        import functools, inspect, pickle
        @libtrace.range
        def countdown(n, *, step=1):
            "Its manual."
            return n and countdown(n - step) + 1
        class Model:
            @libtrace.range("named", layer=2)
            def method(self): return self.static()
            @libtrace.range(layer=3)
            @staticmethod
            def static(): return 4
            @libtrace.range
            @classmethod
            def make(cls): return cls()
        print(countdown(1), Model.make().method(), libtrace.range(functools.partial(max, 1))(2))
        print(countdown.__doc__, inspect.signature(countdown), pickle.loads(pickle.dumps(countdown)) is countdown)
        print(b"libtrace" in pickle.dumps(libtrace.range), *inspect.signature(libtrace.range).parameters)
        try:
            libtrace.range(Model)
        except TypeError as error:
            libtrace.mark(error)
    """
    assert recorded(source, "name", "depth", "args") == [
        ("countdown", 0, {}),
        ("countdown", 1, {}),
        ("Model.make", 0, {}),
        ("named", 0, {"layer": 2}),
        ("Model.static", 1, {"layer": 3}),
        ("partial", 0, {}),
        ("libtrace.range decorates functions, and Model is a class", None, {}),
    ]


def test_an_exception_ends_its_ranges_and_goes_on():
    source = """
        @libtrace.range
        def fail():
            with libtrace.range("inside"):
                raise KeyboardInterrupt
        try:
            fail()
        except KeyboardInterrupt:
            with libtrace.range("after"):
                pass
    """
    assert recorded(source, "name", "depth") == [("fail", 0), ("inside", 1), ("after", 0)]


def check_values(expected, before=""):
    """`expected` maps expressions to what is recorded for them."""
    calls = "".join(f"libtrace.mark('m', v={expression})\n" for expression in expected)
    found = [repr(args["v"]) for args, in recorded(before + calls, "args")]
    assert dict(zip(expected, found)) == {expression: repr(value) for expression, value in expected.items()}


def test_values():
    numbers = {repr(number): number for number in (0, -1, -(2**63), 2**63 - 1, 2**63, 2**64 - 1, -0.25, 1e300, True)}
    others = {"2**64": str(2**64), "-2**63 - 1": str(-(2**63) - 1), "None": "None", "[1, 'a']": "[1, 'a']"}
    others.update({"''": "", "Broken()": "<Broken>", "float('nan')": "NaN", "__import__('signal').SIGINT": 2})
    check_values({**numbers, **others}, "class Broken:\n def __str__(self): return 1 / 0\n")


def test_numpy_values():
    if run([PYTHON, "-I", "-c", "import numpy"]).returncode:
        pytest.skip("this Python has no NumPy")
    numbers = {"int8(-3)": -3, "uint64(2**64 - 1)": 2**64 - 1, "float32(0.5)": 0.5, "bool_(False)": False}
    others = {"datetime64('2001-02-03')": "2001-02-03", "arange(2)": "[0 1]", "longdouble(1.5)": 1.5}
    others.update({"array(7)": 7, "array(0.25, float16)": 0.25, "array('a')": "a"})
    others.update({"array([7])": "[7]", "ma.masked": "--"})
    check_values({**numbers, **others}, "from numpy import *\n")


def test_any_text_is_recorded():
    source = r"""
        text = "é\0\udc80\ud800😀"
        with libtrace.range(text, **{text: text}):
            libtrace.mark("x" * 9999, long="é" * 9999)
            libtrace.mark(7, **{f"k{i}": i for i in range(100)})
    """
    text = r"é\x00\udc80\ud800😀"
    assert recorded(source, "name", "args") == [
        (text, {text: text}),
        ("x" * 4096, {"long": "é" * 2048, "truncated": True}),
        ("7", {**{f"k{i}": i for i in range(64)}, "truncated": True}),
    ]


def test_threads_share_a_range():
    source = """
        import threading
        sys.setswitchinterval(1e-6)
        shared, together = libtrace.range("shared"), threading.Barrier(4)
        def nested():
            with shared, libtrace.range("inner"):
                yield_to_others()
        def suspended():
            with shared:
                yield yield_to_others()
        def work():
            for _ in range(200):
                nested(), list(suspended())
        yield_to_others = together.wait
        threads = [threading.Thread(target=work) for _ in range(4)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
    """
    found = recorded(source, "tid", "name", "async", "depth")
    for tid in {event[0] for event in found}:
        own = [event[1:] for event in found if event[0] == tid]
        assert own == [("shared", False, 0), ("inner", False, 1), ("shared", True, 0)] * 200
    assert len(found) == 2400


WAYS = {
    "block": "async def task(ms):\n with libtrace.range('task'): await take_turns(ms)",
    "shared": "shared = libtrace.range('task')\nasync def task(ms):\n with shared: await take_turns(ms)",
    "decorator": "@libtrace.range\nasync def task(ms): await take_turns(ms)",
    "exit stack": "async def task(ms):\n with contextlib.ExitStack() as stack:\n"
    "  stack.enter_context(libtrace.range('task')); await take_turns(ms)",
    "contextmanager": "@contextlib.contextmanager\ndef timer():\n with libtrace.range('task'): yield\n"
    "async def task(ms):\n with timer(): await take_turns(ms)",
}


@pytest.mark.parametrize("way", WAYS)
def test_tasks_that_overlap_get_their_own_times(way):
    """The first task begins at 0 and ends at 5, and the second lasts from 1 to 25."""
    main = """
        async def late(ms):
            idle(1)
            await task(ms)
        async def main():
            await asyncio.gather(task(4), late(20))
        asyncio.run(main())
    """
    assert timed(WAYS[way] + textwrap.dedent(main)) == [("task", True, 5), ("task", True, 24)]


def test_a_generator_does_not_end_its_consumers_range():
    source = """
        @libtrace.range
        def batches():
            with libtrace.range("epoch"):
                yield idle(1)
            idle(2)
        @contextlib.contextmanager
        def timer():
            with libtrace.range("consume"):
                yield
        source = batches()
        idle(100)
        next(source)
        with timer():
            idle(10), list(source), idle(30)
    """
    assert timed(source) == [("batches", True, 13), ("epoch", True, 11), ("consume", False, 42)]


def test_generators_and_coroutines_keep_their_protocols():
    source = """
        import asyncio, inspect
        @libtrace.range("generator", batch=8)
        def generator():
            try:
                print((yield 1))
                yield 2
            except KeyError:
                return 3
        @libtrace.range
        async def stream():
            try:
                print((yield 4))
                yield 5
            except KeyError:
                yield 6
            finally:
                await asyncio.sleep(0)
                print("closed")
        @libtrace.range
        async def forever():
            await asyncio.Event().wait()
        async def main():
            global abandoned
            whole, closed, abandoned = stream(), stream(), stream()
            print(await whole.asend(None), await whole.asend("sent"), await whole.athrow(KeyError()))
            print([item async for item in whole], await closed.asend(None), await closed.aclose())
            await abandoned.asend(None)
            asyncio.create_task(forever())
            await asyncio.sleep(0)
        steps = generator()
        print(next(steps), steps.send("sent"))
        try:
            steps.throw(KeyError())
        except StopIteration as stop:
            print(stop.value)
        asyncio.run(main())
        print(inspect.isgeneratorfunction(generator), inspect.isasyncgenfunction(stream))
        print(inspect.iscoroutinefunction(forever))
    """
    assert recorded(source, "type", "name", "args") == [
        ("range", "generator", {"batch": 8}),
        *[("range", "stream", {})] * 3,
        ("range", "forever", {}),
    ]


def test_async_ranges_beside_a_roctx_library():
    source = f"""
        import ctypes
        def steps():
            with libtrace.range("ours"):
                yield
        for _ in steps():
            roctx = ctypes.CDLL({str(library("roctx"))!r})
            roctx.roctxRangeStop(roctx.roctxRangeStartA(b"theirs"))
            idle(3)
    """
    assert timed(source) == [("ours", True, 3), ("theirs", True, 0)]


def test_a_range_that_another_thread_ends_is_popped_by_its_own():
    source = """
        import threading
        with libtrace.range("outer"):
            stack = contextlib.ExitStack()
            stack.enter_context(libtrace.range("handed over"))
            thread = threading.Thread(target=stack.close)
            idle(1), thread.start(), thread.join()
            with libtrace.range("next"):
                idle(2)
    """
    assert timed(source) == [("outer", False, 3), ("handed over", False, 1), ("next", False, 2)]


def test_a_range_that_is_still_held_is_not_used_again():
    source = """
        first, second = libtrace.range("same"), libtrace.range("same")
        first.__enter__(), idle(1), second.__enter__(), idle(2), first.__exit__(None, None, None)
        idle(4), second.__exit__(None, None, None)
    """
    assert timed(source) == [("same", True, 3), ("same", True, 6)]


def test_modules_that_it_waits_for_are_imported_as_ever():
    Path("greenlet.py").write_text("print(type(__loader__).__name__, __spec__.loader is __loader__)")
    assert trace(python("sys.path.insert(0, '.'); import greenlet")).stdout == "SourceFileLoader True\n"


def test_shutdown_ends_what_is_suspended():
    source = """
        def suspended():
            with libtrace.range("suspended"):
                yield
        kept = suspended()
        next(kept), idle(5)
    """
    assert timed(source) == [("suspended", True, 5)]
