import json

import pytest

from instruments.engine import (
    BadAnswer,
    Definition,
    Refusal,
    check_answer,
    differences,
    find_cautions,
    find_faults,
    read_definition,
    to_yaml,
    walk,
    yamlfile,
)
from instruments.engine.changes import stale_translations
from tests.support.instruments import YES_NO, choice, define, diary

DIARY = diary()


def test_a_definition_survives_yaml_and_json_with_the_same_hash():
    assert read_definition(yamlfile.read(to_yaml(DIARY))) == DIARY
    reordered = json.loads(json.dumps(DIARY.document(), sort_keys=True))
    assert Definition.from_document(reordered).sha256 == DIARY.sha256


def test_the_hash_follows_meaning_not_spelling():
    spelt_out = choice("a", required=True, help="", options=[o | {"code": str(o["code"])} for o in YES_NO])
    assert define(choice("a")).sha256 == define(spelt_out).sha256 != define(choice("a", text="!")).sha256


def test_accents_hash_alike_however_they_were_typed():
    assert define(choice("a", text="Zoe\u0308")).sha256 == define(choice("a", text="Zo\u00eb")).sha256


def test_privacy_comes_from_the_type_unless_it_is_stated():
    privacy = {item.key: item.privacy for item in DIARY.items}
    keys = ("woke", "rested", "quality", "causes_other", "remarks", "slept_on")
    assert [privacy[key] for key in keys] == ["plain", "plain", "plain", "text", "text", "identifier"]
    number = define({"key": "n", "type": "integer", "text": "?"})
    assert number.items[0].privacy is None
    assert "No privacy class is set for n" in find_cautions(number)[0].message


@pytest.mark.parametrize(
    ("codes", "questioned"), [([1, 4, 2, 3], True), ([1, 2, 3], False), ([3, 2, 1], False)]
)
def test_scored_codes_out_of_order_are_questioned(codes, questioned):
    options = [{"code": code, "label": "x"} for code in codes]
    definition = define(choice("a", options=options), scores=[{"key": "s", "items": ["a"]}])
    assert any("not in order" in caution.message for caution in find_cautions(definition)) is questioned


def test_every_fault_is_listed_at_once():
    bands = [
        {"min": 0, "max": 1, "label": "a"},
        {"min": 1, "max": 2, "label": "b"},
        {"min": 5, "max": 6, "label": "c"},
    ]
    definition = define(
        choice("a", show_if={"item": "b", "value": 1}),
        choice("b", expect=7),
        choice("c", show_if={"any": [{"item": "a", "value": 3}, {"item": "gone", "op": "answered"}]}),
        choice("wave"),
        choice("A"),
        {"key": "t", "type": "text", "text": "?"},
        scores=[
            {"key": "s", "items": ["a", "t", "x"], "reverse": ["b"], "weights": {"a": 1}, "bands": bands}
        ],
        translations={"es": {"title": "Ese", "items.z.text": "¿?"}},
    )
    expected = [
        "wave is the name of a column", "A is used twice", "b, which does not come before it", "b cannot be passed",
        "an answer that it cannot have", "refers to gone", "t, whose answers are not numbers", "uses x",
        "reverses b", "should be weighted_sum", "overlapping bands: a", "no band between 2 and 5",
        "es translation is missing items.a.text", "has items.z.text",
    ]  # fmt: skip
    for part, fault in zip(expected, find_faults(definition), strict=True):
        assert part in fault.message


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ({"type": "scale", "options": None, "min": 0, "max": 10, "step": 3}, "do not land on 10"),
        ({"type": "scale", "options": None, "min": 0, "max": 1e12}, "at most 10,001 positions"),
        ({"type": "text"}, "'options' does not apply"),
        ({"type": "matrix"}, "at least one row"),
        ({"options": YES_NO * 2}, "2 options have the code 0"),
        ({"text": "a\x00b"}, "control character"),
        ({"key": "1st"}, "should start with a letter"),
        ({"requierd": False}, "did you mean 'required'"),
        ({"show_if": {"item": "a"}}, "needs a value"),
        ({"type": "decimal", "options": None, "min": "nan"}, "should be a number"),
    ],
)
def test_a_malformed_item_is_refused_with_its_cause(item, cause):
    with pytest.raises(Refusal, match=cause):
        define(choice("a") | item)


