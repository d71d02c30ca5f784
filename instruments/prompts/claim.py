"""Checking the claimed failure rates against failures that a team observed."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean, pstdev, variance
from typing import Any

from instruments.prompts.analysis import PromptRefusal, Score, as_plain
from instruments.prompts.formulas import LEVELS

Interval = tuple[float, float]

_Z = NormalDist().inv_cdf(0.975)
_FOLDS = 5
# With fewer failures or successes than this, the normal approximation behind DeLong's interval is poor.
_FEW = 10


@dataclass(frozen=True)
class LevelRate:
    """Failures among the prompts of one level, with Wilson's 95% interval. No prompts, no rate."""

    level: str
    n: int
    failures: int
    rate: float | None
    rate_ci: Interval | None
    claimed: float
    claimed_range: Interval


@dataclass(frozen=True)
class Predictor:
    """How well one number foretells failure. The AUC needs both failures and successes."""

    auc: float | None
    auc_ci: Interval | None
    brier: float | None


@dataclass(frozen=True)
class ClaimCheck:
    """The load score beside a baseline of length alone.

    `load.brier` scores the claimed failure probabilities as they stand. Length claims none, so
    `length.brier` scores a logistic curve on log words, fitted without the prompts that it predicts.
    `refitted_load_brier` treats the composite in that same way.
    """

    n: int
    failures: int
    levels: tuple[LevelRate, ...]
    load: Predictor
    length: Predictor
    auc_difference: float | None
    auc_difference_ci: Interval | None
    refitted_load_brier: float | None
    base_rate_brier: float
    verdict: str

    def as_dict(self) -> dict[str, Any]:
        return as_plain(self)


def _wilson(failures: int, n: int) -> Interval:
    centre = (failures + _Z**2 / 2) / (n + _Z**2)
    half = _Z * math.sqrt(failures * (n - failures) / n + _Z**2 / 4) / (n + _Z**2)
    return (0.0 if failures == 0 else centre - half), (1.0 if failures == n else centre + half)


def _placements(values: Sequence[float], failed: Sequence[bool]) -> tuple[list[float], list[float]]:
    """For each failure, the share of successes below it; for each success, of failures above. Ties halve."""
    failures = [value for value, bad in zip(values, failed, strict=True) if bad]
    successes = [value for value, bad in zip(values, failed, strict=True) if not bad]

    def shares_below(these: list[float], others: list[float]) -> list[float]:
        others = sorted(others)
        return [(bisect_left(others, x) + bisect_right(others, x)) / (2 * len(others)) for x in these]

    return shares_below(failures, successes), [1 - share for share in shares_below(successes, failures)]


def _delong(
    of_failures: list[float], of_successes: list[float], floor: float
) -> tuple[float, Interval | None]:
    """An AUC, or a difference of two, from its placements, with DeLong's 95% interval."""
    estimate = fmean(of_failures)
    if min(len(of_failures), len(of_successes)) < 2:
        return estimate, None
    spread = variance(of_failures) / len(of_failures) + variance(of_successes) / len(of_successes)
    if spread < 1e-18:  # all ties, or a perfect separation: an interval of no width would claim certainty
        return estimate, None
    half = _Z * math.sqrt(spread)
    return estimate, (max(floor, estimate - half), min(1.0, estimate + half))


def _logistic(x: float) -> float:
    return (1 + math.tanh(x / 2)) / 2


def _fit_logistic(points: list[tuple[float, bool]]) -> tuple[float, float]:
    """Intercept and slope by Newton's method. A slight ridge keeps them finite when outcomes separate."""
    ridge = 0.1
    intercept = slope = 0.0
    for _ in range(50):
        g0, g1, h00, h01, h11 = -ridge * intercept, -ridge * slope, ridge, 0.0, ridge
        for x, bad in points:
            p = _logistic(intercept + slope * x)
            weight = p * (1 - p)
            g0, g1 = g0 + bad - p, g1 + (bad - p) * x
            h00, h01, h11 = h00 + weight, h01 + weight * x, h11 + weight * x * x
        determinant = h00 * h11 - h01 * h01
        step0, step1 = (h11 * g0 - h01 * g1) / determinant, (h00 * g1 - h01 * g0) / determinant
        size = abs(step0) + abs(step1)
        intercept, slope = intercept + step0 / max(1, size / 2), slope + step1 / max(1, size / 2)
        if size < 1e-8:
            break
    return intercept, slope


