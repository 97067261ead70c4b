"""scripts/bench runs and judges correctly. Nothing here depends on how fast anything is."""

import random
import re

import pytest
from bench.__main__ import passed, plan, schedule
from bench.contenders import libtrace
from bench.figures import median_interval
from bench.measures import MEASURES
from bench.running import Job, Sample
from bench.table import targets_text
from foreign import conda_environment
from harness import BUILD, EMULATOR, SANITIZE, SOURCE, program, run

pytestmark = pytest.mark.deselect_if(SANITIZE or EMULATOR, reason="the benchmark runs plain, native builds")


def bench(*arguments, status=0, **variables):
    result = run([SOURCE / "scripts" / "bench", "--build", BUILD, *arguments], options={"timeout": 600}, **variables)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


def rows(text):
    return [re.split(r" {2,}", line) for line in text.splitlines() if "  " in line and line[0] != " "]


def results_with(**samples):
    """Each row gets one sample, of one pair."""
    results = plan({name.replace("_", " ") for name in samples}, 10**9)
    for name, sample in samples.items():
        results[name.replace("_", " ")].samples.append(sample)
    return results


def verdicts(results):
    return {(name, figure): rest for name, figure, *rest in rows(targets_text(results, quick=False))}


def test_every_row_gives_figures():
    figures, targets = map(rows, bench("--quick", TEST_TRACY="").split("## Targets"))
    assert [row[0] for row in figures] == list(MEASURES)
    skipped = {row[0] for row in figures if row[-1].startswith("skipped: ")}
    assert all(MEASURES[name].peer for name in skipped)
    assert len(targets) == sum(len(row.targets) for row in MEASURES.values()) + 1
    for name, figure, measured, _, _ in targets:
        assert (measured == "-") == bool({name, figure.partition(" over ")[2]} & skipped), name


@pytest.mark.parametrize("peer", [name for name, row in MEASURES.items() if row.peer])
def test_each_peer_is_measured(peer):
    """The benchmark only notes a peer that is missing. It keeps Tracy and LTTng's daemon off the network."""
    tracy = conda_environment("tracy") if peer == "tracy" else ""
    figures = rows(bench("--quick", f"--only=^{peer}$", TEST_TRACY=tracy).split("## Targets")[0])
    (row,) = (row for row in figures if row[0] == peer)
    if row[-1].startswith("skipped: "):
        pytest.skip(row[-1].removeprefix("skipped: "))
    assert float(row[2].replace(",", "")) > 0


def test_only_brings_baselines_and_a_missing_peer_is_skipped():
    figures, targets = map(rows, bench("--quick", "--only=TRACY", TEST_TRACY="").split("## Targets"))
    assert [row[0] for row in figures] == ["floor", "libtrace", "libtrace 1/10", "tracy"]
    assert "TEST_TRACY" in figures[-1][-1]
    assert ["tracy", "ns/pair over libtrace", "-", ">= 2.5", "skipped"] in targets
    bench("--only=no such row", status=2)


@pytest.mark.parametrize(
    "ours, theirs, expected", [(25, 63, "met met"), (26, 65, "MISSED met"), (25, 62, "met MISSED")]
)
def test_ratios_are_judged_in_both_directions(ours, theirs, expected):
    results = results_with(floor=Sample(20), libtrace=Sample(ours), tracy=Sample(theirs))
    found = verdicts(results)
    assert found["libtrace", "ns/pair over floor"] == [f"{ours / 20:.2f}", "<= 1.25", expected.split()[0]]
    assert found["tracy", "ns/pair over libtrace"] == [f"{theirs / ours:.2f}", ">= 2.5", expected.split()[1]]
    assert passed(results, quick=False) == ("MISSED" not in expected)
    assert passed(results, quick=True)


def test_our_losses_fail_even_a_quick_run():
    assert not passed(results_with(unique=Sample(1, lost_events=1)), quick=True)
    assert passed(results_with(uftrace=Sample(1, lost_events=1)), quick=True)


def test_missing_ranges_are_counted(tmp_path):
    job = Job(BUILD, tmp_path, program("bench_pairs"), 400, ["repeated"], threads=2)
    assert libtrace()(job).lost_events == 800


@pytest.mark.parametrize(
    "traced, verdict",
    [(range(990, 1010), "met"), (range(1000, 1020), "inconclusive"), (range(1011, 1031), "MISSED")]
    + [([900] * 5, "inconclusive")],
)
def test_the_demo_is_judged_by_its_interval(traced, verdict):
    results = results_with(demo_server=Sample(1, lifetimes_ns=[(1000, each) for each in traced]))
    assert verdicts(results)["demo server", "slowdown %"][-1] == verdict


@pytest.mark.parametrize("count", [6, 9, 20, 42, 1050])
def test_the_interval_agrees_with_scipy(count):
    binomial = pytest.importorskip("scipy.stats").binom(count, 0.5)
    low, high = median_interval(random.Random(count).sample(range(count), count))
    assert low + high == count - 1
    assert binomial.cdf(low) <= 0.025 < binomial.cdf(low + 1)


def test_rounds_alternate_and_the_long_rows_run_once():
    results = plan({"uftrace", "paced"}, 1)
    first, second = ([result.measure.name for result in schedule(results, number)] for number in range(2))
    assert (first, second) == (["floor", "uftrace", "paced, floor", "paced"], ["uftrace", "floor"])