def test_a_files_faults_come_with_their_lines():
    text = (
        "slug: s\ntitle: S\nitems:\n- key: a\n  type: text\n  text: A\n  show_if: {item: b, op: answered}\n"
    )
    with pytest.raises(Refusal, match="line 7: The condition on a refers to b"):
        read_definition(yamlfile.read(text))
    with pytest.raises(Refusal, match="line 5: type: should be 'single'"):
        read_definition(yamlfile.read(text.replace("type: text", "type: txt")))


def test_a_label_cut_short_by_a_comma_is_refused():
    text = "slug: s\ntitle: S\nitems:\n- key: a\n  type: single\n  text: A\n  options: [{code: 1, label: Yes, always}]"
    with pytest.raises(Refusal, match=r"line 7: 'always' .* put quotes around text that holds a comma"):
        read_definition(yamlfile.read(text))


def test_two_thousand_items_work_and_the_limits_hold():
    keys = [f"q{n}" for n in range(2000)]
    big = define(*map(choice, keys), scores=[{"key": "s", "items": keys}])
    assert find_faults(big) == []
    assert len(walk(big, dict.fromkeys(keys, 1)).answers) == 2000
    with pytest.raises(Refusal, match="5,001 items, and the limit is 5,000"):
        define(choice("m", type="matrix", rows=[{"key": f"r{n}", "text": "?"} for n in range(5001)]))
    condition = {"item": "a", "value": 1}
    for _ in range(10):
        condition = {"not": condition}
    with pytest.raises(Refusal, match="nested more than 10 deep"):
        define(choice("a"), choice("b", show_if=condition))


@pytest.mark.parametrize(
    ("key", "value", "stored"),
    [
        ("woke", "0", 0), ("woke", 1.0, 1), ("hours", " 7.50", 7.5), ("times", "3.0", 3),
        ("causes", ["worry", "noise", "noise"], ["noise", "worry"]), ("remarks", " a\r\nb ", "a\nb"),
    ],
)  # fmt: skip
def test_answers_are_stored_in_one_form(key, value, stored):
    assert repr(check_answer(DIARY.items_by_key[key], value)) == repr(stored)


@pytest.mark.parametrize(
    ("key", "value", "reason"),
    [
        ("woke", "Yes", "option"), ("hours", "nan", "number"), ("hours", "1e999", "number"), ("hours", "1_0", "number"),
        ("hours", 24.5, "range"), ("times", 1.5, "whole"), ("quality", 2.5, "step"), ("shift", "a" * 501, "too_long"),
        ("causes", ["noise", "unknown"], "exclusive"), ("slept_on", "2026-02-30", "date"), ("shift", "a\x00", "text"),
        ("slept_on", "2019-12-31", "too_early"), ("shift", {"a": 1}, "text"),
    ],
)  # fmt: skip
def test_a_wrong_answer_is_refused_for_its_reason(key, value, reason):
    with pytest.raises(BadAnswer) as refusal:
        check_answer(DIARY.items_by_key[key], value)
    assert refusal.value.reason == reason


def test_a_translation_changes_words_and_direction_but_not_codes():
    arabic = {"title": "س", "items.a.text": "؟", "items.a.options.0": "لا", "items.a.options.1": "نعم"}
    definition = define(choice("a"), translations={"ar": arabic})
    assert find_faults(definition) == []
    shown = definition.translated("ar_EG")
    assert [(option.code, option.label) for option in shown.items[0].options] == [(0, "لا"), (1, "نعم")]
    assert (shown.language, shown.direction, definition.direction) == ("ar", "rtl", "ltr")
    assert definition.translated("fr") is definition
    reworded = define(choice("a", text="New?"), translations={"ar": arabic})
    assert stale_translations(definition, reworded) == [("ar", "items.a.text")]


def test_differences_name_each_change():
    old = define(choice("a"), choice("b"), choice("c"), choice("d"))
    relabelled = [YES_NO[0], {"code": 1, "label": "Sure"}]
    new = define(
        choice("d"),
        choice("a", text="New?", note="n"),
        choice("b", options=relabelled),
        choice("e", text="E?"),
    )
    assert [(str(change), change.matters) for change in differences(old, new)] == [
        ("a, wording: “?” became “New?”", True),
        ("a, note: “” became “n”", False),
        ("b, option 1: “Yes” became “Sure”", True),
        ("e added: E?", True),
        ("c removed: ?", True),
        ("d, position: “3” became “1”", True),
    ]
    assert differences(DIARY, DIARY) == []
