"""The parts of a report: what was found, what cannot be said yet, and the tables and charts behind it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from cohorts.errors import Refusal
from reports.plots.charts import Chart

ALPHA = 0.05
Verdict = Literal["supported", "unclear", "against", "note"]


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    text: str


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    folded: bool = False


@dataclass
class Section:
    key: str
    title: str
    method: str = ""
    exploratory: bool = False
    findings: list[Finding] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    # The unrounded results, by name, for comparing with a refit.
    numbers: dict[str, float] = field(default_factory=dict)
    formulas: dict[str, str] = field(default_factory=dict)

    def find(self, verdict: Verdict, text: str) -> None:
        self.findings.append(Finding(verdict, text))

    @contextmanager
    def attempt(self, what: str = "") -> Iterator[None]:
        """An analysis that the data cannot bear becomes a stated limit, and the others go on."""
        try:
            yield
        except Refusal as refusal:
            self.limits.append(f"{what}: {refusal.message}" if what else refusal.message)


def judge(estimate: float, p: float) -> Verdict:
    """The verdict on a prediction that the estimate is above zero."""
    if not p < ALPHA:
        return "unclear"
    return "supported" if estimate > 0 else "against"


def p_text(p: float) -> str:
    return "< .001" if p < 0.001 else f"{p:.3f}".removeprefix("0")


def p_clause(p: float) -> str:
    return f"p {'' if p < 0.001 else '= '}{p_text(p)}"


def number(value: float, digits: int = 1) -> str:
    return f"{round(value, digits) + 0.0:.{digits}f}"


def span(interval: tuple[float, float], digits: int = 1) -> str:
    return f"{number(interval[0], digits)} to {number(interval[1], digits)}"
