from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from instruments.engine import Definition, find_faults, keyed_values, score, score_range

quick = settings(max_examples=80, derandomize=True, deadline=None, database=None)


def scale(ranges, **rule):
    items = [
        {"key": f"q{n}", "type": "scale", "text": "?", "min": a, "max": b} for n, (a, b) in enumerate(ranges)
    ]
    rule = {"key": "s", "items": [item["key"] for item in items], **rule}
    definition = Definition.from_document({"slug": "s", "title": "S", "items": items, "scores": [rule]})
    assert find_faults(definition) == []
    return definition


@st.composite
def cases(draw):
    lows = draw(st.lists(st.integers(-5, 5), min_size=1, max_size=6))
    ranges = [(low, low + draw(st.integers(1, 9))) for low in lows]
    keys = [f"q{n}" for n in range(len(ranges))]
    method = draw(st.sampled_from(["sum", "mean", "weighted_sum", "weighted_mean"]))
    weight = st.sampled_from([0.1, 1, 2.5, 3] + [-2] * (method == "weighted_sum"))
    rule = {
        "method": method,
        "reverse": [key for key in keys if draw(st.booleans())],
        "weights": {key: draw(weight) for key in keys if "weighted" in method},
        "max_missing": draw(st.integers(0, len(keys) - 1)),
        "if_missing": draw(st.sampled_from(["prorate", "zero"])),
    }
    answers = {k: draw(st.integers(*r)) for k, r in zip(keys, ranges, strict=True) if draw(st.integers(0, 4))}
    return ranges, rule, answers


@quick
@given(cases())
def test_a_score_equals_the_textbook_arithmetic_and_lies_in_its_range(case):
    ranges, rule, answers = case
    definition = scale(ranges, **rule)
    value = score(definition, answers)["s"].value
    if len(ranges) - len(answers) > rule["max_missing"]:
        assert value is None
        return
    keyed = {k: sum(ranges[int(k[1:])]) - v if k in rule["reverse"] else v for k, v in answers.items()}
    assert keyed_values(definition, definition.scores[0], answers) == keyed
    filler = fmean(keyed.values()) if rule["if_missing"] == "prorate" else 0
    weights = [rule["weights"].get(f"q{n}", 1) for n in range(len(ranges))]
    total = sum(weight * keyed.get(f"q{n}", filler) for n, weight in enumerate(weights))
    assert value == pytest.approx(total / sum(weights) if "mean" in rule["method"] else total, abs=1e-9)
    low, high = score_range(definition, definition.scores[0])
    assert low <= value <= high


@quick
@given(cases())
def test_reversing_an_item_is_the_same_as_mirroring_its_answer(case):
    ranges, rule, answers = case
    mirrored = {k: sum(ranges[int(k[1:])]) - v if k in rule["reverse"] else v for k, v in answers.items()}
    assert score(scale(ranges, **rule), answers) == score(scale(ranges, **rule | {"reverse": []}), mirrored)


def test_a_prorated_sum_between_two_bands_has_not_reached_the_upper_one():
    bands = [{"min": 0, "max": 4, "label": "low"}, {"min": 5, "max": 12, "label": "high"}]
    result = score(scale([(0, 4)] * 3, max_missing=1, bands=bands), {"q0": 1, "q1": 2})["s"]
    assert (result.value, result.band) == (4.5, "low")


def test_decimal_weights_land_exactly_on_a_threshold():
    definition = scale([(0, 1)] * 2, method="weighted_sum", weights={"q0": 0.7, "q1": 0.1}, elevated_from=0.8)
    assert score(definition, {"q0": 1, "q1": 1})["s"].elevated is True


def test_options_count_their_points_and_a_multiple_choice_adds_them():
    options = [{"code": "a", "label": "A", "points": 2}, {"code": 9, "label": "B", "points": 0.5}]
    items = [{"key": kind, "type": kind, "text": "?", "options": options} for kind in ("single", "multiple")]
    rule = {"key": "s", "items": ["single", "multiple"]}
    definition = Definition.from_document({"slug": "s", "title": "S", "items": items, "scores": [rule]})
    assert score(definition, {"single": "9", "multiple": [9, "a"]})["s"].value == 3
