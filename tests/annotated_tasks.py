"""Annotated programs with tasks, and the tree that each must give. They run on every Python that is supported.

A tree is a list of lines, "path;of;names MILLISECONDS values", in which a pushed range's name is in brackets. Only
idle(ms) moves the clock. op() pushes a range as a library in C would, such as PyTorch.
"""

import json
import sqlite3
import textwrap

from exact_times import FAKE_CLOCK, MS
from harness import OUT, PYTHON, SOURCE, losses, report, run, tracectl

PRELUDE = f"""
import asyncio, contextlib, ctypes, functools, gc, sys, threading
sys.path.insert(0, {str(SOURCE / "scripts")!r})
import libtrace
from libtrace import range as span
program = ctypes.PyDLL(None)
is_traced = hasattr(program, "libtrace_emit")
def idle(ms):
    is_traced and program.fake_clock_advance(ctypes.c_int64(ms * 1000000), False)
def op(name="op"):
    is_traced and program.libtrace_emit(1, name.encode(), None, ctypes.c_size_t(0))
    idle(1)
    is_traced and program.libtrace_emit(2, None, None, ctypes.c_size_t(0))
def turn():
    return asyncio.sleep(0)
def on_a_thread(function, *arguments):
    thread = threading.Thread(target=function, args=arguments)
    thread.start(), thread.join()
"""


def tree_of(source, python=PYTHON):
    """The program must also print the same as untraced, and give no warning."""
    command = [python, "-BI", "-Wdefault", "-c", PRELUDE + textwrap.dedent(source)]
    untraced, traced = run(command), run(command, traced=True, **FAKE_CLOCK)
    assert (untraced.returncode, untraced.stderr) == (0, "")
    assert (traced.returncode, traced.stderr, traced.stdout) == (0, "", untraced.stdout)
    assert losses(report()) == {}
    tracectl("export", OUT, "-o", "tree.sqlite")
    query = "SELECT ts_ns, parent_ts_ns, name, async, dur_ns, open, args FROM ranges ORDER BY ts_ns"
    paths, lines = {}, []
    for start, parent, name, is_async, ns, is_open, values in sqlite3.connect("tree.sqlite").execute(query):
        # A thread's events at one instant are a nanosecond apart. Two threads' parents need an idle() between them.
        paths[start] = (f"{paths[parent]};" if parent else "") + (name if is_async else f"[{name}]")
        shown = [f"{key}={value}" for key, value in json.loads(values or "{}").items()]
        lines.append(" ".join([paths[start], "open" if is_open else str(round(ns / MS)), *shown]))
    return sorted(lines)


def check(case, python=PYTHON):
    source, expected = case
    assert tree_of(source, python) == sorted(filter(None, map(str.strip, expected.splitlines())))


CASES = {}

CASES["tasks and threads"] = """
    @span
    def parse(): idle(1)
    async def fetch(ms):
        with span("fetch"):
            await turn()
            parse(), op(), idle(ms)
    async def bare():
        parse()
    async def request(name):
        with span(name):
            await asyncio.gather(fetch(1), asyncio.create_task(fetch(2)), bare())
    async def main():
        await asyncio.gather(request("a"), request("b"))
        with span("c"):
            idle(1)
            await asyncio.to_thread(parse)
            idle(1)
        parse()
    asyncio.run(main())
""", """
    a 16
    a;fetch 6
    a;fetch 9
    a;[parse] 1
    a;fetch;[parse] 1
    a;fetch;[parse] 1
    a;fetch;[op] 1
    a;fetch;[op] 1
    b 16
    b;fetch 12
    b;fetch 15
    b;[parse] 1
    b;fetch;[parse] 1
    b;fetch;[parse] 1
    b;fetch;[op] 1
    b;fetch;[op] 1
    c 3
    c;[parse] 1
    [parse] 1
"""

CASES["helpers"] = """
    shared = span("held")
    def begin(): shared.__enter__()
    def end(): shared.__exit__(None, None, None)
    def add(stack): stack.enter_context(shared)
    class Timer:
        def __enter__(self): begin()
        def __exit__(self, *error): end()
    @contextlib.contextmanager
    def timer():
        with shared: yield
    @contextlib.asynccontextmanager
    async def async_timer():
        with shared: yield
    async def work(way):
        await turn()
        op(way)
    async def explicit():
        begin(); await work("explicit"); end()
    async def stack():
        with contextlib.ExitStack() as held:
            add(held); await work("stack")
    async def async_stack():
        async with contextlib.AsyncExitStack() as held:
            await held.enter_async_context(async_timer()); await work("async_stack")
    async def wrapped():
        with Timer(): await work("wrapped")
    async def generator():
        with timer(): await work("generator")
    async def async_generator():
        async with async_timer(): await work("async_generator")
    async def main():
        await asyncio.gather(explicit(), stack(), async_stack(), wrapped(), generator(), async_generator())
    asyncio.run(main())
    with timer(), contextlib.ExitStack() as held:
        add(held), op()
""", """
    held 1
    held;[explicit] 1
    held 2
    held;[stack] 1
    held 3
    held;[async_stack] 1
    held 4
    held;[wrapped] 1
    held 5
    held;[generator] 1
    held 6
    held;[async_generator] 1
    [held] 1
    [held];[held] 1
    [held];[held];[op] 1
"""

