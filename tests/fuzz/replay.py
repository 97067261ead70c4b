"""Feeds each fuzzer its seeds and a fixed set of mutations, once each: replay.py FUZZER...

Only the stored captures are mutated, and by a seeded generator, so every run tries the same mutations. The inputs
stay in FUZZER.replay, where `../FUZZER NUMBER` repeats one.
"""

import os
import random
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seeds import STORED, fresh_seeds, seeds_in, write

MUTATIONS = 3000
# Sizes and counts go wrong at the ends of their ranges.
EXTREMES = [b"\0", b"\x7f", b"\x80", b"\xff", b"\0" * 4, b"\xff" * 4, b"\xff" * 7 + b"\x7f", b"\xff" * 10]


def mutate(seed, generator):
    data = bytearray(seed)
    for _ in range(generator.randint(1, 3)):
        at, source = (generator.randint(0, len(data)) for _ in range(2))
        size = generator.randint(1, 16)
        (change,) = generator.choices(["flip", "extreme", "copy", "remove", "cut"], weights=[8, 6, 3, 2, 1])
        if change == "flip" and at < len(data):
            data[at] ^= 1 << generator.randrange(8)
        elif change in ("extreme", "copy"):
            piece = generator.choice(EXTREMES) if change == "extreme" else data[source:][:size]
            data[slice(at, at + len(piece))] = piece
        else:
            del data[slice(at, at + size if change == "remove" else None)]
    return bytes(data)


def corpus(stored, fresh):
    """Both must have seeds, or a renamed folder would leave a fuzzer with nothing to do, and passing."""
    if not stored or not fresh:
        sys.exit(f"the corpus is empty: {len(stored)} stored seeds and {len(fresh)} fresh ones")
    generator = random.Random(1)
    return [*(mutate(generator.choice(stored), generator) for _ in range(MUTATIONS)), *stored, *fresh]


def replay(fuzzer, inputs):
    directory = fuzzer.with_suffix(".replay")
    shutil.rmtree(directory, ignore_errors=True)
    write(directory, inputs)
    # Given files, libFuzzer runs each once. Its time-out only turns an endless loop into a report.
    command = [fuzzer, "-timeout=120", *map(str, range(len(inputs)))]
    result = subprocess.run(command, cwd=directory, stderr=subprocess.PIPE, text=True, errors="replace")
    executed = len(re.findall(r"^Executed \d+ in ", result.stderr, re.MULTILINE))
    if result.returncode or not 0 < executed == len(inputs):
        last_words = result.stderr.rpartition("Running: ")[2]
        sys.exit(f"{last_words}\n{fuzzer.name}: failed after {executed} of the {len(inputs)} inputs in {directory}")
    print(f"{fuzzer.name}: replayed {executed} inputs", flush=True)


def main(fuzzers):
    if not fuzzers:
        sys.exit(__doc__)
    stored, fresh = seeds_in(STORED), fresh_seeds()

    def replay_its_own(fuzzer):
        named = re.search(r"Seeds: (\w+)", Path(__file__).with_name(f"{fuzzer.name}.c").read_text())
        kind = named[1] if named else None
        replay(fuzzer, corpus(stored.get(kind, []), fresh.get(kind, [])))

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(replay_its_own, fuzzers))


if __name__ == "__main__":
    main([Path(argument).resolve() for argument in sys.argv[1:]])
