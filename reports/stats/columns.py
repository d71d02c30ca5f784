"""Taking the columns that an analysis needs from a table, and refusing those it cannot use."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohorts.errors import Refusal

Matrix = NDArray[np.float64]

LARGEST_VALUE = 1e15


def require_columns(available: Iterable[str], wanted: Iterable[str]) -> None:
    known = [str(name) for name in available]
    for name in wanted:
        if name not in known:
            spelled = {column.casefold(): column for column in known}
            near = get_close_matches(name.casefold(), spelled, n=1)
            listed = ", ".join(known[:30]) + (", …" if len(known) > 30 else "")
            hint = f"Did you mean “{spelled[near[0]]}”?" if near else f"The columns are: {listed}."
            if len(parts := re.split(r"[\s;:-]+", name)) > 1 and set(parts) <= set(known):
                hint = "Name each column, with commas between them."
            raise Refusal(f"There is no column “{name}”. {hint}")


def require_distinct(names: Sequence[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise Refusal(f"“{name}” is named twice. Each column can play one part in this analysis.")
        seen.add(name)


def complete_rows(data: pd.DataFrame, numbers: Sequence[str], labels: Sequence[str] = ()) -> pd.DataFrame:
    """The rows that have a value in each named column, with `numbers` as floats."""
    names = list(dict.fromkeys([*numbers, *labels]))
    require_columns(data.columns, names)
    for name in names:
        if len(data) and data[name].isna().all():
            raise Refusal(f"“{name}” has no values, so it cannot be analysed.")
    rows = data[names].dropna().reset_index(drop=True)
    for name in numbers:
        values = pd.to_numeric(rows[name], errors="coerce").astype(float)
        unusable = ~(values.abs() <= LARGEST_VALUE)
        if unusable.any():
            raise Refusal(
                f"“{name}” must hold numbers of a usable size, but it has “{rows[name][unusable].iloc[0]}”."
            )
        rows[name] = values
    return rows


def require_enough(count: int, least: int, what: str, analysis: str) -> None:
    if count < least:
        raise Refusal(f"Too few {what} for {analysis}: it needs at least {least}, and has {count}.")


def is_constant(values: Matrix, scale: float | None = None) -> bool:
    """Whether values differ by no more than rounding error, judged against `scale` or their own size."""
    size = float(np.abs(values).max()) if scale is None else scale
    return float(np.ptp(values)) <= 1e-12 * size


def require_variation(rows: pd.DataFrame, names: Sequence[str]) -> None:
    for name in names:
        if is_constant(rows[name].to_numpy(float)):
            raise Refusal(
                f"“{name}” is constant: it is {rows[name].iloc[0]:g} in every row, so it cannot be related "
                "to anything else. Leave it out."
            )


def centre_within(rows: pd.DataFrame, names: Sequence[str], within: str) -> Matrix:
    """Each value less its person's mean. A column that never changes within a person is refused."""
    values = rows[list(names)]
    centred: Matrix = (values - values.groupby(rows[within], observed=True).transform("mean")).to_numpy(float)
    for position, name in enumerate(names):
        if is_constant(centred[:, position], scale=float(values[name].abs().max())):
            raise Refusal(
                f"“{name}” is constant within each “{within}”, so a within-person analysis can learn "
                "nothing from it."
            )
    return centred


def dropped_rows(data: pd.DataFrame, rows: pd.DataFrame) -> list[str]:
    """A warning when incomplete rows were left out."""
    lost = len(data) - len(rows)
    return [f"Left out for a missing value: {lost} of {len(data)} rows."] if lost else []
