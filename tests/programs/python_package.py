"""Annotates on several threads at once, for ThreadSanitizer: python_package.py threads THREADS ROUNDS"""

import asyncio
import contextlib
import queue
import sys
import threading
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

import libtrace  # noqa: E402

shared = libtrace.range("shared", model="m")
handed_over = queue.SimpleQueue()


async def request():
    with shared as run, contextlib.ExitStack() as stack:
        stack.enter_context(libtrace.range("handed over"))
        handed_over.put(stack.pop_all())
        await asyncio.sleep(0)
        run.set(n=1)
    handed_over.get().close()


async def serve(rounds):
    for _ in range(rounds):
        await request()


def work(rounds):
    for _ in range(rounds):
        with libtrace.range("pushed"):
            libtrace.counter("queue", 1)
    asyncio.run(serve(rounds))


threads = [threading.Thread(target=work, args=[int(sys.argv[3])]) for _ in range(int(sys.argv[2]))]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
