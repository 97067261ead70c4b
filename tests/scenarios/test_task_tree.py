"""Every reader follows the ranges of tasks. The traces are planned, so each time is known."""

import json
import random
import sqlite3
from collections import Counter

import pytest
from harness import OUT, events, report, tracectl
from python_package import libtrace, reads_in_process, rerun_sanitized
from synthetic import MS, US, Process, write

test_with_the_sanitizers = rerun_sanitized(__file__)
START, STOP, ARG_TASK, ARG_TASK_RANGE = 10, 11, 7, 8


class Loop(Process):
    """Steps are given with their times, in any order, and recorded by run()."""

    def __init__(self):
        super().__init__()
        self.plan, self.ids = [], Counter()

    def at(self, ms, action, thread=0):
        self.plan.append((ms, thread, action))

    def task_range(self, name, task, start, end, parent=None):
        """Returns what a child names as its parent."""
        key = object()

        def begin():
            self.ids[key] = len(self.ids) + 1
            self.step("arg", "", "", ARG_TASK, task).step("arg", "", "", ARG_TASK_RANGE, self.ids[parent])
            self.step("event", name, "user", START, 0, self.ids[key])

        self.at(start, begin)
        if end is not None:
            self.at(end, lambda: self.step("event", "", "user", STOP, 0, self.ids[key]))
        return key

    def pushed(self, name, start, end, task=None, adopter=None, thread=0, category="torch"):
        def begin():
            if task or adopter:
                self.step("arg", "", "", ARG_TASK if task else ARG_TASK_RANGE, task or self.ids[adopter])
            self.push(name, category)

        self.at(start, begin, thread)
        self.at(end, lambda: self.pop(category), thread)

    def run(self, drains=0):
        cuts = random.Random(1).sample(range(len(self.plan)), drains)
        for index, (ms, thread, action) in enumerate(sorted(self.plan, key=lambda step: step[0])):
            self.thread(thread).until(ms * MS)
            action()
            if index in cuts:
                self.drain()
        write([self])


def in_ms(ns):
    return round(ns / MS, 3)


def self_times(*filters):
    return {row["name"]: in_ms(row["self_ns"]) for row in report(*filters)["ranges"]}


def folded():
    lines = tracectl("export", OUT, "--format", "folded").stdout.splitlines()
    return {path: in_ms(int(ns)) for path, ns in (line.rsplit(" ", 1) for line in lines) if int(ns) > US}


def two_requests(drains=0):
    """While one waits, the other computes. Each has children in tasks of their own, and one uses a pool's thread."""
    loop = Loop()
    loop.pushed("serve", 0, 200, category="user")
    first = loop.task_range("request", 1, 10, 110)
    loop.task_range("fetch", 2, 20, 80, first)
    loop.task_range("cache", 3, 21, 41, first)
    decode = loop.task_range("decode", 1, 85, 105, first)
    loop.pushed("aten::mm", 90, 100, task=1)
    loop.pushed("aten::add", 92, 94, task=1)
    loop.task_range("log", 4, 104, 150, decode)
    second = loop.task_range("other", 5, 30, 130)
    loop.pushed("aten::conv", 45, 75, task=5)
    loop.pushed("infer", 112, 128, adopter=second, thread=1, category="user")
    loop.pushed("aten::relu", 115, 120, thread=1)
    loop.pushed("callback", 160, 165, task=6)
    loop.run(drains)


PATHS = {"serve": 55, "serve;request": 20, "serve;request;fetch": 60, "serve;request;cache": 20,
         "serve;request;decode": 10, "serve;request;decode;aten::mm": 8, "serve;request;decode;aten::mm;aten::add": 2,
         "serve;request;decode;log": 46, "serve;other": 54, "serve;other;aten::conv": 30, "serve;other;infer": 11,
         "serve;other;infer;aten::relu": 5, "serve;callback": 5}


@pytest.mark.parametrize("drains", [0, 9, 26])
def test_self_times_and_call_paths_follow_tasks(drains):
    two_requests(drains)
    assert folded() == PATHS
    assert self_times() == {path.split(";")[-1]: ms for path, ms in PATHS.items()}
    assert all(event["args"] == {} for event in events())


def test_a_call_path_has_its_own_total_though_its_tasks_add_up_to_more():
    two_requests()
    (serve,) = report("--tree")["tree"]
    assert {child["name"]: in_ms(child["total_ns"]) for child in [serve, *serve["children"]]} == {
        "serve": 200, "request": 100, "other": 100, "callback": 5}


def test_in_keeps_a_tasks_own_work_and_not_what_its_thread_did_meanwhile():
    two_requests(9)
    assert set(self_times("--in", "request")) == {"request", "fetch", "cache", "decode", "aten::mm", "aten::add", "log"}
    assert set(self_times("--in", "other")) == {"other", "aten::conv", "infer", "aten::relu"}


def test_filters_change_no_self_time():
    two_requests(9)
    assert self_times("--name", "request", "--from", "100ms") == {"request": 20}


@reads_in_process
def test_data_frames_and_the_database_name_the_parents():
    two_requests(9)
    parents = {path.split(";")[-1]: path.split(";")[-2] for path in PATHS if ";" in path}
    ranges = libtrace.read(OUT).ranges
    joined = ranges.merge(ranges, left_on="parent", right_on="id", suffixes=("", "_parent"))
    assert dict(zip(joined.name, joined.name_parent)) == parents
    assert dict(zip(ranges.name, map(in_ms, ranges.self_ns))) == self_times()
    tracectl("export", OUT, "-o", "t.sqlite")
    query = "SELECT child.name, parent.name FROM ranges child JOIN ranges parent ON parent.ts_ns = child.parent_ts_ns"
    assert dict(sqlite3.connect("t.sqlite").execute(query)) == parents


