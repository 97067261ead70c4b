"""Times calls of an empty function: python_calls.py COUNT [cProfile]. It runs on every Python that is traced."""

import cProfile
import json
import sys
import time


class Handler:
    def handle_request(self) -> None:
        pass


def main() -> None:
    handler, count = Handler(), int(sys.argv[1])
    if sys.argv[2:]:
        cProfile.Profile().enable()
    before = time.monotonic_ns()
    for _ in range(count):
        handler.handle_request()
    print(json.dumps({"wall_ns": time.monotonic_ns() - before}))


main()