CASES["wrappers of coroutines"] = """
    import inspect, warnings
    def logged(function):
        @functools.wraps(function)
        def wrapper(*arguments):
            idle(1)
            return function(*arguments)
        return wrapper
    def unnamed(function):
        return lambda *arguments: function(*arguments)
    async def work(name):
        await turn()
        with span("inner"): await turn()
        op(name), libtrace.set_values(by=name)
        return name
    handler, other = span("handler")(logged(work)), span("other")(unnamed(work))
    @span
    def surprise(): return work("surprise")
    async def main():
        with span("request"):
            task = asyncio.create_task(handler("task"))
            op("creator")
            print(await task, await other("awaited"))
            op("after")
        await surprise(), await surprise()
        cancelled = asyncio.create_task(other("cancelled"))
        cancelled.cancel()
        await asyncio.wait([cancelled])
    print(asyncio.run(handler("run")))
    asyncio.run(main())
    closed = other("closed")
    print(inspect.iscoroutine(closed), closed.__qualname__, closed.close())
    del closed
    with warnings.catch_warnings(record=True) as caught:
        other("forgotten"), gc.collect()
    print([str(warning.message) for warning in caught])
""", """
    handler 2 by=run
    handler;inner 0
    handler;[run] 1
    request 5
    request;[creator] 1
    request;[after] 1
    request;handler 3 by=task
    request;handler;inner 0
    request;handler;[task] 1
    request;other 1 by=awaited
    request;other;inner 0
    request;other;[awaited] 1
    [surprise] 0
    surprise 1 by=surprise
    surprise;inner 0
    surprise;[surprise] 1
    surprise 1 by=surprise
    surprise;inner 0
    surprise;[surprise] 1
    other 0 awaited=False
    other 0 awaited=False
    other 0 awaited=False
"""

CASES["generators"] = """
    def numbers():
        with span("numbers"): yield 1
    async def fetch():
        with span("fetch"): await turn()
    @span
    async def stream():
        await fetch()
        with span("encode"):
            (span("pushed")(idle))(1)
        yield 1
        libtrace.set_values(tokens=2)
        await fetch()
    async def main():
        with span("request"):
            plain, steps = numbers(), stream()
            next(plain), await steps.__anext__()
            op(), await asyncio.create_task(fetch())
            with span("consume"):
                [item async for item in steps], list(plain)
        @span
        async def alone():
            yield span("pushed")(idle)(1)
        await asyncio.create_task(consume(alone()))
    async def consume(steps):
        [item async for item in steps]
    asyncio.run(main())
""", """
    main.<locals>.alone 1
    main.<locals>.alone;[pushed] 1
    request 2
    numbers 2
    request;stream 2 tokens=2
    request;stream;fetch 0
    request;stream;fetch 0
    request;stream;encode 1
    request;stream;encode;[pushed] 1
    request;[op] 1
    request;fetch 0
    request;consume 0
"""

CASES["steps of a stream"] = """
    async def stream():
        with span("prefill"), span("inner"):
            await turn()
            op()
        for n in range(2):
            with span("step"):
                try: op()
                except KeyError: await turn()
            with span("send"):
                try: n and {}[n]
                except KeyError: yield n
                with span("flush"): op()
    async def consume(steps):
        async for _ in steps: op("consumer")
    async def main():
        with span("request"):
            await consume(stream())
        await asyncio.create_task(consume(span("whole")(stream)()))
    asyncio.run(main())
""", "request 6\nrequest;[consumer] 1\nwhole 6\n[consumer] 1\n" + "".join(f"""
    {outer};prefill 1
    {outer};prefill;inner 1
    {outer};prefill;inner;[op] 1
    {outer};send 1
    {outer};send 2
""" + f"""
    {outer};step 1
    {outer};step;[op] 1
    {outer};send;flush 1
    {outer};send;flush;[op] 1
""" * 2 for outer in ("request", "whole"))

CASES["many tasks at once"] = """
    shared = span("shared")
    async def wait(n, go):
        with shared as outer:
            with shared:
                await go.wait()
            outer.set(n=n % 2)
    async def main():
        go = asyncio.Event()
        tasks = [asyncio.create_task(wait(n, go)) for n in range(300)]
        await turn()
        go.set(), await asyncio.wait(tasks)
    asyncio.run(main())
""", "shared 0 n=0\nshared 0 n=1\nshared;shared 0\nshared;shared 0\n" * 150

