"""PyTorch work for test_torch.py, which names functions of this file. It prints what each gives, as JSON.

Importing PyTorch takes seconds, so one process runs several. Each runs inside a scope of its name.
"""

import asyncio
import collections
import hashlib
import json
import multiprocessing
import os
import sys
import threading
import time
import warnings

import torch
from torch.profiler import profile, record_function, schedule

warnings.simplefilter("ignore")
torch.set_num_threads(1)


def digest(*tensors):
    return hashlib.sha256(b"".join(each.detach().contiguous().numpy().tobytes() for each in tensors)).hexdigest()


def network():
    torch.manual_seed(1)
    layers = [torch.nn.Conv2d(3, 4, 3), torch.nn.ReLU(), torch.nn.Flatten(2), torch.nn.Linear(36, 8)]
    return torch.nn.Sequential(*layers, torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True))


def gelu_of_sum(left, right):
    return torch.nn.functional.gelu(left + right)


def train_and_serve(model, scripted):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for (images,) in torch.utils.data.DataLoader(torch.utils.data.TensorDataset(torch.randn(4, 3, 8, 8)), 2):
        with record_function("step"):
            model(images).square().mean().backward()
            optimizer.step()
    with torch.inference_mode():
        scores = model.eval()(images)  # the transformer's fused path
    many_dimensions = torch.ones(1, 2, 1, 3, 1, 4, 5).neg()
    return digest(scripted(scores.clone(), scores.clone()), many_dimensions, *model.parameters())


def seen_by(profiler):
    """Not its events(), which joins an operator with a child of the same name."""
    return [(event.name(), str(event.shapes())) for event in profiler.profiler.kineto_results.events()]


def beside_the_profiler():
    model, scripted = network(), torch.jit.script(gelu_of_sum)
    with profile(record_shapes=True) as profiler, record_function("profiled"):
        result = train_and_serve(model, scripted)
    return {"digest": result, "seen": sorted(seen_by(profiler))}


def alone():
    return train_and_serve(network(), torch.jit.script(gelu_of_sum))


def on_a_schedule():
    seen = []
    plan = schedule(wait=1, warmup=1, active=2, repeat=2)
    ones = torch.ones(2)
    with profile(schedule=plan, on_trace_ready=lambda done: seen.append(sorted(seen_by(done)))) as profiler:
        for _ in range(10):
            ones.cos()
            profiler.step()
    # These begin before the profiler and end within it, and the reverse.
    early, late, profiler = record_function("early"), record_function("late"), profile()
    early.__enter__()
    profiler.start()
    late.__enter__()
    early.__exit__(None, None, None)
    profiler.stop()
    late.__exit__(None, None, None)
    return seen


def raising():
    try:
        with record_function("fails"):
            torch.ones(2, 3) @ torch.ones(2, 3)
    except RuntimeError as error:
        return str(error).splitlines()[0]


def unusual_tensors():
    nested = torch.nested.nested_tensor([torch.ones(2), torch.ones(3)])
    return len(nested.relu().unbind()), torch.eye(3).to_sparse().sqrt().shape, torch.ones(6, device="meta").tan().shape


def compiled():
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph.code)
        return graph.forward

    function = torch.compile(gelu_of_sum, backend=backend, fullgraph=True, dynamic=True)
    results = [function(torch.ones(size, 3), torch.ones(size, 3)) for size in (4, 5, 6)]
    return graphs, digest(*results)


def in_thread(function):
    thread = threading.Thread(target=function)
    thread.start()
    thread.join()


def threads():
    workers = [threading.Thread(target=lambda: [torch.ones(2).sinh() for _ in range(100)]) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        for worker in workers:
            step(worker)


class Timed:
    """A scope that notes the times between which each of its ends must lie."""

    bounds = collections.defaultdict(list)

    def __init__(self, name):
        self.scope, self.times = record_function(name), self.bounds[name]

    def between_readings(self, function, *arguments):
        self.times.append(time.monotonic_ns())
        function(*arguments)
        self.times.append(time.monotonic_ns())

    def __enter__(self):
        self.between_readings(self.scope.__enter__)

    def __exit__(self, *exception):
        self.between_readings(self.scope.__exit__, *exception)


async def handle(number):
    await asyncio.sleep(0.002 * number)
    with Timed(f"task {number}"):
        await asyncio.sleep(0.002 * (4, 1, 9, 5)[number])
        torch.ones(1)


def stream():
    with Timed("stream"):
        yield
        time.sleep(0.002)


def out_of_order():
    async def serve():
        await asyncio.gather(*map(handle, range(4)))

    asyncio.run(serve())
    chunks = stream()
    next(chunks)
    with Timed("meanwhile"):
        in_thread(lambda: list(chunks))
        time.sleep(0.002)
    future, waiting = torch.futures.Future(), Timed("future")
    with waiting.scope:
        waiting.scope._call_end_callbacks_on_future(future)
    in_thread(lambda: future.set_result(1))
    print(json.dumps(Timed.bounds), file=open("bounds.json", "w"), flush=True)


def forked_in_script(values):
    return torch.jit.wait(torch.jit.fork(gelu_of_sum, values, values)).cosh()


def script_that_waits():
    scripted = torch.jit.script(forked_in_script)
    return digest(*(scripted(torch.ones(300, 300)) for _ in range(5)))


def collective():
    """Gloo's work is marked async, and ends on a thread of its own."""
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    # Kept to the end: if Gloo's thread freed one, it would wait for the GIL while this thread joins it.
    works = [torch.distributed.all_reduce(torch.ones(2), async_op=True) for _ in range(3)]
    for work in works:
        work.wait()
    torch.distributed.destroy_process_group()


class Squares(torch.utils.data.Dataset):
    def __len__(self):
        return 6

    def __getitem__(self, index):
        with record_function("load"):
            return torch.full((2,), float(index)).square()


def workers():
    loaders = [
        torch.utils.data.DataLoader(Squares(), 2, num_workers=count, multiprocessing_context=method)
        for method, count in (("fork", 2), ("spawn", 1))
    ]
    return [digest(*loader) for loader in loaders]


def fork_in_a_scope():
    with record_function("around the fork"):
        child = os.fork()
    if not child:
        torch.ones(1).asin()
        os._exit(0)
    return os.waitpid(child, 0)[1]


if __name__ == "__main__":
    multiprocessing.set_start_method("fork")
    results = {}
    for name in sys.argv[1:]:
        with record_function(name):
            results[name] = globals()[name]()
    print(json.dumps(results))
