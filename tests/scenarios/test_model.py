"""Seeded random programs, against a model that is a list for each thread."""

import random
import signal
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import pytest
from harness import counts, events, losses, report, script, trace

NAMES = ["a", "b", "é", "two words", "x" * 31, "y" * 33, "z" * 900]
VERBS = {"push": 30, "pop": 28, "mark": 8, "start": 8, "stop": 10, "pairs": 3, "thread": 3}


@dataclass
class Event:
    kind: str
    name: str
    depth: int = 0
    open: bool = False
    children: list = field(default_factory=list)
    seen: dict = None  # its counterpart in the trace


class Model:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.steps, self.threads, self.started, self.unmatched = [], [], [], 0
        self.run_thread(300)

    def run_thread(self, length):
        thread, stack = [], []
        self.threads.append(thread)
        for verb in self.random.choices(list(VERBS), VERBS.values(), k=length):
            self.steps.append(verb)
            self.step(verb, self.random.choice(NAMES), thread, stack, length)

    def step(self, verb, name, thread, stack, length):
        if verb == "push":
            self.steps.append(name)
            stack.append(self.nest(Event("range", name, open=True), thread, stack))
        elif verb == "pairs":
            self.steps += [self.random.randrange(1, 400), name]
            for _ in range(self.steps[-2]):
                self.nest(Event("range", name), thread, stack)
        elif verb == "pop":
            self.close(stack.pop() if stack else None)
        elif verb == "mark":
            self.steps.append(name)
            thread.append(Event("mark", name))
        elif verb == "start":
            self.steps.append(name)
            self.started.append(Event("async", name, open=True))
            thread.append(self.started[-1])
        elif verb == "stop":
            number = self.random.choice([*range(1, len(self.started) + 1)[-5:], 10**6])
            self.steps.append(number)
            self.close(self.started[number - 1] if number <= len(self.started) else None)
        else:
            self.run_thread(length // 4)
            self.steps.append("end")

    @staticmethod
    def nest(event, thread, stack):
        event.depth = len(stack)
        thread.append(event)
        if stack:
            stack[-1].children.append(event)
        return event

    def close(self, event):
        if event and event.open:
            event.open = False
        else:
            self.unmatched += 1


def shape(seen):
    return "async" if seen.get("async") else seen["type"], seen["name"], seen.get("depth", 0), seen.get("open", False)


def match_threads(model):
    """Pairs threads by what they did, and gives each event of the model its counterpart."""
    by_tid = defaultdict(list)
    for seen in events():
        by_tid[seen["tid"]].append(seen)
    found = sorted(by_tid.values(), key=lambda thread: list(map(shape, thread)))
    expected = sorted(filter(None, model.threads), key=expected_shapes)
    assert [list(map(shape, thread)) for thread in found] == list(map(expected_shapes, expected))
    for thread, seen_thread in zip(expected, found):
        for event, seen in zip(thread, seen_thread):
            event.seen = seen


def expected_shapes(thread):
    return [(event.kind, event.name, event.depth, event.open) for event in thread]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("buffer", ["32k", "1MiB"])
@pytest.mark.parametrize("ending, status", [([], 0), (["kill"], -signal.SIGKILL)], ids=["exit", "kill"])
def test_random_program(seed, buffer, ending, status):
    model = Model(f"{seed} {buffer} {status}")
    trace(script(model.steps + ending), status, buffer=buffer)
    match_threads(model)
    everything = [event for thread in model.threads for event in thread]
    finished = [event for event in everything if event.kind != "mark" and not event.open]
    summary = report()
    assert counts(summary) == Counter(event.name for event in finished)
    assert losses(summary) == +Counter(open=sum(event.open for event in everything), unmatched=model.unmatched)
    self_ns = Counter()
    for event in finished:
        own_ns = event.seen["dur_ns"] - sum(child.seen["dur_ns"] for child in event.children)
        self_ns[event.name] += 0 if event.kind == "async" else own_ns
    assert {row["name"]: row["self_ns"] for row in summary["ranges"]} == self_ns
