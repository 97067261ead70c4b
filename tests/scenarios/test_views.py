"""report --tree, --by and --histogram."""

import csv
import io
import random
import re
from collections import Counter

import pytest
from exact_times import MS, US, record, span, work
from harness import OUT, events, program, report, script, trace, tracectl

PLANNED = (
    span("request", work(1 * MS), span("parse", span("copy", work(2 * MS))), span("run", span("copy", work(6 * MS))))
    * 2
)


def paths(nodes, above=()):
    found = {}
    for node in nodes:
        path = (*above, node["name"])
        found[path] = (node["count"], node["total_ns"], node["self_ns"])
        found.update(paths(node["children"], path))
    return found


def tree(*arguments):
    return paths(report("--tree", *arguments)["tree"])


def text(*arguments):
    return tracectl("report", OUT, *arguments).stdout


def section(heading, *arguments):
    return text(*arguments).split(f"{heading}\n")[1].split("\n\n")[0].splitlines()[1:]


def csv_rows(*arguments):
    return list(csv.DictReader(io.StringIO(text("--format", "csv", *arguments))))


def test_a_name_is_kept_apart_by_its_path():
    record(PLANNED)
    assert [re.sub(r"(?<=\S) +", " ", line) for line in section("Call paths", "--tree")][::2] == [
        "request roctx 2 18.0 ms 2.00 ms 100.0%",
        "    copy roctx 2 12.0 ms 12.0 ms 66.7%",
        "    copy roctx 2 4.00 ms 4.00 ms 22.2%",
    ]
    assert "| · · copy | roctx | 2 | 12.0 ms |" in text("--tree", "--format", "md")
    by_id, from_csv = {"0": ()}, {}
    for row in csv_rows("--tree"):
        by_id[row["id"]] = (*by_id[row["parent"]], row["name"])
        from_csv[by_id[row["id"]]] = tuple(int(row[key]) for key in ("count", "total_ns", "self_ns"))
    assert from_csv == tree()


def test_random_nesting_on_threads_agrees_with_the_events():
    dice = random.Random(6)

    def calls(depth):
        return [word for _ in range(dice.randrange(depth)) for word in span(dice.choice("abc"), calls(depth - 1))]

    trace(script([word for _ in range(12) for word in ["thread", *calls(7), "end"]]))
    counts, totals, stack = Counter(), Counter(), []
    for event in events():
        stack = [*stack[: event["depth"]], event["name"]]
        counts[tuple(stack)] += 1
        totals[tuple(stack)] += event["dur_ns"]
    found = tree()
    assert len(found) > 50
    assert {path: row[:2] for path, row in found.items()} == {path: (counts[path], totals[path]) for path in counts}
    assert sum(row[2] for row in found.values()) == sum(row[1] for path, row in found.items() if len(path) == 1)


def test_open_and_filtered_ranges_still_give_the_path():
    trace(script("push main push step pairs 300000 leaf pop start loose stop 1"))
    assert {path[-1]: row[0] for path, row in tree().items()} == {"main": 0, "step": 1, "leaf": 300000}
    found = tree("--name", "leaf")
    assert found["main",] == found["main", "step"] == (0, found["main", "step", "leaf"][1], 0)


def test_sort_and_top_apply_to_each_level():
    record(PLANNED)
    assert [path[-1] for path in tree("--top", "1")] == ["request", "run", "copy"]
    assert [path[-1] for path in tree("--top", "1", "--sort", "name")] == ["request", "parse", "copy"]
    assert re.match(r"  \.\.\. and 1 more +2 +4\.00 ms", section("Call paths", "--tree", "--top", "1")[-1])


def test_endless_names_and_depth_lose_no_time():
    trace(script("unique 20000 request-%ld " + "push deep " * 250 + "pop " * 250))
    summary = report("--tree", "--by", "process")
    found = paths(summary["tree"])
    assert found["request-#",][0] == 20000
    assert found[("deep",) * 200 + ("(other names)",)][0] == 50
    assert summary["tree_truncated"] and "Call paths past the limit" in text("--tree")
    assert sum(row[2] for row in found.values()) == sum(row["self_ns"] for row in summary["ranges"])
    assert {row["name"]: row["count"] for row in summary["split"]} == {"request-#": 20000, "deep": 250}


