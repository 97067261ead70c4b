"""Seeds for the fuzzers, from our own captures.

As a program, this makes fresh captures, and writes each kind of seed into a folder of the current directory.
"""

import struct
import subprocess
import tempfile
from pathlib import Path

import synthetic
from harness import BUILD, SOURCE, TRACECTL, ring_files, run, script, start, trace_files, wait_until

STORED = SOURCE / "tests" / "traces"
FILE_HEAD_BYTES, CHUNK_HEAD_BYTES, STORED_BYTES_AT, KIND_AT, BLOCK_BYTES = 56, 136, 40, 14, 16384
MIXED = ["name", "main", "pop", "push", "aten::add, seq = 1, sizes = [[2]]", "start", "a", "pairs", "3", "é"]
MIXED += "unique 12 numbered-%ld thread push left mark m stop 1 stop 9 end start b push inner".split()


def chunks(trace):
    """Each head, with its frame."""
    at = FILE_HEAD_BYTES
    while at + CHUNK_HEAD_BYTES <= len(trace):
        frame = at + CHUNK_HEAD_BYTES
        end = frame + struct.unpack_from("<I", trace, at + STORED_BYTES_AT)[0]
        yield trace[at:frame], trace[frame:end]
        at = end


def linked():
    """A process with each kind of link, to itself."""
    (p,) = synthetic.job(1)
    requests = p.irecv(0), p.irecv(synthetic.ANY, source=0), p.isend(0), p.isend(0)
    p.wait(*reversed(requests)).send(0, tag=1).probe(0, tag=1).recv(0, tag=1).barrier()
    p.end(synthetic.LOCK, synthetic.CAUSE, number=1).thread(1).end(synthetic.LOCK, synthetic.EFFECT, number=1)
    return p.recv(0, ns=synthetic.NEVER)


def capture(out):
    synthetic.write([linked()], out)
    run(script(MIXED), traced=True, out=out)
    run(script([*MIXED, "kill"]), traced=True, out=out)
    run([BUILD / "examples" / "demo-server", "--requests", 2], traced=True, out=out).check_returncode()
    # Open ranges in the file, and their ends in the ring.
    with start(script([*MIXED, *"wait pop stop 2 pairs 2 late kill".split()]), out=out / "late") as process:
        (trace,) = wait_until(lambda: trace_files(out / "late"))
        wait_until(lambda: any(head[KIND_AT] == 1 for head, _ in chunks(trace.read_bytes())))
        process.communicate("\n")


def ring_seed(path):
    ring = path.read_bytes()
    blocks = [ring[at:][:BLOCK_BYTES].rstrip(b"\0") for at in range(0, len(ring), BLOCK_BYTES)]
    pieces = [path.with_suffix(".trace.lz4").read_bytes(), *blocks]
    return b"".join(struct.pack("<H", len(piece)) + piece for piece in pieces)


def unpack(frame):
    return subprocess.check_output(["lz4", "-dc"], input=frame)


def seeds_in(directory):
    """By kind, which a fuzzer names in its first comment."""
    traces = [path.read_bytes() for path in trace_files(directory)]
    return {
        "files": traces,
        "chunks": [head + unpack(frame) for trace in traces for head, frame in chunks(trace)],
        "timelines": [path.read_bytes() for path in sorted(directory.glob("*.armnn"))],
        "events": [path.read_bytes() for path in sorted(directory.glob("*.json*"))],
        "rings": [ring_seed(path) for path in ring_files(directory)],
    }


def fresh_seeds():
    """What this build records. Times and ids differ from one call to the next."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        capture(directory)
        for number, path in enumerate(trace_files(directory)):
            timeline = subprocess.check_output([TRACECTL, "export", path, "--format", "armnn"])
            (directory / f"{number}.armnn").write_bytes(timeline)
            events = subprocess.check_output([TRACECTL, "export", path, "--format", "chrome"])
            (directory / f"{number}.json").write_bytes(events)
        return seeds_in(directory)


def write(folder, seeds):
    Path(folder).mkdir(exist_ok=True)
    for number, seed in enumerate(seeds):
        Path(folder, str(number)).write_bytes(seed)


if __name__ == "__main__":
    stored = seeds_in(STORED)
    for kind, fresh in fresh_seeds().items():
        write(kind, fresh + stored[kind])
