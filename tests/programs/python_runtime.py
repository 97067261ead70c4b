"""python_runtime.py CASE: collections, imports and contention for the GIL. It prints what it saw, as JSON."""

import sys

LOADED_AT_FIRST = sorted(sys.modules)

import gc  # noqa: E402
import importlib  # noqa: E402
import json  # noqa: E402
import os  # noqa: E402
import threading  # noqa: E402
import time  # noqa: E402
import traceback  # noqa: E402
import warnings  # noqa: E402
import weakref  # noqa: E402

SWITCH_INTERVAL = 0.0005


def litter(count):
    for _ in range(count):
        cycle = []
        cycle.append(cycle)


def in_threads(function, count):
    threads = [threading.Thread(target=function, name=f"thread {number}") for number in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def collections():
    gc.disable()
    __import__("colorsys")  # marks this moment in the trace
    before = gc.get_stats()
    gc.enable()
    in_threads(lambda: litter(50_000), 3)
    gc.callbacks.clear()
    litter(10)
    gc.collect(1)
    gc.collect()
    gc.disable()
    print(json.dumps([before, gc.get_stats()]), flush=True)
    os._exit(0)


def callbacks():
    gc.disable()
    seen = [LOADED_AT_FIRST, repr(gc.callbacks), type(gc.callbacks).__name__]
    sys.unraisablehook = lambda error: seen.append([repr(error.exc_value), (error.err_msg or "")[:40]])

    def note(phase, info):
        seen.append([phase, info["generation"], len(gc.callbacks)])
        info.clear()

    def fail(phase, info):
        raise ValueError(phase)

    gc.callbacks.extend([fail, note])
    gc.collect(0)
    kept = gc.callbacks
    del sys.modules["gc"]
    seen.append(importlib.import_module("gc").callbacks is kept)
    reference = weakref.ref(note)
    del gc.callbacks[:], note
    seen.append(reference() is None)
    gc.collect(1)
    return seen


def write_modules():
    os.makedirs("shop/parts", exist_ok=True)
    for path, text in {
        "shop/__init__.py": "import shop.slow",
        "shop/slow.py": "import time\nfrom .parts import wheel\ntime.sleep(0.05)",
        "shop/parts/__init__.py": "",
        "shop/parts/wheel.py": "",
        "broken.py": "import shop\n1 / 0",
        "calls_broken.py": "import broken",
        "old.py": "import warnings\nwarnings.warn('old', stacklevel=2)",
        "threaded.py": "",
        "größe.py": "",
    }.items():
        with open(path, "w") as file:
            file.write(text)
    sys.path.insert(0, os.getcwd())


def imports():
    write_modules()
    seen = []
    for name in ("shop", "shop", "calls_broken", "absent.inner", "größe", "decimal", "x" * 200, "\udc80"):
        try:
            __import__(name)
        except Exception:
            seen.append(traceback.format_exc())
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        __import__("old")
    in_threads(lambda: __import__("threaded"), 1)
    return [seen, [(warning.filename, warning.lineno) for warning in caught]]


def profiled():
    gc.disable()
    write_modules()
    seen = []
    sys.setprofile(lambda frame, event, arg: seen.append([event, arg.__name__ if event[1] == "_" else ""]))
    __import__("threaded")
    gc.collect()
    sys.setprofile(None)
    return seen


def fork():
    write_modules()
    with open("forks.py", "w") as file:
        file.write("import os\nchild = os.fork()")
    child = __import__("forks").child
    if not child:
        __import__("shop")
        gc.collect()
        gil()
        os._exit(0)
    return os.waitpid(child, 0)[1]


def hog_once(us):
    """Returns a function that waits while a thread keeps the GIL for so long, and that thread."""
    import ctypes
    import functools
    import operator

    holding = ctypes.PyDLL(None)  # whose calls keep the GIL
    ask, answer = os.pipe(), os.pipe()
    calls = [functools.partial(holding.write, answer[1], b"x", 1), functools.partial(holding.usleep, us)]

    def hog():
        os.read(ask[0], 1)
        list(map(operator.methodcaller("__call__"), calls))  # with no bytecode between them, where it could switch

    def suffer():
        os.write(ask[1], b"x")
        os.read(answer[0], 1)

    thread = threading.Thread(target=hog)
    thread.start()
    return suffer, thread


def gil():
    sys.setswitchinterval(SWITCH_INTERVAL)
    suffer, thread = hog_once(200_000)
    suffer()
    thread.join()
    return thread.native_id


def crowd():
    sys.setswitchinterval(0.00001)
    in_threads(lambda: [(litter(100), time.sleep(0)) for _ in range(300)], 4)


def serve(slow):
    import libtrace

    gc.disable()
    for number in range(100):
        with libtrace.range("request"):
            if number == 50:
                slow()


def slow_by_gil():
    serve(hog_once(300_000)[0])


def slow_by_gc():
    gc.disable()
    litter(500_000)
    serve(gc.collect)


def alone():
    for _ in range(1000):
        time.sleep(0)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]()))
