"""Uses ONNX Runtime in the way that the first argument names, and prints all that it can see of it."""

import atexit
import gc
import hashlib
import multiprocessing
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Any

import numpy
import onnxruntime as ort

RUNS = 20
kept = []


def open_session(model: "str | bytes" = "layers.onnx", **settings: Any) -> Any:
    options = ort.SessionOptions()
    for key, value in {"intra_op_num_threads": 1, **settings}.items():
        setattr(options, key, value)
    made = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    for seen in (options, made.get_session_options()):
        print(seen.enable_profiling, seen.profile_file_prefix)
    return made


def feed(rows: int = 2) -> "dict[str, Any]":
    return {"x": numpy.arange(rows * 64, dtype="f").reshape(rows, 64) / 99}


def show(output: Any) -> None:
    print(hashlib.sha256(output.tobytes()).hexdigest())


def serve(session: Any, runs: int = RUNS) -> None:
    for _ in range(runs):
        output = session.run(None, feed())[0]
    show(output)


def fail(call: Any, *arguments: Any) -> None:
    try:
        call(*arguments)
    except Exception as error:
        print(type(error), str(error).partition(" at 0x")[0])
    else:
        sys.exit("it did not fail")


def calls() -> None:
    session = open_session(intra_op_num_threads=2)
    tagged = ort.RunOptions()
    tagged.logid = "request 7"
    show(session.run(None, feed(), tagged)[0])
    show(session.run_with_ort_values(None, {"x": ort.OrtValue.ortvalue_from_numpy(feed()["x"])})[0].numpy())
    binding = session.io_binding()
    binding.bind_cpu_input("x", feed()["x"])
    binding.bind_output("y")
    session.run_with_iobinding(binding)
    show(binding.copy_outputs_to_cpu()[0])
    fail(session.run, ["absent"], feed())
    done, inputs = threading.Event(), feed()
    session.run_async(None, inputs, lambda outputs, data, error: (show(outputs[0]), data.set()), done, tagged)
    done.wait()
    print(repr(session.end_profiling()), session.get_profiling_start_time_ns())
    serve(session, 1)
    fail(open_session, "absent.onnx")
    serve(open_session(Path("layers.onnx").read_bytes()), 1)
    for name, member in vars(type(session._sess)).items():
        print(name, type(member), member.__doc__)
    del session, binding
    gc.collect()


def own_profile() -> None:
    session = open_session(enable_profiling=True, profile_file_prefix="ended")
    serve(session)
    print(session.end_profiling().startswith("ended"), session.get_profiling_start_time_ns() > 0)
    serve(open_session(enable_profiling=True, profile_file_prefix="released"))


def never_released() -> None:
    import ctypes

    session = open_session()
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))
    serve(session)


def threads() -> None:
    session = open_session()
    workers = [threading.Thread(target=lambda: [session.run(None, feed()) for _ in range(RUNS)]) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def forks() -> None:
    session = open_session()
    kept.append(session)
    serve(session, 3)
    for runs, leave in ((5, sys.exit), (7, os._exit)):
        sys.stdout.flush()
        if not os.fork():
            serve(session, runs)
            sys.stdout.flush()
            leave(0)
        print(os.wait()[1])
    serve(session, 1)


def workers() -> None:
    session = open_session()
    serve(session, 1)
    sys.stdout.flush()
    worker = multiprocessing.get_context("fork").Process(target=serve, args=(session,))
    worker.start()
    worker.join()


def daemon() -> None:
    session, busy, over = open_session(), threading.Event(), threading.Event()

    def spin() -> None:
        while session.run(None, feed()) and not over.is_set():
            busy.set()

    worker = threading.Thread(target=spin, daemon=True)
    # These run after the tracer's handler. Even untraced, a run in progress may abort the interpreter's end.
    atexit.register(worker.join)
    atexit.register(over.set)
    worker.start()
    busy.wait()


def tasks() -> None:
    import asyncio

    import libtrace

    session = open_session()

    async def request() -> None:
        with libtrace.range("request"):
            await asyncio.sleep(0)
            serve(session, 1)

    async def main() -> None:
        await asyncio.gather(*(request() for _ in range(RUNS)))

    asyncio.run(main())


def captures() -> None:
    import libtrace

    older = open_session()
    with libtrace.capture(backend_events=1) as first:
        newer, idle = open_session(), open_session()
        serve(older, 2)
        serve(newer, 3)
    between = open_session()
    with libtrace.capture(backend_events=1) as second:
        for session in (newer, idle, between):
            serve(session, 1)
    for trace in (first, second):
        print(trace.ranges.query("name in ('Run', 'erf')").groupby("name", observed=True).size().to_dict())


def killed() -> None:
    session = open_session()
    serve(session)
    os.kill(os.getpid(), signal.SIGKILL)


def one_slow() -> None:
    session = open_session()
    for number in range(100):
        session.run(None, feed(50000 if number == 60 else 2))


def models() -> None:
    serve(open_session("branch.onnx"))
    serve(open_session("odd.onnx", execution_mode=ort.ExecutionMode.ORT_PARALLEL, inter_op_num_threads=2))


globals()[sys.argv[1]]()
