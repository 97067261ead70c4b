"""python_functions.py CASE: calls for the category `python`. It runs on CPython 3.9 and later."""

import _thread
import ctypes
import gc
import json
import os
import sys
import threading
import time
import types
import weakref

CALLS = 50


def leaf():
    pass


def leaves(_=None):
    for _ in range(CALLS):
        leaf()


class Table:
    def __getitem__(self, key):
        return key

    def __getattr__(self, name):
        return name

    @property
    def size(self):
        return 1

    class Row:
        def cells(self):
            def inner():
                return [(lambda: cell)() for cell in range(3)]

            return inner()


class Patched:
    pass


def numbers():
    try:
        yield 1
        yield 2
    except KeyError:
        yield 3


def delegate():
    yield from numbers()


def fail(depth):
    return fail(depth - 1) if depth else 1 / 0


async def stream():
    yield 1
    yield 2


async def request(asyncio):
    await asyncio.sleep(0)
    return [item async for item in stream()]


async def serve(asyncio):
    stuck = asyncio.ensure_future(asyncio.Event().wait())
    answers = await asyncio.gather(*(request(asyncio) for _ in range(5)))
    stuck.cancel()
    return answers


def language(asyncio):
    table, patched = Table(), Patched()
    Patched.__getitem__ = lambda self, key: key
    # The interpreter has specialised the loop before the first subscript.
    total = sum(table[n] + patched[n] + table.size + len(table.name) for n in range(200) if n >= 100)
    thrown, closed = delegate(), numbers()
    taken = [next(thrown), thrown.throw(KeyError()), next(closed), *delegate(), Table.Row().cells()]
    closed.close()
    try:
        fail(5)
    except ZeroDivisionError as error:
        taken.append(str(error))
    return total, taken, asyncio.run(serve(asyncio))


def specialised():
    import asyncio

    print(language(asyncio))


def workload(asyncio, ast, difflib, source):
    lines = ast.unparse(ast.parse(source)).splitlines()
    return language(asyncio), len(list(difflib.unified_diff(source.splitlines(), lines)))


def profiled():
    import ast
    import asyncio
    import cProfile
    import difflib

    with open(__file__) as file:
        arguments = asyncio, ast, difflib, file.read()
    gc.disable()
    before, profile = sys.getprofile(), cProfile.Profile()
    profile.enable()
    answer = workload(*arguments)
    profile.disable()
    leaves()
    calls = [(entry.code, entry.callcount) for entry in profile.getstats() if not isinstance(entry.code, str)]
    calls = sorted((code.co_filename, code.co_firstlineno, code.co_name, count) for code, count in calls)
    print(json.dumps({"answer": answer, "hooks": [before, sys.getprofile(), sys.gettrace()], "calls": calls}))


def threads():
    count, rounds = map(int, sys.argv[2:] or (4, 1))
    together, done = threading.Barrier(count), threading.Lock()

    def work():
        together.wait()
        for _ in range(rounds):
            leaves()

    def bare():
        leaves()
        done.release()

    workers = [threading.Thread(target=work) for _ in range(count)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    done.acquire()
    _thread.start_new_thread(bare, ())
    done.acquire()
    libc, thread, start = ctypes.CDLL(None), ctypes.c_ulong(), ctypes.CFUNCTYPE(None, ctypes.c_void_p)(leaves)
    assert not libc.pthread_create(ctypes.byref(thread), None, start, None) and not libc.pthread_join(thread, None)


def split():
    return os.fork()


def forked():
    child = split()
    leaves()
    if child:
        assert os.waitpid(child, 0)[1] == 0


def killed():
    leaves()
    os.kill(os.getpid(), 9)


def descend(depth):
    return 1 + descend(depth - 1) if depth else 0


def deepest(depth=0):
    try:
        return deepest(depth + 1)
    except RecursionError:
        return depth


def deep():
    print(deepest())
    sys.setrecursionlimit(10**6)
    print(descend(int(sys.argv[2])))
    leaves()


def interrupted():
    """A debugger raises before other tools are told of a call, or of its end."""

    def hook(frame, event, argument):
        if frame.f_code.co_name == "fail" and event == fatal:
            raise KeyError(event)

    for fatal in ("call", "return"):
        sys.setprofile(hook)
        try:
            fail(0)
        except KeyError as error:
            print(error)
        leaves()


ODD_NAMES = ['a "b"\n<c>', "é" * 2000, "\udcff", "", "a:b"]


def odd_names():
    for name in ODD_NAMES:
        changes = {"co_qualname" if sys.version_info >= (3, 11) else "co_name": name, "co_filename": f"/{name}.py"}
        types.FunctionType(leaf.__code__.replace(**changes), {"__name__": "odd"})()
    for members in ({}, {"__name__": None}, {"__name__": "__main__", "__spec__": 1}):
        exec(compile("pass", "<made>", "exec"), members)


def made_and_freed():
    alive = weakref.WeakSet()
    for number in range(300):
        members = {"__name__": "made" if number % 2 else "unchosen"}
        exec(f"def made_{number}(): pass\nmade_{number}()", members)
        alive.add(members.pop(f"made_{number}").__code__)
    gc.collect()
    print(len(alive))


def beside_co_extra():
    """Another tool keeps notes in code objects, and has given this one none."""
    api, freed = ctypes.pythonapi, []
    request = getattr(api, "PyUnstable_Eval_RequestCodeExtraIndex", None) or api._PyEval_RequestCodeExtraIndex
    beside_co_extra.free = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(freed.append)
    request(beside_co_extra.free)
    eval("lambda: 1")()
    gc.collect()
    print(freed)


def take_turns(main, seconds):
    main.switch()
    time.sleep(seconds)
    leaf()


def green(main, seconds):
    import colorsys  # noqa: F401

    take_turns(main, seconds)


def greenlets():
    """Two are in the same functions at once, and the one that began first ends first."""
    import greenlet

    first, second = greenlet.greenlet(green), greenlet.greenlet(green)
    first.switch(greenlet.getcurrent(), 0)
    second.switch(greenlet.getcurrent(), 0.05)
    leaves()
    first.switch()
    second.switch()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
