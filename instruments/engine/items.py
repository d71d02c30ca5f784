"""Items as their author writes them, and flattened to one for each stored answer."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from .conditions import Condition
from .parts import MAX_OPTIONS, Code, Key, Number, Part, Scalar, Text, Wording, as_number

ItemType = Literal[
    "single", "multiple", "matrix", "scale", "integer", "decimal", "date", "text", "long_text", "pairwise",
    "instructions",
]  # fmt: skip
Privacy = Literal["identifier", "quasi", "sensitive", "text", "plain"]

TYPE_NAMES: dict[str, str] = {
    "single": "Single choice",
    "multiple": "Multiple choice",
    "matrix": "Matrix",
    "scale": "Rating scale",
    "integer": "Whole number",
    "decimal": "Decimal number",
    "date": "Date",
    "text": "Short text",
    "long_text": "Long text",
    "pairwise": "Pairwise comparison",
    "instructions": "Instructions",
}
_EVERY_TYPE = {"key", "type", "title", "text", "help", "label", "note", "show_if"}
_ANSWERED = _EVERY_TYPE | {"required", "decline", "privacy"}
SETTINGS: dict[str, set[str]] = {
    "single": _ANSWERED | {"options", "shuffle", "expect"},
    "multiple": _ANSWERED | {"options", "shuffle", "min_choices", "max_choices"},
    "matrix": _ANSWERED | {"options", "rows", "shuffle"},
    "scale": _ANSWERED | {"min", "max", "step", "low", "middle", "high", "expect"},
    "integer": _ANSWERED | {"min", "max", "unit", "expect"},
    "decimal": _ANSWERED | {"min", "max", "unit", "expect"},
    "date": _ANSWERED | {"earliest", "latest"},
    "text": _ANSWERED | {"max_length", "expect"},
    "long_text": _ANSWERED | {"max_length"},
    "pairwise": _ANSWERED | {"options", "shuffle"},
    "instructions": _EVERY_TYPE,
}
CHOICES = ("single", "multiple", "pairwise")
NUMBERS = ("scale", "integer", "decimal")
TEXT_LENGTHS = {"text": 500, "long_text": 10_000}
MAX_ANSWER_LENGTH = 20_000
MAX_SCALE_STEPS = 10_001
_DEFAULT_PRIVACY: dict[str, Privacy] = {
    "single": "plain",
    "multiple": "plain",
    "pairwise": "plain",
    "scale": "plain",
    "text": "text",
    "long_text": "text",
}


def exact(number: int | float) -> Fraction:
    """A number as it is written: 0.1 is a tenth, not the float nearest to it."""
    return Fraction(number) if isinstance(number, int) else Fraction(str(number))


def plain(number: Fraction) -> int | float:
    return int(number) if number.denominator == 1 else float(number)


class Option(Part):
    code: Code
    label: Wording
    points: Number | None = None
    other: bool = False
    exclusive: bool = False

    @property
    def value(self) -> int | float | None:
        """What the option counts in a score: its points, or else its code if that is a number."""
        return as_number(self.code) if self.points is None else self.points


class Row(Part):
    key: Key
    text: Wording
    label: Text = ""
    expect: Code | None = None


@dataclass(frozen=True)
class FlatItem:
    """Something that holds one answer: an item, a matrix row (a `single`), or an "other" option's text.

    `parent` is the key of the matrix or choice that the last two come from, and `stem` its question.
    `privacy` is the stated class or the type's default; None means that nobody has classified it.
    """

    key: str
    type: str
    text: str
    label: str = ""
    options: tuple[Option, ...] = ()
    min: int | float | None = None
    max: int | float | None = None
    step: int | float | None = None
    low: str = ""
    middle: str = ""
    high: str = ""
    unit: str = ""
    earliest: date | None = None
    latest: date | None = None
    max_length: int | None = None
    min_choices: int | None = None
    max_choices: int | None = None
    required: bool = True
    decline: bool = False
    expect: int | float | str | None = None
    privacy: Privacy | None = None
    show_if: Condition | None = None
    parent: str = ""
    stem: str = ""
    other_code: int | str | None = None

    @property
    def is_other(self) -> bool:
        return self.other_code is not None

    @property
    def wording(self) -> str:
        """All that was asked, with the question that a row or an "other" stands under."""
        return f"{self.stem} {self.text}" if self.stem else self.text

    @property
    def scorable(self) -> bool:
        if self.type in CHOICES:
            return bool(self.options) and all(option.value is not None for option in self.options)
        return self.type in NUMBERS

    @property
    def range(self) -> tuple[int | float, int | float] | None:
        """The least and most that an answer can count in a score, if both are known."""
        if self.type in CHOICES and self.scorable:
            values = [option.value or 0 for option in self.options]
            if self.type == "multiple":
                gains, losses = (exact(v) for v in values if v > 0), (exact(v) for v in values if v < 0)
                return plain(sum(losses, Fraction())), plain(sum(gains, Fraction()))
            return min(values), max(values)
        return None if self.min is None or self.max is None else (self.min, self.max)

    @property
    def steps(self) -> list[int | float]:
        """The positions of a rating scale."""
        if self.min is None or self.max is None or self.step is None:
            return []
        start, step = exact(self.min), exact(self.step)
        return [plain(start + n * step) for n in range((exact(self.max) - start) // step + 1)]

    def in_words(self, answer: Any) -> str:
        """An answer with labels in place of codes."""
        options = [(self.option(one), one) for one in (answer if isinstance(answer, list) else [answer])]
        return ", ".join(option.label if option else str(one) for option, one in options)

    def option(self, code: Any) -> Option | None:
        """The option with this code, however it is spelt: 2, "2" or 2.0."""
        text, number = str(code).strip(), as_number(code)
        spelt = next((option for option in self.options if str(option.code) == text), None)
        return spelt or next((option for option in self.options if option.code == number), None)


class Item(Part):
    key: Key
    type: ItemType
    title: Text = ""
    text: Wording
    help: Text = ""
    label: Text = ""
    note: Text = ""
    required: bool = True
    decline: bool = False
    privacy: Privacy | None = None
    show_if: Condition | None = None
    shuffle: bool = False
    expect: Scalar | None = None
    min: Number | None = None
    max: Number | None = None
    step: Number = 1
    low: Text = ""
    middle: Text = ""
    high: Text = ""
    unit: Text = ""
    earliest: date | None = None
    latest: date | None = None
    max_length: int | None = Field(default=None, ge=1, le=MAX_ANSWER_LENGTH)
    min_choices: int | None = Field(default=None, ge=1, le=MAX_OPTIONS)
    max_choices: int | None = Field(default=None, ge=1, le=MAX_OPTIONS)
    options: tuple[Option, ...] = Field(default=(), max_length=MAX_OPTIONS)
    rows: tuple[Row, ...] = ()

    @model_validator(mode="after")
    def _suits_its_type(self) -> Self:
        if faults := [*self._setting_faults(), *self._option_faults()]:
            raise ValueError(f"{self.key}: {'; '.join(faults)}")
        return self

    def _setting_faults(self) -> Iterator[str]:
        for name in sorted(self.model_fields_set - SETTINGS[self.type]):
            if getattr(self, name) != Item.model_fields[name].default:
                yield f"'{name}' does not apply to the type {self.type}"
        for low, high in (("min", "max"), ("earliest", "latest"), ("min_choices", "max_choices")):
            start, end = getattr(self, low), getattr(self, high)
            if start is not None and end is not None and start > end:
                yield f"the lower limit ({start}) is above the upper limit ({end})"
        if self.type == "integer" and any(isinstance(end, float) for end in (self.min, self.max)):
            yield "min and max should be whole numbers"
        if self.type == "matrix" and not self.rows:
            yield "a matrix needs at least one row"
        if self.type != "scale":
            return
        if self.min is None or self.max is None or self.min == self.max or self.step <= 0:
            yield "a rating scale needs a min, a higher max and a step above 0"
        elif (steps := (exact(self.max) - exact(self.min)) / exact(self.step)).denominator != 1:
            yield f"steps of {self.step} from {self.min} do not land on {self.max}"
        elif steps >= MAX_SCALE_STEPS:
            yield f"a rating scale has at most {MAX_SCALE_STEPS:,} positions"

    def _option_faults(self) -> Iterator[str]:
        if "options" not in SETTINGS[self.type]:
            return
        if self.type == "pairwise" and len(self.options) != 2:
            yield "a pairwise comparison needs exactly two options"
        elif not self.options:
            yield "it needs at least one option"
        for code, count in Counter(option.code for option in self.options).items():
            if count > 1:
                yield f"{count} options have the code {code}"
        if sum(option.other for option in self.options) > (self.type in ("single", "multiple")):
            yield "only one option of a single or multiple choice can be 'other'"
        if self.type != "multiple" and any(option.exclusive for option in self.options):
            yield "only a multiple choice has exclusive options"
        if (self.min_choices or 0) > max(1, sum(not option.exclusive for option in self.options)):
            yield f"min_choices ({self.min_choices}) is more than can be chosen"

    def traits(self) -> list[str]:
        """Its type and settings in a few words each, for lists of items."""
        low, high = (self.earliest, self.latest) if self.type == "date" else (self.min, self.max)
        limits = [f"{word} {end}" for word, end in (("from", low), ("up to", high)) if end is not None]
        traits = {
            TYPE_NAMES[self.type]: True,
            " ".join([*limits, self.unit]).strip(): self.type != "scale",
            "optional": not self.required,
            "offers “Prefer not to say”": self.decline,
            "random order": self.shuffle,
            f"attention check: {self.expect}": self.expect is not None,
        }
        return [words for words, applies in traits.items() if words and applies]

    def flatten(self) -> tuple[FlatItem, ...]:
        return self._flat

    @cached_property
    def _flat(self) -> tuple[FlatItem, ...]:
        if self.type == "instructions":
            return ()
        kind = "single" if self.type == "matrix" else self.type
        same = SETTINGS[self.type] & FlatItem.__dataclass_fields__.keys()
        settings: dict[str, Any] = {name: getattr(self, name) for name in same}
        settings["type"] = kind
        settings["label"] = self.label or self.title
        settings["privacy"] = self.privacy or _DEFAULT_PRIVACY.get(kind)
        settings["max_length"] = self.max_length or TEXT_LENGTHS.get(kind)
        flat = FlatItem(**settings)
        if self.type == "matrix":
            flat = replace(flat, parent=self.key, stem=self.text)
            return tuple(
                replace(flat, key=r.key, text=r.text, label=r.label, expect=r.expect) for r in self.rows
            )
        for option in self.options:
            if option.other:
                return flat, FlatItem(
                    key=f"{self.key}_other",
                    type="text",
                    text=option.label,
                    max_length=TEXT_LENGTHS["text"],
                    required=False,
                    privacy="identifier" if self.privacy == "identifier" else "text",
                    show_if=Condition(item=self.key, op="includes", value=option.code),
                    parent=self.key,
                    stem=self.text,
                    other_code=option.code,
                )
        return (flat,)
