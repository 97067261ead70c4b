"""Times a statement that may use the package: python_blocks.py COUNT STATEMENT. It runs on every supported Python.

The statement stands in a plain function's loop, or in a coroutine's if it begins with `async:`.
"""

import asyncio
import contextvars
import json
import sys
import time
from typing import Any

import libtrace


class Empty:
    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        pass


def function() -> None:
    pass


async def coroutine() -> None:
    pass


def main() -> None:
    count, statement = int(sys.argv[1]), sys.argv[2].removeprefix("async:")
    prefix = "async " if statement != sys.argv[2] else ""
    names: dict[str, Any] = {"libtrace": libtrace, "Empty": Empty, "empty": Empty(), "function": function,
                             "decorated": libtrace.range(function), "decorated_coroutine": libtrace.range(coroutine),
                             "variable": contextvars.ContextVar("variable")}
    exec(f"{prefix}def loop():\n for _ in [None] * {count}:\n  {statement}", names)
    libtrace.mark("the first event opens the trace")
    before = time.thread_time_ns()
    asyncio.run(names["loop"]()) if prefix else names["loop"]()
    print(json.dumps({"wall_ns": time.thread_time_ns() - before}))


main()
