"""The review task's source documents: made-up reports, or a team's own. This module imports no Django."""

import random
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict

from cohorts.errors import Refusal
from surveys.experiments.design import Design

# The exact rule sends back what is more than 10% off. No figure is near that line, so the truth is plain.
TOLERANCE_PERCENT = 10
_RIGHT_WITHIN = 0.04
_WRONG_BY = (0.2, 0.5)


class Fact(BaseModel):
    """Something that an agent can report. The first wording is the common one; others use other units."""

    model_config = ConfigDict(frozen=True)

    topic: str
    paragraph: int
    right: list[str]
    wrong: list[str]


class Document(BaseModel):
    model_config = ConfigDict(frozen=True)

    title: str
    paragraphs: list[str]
    facts: list[Fact]
    exact_rule: str = ""
    vague_rule: str = ""
    built_in: bool = False


def check_enough(documents: list[Document], design: Design) -> None:
    needed = max(design.largest_crew * design.outputs_per_agent, 4 if design.has_practice else 0)
    if short := [each for each in documents if len(each.facts) < needed]:
        raise Refusal(
            f"Each document needs {needed} rows, one for each output of the largest block.",
            [f"{each.title} has {len(each.facts)}." for each in short],
        )


# Each unit with how many of it make one of the first, which is the source's.
_MASS = (("kg", 1), ("tonnes", 0.001), ("g", 1000), ("× 100 kg", 0.01))
_LENGTH = (("km", 1), ("m", 1000), ("thousand km", 0.001), ("× 100 m", 10))
_TIME = (("hours", 1), ("minutes", 60), ("ten-hour shifts", 0.1), ("half-hours", 2))
_MONEY = (("euros", 1), ("thousand euros", 0.001), ("euro cents", 100), ("hundred euros", 0.01))
_VOLUME = (("litres", 1), ("thousand litres", 0.001), ("ml", 1000), ("hundred litres", 0.01))


@dataclass(frozen=True)
class _Quantity:
    topic: str
    sentence: str
    units: tuple[tuple[str, float], ...]


_THEMES = {
    "Depot": (
        _Quantity("freight handled", "It handled {} of freight.", _MASS),
        _Quantity("distance driven", "Its vans drove {}.", _LENGTH),
        _Quantity("overtime", "Overtime came to {}.", _TIME),
        _Quantity("repair costs", "Repairs cost {}.", _MONEY),
    ),
    "Farm": (
        _Quantity("apples picked", "Pickers brought in {} of apples.", _MASS),
        _Quantity("water used", "Watering took {}.", _VOLUME),
        _Quantity("time spent pruning", "Pruning took {}.", _TIME),
        _Quantity("market sales", "The market stall earned {}.", _MONEY),
    ),
    "Bakery": (
        _Quantity("flour used", "It used {} of flour.", _MASS),
        _Quantity("milk bought", "It bought {} of milk.", _VOLUME),
        _Quantity("oven time", "The ovens ran for {}.", _TIME),
        _Quantity("delivery distance", "Deliveries covered {}.", _LENGTH),
    ),
    "Ferry": (
        _Quantity("distance sailed", "Its boats sailed {}.", _LENGTH),
        _Quantity("fuel burned", "They burned {} of fuel.", _VOLUME),
        _Quantity("ticket sales", "Tickets brought in {}.", _MONEY),
        _Quantity("mail carried", "They carried {} of mail.", _MASS),
    ),
    "Library": (
        _Quantity("spending on books", "It spent {} on books.", _MONEY),
        _Quantity("volunteer time", "Volunteers gave {}.", _TIME),
        _Quantity("book bus distance", "The book bus travelled {}.", _LENGTH),
        _Quantity("paper recycled", "It recycled {} of paper.", _MASS),
    ),
    "Workshop": (
        _Quantity("timber cut", "It cut {} of timber.", _MASS),
        _Quantity("varnish used", "It used {} of varnish.", _VOLUME),
        _Quantity("machine time", "The machines ran for {}.", _TIME),
        _Quantity("tool costs", "New tools cost {}.", _MONEY),
    ),
}
_PLACES = (
    *("Northfield", "Eastgate", "Southbank", "Westmoor", "Hillside", "Lakeview", "Oakridge", "Riverbend"),
    *("Stonebridge", "Fairhaven", "Millbrook", "Ashgrove", "Longmeadow", "Redcliff", "Pinehurst", "Bayside"),
)


def made_up_report(facts: int, rng: random.Random) -> Document:
    """A synthetic quarterly report with at least this many figures, four to a paragraph."""
    theme = rng.choice(list(_THEMES))
    quantities = _THEMES[theme]
    paragraphs, found = [], []
    for index, place in enumerate(rng.sample(_PLACES, -(-facts // len(quantities)))):
        sentences = [f"{place} {theme} has reported on the quarter."]
        for quantity in rng.sample(quantities, len(quantities)):
            value = rng.randrange(300, 1000, 10)
            near = value * (1 + rng.choice((0, rng.uniform(-_RIGHT_WITHIN, _RIGHT_WITHIN))))
            far = value * (1 + rng.choice((-1, 1)) * rng.uniform(*_WRONG_BY))
            sentences.append(quantity.sentence.format(_wordings(value, quantity)[0]))
            found.append(
                Fact(
                    topic=f"{place}, {quantity.topic}",
                    paragraph=index,
                    right=_wordings(near, quantity),
                    wrong=_wordings(far, quantity),
                )
            )
        paragraphs.append(" ".join(sentences))
    return Document(
        title=f"{theme} report for the quarter", paragraphs=paragraphs, facts=found, built_in=True
    )


def _wordings(value: float, quantity: _Quantity) -> list[str]:
    # Right and wrong figures are rounded alike, so that the look of a number does not give it away.
    rounded = round(value / 5) * 5
    return [f"{rounded * per:,.10g} {unit}" for unit, per in quantity.units]
