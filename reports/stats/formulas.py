"""Reading an lme4 formula into terms, by R's rules. The text is parsed, and never evaluated.

mixedlm has a parser of its own, but it binds `a*b:c` differently from R and knows no `(a+b)*c`.
"""

import re
from dataclasses import dataclass, field, replace
from typing import NoReturn

from cohorts.errors import Refusal

LONGEST_FORMULA = 2000
MOST_TERMS = 128
DEEPEST_BRACKETS = 10
FUNCTIONS = ("factor", "log", "sqrt", "scale")

_PLAIN_NAME = re.compile(r"[^\W\d][\w.]*")
_TOKEN = re.compile(rf"{_PLAIN_NAME.pattern}|`[^`]+`|[0-9]+|\|\||\*\*|\S")


@dataclass(frozen=True)
class Variable:
    """A column, as it is or under one of `FUNCTIONS`, or raised to a power."""

    column: str
    function: str = ""
    power: int = 1

    def __str__(self) -> str:
        name = self.column if _PLAIN_NAME.fullmatch(self.column) else f"`{self.column}`"
        if self.power != 1:
            return f"I({name}^{self.power})"
        return f"{self.function}({name})" if self.function else name


Term = tuple[Variable, ...]


def term_name(term: Term) -> str:
    return ":".join(map(str, term))


@dataclass(frozen=True)
class RandomPart:
    """What varies from one level of `group` to the next. Its effects may correlate with each other."""

    group: Term
    terms: tuple[Term, ...]
    intercept: bool

    def __str__(self) -> str:
        effects = " + ".join([str(int(self.intercept)), *map(term_name, self.terms)])
        return f"({effects} | {term_name(self.group)})"

    def uncorrelated(self) -> list["RandomPart"]:
        intercept = [RandomPart(self.group, (), True)] if self.intercept else []
        return intercept + [RandomPart(self.group, (term,), False) for term in self.terms]


@dataclass(frozen=True)
class Formula:
    outcome: Variable
    terms: tuple[Term, ...]
    intercept: bool
    random: tuple[RandomPart, ...]
    fixed_text: str

    def __str__(self) -> str:
        return f"{self.outcome} ~ " + " + ".join([self.fixed_text or "1", *map(str, self.random)])

    @property
    def predictors(self) -> list[Variable]:
        terms = [*self.terms, *(term for part in self.random for term in part.terms)]
        return list(dict.fromkeys(variable for term in terms for variable in term))

    @property
    def grouping_columns(self) -> list[str]:
        return list(dict.fromkeys(variable.column for part in self.random for variable in part.group))

    @property
    def columns(self) -> list[str]:
        used = [variable.column for variable in (self.outcome, *self.predictors)]
        return list(dict.fromkeys([*used, *self.grouping_columns]))


def parse_formula(text: str) -> Formula:
    if len(text) > LONGEST_FORMULA:
        raise Refusal(f"The formula has {len(text)} characters; the limit is {LONGEST_FORMULA}.")
    return _Parser(text).formula()


@dataclass
class _Sum:
    terms: list[frozenset[Variable]] = field(default_factory=list)
    intercept: bool | None = None
    random: list[RandomPart] = field(default_factory=list)


