"""--in, --skip, and the parts that --group keeps."""

import random
import sys
from collections import Counter

import pytest
from exact_times import MS, US, record, span, work
from harness import OUT, SOURCE, counts, events, report, run, script, strict_json, trace, tracectl
from python_package import READING

STEP = span("step", span("load", work(MS)), span("forward", span("mm", work(MS)) * 2, ["mark", "done"]))
OUTSIDE = span("warm up", span("mm", work(9 * MS)), ["mark", "done"])


def test_in_keeps_the_named_ranges_and_all_that_they_hold():
    record(OUTSIDE + STEP * 3 + OUTSIDE)
    summary = report("--in", "forward")
    assert counts(summary) == {"forward": 3, "mm": 6}
    assert counts(summary, "marks") == {"done": 3}
    assert counts(report("--in", "st*", "--name", "mm")) == {"mm": 6}
    assert counts(report("--in", "load", "--in", "warm up")) == {"load": 3, "warm up": 2, "mm": 2}
    assert counts(report("--group", "^(load|forward)$=part", "--in", "part")) == {"part": 6, "mm": 6}


def test_in_says_when_no_range_has_the_name():
    record(STEP)
    result = tracectl("report", OUT, "--in", "done", "--format", "json")
    assert "no range is named 'done'" in result.stderr and not strict_json(result.stdout)["ranges"]


def test_in_does_not_take_other_threads_work_for_its_own():
    record(span("step", span("mine"), ["thread", *span("theirs"), "end"]))
    assert counts(report("--in", "step")) == {"step": 1, "mine": 1}


def test_in_follows_async_ranges_both_ways():
    held = ["start", "request", *span("held"), "start", "part", "stop", 2, "stop", 1]
    handed_over = ["start", "request", *span("unrelated"), "thread", "stop", 3, "end"]
    record(held + handed_over + span("step", ["start", "begun inside"]) + ["stop", 4, *span("after")])
    assert counts(report("--in", "request")) == {"request": 2, "held": 1, "part": 1}
    assert counts(report("--in", "step")) == {"step": 1, "begun inside": 1}


def test_in_keeps_the_operators_of_the_inferences_inside():
    server = SOURCE / "tests" / "traces" / "version-1" / "server"

    def operators(*arguments):
        return [event["args"]["run"] for event in events(*arguments, path=server) if event["cat"] == "onnxifi_backend"]

    assert operators() and operators("--in", "request") == operators("--in", "inference") == operators()
    assert not operators("--in", "decode")


def test_in_holds_across_chunks_and_for_a_range_that_never_ends():
    steps = "pairs 70000 op push all pairs 150000 op push inner pairs 9 op pop kill"
    assert run(script(steps), True, buffer="64k").returncode == -9
    assert counts(report("--in", "all")) == {"op": 150009, "inner": 1}
    assert counts(report("--in", "all", "--skip", 100000)) == {"op": 50009}


def test_skip_leaves_out_the_earliest_of_each_name_in_each_process():
    for _ in range(2):
        # The outer one begins first and ends last, and the other thread's lies in between.
        record(span("op", work(9 * MS), ["thread", *span("op", work(5 * MS)), "end"], span("op", work(MS))) + STEP * 3)
    summary = report("--skip", 2)
    assert counts(summary) == {"op": 2, "step": 2, "load": 2, "forward": 2, "mm": 8}
    (op,) = (row for row in summary["ranges"] if row["name"] == "op")
    assert (op["max_ns"], op["total_ns"]) == (pytest.approx(MS, abs=US), pytest.approx(2 * MS, abs=US))
    assert counts(summary, "marks") == {"done": 6}


def test_skip_counts_from_the_start_whatever_the_time_filter():
    record(span("op", work(MS)) * 10)
    assert counts(report("--skip", 3, "--from", "5500us")) == {"op": 5}
    assert counts(report("--skip", 3, "--to", "5500us")) == {"op": 3}


def test_skip_counts_grouped_names_and_async_ranges():
    record([word for i in range(1, 6) for word in ["start", f"job {i}", *span(f"step {i}"), "stop", i]])
    assert counts(report("--skip", 2, "--group", r"(.*) [0-9]+=\1")) == {"job": 3, "step": 3}


@pytest.mark.parametrize("value", ["-1", "two", ""])
def test_a_bad_skip_is_refused(value):
    record(STEP)
    assert "skip: " in tracectl("report", OUT, "--skip", value, status=2).stderr


@pytest.mark.parametrize("seed", range(3))
def test_in_and_skip_agree_with_a_simple_model(seed):
    chance, steps, stack, inside = random.Random(seed), [], [], Counter()
    for _ in range(3000):
        if stack and chance.random() < 0.5:
            steps.append("pop")
            stack.pop()
        else:
            stack.append(chance.choices("abcs", [9, 9, 9, 1])[0])
            steps += ["push", stack[-1]]
            inside[stack[-1]] += "s" in stack
    trace(script(steps + ["pop"] * len(stack)), buffer="16k")
    assert counts(report("--in", "s")) == +inside
    assert counts(report("--in", "s", "--skip", 7)) == +Counter({name: count - 7 for name, count in inside.items()})


def test_every_reader_takes_both():
    record(OUTSIDE + STEP * 3)
    both = ["--in", "step", "--skip", 1]
    assert Counter(event["name"] for event in events(*both))["mm"] == 5
    assert tracectl("export", OUT, "--format", "csv", *both).stdout.count(",mm,") == 5
    tracectl("check", OUT, "--budget", "mm:count==5", "--budget", "mm:max<2ms", *both)
    assert "warm up" not in tracectl("top", OUT, "--once", *both).stdout
    for command in ["explain", "ranks", "diff", "compare"]:
        assert [tracectl(command, "--help").stdout.count(flag) for flag in ("  --in ", "  --skip ")] == [1, 1]
    code = f"import libtrace; print((libtrace.read('{OUT}', in_='step', skip=1).ranges.name == 'mm').sum())"
    assert run([sys.executable, "-c", code], **READING).stdout == "5\n"


@pytest.mark.parametrize(
    "group, expected",
    [
        (r"(.*) in=.*=\1", {"attn": 2, "größe": 1}),
        (r"^(.*) in=\[1,([0-9]+)\]=\2 of \1", {"128 of attn": 1, "256 of attn": 1, "128 of größe": 1}),
        (r"^(x)?(attn)=[\1]\2", {"[]attn": 2, "größe in=[1,128]": 1}),
        (r"in=a\1\n", {r"a\1\n": 3}),
    ],
)
def test_a_group_keeps_parts_of_names(group, expected):
    record(span("attn in=[1,128]") + span("attn in=[1,256]") + span("größe in=[1,128]"))
    assert counts(report("--group", group)) == expected


def test_a_kept_part_is_valid_text_of_bounded_size():
    record(span("größe") + span("x" * 4000))
    names = counts(report("--group", r"^(x+)$=\1\1\1", "--group", "^(gr.)=\\1"))
    assert "x" * 4096 in names and {"gr\ufffd", "grö"} & set(names)


def test_skip_takes_no_survivor_for_a_range_that_was_overwritten():
    steps = ["pairs", 3, "step", "unique", 100000, "%ld %x", "pairs", 2, "step"]
    assert run(script(steps), True, mode="flight", flight_size="256k", buffer="64k").returncode == 0
    result = tracectl("report", OUT, "--name", "step", "--skip", 3, "--format", "json")
    assert counts(strict_json(result.stdout)) == {"step": 2} and "--skip: the first ranges" in result.stderr
