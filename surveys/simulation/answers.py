"""A made-up person's answers to any instrument. One hidden level drives them, so that scales hang together."""

import random
from datetime import date, timedelta
from typing import Any

from instruments.engine import Definition, FlatItem

NOISE = 0.75  # beside a level with an SD of 1, this gives ten items an alpha of about .9


def made_up_answers(
    definition: Definition, level: float, rng: random.Random, *, careless: bool = False
) -> dict[str, Any]:
    """An answer to every item. Storing them drops those that the person would not have been shown."""
    reversed_items = {key for score in definition.scores for key in score.reverse}
    answers = {}
    for item in definition.items:
        if item.expect is not None and not careless:
            answers[item.key] = item.expect
        elif item.required or rng.random() > 0.1:
            direction = -1 if item.key in reversed_items else 1
            lean = random.Random(f"{definition.slug}/{item.key}").uniform(-0.4, 0.4)
            z = 0 if careless else direction * level + lean + rng.gauss(0, NOISE)
            answers[item.key] = _answer(item, min(max(0.5 + z / 5.2, 0), 0.999), rng)
    return answers


def _answer(item: FlatItem, share: float, rng: random.Random) -> Any:
    """The answer that lies `share` of the way along the item's range."""
    if item.type == "multiple":
        codes = [option.code for option in item.options if not option.exclusive] or [item.options[0].code]
        most = min(item.max_choices or len(codes), len(codes))
        chosen = rng.sample(codes, min(max(round(share * most), item.min_choices or 1), most))
        return [code for code in codes if code in chosen]
    if item.type == "pairwise":
        return rng.choice(item.options).code
    if item.options:
        options = sorted(item.options, key=lambda option: option.value or 0)
        return options[int(share * len(options))].code
    if item.type == "scale":
        return item.steps[int(share * len(item.steps))]
    if item.type in {"integer", "decimal"}:
        low = item.min if item.min is not None else min(0, (item.max or 100) - 100)
        high = item.max if item.max is not None else low + 100
        value = round(low + share * (high - low), 2 if item.type == "decimal" else None)
        return min(max(value, low), high)
    if item.type == "date":
        first = item.earliest or (item.latest or date(2020, 1, 1)) - timedelta(days=3650)
        return (first + ((item.latest or first + timedelta(days=3650)) - first) * share).isoformat()
    return "Synthetic text"[: item.max_length]
