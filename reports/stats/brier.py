"""The Brier score of probability forecasts, with Murphy's decomposition."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from cohorts.errors import Refusal
from reports.stats.columns import complete_rows, dropped_rows, require_enough


@dataclass(frozen=True)
class Brier:
    """`brier` is `reliability - resolution + uncertainty`, with one group for each distinct forecast."""

    n: int
    brier: float
    reliability: float
    resolution: float
    uncertainty: float
    warnings: tuple[str, ...]


def brier(forecasts: Iterable[float], outcomes: Iterable[float]) -> Brier:
    given = pd.DataFrame(list(zip(forecasts, outcomes, strict=True)), columns=["forecast", "outcome"])
    rows = complete_rows(given, ["forecast", "outcome"])
    require_enough(len(rows), 1, "forecasts with an outcome", "a Brier score")
    forecast, outcome = rows["forecast"], rows["outcome"]
    if len(outside := forecast[~forecast.between(0, 1)]):
        raise Refusal(
            f"A forecast is a probability from 0 to 1, but one is {outside.iloc[0]:g}. "
            "Divide percentages by 100."
        )
    if len(other := outcome[~outcome.isin([0, 1])]):
        raise Refusal(f"An outcome is 1 (it happened) or 0 (it did not), but one is {other.iloc[0]:g}.")
    observed = outcome.groupby(forecast).transform("mean")
    base_rate = float(outcome.mean())
    warnings = dropped_rows(given, rows)
    if forecast.nunique() > len(rows) / 2:
        warnings.append(
            "Most forecasts occur only once or twice, so reliability and resolution are overstated. "
            "Round the forecasts to fewer values to read them. The Brier score itself is not affected."
        )
    return Brier(
        n=len(rows),
        brier=float(((forecast - outcome) ** 2).mean()),
        reliability=float(((forecast - observed) ** 2).mean()),
        resolution=float(((observed - base_rate) ** 2).mean()),
        uncertainty=base_rate * (1 - base_rate),
        warnings=tuple(warnings),
    )