def test_by_thread():
    trace(script("pairs 1 step thread name left pairs 2 step end thread name right pairs 3 step end"))
    rows = report("--by", "Thread", "--sort", "count")["split"]
    assert [(row["thread"], row["count"]) for row in rows] == [("right", 3), ("left", 2), ("script", 1)]
    assert {row["tid"]: row["count"] for row in rows} == Counter(event["tid"] for event in events())
    assert csv_rows("--by", "thread", "--sort", "count") == [
        {**{key: str(row[key]) for key in row}, "domain": "", "async": "", "rest": ""} for row in rows
    ]


def test_by_process_and_rank():
    for rank, time in ((0, 1), (1, 5), (1, 3)):
        record(span("step", work(time * MS)), OMPI_COMM_WORLD_RANK=rank)
    record(span("step", work(2 * MS)))

    def rows(by):
        return [(row["rank"], round(row["total_ns"] / MS)) for row in report("--by", by)["split"]]

    assert rows("process") == [(1, 5), (1, 3), (None, 2), (0, 1)]
    assert rows("rank") == [(1, 8), (None, 2), (0, 1)]
    assert [line.split()[2] for line in section("Ranges by rank", "--by", "rank", "--sort", "name")] == ["-", "0", "1"]


def test_by_site_joins_processes():
    for _ in range(2):
        trace(script("push step pop pairs 3 step"))
    rows = report("--by", "site", "--sort", "count")["split"]
    assert [row["count"] for row in rows] == [6, 2]
    assert all(program("script").name in row["site"] for row in rows)


def test_the_histogram_counts_exactly_and_shows_a_lone_outlier():
    record(span("step", work(100 * US)) * 500 + span("step", work(1 * MS)) * 100 + span("step", work(50 * MS)))
    durations = [event["dur_ns"] for event in events()]
    bins = report("--histogram", "step")["histograms"][0]["bins"]
    assert [row["count"] for row in bins if row["count"]] == [500, 100, 1]
    assert all(row["count"] == sum(row["from_ns"] <= ns <= row["to_ns"] for ns in durations) for row in bins)
    assert [row["from_ns"] for row in bins[1:]] == [row["to_ns"] + 1 for row in bins[:-1]]
    assert [int(row["count"]) for row in csv_rows("--histogram", "step")] == [row["count"] for row in bins]
    bars = [line.split()[5:] for line in section("Durations of step (roctx)", "--histogram", "step")]
    assert [bar for bar in bars if bar] == [["#" * 40], ["#" * 8], ["."]]


def test_a_filter_that_leaves_one_name_shows_its_histogram():
    record(PLANNED)
    assert "Durations of copy" in text("--name", "co*")
    assert "Durations" not in text("--name", "r*", "--top", "1") + text()


def test_names_stay_text_in_every_view():
    name = '=a,"b"|\x1b[2J'
    trace(script(["push", name, "pop"]))
    for view in (["--tree"], ["--by", "thread"], ["--histogram", name]):
        assert "\x1b" not in text(*view) + text(*view, "--format", "md")
        assert csv_rows(*view)[0]["name"].startswith("'=a,\"b\"|")
    summary = report("--tree", "--by", "site", "--histogram", name)
    assert [summary[key][0]["name"] for key in ("tree", "split", "histograms")] == [name] * 3


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("--by host", "thread|process|rank|site"),
        ("--histogram absent", "no finished range is named 'absent'"),
        ("--tree --sort p99", "count, total, self or name"),
        ("--by rank --format benchmark", "except --by arg:KEY"),
        ("--tree --by rank --format csv", "one table"),
    ],
)
def test_mistakes_are_named(arguments, cause):
    trace(script("push step pop"))
    assert cause in tracectl("report", OUT, *arguments.split(), status=2).stderr