CASES["ends anywhere"] = """
    def leave(held): held.__exit__(None, None, None)
    first, second, shared = span("first"), span("second"), span("shared")
    first.__enter__(), idle(1), second.__enter__(), idle(2), leave(first), idle(4), on_a_thread(leave, second)
    leave(first)
    idle(1)
    with contextlib.ExitStack() as stack:
        stack.enter_context(span("below"))
        with span("above"):
            idle(1), stack.close(), idle(2)
    async def begin(ms):
        idle(1)
        stack = contextlib.ExitStack()
        stack.enter_context(shared).set(expected=ms)
        return stack
    async def end(held): leave(held)
    async def abandoned():
        with span("abandoned"): await asyncio.get_running_loop().create_future()
    async def child():
        with span("child"): pass
    async def main():
        stacks = await asyncio.gather(begin(14), begin(3), begin(32))
        idle(2), stacks[1].close(), idle(10), stacks[0].close(), idle(20), stacks[2].close()
        asyncio.get_running_loop().set_exception_handler(lambda *report: None)
        asyncio.create_task(abandoned()), await turn()
        with span("request"):
            idle(1), gc.collect()
            queued = span("queued")
            queued.__enter__(), await asyncio.create_task(end(queued))
            await asyncio.create_task(child())
    asyncio.run(main())
""", """
    first 3
    first;second 6
    [below] 1
    [above] 3
    shared 14 expected=14
    shared 3 expected=3
    shared 32 expected=32
    abandoned 1
    request 1
    request;queued 0
    request;child 0
"""

CASES["values at the end"] = """
    import copy, pickle
    shared = copy.deepcopy(pickle.loads(pickle.dumps(span("shared", model="m"))))
    with shared as outer:
        with shared as inner:
            outer.set(n=1, kept=1), inner.set(n=2), outer.set(n=3)
        inner.set(late=1)
    @span
    def decorated():
        with span("block"):
            libtrace.set_values(innermost=1)
        libtrace.set_values(n=4)
    decorated(), libtrace.set_values(nowhere=1)
    @shared
    async def request(n):
        with span("step"):
            await asyncio.create_task(child(n))
    async def child(n):
        await turn()
        shared.set(n=n)
    async def block(n):
        with shared as run:
            await asyncio.to_thread(run.set, n=n)
    async def main():
        await asyncio.gather(request(5), request(6), block(7), block(8))
    asyncio.run(main())
""", """
    [shared] 0 model=m n=3 kept=1
    [shared];[shared] 0 model=m n=2
    [decorated] 0 n=4
    [decorated];[block] 0 innermost=1
    shared 0 model=m n=5
    shared;step 0
    shared 0 model=m n=6
    shared;step 0
    shared 0 model=m n=7
    shared 0 model=m n=8
"""

CASES["threads share all"] = """
    sys.setswitchinterval(1e-5)
    shared = span("shared")
    async def request():
        with shared as run:
            await turn()
            run.set(n=1)
    async def main():
        await asyncio.gather(*[request() for _ in range(50)])
    def work():
        for _ in range(50):
            with span("plain"): pass
        asyncio.run(main())
    threads = [threading.Thread(target=work) for _ in range(4)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
""", "shared 0 n=1\n[plain] 0\n" * 200

CASES["nothing is kept"] = """
    import contextvars, weakref
    variable = contextvars.ContextVar("the program's")
    class Big: pass
    async def chain(left, done):
        variable.set(Big())
        alive.add(variable.get())
        with shared:
            asyncio.create_task(chain(left - 1, done)) if left else done.set_result(None)
        if not left:
            print(len(alive), sys.getrefcount(shared) - references < 9)
    async def main():
        done = asyncio.get_running_loop().create_future()
        await chain(30, done), await done
    alive, shared = weakref.WeakSet(), span("link")
    references = sys.getrefcount(shared)  # each run has one
    asyncio.run(main())
""", "\n".join(";".join(["link"] * depth) + " 0" for depth in range(1, 32))

CASES["garbage at any moment"] = """
    shared = span("shared")
    def generator():
        with contextlib.ExitStack() as stack:
            stack.enter_context(shared)
            yield
    for threshold in range(1, 41):
        gc.set_threshold(threshold)
        for _ in range(10):
            cycle = [generator()]
            cycle.append(cycle), next(cycle[0])
    del cycle
    gc.collect()
""", "shared 0\n" * 400

CASES["addresses that are used again"] = """
    shared = span("shared")
    def switch(is_on, ms):
        shared.__enter__().set(expected=ms) if is_on else shared.__exit__(None, None, None)
    async def job(turns, ms):
        switch(True, ms)
        for _ in range(turns): await turn()
        idle(1), switch(False, ms)
    async def main():
        await asyncio.gather(job(1, 1), job(3, 3), job(2, 2))
    asyncio.run(main())
""", "".join(f"shared {ms} expected={ms}\n" for ms in (1, 2, 3))
