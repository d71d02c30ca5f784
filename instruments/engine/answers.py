"""Checking answers against their items, and putting them in the form in which they are stored."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

from cohorts.errors import Refusal

from .definition import Definition
from .items import NUMBERS, FlatItem, Option, exact
from .parts import MAX_NUMBER, UNSTORABLE, as_number

Answer = int | float | str | list[int | str]

_REASONS = {
    "option": "{value} is not one of the options ({codes})",
    "exclusive": "“{label}” cannot be chosen with other options",
    "too_few": "at least {limit} options must be chosen",
    "too_many": "at most {limit} options can be chosen",
    "number": "{value} is not a number",
    "whole": "{value} is not a whole number",
    "range": "{value} is outside {min} to {max}",
    "too_low": "{value} is below {limit}",
    "too_high": "{value} is above {limit}",
    "step": "{value} is not on the scale, which runs from {min} to {max} in steps of {step}",
    "date": "{value} is not a date written as YYYY-MM-DD",
    "too_early": "{value} is before {limit}",
    "too_late": "{value} is after {limit}",
    "too_long": "the text has {length} characters, and the limit is {limit}",
    "text": "it is not plain text",
}


class BadAnswer(Refusal):
    """`reason` and `details` let a caller say the same in another language."""

    def __init__(self, reason: str, value: Any = "", **details: Any) -> None:
        shown = UNSTORABLE.sub("?", str(value)[:40])
        super().__init__(_REASONS[reason].format(value=f"'{shown}'", **details))
        self.reason = reason
        self.details = details


def is_blank(value: Any) -> bool:
    """None, NaN, an empty list or only white space. Zero is an answer."""
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, list | tuple) and not value) or str(value) == "nan"


def check_answer(item: FlatItem, value: Any, *, between_steps: bool = False) -> Answer:
    """The value as it is stored, or BadAnswer. `between_steps` admits ratings rescaled from elsewhere."""
    if item.type == "multiple":
        return _choices(item, list(value) if isinstance(value, list | tuple | set) else [value])
    if item.options:
        return _option(item, value).code
    if item.type in NUMBERS:
        return _number(item, value, between_steps)
    if item.type == "date":
        return _date(item, value)
    if not isinstance(value, str | int | float):
        raise BadAnswer("text")
    # Word and PowerPoint paste their line and page breaks as vertical tabs and form feeds.
    text = re.sub(r"\r\n?|[\x0b\x0c]", "\n", str(value)).strip()
    if UNSTORABLE.search(text):
        raise BadAnswer("text")
    if item.max_length and len(text) > item.max_length:
        raise BadAnswer("too_long", length=len(text), limit=item.max_length)
    return text


def check_answers(
    definition: Definition, answers: Mapping[str, Any], *, between_steps: bool = False
) -> dict[str, Answer]:
    """Check each answer given, dropping blanks. One Refusal lists all that are wrong."""
    checked, faults = {}, []
    for key, value in answers.items():
        if key not in definition.items_by_key:
            faults.append(f"{key}: {definition.slug} has no such item")
        elif not is_blank(value):
            try:
                checked[key] = check_answer(definition.items_by_key[key], value, between_steps=between_steps)
            except BadAnswer as error:
                faults.append(f"{key}: {error.message}")
    if faults:
        raise Refusal(f"These answers do not fit {definition.slug}:", faults)
    return checked


def failed_checks(definition: Definition, answers: Mapping[str, Any]) -> list[str]:
    """The keys of attention checks that were answered, and answered wrongly."""

    def passed(item: FlatItem) -> bool:
        if item.type == "text":
            return str(answers[item.key]).casefold() == str(item.expect).casefold()
        return bool(answers[item.key] == check_answer(item, item.expect))

    return [i.key for i in definition.items if i.expect is not None and i.key in answers and not passed(i)]


def _option(item: FlatItem, value: Any) -> Option:
    if option := item.option(value):
        return option
    codes = [str(option.code) for option in item.options]
    raise BadAnswer("option", value, codes=", ".join(codes[:12] + ["…"] * (len(codes) > 12)))


def _choices(item: FlatItem, values: list[Any]) -> list[int | str]:
    codes = {_option(item, value).code for value in values}
    chosen = [option for option in item.options if option.code in codes]
    alone = next((option for option in chosen if option.exclusive), None)
    if alone and len(chosen) > 1:
        raise BadAnswer("exclusive", label=alone.label)
    if not alone and item.min_choices and len(chosen) < item.min_choices:
        raise BadAnswer("too_few", limit=item.min_choices)
    if item.max_choices and len(chosen) > item.max_choices:
        raise BadAnswer("too_many", limit=item.max_choices)
    return [option.code for option in chosen]


def _number(item: FlatItem, value: Any, between_steps: bool) -> int | float:
    number = as_number(value)
    if number is None:
        raise BadAnswer("number", value)
    if item.type == "integer" and not isinstance(number, int):
        raise BadAnswer("whole", value)
    low = -MAX_NUMBER if item.min is None else item.min
    high = MAX_NUMBER if item.max is None else item.max
    if not low <= number <= high:
        if item.range:
            raise BadAnswer("range", value, min=low, max=high)
        raise (
            BadAnswer("too_low", value, limit=low)
            if number < low
            else BadAnswer("too_high", value, limit=high)
        )
    if item.step and not between_steps and (exact(number) - exact(low)) % exact(item.step):
        raise BadAnswer("step", value, min=low, max=high, step=item.step)
    return number


def _date(item: FlatItem, value: Any) -> str:
    text = str(value.date() if isinstance(value, datetime) else value).strip()
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise BadAnswer("date", value) from None
    if day.isoformat() != text:  # fromisoformat also takes 20260131 and week dates
        raise BadAnswer("date", value)
    if item.earliest and day < item.earliest:
        raise BadAnswer("too_early", value, limit=item.earliest)
    if item.latest and day > item.latest:
        raise BadAnswer("too_late", value, limit=item.latest)
    return text
