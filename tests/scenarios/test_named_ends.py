"""A pop that gives a name ends the innermost open range of that name, whatever else happens meanwhile."""

import json
import random
import signal
from collections import Counter
from pathlib import Path

import pytest
from exact_times import FAKE_CLOCK, MS, record, work
from harness import (
    OUT,
    PRELOAD,
    counts,
    events,
    library,
    losses,
    proceed,
    reach_wait,
    report,
    run,
    script,
    start,
    trace_files,
    tracectl,
    wait_until,
)

# The two long ones are equal as far as names are recorded.
NAMES = ["a", "b", "c", "é", "", "y" * 33, "z" * 4096 + "1", "z" * 4096 + "2"]
VERBS = {"open": 30, "close": 20, "close_with": 10, "push": 6, "pop": 7, "pairs": 2}
SWAP = ["open", "setup", *work(10 * MS), "open", "solve", *work(2 * MS), "close", "setup", *work(200 * MS)]
SWAP += ["close", "solve"]


def in_ms(summary, key):
    return {row["name"]: round(row[key] / MS) for row in summary["ranges"]}


def test_overlapping_timers_keep_their_own_times():
    record(["push", "all", *work(MS), *SWAP, "pop"])
    summary = report()
    assert losses(summary) == {}
    assert in_ms(summary, "total_ns") == {"all": 213, "setup": 12, "solve": 202}
    assert in_ms(summary, "self_ns") == {"all": 1, "setup": 10, "solve": 202}
    (outer,) = report("--tree")["tree"]
    assert in_ms({"ranges": [outer, *outer["children"]]}, "total_ns") == in_ms(summary, "total_ns")


def test_the_chrome_export_has_both_with_slices_that_nest():
    record(SWAP)
    tracectl("export", OUT, "-o", "trace.json")
    found = {(event["ph"], event["name"]): event for event in json.loads(Path("trace.json").read_text())["traceEvents"]}
    assert ("X", "setup") not in found and round(found["X", "solve"]["dur"]) == 202_000
    assert round(found["e", "setup"]["ts"] - found["b", "setup"]["ts"]) == 12_000


def test_each_keeps_its_own_cpu_time():
    record(SWAP, categories="+thread_cpu_time")
    assert in_ms(report(), "cpu_ns") == {"setup": 12, "solve": 202}


@pytest.mark.parametrize("steps", ["open last open b", "open a open last close a"])
def test_a_window_stops_with_the_region_that_it_names(steps):
    record(f"{steps} mark in close last mark out".split(), stop="last")
    assert (counts(report())["last"], counts(report(), "marks")) == (1, {"in": 1})


@pytest.mark.parametrize(("name", "fired"), [("setup", []), ("solve", ["solve"])])
def test_a_trigger_judges_the_region_that_ended(name, fired):
    record(SWAP, mode="flight", trigger=f"{name}>100ms")
    assert [snapshot["name"] for snapshot in report()["snapshots"] if snapshot["name"]] == fired


def test_a_flight_recorder_that_lost_the_pushes():
    steps = "open a open b open c close b unique 60000 n%ld-%x".split()
    record([*steps, *work(5 * MS), "close", "a", *work(7 * MS), "close", "c"], mode="flight", flight_size="256k")
    assert in_ms(report("--category=user"), "total_ns").items() >= {"a": 5, "c": 12}.items()


def test_regions_that_end_while_records_are_dropped():
    steps = script("open a open b open c pairs 20000 x close a open d open e close d wait close b close e close c")
    Path("blocked").touch()
    with start(steps, LD_PRELOAD=f"{PRELOAD}:{library('slow_disk')}", on_full="drop", buffer="1k") as process:
        reach_wait(process)
        before = trace_files()[0].stat().st_size
        Path("blocked").unlink()
        wait_until(lambda: trace_files()[0].stat().st_size > before + 1000 and report()["dropped"])
        proceed(process)
    summary = report()
    assert (summary["unmatched"], summary["open"]) == (0, 0)
    assert not counts(summary).keys() & {"a", "d", "e"}


def test_a_region_below_more_than_a_thread_can_follow():
    steps = f"open a open b {'push p ' * 32770} work {MS} close a {'pop ' * 32770} close b"
    assert run(script(steps), True, **FAKE_CLOCK).returncode == 0
    summary = report()
    assert losses(summary) == {"dropped": 8}
    assert in_ms(summary, "total_ns").items() >= {"a": 1, "b": 1}.items()


class Model:
    """A millisecond passes after each step. It is the self time of the latest open range."""

    def __init__(self, seed, pauses):
        choose = random.Random(seed)
        self.steps, self.open, self.ended, self.unmatched, self.paused = [], [], [], 0, False
        verbs = {**VERBS, "pause": 8 * pauses}
        for self.now, verb in enumerate(choose.choices(list(verbs), verbs.values(), k=400)):
            self.step(verb, choose.choice(NAMES))
            self.steps += work(MS)
            if self.open:
                self.open[-1]["self"] += 1
        if self.paused:
            self.step("pause", None)

    def step(self, verb, name):
        if verb == "pause":
            self.steps += ["resume" if self.paused else "pause", 0]
            self.paused = not self.paused
            for timer in self.open:
                timer["cut"] = True
        elif verb == "pairs":
            self.steps += [verb, 1500, "filler"]
        elif verb in ("open", "push"):
            self.steps += [verb, name]
            self.open.append({"key": (verb, name), "start": self.now, "self": 0, "cut": self.paused})
        elif verb == "pop":
            self.steps.append(verb)
            self.end([timer for timer in self.open if timer["key"][0] == "push"], None)
        else:
            self.steps += [verb, name]
            self.end([timer for timer in self.open if timer["key"] == ("open", name)], verb == "close_with")

    def end(self, candidates, annotated):
        self.unmatched += not candidates and not self.paused
        for timer in candidates[-1:]:
            self.open.remove(timer)
            if not timer["cut"]:
                self.ended.append({**timer, "dur": self.now - timer["start"], "annotated": bool(annotated)})


@pytest.mark.parametrize("pauses", [False, True])
@pytest.mark.parametrize("buffer", ["32k", "1MiB"])
@pytest.mark.parametrize(("ending", "status"), [([], 0), (["kill"], -signal.SIGKILL)], ids=["exit", "kill"])
def test_random_program(pauses, buffer, ending, status):
    model = Model(f"{pauses} {buffer} {status}", pauses)
    record(["mark", "begin", *model.steps, "mark", "end", *ending], status, buffer=buffer)
    names = [f"--name={name[:1]}{'*' * (len(name) > 1)}" for name in NAMES if name]
    whole = [event for event in events(*names) if not event.get("open") and "cut" not in event["args"]]
    ended = [timer for timer in model.ended if timer["key"][1]]
    found = Counter((event["name"], round(event["dur_ns"] / MS), "closed" in event["args"]) for event in whole)
    assert found == Counter((timer["key"][1][:4096], timer["dur"], timer["annotated"]) for timer in ended)
    summary = report()
    assert (summary["unmatched"], summary["open"]) == (model.unmatched, len(model.open))
    assert round(sum(row["self_ns"] for row in summary["ranges"]) / MS) == sum(timer["self"] for timer in model.ended)