@reads_in_process
def test_a_task_is_linked_to_the_range_that_made_it():
    two_requests()
    links = libtrace.read(OUT).links
    assert set(links.type) == {"task"}
    assert sorted(zip(links.from_name, links.to_name)) == [
        ("decode", "log"), ("request", "cache"), ("request", "fetch"), ("serve", "other"), ("serve", "request")]
    ranges = libtrace.read(OUT).ranges.set_index("id")
    assert list(ranges.name[links.to_id]) == list(links.to_name)


@reads_in_process
def test_tasks_come_back_from_trace_event_json():
    two_requests(9)
    tracectl("export", OUT, "-o", "export.json")
    for view in "ranges", "tree":
        assert report("--tree", path="export.json")[view] == report("--tree")[view]
    assert list(libtrace.read_links("export.json").type) == list(libtrace.read_links(OUT).type)


def test_the_task_that_a_stop_names_comes_back_too():
    loop = Loop()
    moved = loop.task_range("moved", 5, 0, None)
    loop.at(9, lambda: loop.step("arg", "", "", ARG_TASK, 6).step("event", "", "user", STOP, 0, loop.ids[moved]))
    loop.pushed("its own", 1, 2, task=6), loop.pushed("another's", 3, 4, task=5)
    loop.run()
    tracectl("export", OUT, "-o", "export.json")
    for path in OUT, "export.json":
        assert [child["name"] for child in report("--tree", path=path)["tree"][0]["children"]] == ["its own"]


def explained(plan, name="request"):
    """`plan` adds one request at a time, which is slow if its last argument says so. Requests overlap."""
    loop = Loop()
    for index in range(200):
        plan(loop, 1000 * index, 100 * index + 1, index % 100 == 50)
    loop.run(50)
    answer = json.loads(tracectl("explain", name, OUT, "--format", "json").stdout)
    for group in ("typical_ns", "slow_ns"):
        assert sum(part[group] for part in answer["parts"]) == pytest.approx(answer[group], abs=20)
    return {part["name"]: in_ms(part["extra_ns"]) for part in answer["parts"] if part["cause"]}


def test_explain_names_the_task_that_was_waited_for_among_many():
    def plan(loop, at, task, slow):
        end = at + (300 if slow else 30)
        request = loop.task_range("request", task, at, end + 1)
        for index in range(10):
            loop.task_range("shard", task + 2 + index, at + 1, at + 21, request)
        loop.task_range("fetch", task + 1, at + 1, end, request)
        loop.task_range("heartbeat", task + 20, at + 2, at + 900, request)
        # The thread is busy with another task for as long as this one waits.
        loop.task_range("other", task + 30, at + 22, end + 5)
        loop.pushed("aten::mm", at + 23, end - 1, task=task + 30)

    assert explained(plan) == {"fetch": 270}


def test_explain_looks_into_a_task_that_tidies_up_after_its_answer():
    def plan(loop, at, task, slow):
        end = at + (300 if slow else 30)
        serve = loop.task_range("serve", task + 3, at - 1 if at else 0, end + 10)
        request = loop.task_range("request", task, at, end + 1, serve)
        session = loop.task_range("session", task + 1, at + 1, end + 4, request)
        loop.task_range("fetch", task + 1, at + 2, end, session)

    assert explained(plan) == {"fetch": 270}
    assert self_times() == pytest.approx({"serve": 1399, "request": 200, "session": 1000, "fetch": 6140}, abs=0.01)


def test_explain_prefers_work_to_a_task_that_it_held_up():
    def plan(loop, at, task, slow):
        end = at + (300 if slow else 30)
        request = loop.task_range("request", task, at, end + 3)
        loop.task_range("prefetch", task + 1, at + 1, end + 2, request)
        loop.pushed("aten::mm", at + 2, end, task=task)

    assert explained(plan) == {"aten::mm": 270}


def test_explain_follows_a_request_to_a_pools_thread():
    def plan(loop, at, task, slow):
        end = at + (300 if slow else 30)
        request = loop.task_range("request", task, at, end + 3)
        loop.pushed("infer", at + 1, end + 1, adopter=request, thread=1, category="user")
        loop.pushed("aten::mm", at + 2, end, thread=1)

    assert explained(plan) == {"aten::mm": 270}


def test_explain_looks_into_a_loop_that_a_pushed_range_ran():
    def plan(loop, at, task, slow):
        end = at + (300 if slow else 30)
        loop.pushed("request", at, end + 9, category="user")
        loop.pushed("run", at + 1, end + 8, category="user")
        loop.task_range("fetch", task, at + 2, end)
        loop.pushed("parse", at + 3, at + 5, task=task)

    assert explained(plan) == {"fetch": 270}


def test_an_open_range_and_an_endless_line_of_successors_are_read():
    loop = Loop()
    parent = loop.task_range("server", 1, 0, None)
    for index in range(1, 1000):
        parent = loop.task_range("tick", index + 1, 2 * index, 2 * index + 1, parent)
    loop.run()
    assert self_times() == {"tick": pytest.approx(999, abs=0.01)}
    assert sum(folded().values()) == pytest.approx(999, abs=0.01)
