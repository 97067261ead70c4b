"""Reading a trace with report, dump and export, and the command line that they share."""

import csv
import io
import math
import re
from pathlib import Path

import pytest
from harness import OUT, TRACECTL, counts, events, report, run, script, strict_json, trace, trace_files, tracectl

NESTED = "push outer spin 300 push inner spin 200 pop push inner spin 100 pop pop mark ready"
READERS = ["report", "dump", "export"]


def row_of(summary, name):
    return next(row for row in summary["ranges"] if row["name"] == name)


def test_statistics_agree_with_the_events():
    trace(script("".join(f"push work spin {n} pop " for n in range(1, 201))))
    durations = sorted(event["dur_ns"] for event in events())
    row = row_of(report(), "work")
    assert (row["count"], row["total_ns"]) == (200, sum(durations))
    assert (row["min_ns"], row["max_ns"]) == (durations[0], durations[-1])
    for percent in (50, 90, 99):
        assert row[f"p{percent}_ns"] == pytest.approx(durations[math.ceil(percent * 2) - 1], rel=0.01)


def test_self_time_leaves_out_children():
    trace(script(NESTED))
    summary = report()
    outer, inner = row_of(summary, "outer"), row_of(summary, "inner")
    assert outer["self_ns"] == outer["total_ns"] - inner["total_ns"]
    assert inner["self_ns"] == inner["total_ns"] > 0


def test_all_formats_tell_the_same():
    trace(script(NESTED))
    rows = list(csv.DictReader(io.StringIO(tracectl("report", OUT, "--format", "CSV").stdout)))
    assert rows == [{key: str(row.get(key, "")) for key in rows[0]} for row in report()["ranges"]]
    table = tracectl("report", OUT).stdout.split("Ranges\n")[1].split("\n\n")[0].splitlines()
    assert table[0].split() == "name category count total self min p50 p90 p99 max".split()
    assert len({len(line) for line in table}) == 1
    assert re.fullmatch(r"inner +roctx +2( +[\d.]+ (µs|ms|s)){7}", table[2])
    markdown = tracectl("report", OUT, "--format", "md").stdout
    assert "| " + " | ".join(re.split(r"  +", table[2])) + " |\n" in markdown


def test_sort_and_top():
    trace(script("pairs 2 b pairs 3 c pairs 1 a"))
    assert list(counts(report("--sort", "name"))) == ["a", "b", "c"]
    assert list(counts(report("--sort", "count", "--top", "2"))) == ["c", "b"]


def test_dump():
    trace(script(NESTED))
    shapes = [(event["type"], event["name"], event.get("depth")) for event in events()]
    assert shapes == [("range", "outer", 0), ("range", "inner", 1), ("range", "inner", 1), ("mark", "ready", None)]
    lines = tracectl("dump", OUT, "--category", "roctx").stdout.splitlines()
    assert [line.split()[-1] for line in lines] == ["name", "inner", "inner", "outer", "ready"]


def test_pytorch_suffixes_become_arguments():
    names = ["aten::add, op_id = 1", "aten::add, seq = 7, op_id = 2, sizes = [[2, 3], []]", "a, b = 1"]
    trace(script([word for name in names for word in ("push", name, "pop")]))
    assert counts(report()) == {"aten::add": 2, "a, b = 1": 1}
    assert [event["args"] for event in events()] == [{"op_id": 1}, {"seq": 7, "op_id": 2, "sizes": "[[2, 3], []]"}, {}]


def test_names_stay_text():
    name = b'=1|"<b>",\x1b[2J\n\xff'
    trace(script(["push", name, "pop"]))
    text = name.decode(errors="replace")
    assert counts(report()) == {text: 1}
    assert text in [event["name"] for event in strict_json(tracectl("export", OUT).stdout)["traceEvents"]]
    for command in ("report", "report --format md", "report --format csv", "dump"):
        output = tracectl(*command.split(), OUT).stdout
        assert "\x1b" not in output and "\\x1b" in output


def test_filters():
    trace(script("pairs 1 load unique 3 step-%ld"), RANK=0)
    trace(script("pairs 2 save"), RANK=5)
    pid = report("--rank", "5")["processes"][0]["pid"]
    assert counts(report("--name", "step-[01]", "--name", "load")) == {"load": 1, "step-0": 1, "step-1": 1}
    assert counts(report("--group", "^step-[0-9]+$=step", "--rank", "0")) == {"load": 1, "step": 3}
    for arguments in (["--rank", "1, 4-7"], ["--pid", pid], ["--last"]):
        assert counts(report(*arguments)) == {"save": 2}
    assert counts(report("--category", "onnxifi")) == {}
    assert len(counts(report("--category", "ROCM_ROCTX"))) == 5


def test_time_window():
    trace(script("mark early spin 2000 mark late"))
    first, last = (event["ts_ns"] for event in events())
    middle = f"{last - first - 1000}ns"
    assert "early" not in counts(report("--from", middle), "marks")
    assert counts(report("--from", middle, "--to", "1h"), "marks") == {"late": 1}
    assert counts(report("--to", middle), "marks") == {"early": 1}
    assert "--from: the window ends before" in tracectl("dump", OUT, "--to=1s", "--from=2s", status=2).stderr


@pytest.mark.parametrize("settings, sentence", [({}, "No events match"), ({"start": "paused"}, "Nothing was")])
def test_an_empty_report_says_why(settings, sentence):
    trace(script("mark up"), **settings)
    assert sentence in tracectl("report", OUT, "--name", "absent").stdout


@pytest.mark.parametrize("command", READERS)
@pytest.mark.parametrize(
    "path, cause",
    [("absent", "No such file"), ("empty", "no traces"), ("notes.txt", "not a"), ("/dev/null", "neither")],
)
def test_unusable_paths(command, path, cause):
    Path("empty").mkdir()
    Path("notes.txt").write_text("no trace\n" * 100)
    result = tracectl(command, path, status=2)
    assert result.stdout == "" and path in result.stderr and cause in result.stderr


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("--format yaml", "'yaml' is not one of"),
        ("--from 5", "unit"),
        ("--rank 7-4", "7-4"),
        ("--category gpu", "'gpu' is not a category"),
        ("--group (=x", "(=x"),
        ("--top many", "many"),
        ("--top", "--top needs a value"),
        ("--last=2", "--last takes no value"),
        ("--colour", "--colour"),
        ("-o absent/report.txt", "absent/report.txt"),
        ("-o /dev/full", "No space left"),
    ],
)
def test_bad_usage_names_its_cause(arguments, cause):
    trace(script("mark ready"))
    assert cause in tracectl("report", OUT, *arguments.split(), status=2).stderr


@pytest.mark.parametrize("arguments", ["--version", "--help", "report --help"])
def test_help_that_cannot_be_written_is_a_failure(arguments):
    result = run(["sh", "-c", f'"$0" {arguments} >/dev/full', TRACECTL])
    assert result.returncode == 2 and "No space left" in result.stderr


def test_output_never_replaces_a_trace():
    trace(script("pairs 1 work"))
    tracectl("export", OUT, "-o", *trace_files(), status=2)
    assert counts(report()) == {"work": 1}


def test_help_and_version():
    assert re.fullmatch(r"tracectl \d+\.\d+\.\d+\n", tracectl("--version").stdout)
    overview = tracectl("--help").stdout
    assert tracectl(status=2).stderr == overview
    assert "'frobnicate'" in tracectl("frobnicate", status=2).stderr
    for command in ["record", *READERS]:
        assert f"\n  {command} " in overview
        assert f"tracectl {command} " in tracectl(command, "--help").stdout.split("Examples:")[1]
