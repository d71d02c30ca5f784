import random
from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special, stats

from instruments.prompts import PromptRefusal, check_claim, score
from instruments.prompts.formulas import level_of


def scored(load, words=10):
    level = level_of(load)
    return replace(
        score("moss"),
        composite_load=load,
        token_count=words,
        risk_level=level.name,
        failure_probability=level.failure_probability,
    )


def synthetic(cause, n=300):
    """Prompts whose load and length are independent, and whose failures follow `cause`."""
    rng = random.Random(4)
    scores = [scored(round(rng.random(), 2), rng.randint(5, 200)) for _ in range(n)]
    return scores, [rng.random() < cause(each) for each in scores]


def test_a_small_case_matches_the_working():
    scores = [scored(0.1, 5), scored(0.2, 50), scored(0.2, 9), scored(0.6, 7), scored(0.8, 8)]
    check = check_claim(scores, [False, False, True, False, True])
    assert [(level.n, level.failures) for level in check.levels] == [(3, 1), (0, 0), (1, 0), (1, 1)]
    assert check.levels[1].rate is None
    assert check.load.auc == pytest.approx((1.5 + 3) / 6)
    assert check.length.auc == pytest.approx((2 + 2) / 6)
    assert check.load.brier == pytest.approx((2 * 0.05**2 + 0.95**2 + 0.35**2 + 0.4**2) / 5)
    assert check.base_rate_brier == pytest.approx(0.24)
    assert check.verdict.startswith("Too few")


def test_rates_and_aucs_agree_with_scipy_and_with_delongs_definition():
    scores, failed = synthetic(lambda each: each.composite_load)
    check = check_claim(scores, failed)
    for level in check.levels:
        expected = stats.binomtest(level.failures, level.n).proportion_ci(method="wilson")
        assert level.rate_ci == pytest.approx((expected.low, expected.high))

    bad = np.array(failed)
    loads, lengths = np.array([[each.composite_load, each.token_count] for each in scores]).T
    u = stats.mannwhitneyu(loads[bad], loads[~bad]).statistic
    assert check.load.auc == pytest.approx(u / (bad.sum() * (~bad).sum()))

    def interval(wins):
        error = np.sqrt(stats.sem(wins.mean(axis=0)) ** 2 + stats.sem(wins.mean(axis=1)) ** 2)
        return stats.norm.interval(0.95, wins.mean(), error)

    by_load, by_length = ((np.sign(x[bad][:, None] - x[~bad]) + 1) / 2 for x in (loads, lengths))
    assert check.load.auc_ci == pytest.approx(interval(by_load))
    assert check.length.auc_ci == pytest.approx(interval(by_length))
    assert check.auc_difference_ci == pytest.approx(interval(by_load - by_length))


def test_the_length_baseline_is_a_logistic_curve_scored_on_prompts_that_it_did_not_see():
    scores, failed = synthetic(lambda each: each.token_count / 200)
    y, x = np.array(sorted(zip(failed, np.log([each.token_count for each in scores]), strict=True))).T
    errors = []
    for fold in range(5):
        held = np.arange(len(y)) % 5 == fold

        def loss(b, held=held):
            return np.logaddexp(0, (1 - 2 * y[~held]) * (b[0] + b[1] * x[~held])).sum()

        b = optimize.minimize(loss, [0, 0]).x
        errors += list((special.expit(b[0] + b[1] * x[held]) - y[held]) ** 2)
    assert check_claim(scores, failed).length.brier == pytest.approx(np.mean(errors), abs=2e-4)


@pytest.mark.parametrize(
    ("cause", "verdict"),
    [
        (lambda each: each.composite_load, "better than length alone"),
        (lambda each: each.token_count / 200, "do not show"),
        (lambda each: 1 - each.composite_load, "against the claim"),
        (lambda each: each.composite_load / 2 + each.token_count / 400, "not shown to beat length"),
        (lambda each: each.composite_load / 3 + (each.token_count > 100) * 0.6, "length alone tells"),
    ],
)
def test_the_verdict_finds_what_was_planted(cause, verdict):
    assert verdict in check_claim(*synthetic(cause, 600)).verdict


def test_perfectly_separated_outcomes_give_finite_figures():
    check = check_claim(*synthetic(lambda each: each.composite_load > 0.5))
    assert (check.load.auc, check.load.auc_ci) == (1, None)
    assert check.refitted_load_brier < 0.03


def test_with_no_failures_there_are_rates_but_no_auc():
    check = check_claim([scored(0.1), scored(0.2)], [False, False])
    assert (check.levels[0].rate, check.load.auc, check.length.brier) == (0, None, None)


@pytest.mark.parametrize("failed", [[], [True, False], ["no"], [0.5]])
def test_outcomes_that_do_not_fit_are_refused(failed):
    with pytest.raises(PromptRefusal, match="outcome"):
        check_claim([scored(0.1)], failed)