class _Parser:
    """Recursive descent. From loosest to tightest: `|`, then `+ -`, then `* /`, then `:`, then `^`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = list(_TOKEN.finditer(text))
        self.position = 0
        self.depth = 0
        self.seen: dict[Variable, int] = {}
        self.fixed_text = ""

    def formula(self) -> Formula:
        outcome = self.variable()
        self.expect("~")
        model = self.sum()
        if self.peek():
            self.fail("“+” or the end")
        if not model.random:
            raise Refusal("A mixed model needs a random term, such as “+ (1 | participant)”.")
        formula = Formula(
            outcome,
            self.ordered(model),
            model.intercept is not False,
            tuple(dict.fromkeys(model.random)),
            self.fixed_text.removeprefix(" + ").strip(),
        )
        if outcome in formula.predictors or outcome.column in formula.grouping_columns:
            raise Refusal(f"“{outcome}” is the outcome, so it cannot also stand to the right of the “~”.")
        return formula

    def sum(self) -> _Sum:
        total = _Sum()
        sign = self.take("+", "-") or "+"
        while sign:
            start = self.position
            part = self.product()
            if not self.depth and (part.terms or not part.random):
                if part.random:
                    raise Refusal("Put each random term in brackets of its own, outside any others.")
                span = slice(self.tokens[start].start(), self.tokens[self.position - 1].end())
                self.fixed_text += f" {sign} {self.text[span]}"
            if sign == "+":
                total.terms = self.limited([*total.terms, *part.terms])
                total.random += part.random
            elif part.random:
                raise Refusal("A random term cannot be subtracted. Leave it out of the formula.")
            else:
                total.terms = [term for term in total.terms if term not in part.terms]
            if part.intercept is not None:
                total.intercept = part.intercept == (sign == "+")
            sign = self.take("+", "-")
        return total

    def product(self) -> _Sum:
        left = self.interaction()
        while operator := self.take("*", "/"):
            right = self.interaction()
            crossed = self.crossed(left, right)
            if operator == "*":
                left = _Sum(self.limited([*left.terms, *right.terms, *crossed]))
            else:
                whole = frozenset[Variable]().union(*left.terms)
                left = _Sum(self.limited([*left.terms, *(whole | term for term in right.terms)]))
        return left

    def interaction(self) -> _Sum:
        left = self.power()
        while self.take(":"):
            left = _Sum(self.crossed(left, self.power()))
        return left

    def power(self) -> _Sum:
        base = result = self.atom()
        if self.take("^", "**"):
            if len(base.terms) == 1:
                raise Refusal("In a formula, “^” crosses terms. To square a column, write I(x^2).")
            for _ in range(self.exponent() - 1):
                result = _Sum(self.crossed(base, result))
        return result

    def atom(self) -> _Sum:
        if number := self.take("0", "1"):
            return _Sum(intercept=number == "1")
        if not self.take("("):
            return _Sum([frozenset([self.variable()])])
        self.depth += 1
        if self.depth > DEEPEST_BRACKETS:
            raise Refusal(f"The formula nests brackets more than {DEEPEST_BRACKETS} deep.")
        inner = self.sum()
        if bar := self.take("|", "||"):
            groups = self.product()
            if inner.random or not groups.terms or (inner.intercept is False and not inner.terms):
                raise Refusal("Write a random term as “(1 | group)” or “(1 + x | group)”.")
            parts = [
                RandomPart(group, self.ordered(inner), inner.intercept is not False)
                for group in self.ordered(groups)
            ]
            inner = _Sum(
                random=parts if bar == "|" else [one for part in parts for one in part.uncorrelated()]
            )
        self.expect(")")
        self.depth -= 1
        return inner

    def variable(self) -> Variable:
        variable = Variable(self.name())
        if self.take("("):
            function = variable.column.removeprefix("as.")
            if function == "I":
                variable = Variable(self.name())
                if not self.take("^", "**"):
                    self.fail("“^”, as in I(x^2)")
                variable = replace(variable, power=self.exponent())
            elif function in FUNCTIONS:
                variable = Variable(self.name(), function)
            else:
                raise Refusal(
                    f"“{variable.column}()” is not allowed in a formula. The functions are "
                    f"{', '.join(FUNCTIONS)} and I(x^2)."
                )
            self.expect(")")
        self.seen.setdefault(variable, len(self.seen))
        return variable

    def name(self) -> str:
        token = self.peek()
        if not (_PLAIN_NAME.fullmatch(token) or (len(token) > 2 and token.startswith("`"))):
            self.fail("a column's name")
        self.position += 1
        return token.strip("`")

    def exponent(self) -> int:
        return int(self.take(*"23456") or self.fail("a power from 2 to 6"))

    def crossed(self, left: _Sum, right: _Sum) -> list[frozenset[Variable]]:
        if left.random or right.random or not left.terms or not right.terms:
            raise Refusal("Only columns can be joined with “*”, “:” or “/”. Add other terms with “+”.")
        return self.limited([a | b for a in left.terms for b in right.terms])

    def limited(self, terms: list[frozenset[Variable]]) -> list[frozenset[Variable]]:
        distinct = list(dict.fromkeys(terms))
        if len(distinct) > MOST_TERMS:
            raise Refusal(f"The formula expands to more than {MOST_TERMS} terms. Use fewer interactions.")
        return distinct

    def ordered(self, part: _Sum) -> tuple[Term, ...]:
        return tuple(tuple(sorted(term, key=self.seen.__getitem__)) for term in sorted(part.terms, key=len))

    def peek(self) -> str:
        return self.tokens[self.position].group() if self.position < len(self.tokens) else ""

    def take(self, *wanted: str) -> str:
        token = self.peek()
        if token not in wanted:
            return ""
        self.position += 1
        return token

    def expect(self, wanted: str) -> None:
        if not self.take(wanted):
            self.fail(f"“{wanted}”")

    def fail(self, wanted: str) -> NoReturn:
        found = "the formula ends"
        if self.peek():
            found = f"character {self.tokens[self.position].start() + 1} is “{self.peek()}”"
        raise Refusal(
            f"The formula is not understood: {wanted} should come next, but {found}. "
            "An example: y ~ a * b + (1 + a | participant)"
        )