def _cross_validated_brier(values: Sequence[float], failed: Sequence[bool]) -> float:
    centre, spread = fmean(values), pstdev(values) or 1.0
    # Dealing the folds from sorted rows balances them, and makes the result independent of the file's order.
    points = [((x - centre) / spread, bad) for bad, x in sorted(zip(failed, values, strict=True))]
    errors = []
    for fold in range(_FOLDS):
        intercept, slope = _fit_logistic([p for i, p in enumerate(points) if i % _FOLDS != fold])
        errors += [(_logistic(intercept + slope * x) - bad) ** 2 for x, bad in points[fold::_FOLDS]]
    return fmean(errors)


def _verdict(load: Interval, difference: Interval) -> str:
    if load[1] < 0.5:
        return "In these prompts a higher load went with fewer failures, against the claim."
    if load[0] <= 0.5:
        return "These prompts do not show that the load score tells failures from successes."
    if difference[0] > 0:
        return "In these prompts the load score tells failures from successes better than length alone."
    if difference[1] < 0:
        return "In these prompts length alone tells failures from successes better than the load score."
    return "In these prompts the load score beats chance, but is not shown to beat length alone."


def check_claim(scores: Sequence[Score], failed: Sequence[bool]) -> ClaimCheck:
    """Set scored prompts against whether each one failed. The intervals take them to be independent."""
    if not scores or len(scores) != len(failed):
        raise PromptRefusal(
            f"Each prompt needs one outcome: got {len(scores)} prompts and {len(failed)} outcomes."
        )
    if any(outcome not in (0, 1) for outcome in failed):
        raise PromptRefusal("Each outcome must be true (the prompt failed) or false.")
    failed = [bool(outcome) for outcome in failed]
    n, failures = len(failed), sum(failed)

    levels = []
    for level in LEVELS:
        seen = [bad for result, bad in zip(scores, failed, strict=True) if result.risk_level == level.name]
        rate, interval = (fmean(seen), _wilson(sum(seen), len(seen))) if seen else (None, None)
        claimed = level.failure_probability, level.failure_range
        levels.append(LevelRate(level.name, len(seen), sum(seen), rate, interval, *claimed))

    brier = fmean((result.failure_probability - bad) ** 2 for result, bad in zip(scores, failed, strict=True))
    load, length = Predictor(None, None, brier), Predictor(None, None, None)
    difference = difference_ci = refitted = None
    verdict = f"Too few to judge: this needs at least {_FEW} failures and {_FEW} successes."
    if 0 < failures < n:
        loads = [result.composite_load for result in scores]
        lengths = [math.log(result.token_count) for result in scores]
        by_load, by_length = _placements(loads, failed), _placements(lengths, failed)
        auc, auc_ci = _delong(*by_load, floor=0.0)
        load = Predictor(auc, auc_ci, brier)
        length = Predictor(*_delong(*by_length, floor=0.0), _cross_validated_brier(lengths, failed))
        gaps = [[a - b for a, b in zip(by_load[side], by_length[side], strict=True)] for side in (0, 1)]
        difference, difference_ci = _delong(gaps[0], gaps[1], floor=-1.0)
        refitted = _cross_validated_brier(loads, failed)
        if min(failures, n - failures) >= _FEW:
            verdict = _verdict(auc_ci or (auc, auc), difference_ci or (difference, difference))

    return ClaimCheck(
        n=n,
        failures=failures,
        levels=tuple(levels),
        load=load,
        length=length,
        auc_difference=difference,
        auc_difference_ci=difference_ci,
        refitted_load_brier=refitted,
        base_rate_brier=failures / n * (1 - failures / n),
        verdict=verdict,
    )
