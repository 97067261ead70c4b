"""However a capture is divided among batches or threads, each event comes once; and memory stays bounded."""

import os
import sys

import pandas as pd
import pytest
from harness import OUT, SANITIZE, counts, report, run, script, trace_files
from python_package import READING, libtrace, long_capture, reads_in_process, rerun_sanitized

test_with_the_sanitizers = rerun_sanitized(__file__)
unsanitized = pytest.mark.deselect_if(SANITIZE, reason="a sanitizer keeps freed memory")


def plain(frame):
    return frame.astype({name: object for name in frame.select_dtypes("category")}).reset_index(drop=True)


def python(source):
    result = run([sys.executable, "-c", f"import libtrace\n{source}"], **READING)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@reads_in_process
def test_batches_and_threads_give_the_same_rows(monkeypatch):
    long_capture()
    with pytest.warns(libtrace.LossWarning, match="beginning: 2$"):
        whole = libtrace.read(OUT)
    with pytest.warns(libtrace.LossWarning):
        batches = list(libtrace.read_batches(OUT, rows=1))
    monkeypatch.setattr("libtrace.reading.PIECE_RECORDS", 1)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(8))
    with pytest.warns(libtrace.LossWarning, match="beginning: 2$"):
        threaded = libtrace.read(OUT)
    assert len(batches) > 3 and batches[-1].losses == whole.losses
    for table in "ranges", "marks", "counters", "args":
        expected = plain(getattr(whole, table))
        assert plain(getattr(threaded, table)).equals(expected)
        assert plain(pd.concat(plain(getattr(batch, table)) for batch in batches)).equals(expected)
    ranges = whole.ranges
    assert dict(ranges[ranges.counted].groupby("name", observed=True).size()) == counts(report())
    assert ranges.id.is_unique and ranges.name[ranges.open].tolist() == ["never stopped"]
    assert set(ranges.parent[ranges.depth == 1]) == set(ranges.id[ranges.name == "outer"])


@reads_in_process
def test_a_damaged_chunk_costs_only_itself():
    run(script("pairs 400000 a"), True)
    path, = trace_files()
    spoiled = bytearray(path.read_bytes())
    spoiled[len(spoiled) // 2] ^= 0xFF
    path.write_bytes(spoiled)
    with pytest.warns(libtrace.LossWarning, match="a chunk is damaged"):
        total = sum(len(batch.ranges) for batch in libtrace.read_batches(OUT, rows=1000))
    assert 0 < total == counts(report())["a"] < 400000


@unsanitized
def test_memory_does_not_grow_with_the_capture():
    peaks = []
    for pairs in 1_000_000, 10_000_000:
        run(script(f"pairs {pairs} a"), True, out=pairs)
        total, peak = map(int, python(f"""
print(sum(len(batch.ranges) for batch in libtrace.read_batches("{pairs}", rows=100_000)))
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])""").split())
        assert total == pairs
        peaks.append(peak)
    assert peaks[1] < 1.5 * peaks[0]


@unsanitized
def test_an_abandoned_iterator_frees_its_memory_and_file():
    run(script("pairs 400000 a"), True)
    assert python(f"""
import gc, os
def held():
    return len(os.listdir("/proc/self/fd")), int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")
def abandon(times):
    for _ in range(times):
        next(libtrace.read_batches("{OUT}", rows=100_000))
        gc.collect()
    return held()
before, after = abandon(5), abandon(30)
print(after[0] - before[0], after[1] - before[1] < 40e6)""") == "0 True\n"


def test_ctrl_c_cancels_what_is_still_to_read():
    run(script("pairs 2000000 a"), True)
    assert python(f"""
import os, signal, threading
from libtrace import _reader, reading
reading.PIECE_RECORDS = 1
os.sched_getaffinity = lambda pid: [0]
added, cancelled = [], threading.Event()
def interrupt_once(*_):
    signal.signal(signal.SIGINT, lambda *_: None)
    raise KeyboardInterrupt
def add_slowly(batch, process, chunk):
    added.append(chunk)
    while not cancelled.wait(0.05):
        os.kill(os.getpid(), signal.SIGINT)
class Pool(reading.ThreadPoolExecutor):
    def shutdown(self, **options):
        super().shutdown(wait=False, **options)
        cancelled.set()
        super().shutdown()
signal.signal(signal.SIGINT, interrupt_once)
_reader.Batch.add, reading.ThreadPoolExecutor = add_slowly, Pool
try:
    libtrace.read("{OUT}")
except KeyboardInterrupt:
    print(added)""") == "[0]\n"
