"""Reading a factor model written as in lavaan: `f =~ a + b + c; g =~ d + e + f; a ~~ b`."""

import re
from dataclasses import dataclass

from cohorts.errors import Refusal

LONGEST_MODEL = 4000
MOST_ITEMS = 100
MOST_FACTORS = 20

_NAME = re.compile(r"[^\W\d][\w.]*|`[^`]+`")


@dataclass(frozen=True)
class FactorModel:
    """`factors` maps each factor to its items. `residual_pairs` are items whose residuals may covary."""

    factors: dict[str, tuple[str, ...]]
    residual_pairs: tuple[tuple[str, str], ...] = ()

    @property
    def items(self) -> list[str]:
        return list(dict.fromkeys(item for items in self.factors.values() for item in items))


def parse_model(text: str) -> FactorModel:
    if len(text) > LONGEST_MODEL:
        raise Refusal(f"The model has {len(text)} characters; the limit is {LONGEST_MODEL}.")
    factors: dict[str, tuple[str, ...]] = {}
    pairs: list[tuple[str, str]] = []
    for statement in _statements(text):
        left, operator, right = statement.partition("=~" if "=~" in statement else "~~")
        if not operator:
            raise Refusal(
                f"“{statement}” is not understood. Write a factor as “name =~ a + b + c”, and a residual "
                "covariance as “a ~~ b”, with a semicolon or a new line between statements."
            )
        name, others = _name(left, statement), [_name(part, statement) for part in right.split("+")]
        if operator == "~~":
            pairs += [(name, other) for other in others if other != name]
            continue
        factors[name] = (*factors.get(name, ()), *others)
        if len(set(factors[name])) < len(factors[name]):
            raise Refusal(f"The factor “{name}” names one of its items twice.")
    if not factors:
        raise Refusal("The model has no factor. Write one as “name =~ a + b + c”.")
    items = FactorModel(factors).items
    if len(items) > MOST_ITEMS or len(factors) > MOST_FACTORS:
        raise Refusal(f"A model may have at most {MOST_ITEMS} items and {MOST_FACTORS} factors.")
    for name in factors:
        if name in items:
            raise Refusal(
                f"“{name}” is both a factor and an item. Give the factor another name; "
                "higher-order factors are not supported."
            )
    residual_pairs: dict[frozenset[str], tuple[str, str]] = {}
    for pair in pairs:
        if all(name in items for name in pair):
            residual_pairs.setdefault(frozenset(pair), pair)
        elif not all(name in factors for name in pair):  # factors covary without being asked to
            raise Refusal(f"“{pair[0]} ~~ {pair[1]}” must name two items of the model, or two factors.")
    return FactorModel(factors, tuple(residual_pairs.values()))


def _statements(text: str) -> list[str]:
    statements: list[str] = []
    for line in text.splitlines():
        for part in filter(None, map(str.strip, line.partition("#")[0].split(";"))):
            if statements and (part.startswith("+") or statements[-1].endswith(("+", "~"))):
                statements[-1] += f" {part}"
            else:
                statements.append(part)
    return statements


def _name(text: str, statement: str) -> str:
    name = text.strip()
    if not name:
        raise Refusal(f"A name is missing in “{statement}”.")
    if not _NAME.fullmatch(name):
        raise Refusal(
            f"“{name}” in “{statement}” is not a name. Join items with +, and put `backticks` around a name "
            "with spaces. Fixed values, labels and functions are not supported."
        )
    return name.strip("`")
