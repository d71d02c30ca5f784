"""Each expected value is worked out from the published formulas, with the working beside it."""

import json
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from instruments.prompts import DIMENSIONS, MAX_CHARACTERS, PromptRefusal, analyze, compare, formulas, score
from instruments.prompts.cues import CUE_LISTS


def padded(text, words):
    """`text` filled out to `words` words with one that is no cue."""
    return text + " moss" * (words - len(text.split()))


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("task_count", "Moss", 0.05),
        ("task_count", "Fix it. Fix it again! FIX it? Deploy it", 2 * 0.15 + 4 * 0.05),
        ("task_count", "submit summarize upload wrap analyze", 5 * 0.15 + 0.05),
        ("task_count", "fix write deploy update create", 5 * 0.15 + 0.05),
        ("task_count", "prefix fixes rewrites fix_it", 0.05),
        ("reasoning_depth", "because therefore however should must ensure", 6 * 0.08),
        ("reasoning_depth", "verify analyze evaluate compare unless", 5 * 0.08),
        ("reasoning_depth", "trade-off Tradeoff trade-offs tradeoffs trade off", 4 * 0.08),
        ("reasoning_depth", "if a then b, if c then d", 0.08 + 2 * 0.15),
        ("reasoning_depth", "if a then b\nif c then d", 2 * 0.08 + 2 * 0.15),
        ("reasoning_depth", "if a\nthen b", 0.15),
        ("reasoning_depth", "then a if b", 0.15),
        ("tool_complexity", "Use the web-page tool, use sum function, use ls command, use the maps API", 0.8),
        ("tool_complexity", "call invoke execute recall", 0.6),
        ("tool_complexity", "memory delegate_task execute_code patch search_files", 1.0),
        ("tool_complexity", "use the memory tool", 0.4),
        ("tool_complexity", "use the big red tool", 0),
        ("constraint_density", padded("do not, never, always, must not, prohibited", 100), 0.5),
        ("constraint_density", padded("format structured return as return in return the", 200), 0.25),
        ("constraint_density", padded("only a when b only c when d", 50), 0.2),
        ("constraint_density", padded("do\nnot, don't, return it", 40), 0.25),
        ("output_complexity", "table list format schema structure", 5 * 0.12),
        ("output_complexity", "json JSON yaml", 3 * 0.12 + 2 * 0.15),
        ("output_complexity", "markdown csv", 0.12 + 2 * 0.15),
        ("temporal_complexity", "first then finally next sequentially", 5 * 0.12),
        ("temporal_complexity", "Step 1, phase 2, step 12, step two", 2 * 0.12),
        ("ambiguity_score", "maybe perhaps might could probably it depends", 6 * 0.15),
        ("edge_case_burden", "edge case, what if, error, failure, timeout, fallback", 6 * 0.12),
        ("edge_case_burden", "handle the empty case?? errors", 0.12 + 2 * 0.08),
        ("context_pressure", padded("moss", 300), 0.1),
        ("context_pressure", padded("using the previously seen and the earlier", 30), 0.01 + 2 * 0.1),
    ],
)
def test_each_dimension_follows_its_formula(key, text, expected):
    assert score(text).dimensions[key] == pytest.approx(expected, abs=1e-12)


EVERYTHING = padded(" ".join(cue for cues in CUE_LISTS.values() for cue in cues) * 3 + " never" * 300, 3000)


def test_each_dimension_and_the_composite_are_capped_at_one():
    result = score(EVERYTHING)
    assert result.dimensions == {dimension.key: 1.0 for dimension in DIMENSIONS}
    assert (result.composite_load, result.risk_level) == (1.0, "CRITICAL")


def test_the_weights_are_the_published_ones():
    weights = [0.15, 0.15, 0.10, 0.12, 0.10, 0.10, 0.08, 0.10, 0.10]
    assert list(score(EVERYTHING).contributions.values()) == [*weights, 0.3, 0.15]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("What is the capital of France?", 0.016),  # .0075 + .008 + .0002
        ("Never guess.", 0.428),  # .0075 + .12 + .00007 + .75 x .4
        (padded("call call call", 30), 0.069),  # .0075 + .06 + .001 = .0685, and .6 earns no penalty
        (padded("call call call call", 30), 0.239),  # .0075 + .08 + .001 + .75 x .2
        (padded("call call call maybe maybe maybe maybe", 30), 0.197),  # .0685 + .048 + .08
        (padded("call " * 3 + "maybe " * 4 + "next " * 5, 30), 0.327),  # .0685 + .048 + .06 + .15
        (padded("call call call fix write deploy", 30), 0.136),  # .075 + .06 + .001: .5 is not above .5
    ],
)
def test_the_composite_adds_its_penalties_only_past_their_thresholds(text, expected):
    assert score(text).composite_load == expected


@pytest.mark.parametrize(
    ("load", "name", "probability", "span"),
    [
        (0.0, "LOW", 0.05, (0.02, 0.08)),
        (0.299, "LOW", 0.05, (0.02, 0.08)),
        (0.3, "MODERATE", 0.15, (0.08, 0.22)),
        (0.499, "MODERATE", 0.15, (0.08, 0.22)),
        (0.5, "HIGH", 0.35, (0.22, 0.45)),
        (0.699, "HIGH", 0.35, (0.22, 0.45)),
        (0.7, "CRITICAL", 0.60, (0.45, 0.72)),
    ],
)
def test_each_level_starts_at_its_threshold(load, name, probability, span):
    level = formulas.level_of(formulas.composite({"sum": Fraction(str(load))}))
    assert (level.name, level.failure_probability, level.failure_range) == (name, probability, span)


