"""The gates' p-values, estimates and intervals against SciPy's."""

import collections
import math

import harness
import pytest

try:
    import numpy
    from scipy import stats
except ImportError as error:
    MISSING = str(error)
else:
    MISSING = None

Result = collections.namedtuple("Result", "p change low high")
CHANGES = (0, 0.02, -0.05, 0.3)


@pytest.fixture(autouse=True)
def needs_scipy():
    if MISSING:
        pytest.skip(MISSING)


def judge(design, *sides):
    result = harness.run([harness.program("judge"), design, *(",".join(map(str, side)) for side in sides)])
    assert result.returncode == 0, result.stderr
    return [Result(*map(float, line.split())) for line in result.stdout.splitlines()]


def samples(base_runs, candidate_runs, changes=CHANGES):
    random = numpy.random.default_rng([base_runs, candidate_runs])
    for change in changes:
        yield random.lognormal(14, 0.05, base_runs), random.lognormal(14 + change, 0.05, candidate_runs)


def close(value):
    return pytest.approx(value, rel=1e-8, abs=0)


def capped_rank_sum(ratios, axis=-1):
    ranks = numpy.minimum(stats.rankdata(abs(ratios), axis=axis), math.ceil(ratios.shape[axis] / 2))
    return (ranks * (ratios > 0)).sum(axis)


def sign_flip_p(base, candidate):
    ratios = numpy.log(candidate / base)
    options = {"permutation_type": "samples", "n_resamples": math.inf, "vectorized": True}
    return stats.permutation_test([ratios], capped_rank_sum, **options).pvalue


def convolved_p(base, candidate):
    """For more pairs than SciPy can enumerate."""
    ways = [1.0]
    for rank in numpy.minimum(numpy.arange(len(base)) + 1, math.ceil(len(base) / 2)):
        ways = numpy.convolve(ways, [0.5, *[0] * (rank - 1), 0.5])
    ratios = numpy.log(candidate / base)
    return min(1, 2 * ways[: 1 + int(min(capped_rank_sum(ratios), capped_rank_sum(-ratios)))].sum())


def mann_whitney_p(base, candidate, method="exact"):
    return stats.mannwhitneyu(base, candidate, method=method).pvalue


@pytest.mark.parametrize("pairs", [2, 5, 6, 9, 12])
def test_paired_p_is_that_of_every_sign_flip(pairs):
    for sides in samples(pairs, pairs):
        assert judge("paired", *sides)[0].p == close(sign_flip_p(*sides))
        assert convolved_p(*sides) == close(sign_flip_p(*sides))


@pytest.mark.parametrize("pairs", [20, 33, 50])
def test_paired_p_is_exact_up_to_50_pairs(pairs):
    for sides in samples(pairs, pairs):
        assert judge("paired", *sides)[0].p == close(convolved_p(*sides))


@pytest.mark.parametrize("pairs", [51, 200])
def test_the_normal_curve_is_close_and_errs_on_the_safe_side(pairs):
    for sides in samples(pairs, pairs, numpy.linspace(0, 0.06, 13)):
        exact, ours = convolved_p(*sides), judge("paired", *sides)[0].p
        assert ours == pytest.approx(exact, rel=0.02) if exact > 0.04 else ours >= exact


@pytest.mark.parametrize("against", [[], [1], [2, 3], [9], [1, 3, 5]])
def test_paired_p_is_wilcoxons_while_the_cap_plays_no_part(against):
    ratios = numpy.array([-rank if rank in against else rank for rank in range(1, 21)]) / 100
    assert judge("paired", [1000] * 20, 1000 * numpy.exp(ratios))[0].p == close(stats.wilcoxon(ratios).pvalue)


@pytest.mark.parametrize("runs", [(1, 1), (1, 9), (4, 4), (20, 20), (7, 25), (60, 3)])
def test_unpaired_p_is_mann_whitneys(runs):
    for sides in samples(*runs):
        assert judge("unpaired", *sides)[0].p == close(mann_whitney_p(*sides))


@pytest.mark.parametrize("runs", [(51, 51), (80, 300)])
def test_unpaired_p_is_asymptotic_past_50_runs(runs):
    for sides in samples(*runs):
        assert judge("unpaired", *sides)[0].p == close(mann_whitney_p(*sides, "asymptotic"))


@pytest.mark.parametrize("runs", [(50, 50), (50, 1000)])
def test_rounding_does_not_spoil_the_largest_exact_distributions(runs):
    for sides in samples(*runs, (0, 0.005, 0.01)):
        assert judge("unpaired", *sides)[0].p == pytest.approx(mann_whitney_p(*sides, "asymptotic"), abs=0.002)


@pytest.mark.parametrize("design,reference", [("paired", sign_flip_p), ("unpaired", mann_whitney_p)])
def test_ties_count_against_a_change(design, reference):
    base = numpy.array([10, 10, 11, 12, 12, 13, 14, 15, 16, 17.0])
    candidate = numpy.array([10, 14, 16, 12, 19, 17, 20, 19, 25, 23.0])
    assert judge(design, base, candidate)[0].p == close(reference(base, candidate - 1e-6))


@pytest.mark.parametrize("design,runs,reference", [("paired", 11, sign_flip_p), ("unpaired", 8, mann_whitney_p)])
def test_the_interval_holds_the_changes_that_scipy_does_not_reject(design, runs, reference):
    for base, candidate in samples(11, runs):
        (result,) = judge(design, base, candidate)
        for bound, outwards in ((result.low, -1e-9), (result.high, 1e-9)):
            assert reference(base * (1 + bound + outwards), candidate) <= 0.05
            assert reference(base * (1 + bound - outwards), candidate) > 0.05
        assert reference(base * (1 + result.change + 1e-9), candidate) == close(1)


def test_holms_correction():
    family = [*samples(12, 12, (0.3, 0.05, 0.04, 0.03, 0, 0)), *samples(6, 9), *samples(12, 5)]
    raw = [mann_whitney_p(*sides) for sides in family]
    scaled = [(p, p * (len(raw) - place)) for place, p in enumerate(sorted(raw))]
    expected = [min(1, max(product for other, product in scaled if other <= p)) for p in raw]
    assert [result.p for result in judge("unpaired", *(side for sides in family for side in sides))] == close(expected)
