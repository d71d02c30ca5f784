from collections import Counter
from itertools import pairwise

import pytest

from cohorts.errors import Refusal
from surveys.experiments.design import LOAD_FACTORS, Design, williams_orders

FOUR = {name: ["low", "high"] for name in LOAD_FACTORS}


@pytest.mark.parametrize("cells", [*range(2, 19), 27, 64])
def test_each_cell_stands_equally_often_in_each_position_and_after_each_other_cell(cells):
    orders = williams_orders(cells)
    times = 2 if cells % 2 else 1
    assert len(orders) == cells * times
    assert all(sorted(order) == list(range(cells)) for order in orders)
    for position in zip(*orders, strict=True):
        assert Counter(position) == dict.fromkeys(range(cells), times)
    follows = Counter(pair for order in orders for pair in pairwise(order))
    assert len(follows) == cells * (cells - 1)
    assert set(follows.values()) == {times}


def test_cells_keep_their_numbers_however_the_database_orders_the_factors():
    typed = Design.from_document({"factors": {**FOUR, "noise": ["off", "on"]}})
    stored = Design.from_document({"factors": dict(reversed(typed.document()["factors"].items()))})
    assert [list(cell.items()) for cell in stored.cells] == [list(cell.items()) for cell in typed.cells]
    assert stored.sha256 == typed.sha256
    assert len(typed.cells) == 32


def test_a_design_survives_being_stored():
    design = Design.from_document(
        {"task": "none", "factors": {"dose": [1, 2.5, "max"]}, "level_instructions": {"dose": {1: "One"}}}
    )
    assert Design.from_document(design.document()) == design
    assert design.instructions_for({"dose": 1}) == ["One"]
    assert design.crew_size({"dose": 1}) == 0


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"factors": {}}, "at least one factor"),
        ({"factors": {"a": ["x"]}}, "two levels or more"),
        ({"factors": {"a": "x, y"}}, "as a list"),
        ({"factors": {"a": [1, "1"]}}, "a level twice"),
        ({"factors": {"a": [True, False]}}, "a word or a number"),
        ({"factors": {"block": [1, 2]}}, "exports use that column"),
        ({"factors": {"a b": [1, 2]}}, "cannot name a factor"),
        ({"factors": {f"f{n}": [1, 2] for n in range(40)}}, "at most 64"),
        ({"factors": {"ambiguity": ["low", "huge"]}}, "low, medium, high, not huge"),
        ({"factors": {"crew_size": [1, 9]}}, "not 9"),
        ({"factors": FOUR, "agents": 9}, "agents"),
        ({"factors": FOUR, "agents": 8, "outputs_per_agent": 9}, "lower outputs_per_agent"),
        ({"factors": FOUR, "hold": {"ambiguity": "low"}}, "both a factor and held"),
        ({"factors": FOUR, "raises": {"noise": "effort"}}, "not one of the factors"),
        ({"factors": FOUR, "level_instructions": {"ambiguity": {"medium": "x"}}}, "no level medium"),
        ({"factors": FOUR, "task": "external"}, "needs external_url"),
        ({"factors": FOUR, "task": "external", "external_url": "javascript:go()"}, "needs external_url"),
        ({"factors": FOUR, "agent": 4}, "agent"),
    ],
)
def test_a_faulty_design_is_refused_with_its_cause(document, cause):
    with pytest.raises(Refusal, match=cause):
        Design.from_document(document)


def test_a_misspelt_factor_is_pointed_out():
    assert Design.from_document({"factors": FOUR}).cautions() == []
    (caution,) = Design.from_document({"factors": {"ambiguty": ["low", "high"]}}).cautions()
    assert "Did you mean ambiguity?" in caution