def test_a_composite_of_exactly_one_half_is_high_but_not_split():
    # Tools 1 gives .1 + .3; two sentences .015; 3 hedges .036; 4 sequence cues .048; 30 words .001.
    text = "call " * 5 + "moss. " + "maybe " * 3 + "next " * 4
    at, above = analyze(padded(text, 30)), analyze(padded(text, 60))
    assert (at.composite_load, at.risk_level, at.subtasks) == (0.5, "HIGH", ())
    assert (above.composite_load, len(above.subtasks)) == (0.501, 2)


def test_task_count_alone_splits_only_above_one_half():
    at, above = analyze("Fix it, write it and deploy it."), analyze("Fix it. Write it and deploy it.")
    assert (at.dimensions["task_count"], at.subtasks, at.recommendations) == (0.5, (), ())
    assert above.composite_load < 0.3
    assert len(above.subtasks) == 3
    assert [advice.dimension for advice in above.recommendations] == ["task_count"]


def test_each_of_the_nine_dimensions_has_its_own_recommendation():
    advice = analyze(EVERYTHING).recommendations
    assert [each.dimension for each in advice] == [dimension.key for dimension in DIMENSIONS]
    assert len({each.text for each in advice}) == 9


def test_words_sentences_and_clauses_are_counted():
    result = score("  Pay 1,000.50 now, or later; think: why?! Yes\r\nand no.\n\n")
    assert (result.token_count, result.sentence_count, result.clause_count) == (10, 2, 6)


def test_evidence_points_into_the_text_as_given():
    text = "\n  If 😀 fails then FIX it, fix it"
    assert [
        (e.dimension, e.cue, [text[a:b] for a, b in e.spans], e.adds) for e in analyze(text).evidence
    ] == [
        ("reasoning_depth", "if", ["If"], 0.15),
        ("reasoning_depth", "if ... then", ["If", "then"], 0.08),
        ("temporal_complexity", "then", ["then"], 0.12),
        ("task_count", "fix", ["FIX"], 0.15),
        ("task_count", "fix", ["fix"], 0.0),
    ]


def test_the_result_reads_back_from_json_and_says_what_it_rests_on():
    result = analyze("Fix it. Write it. Deploy it as JSON. Never guess.").as_dict()
    assert json.loads(json.dumps(result)) == result
    assert (result["failure_basis"], result["cue_list_version"]) == ("unvalidated heuristic", 1)


@pytest.mark.parametrize(
    ("text", "message"), [("", "empty"), (" \n\t", "empty"), ("a" * 200_001, "200,001 characters")], ids=len
)
def test_an_empty_or_overlong_prompt_is_refused(text, message):
    with pytest.raises(PromptRefusal, match=message):
        analyze(text)


def test_a_prompt_at_the_limit_is_scored():
    assert score("a" * MAX_CHARACTERS + "\n").token_count == 1


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("Fasse den Bericht zusammen und schicke ihn an die Leitung.", ["not_english"]),
        ("Resume el informe y envía los datos por correo.", ["not_english"]),
        ("Vat het rapport samen en stuur het naar de directie.", ["not_english"]),
        ("Напиши отчёт и отправь его в JSON", ["not_english"]),
        ("请总结这份报告", ["not_english"]),
        ("Tiivistelmä raportista tarvitaan huomenna aamulla ennen kokouksen alkua kiitos", ["not_english"]),
        ("Translate “où est la gare” for me, and tell me what it means.", []),
        ("Fix this:\n```\n" + "xs.foo(bar, baz)\n" * 30 + "```", []),
        ("Summarize quarterly revenue.", []),
        ("Never guess.", ["short_prompt"]),
        (
            "Read it. Fix it. Test it. Never guess what the team would want from all of this extra work today.",
            ["short_subtasks"],
        ),
    ],
)
def test_warnings_come_with_foreign_text_and_very_short_rules(text, codes):
    assert [warning.code for warning in analyze(text).warnings] == codes


def test_comparing_gives_the_second_wording_less_the_first():
    result = compare("Maybe fix it.", "Fix it.")
    assert result.dimension_changes["ambiguity_score"] == -0.15
    assert result.composite_change == -0.012


CUE_WORDS = sorted({word for cues in CUE_LISTS.values() for cue in cues for word in cue.split()})
PIECES = st.sampled_from([*CUE_WORDS, "?", ". ", "\n", "1"]) | st.text(max_size=4)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(PIECES, min_size=1, max_size=80).map(" ".join).filter(str.strip))
def test_scores_stay_within_zero_and_one_and_the_evidence_adds_up_to_them(text):
    result = analyze(text)
    for scored in (result, *result.subtasks):
        assert all(0 <= value <= 1 for value in (scored.composite_load, *scored.dimensions.values()))
    assert result.composite_load == pytest.approx(min(1, sum(result.contributions.values())), abs=0.000501)
    base = {"task_count": 0.05 * result.sentence_count, "context_pressure": result.token_count / 3000}
    for key, value in result.dimensions.items():
        from_cues = sum(cue.adds for cue in result.evidence if cue.dimension == key)
        assert value == pytest.approx(min(1, base.get(key, 0) + from_cues))
