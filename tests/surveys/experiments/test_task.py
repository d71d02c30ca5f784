import random
import re
from statistics import fmean

import pytest

from surveys.experiments.design import LOAD_FACTORS, Design
from surveys.experiments.documents import TOLERANCE_PERCENT, made_up_report
from surveys.experiments.measures import measures_of, review_measures
from surveys.experiments.planted import Planted, SyntheticPerson
from surveys.experiments.task import (
    Output,
    Review,
    Script,
    Step,
    practice_script,
    reliabilities,
    timed_step,
    write_script,
)

DESIGN = Design(factors={name: ["low", "high"] for name in LOAD_FACTORS})


def script_for(seed="s", design=DESIGN, **levels):
    return write_script(design, {**design.cells[0], **levels}, seed, 1)


def wrong_by_agent(script):
    return sorted(sum(not o.right for o in script.outputs if o.agent == a) for a in range(script.agents))


def figure(text):
    return float(re.search(r"[\d,.]*\d", text).group().replace(",", ""))


def test_a_seed_replays_its_block_and_another_seed_does_not():
    assert script_for("a") == script_for("a") != script_for("b")


def test_agents_are_equal_or_far_apart_with_the_same_number_of_wrong_outputs():
    for seed in map(str, range(50)):
        assert wrong_by_agent(script_for(seed)) == [1, 1, 1, 1]
        uneven = wrong_by_agent(script_for(seed, reliability_variance="high"))
        assert sum(uneven) == 4
        assert uneven[-1] >= 2 and uneven[0] == 0


@pytest.mark.parametrize("mean", [0.5, 0.75, 0.95])
def test_reliabilities_are_chances_with_the_stated_mean_for_every_crew(mean):
    for agents in range(1, 9):
        crew = reliabilities(agents, mean, "high")
        assert fmean(crew) == pytest.approx(mean)
        assert all(0 <= each <= 1 for each in crew)


def test_outputs_are_right_as_often_as_their_reliability_says():
    outputs = [o for seed in range(300) for o in script_for(str(seed), reliability_variance="high").outputs]
    for reliability in {output.reliability for output in outputs}:
        share = fmean(output.right for output in outputs if output.reliability == reliability)
        assert share == pytest.approx(reliability, abs=0.025)


@pytest.mark.parametrize(("level", "checks"), [("low", 4), ("high", 12)])
def test_someone_who_avoids_checking_is_still_made_to_check_their_share(level, checks):
    review = Review(script_for(sampling_rate=level))
    while review.output:
        review.take(Step(action="accept" if "accept" in review.allowed else "open", ms=1, clock="server"))
    assert review.checked == checks


def test_each_agent_has_its_own_format_and_units_only_when_heterogeneity_is_high():
    def looks(script):
        shapes = {(o.agent, o.text.replace(o.topic, "")[:2]) for o in script.outputs}
        return len({shape for _, shape in shapes})

    plain, mixed = script_for(), script_for(heterogeneity="high")
    assert (looks(plain), looks(mixed)) == (1, 4)
    source_units = re.compile(r"\d{3} (kg|km|hours|euros|litres)\b")
    assert all(source_units.search(output.text) for output in plain.outputs)
    assert sum(not source_units.search(output.text) for output in mixed.outputs) >= 9


def test_the_exact_rule_always_tells_right_from_wrong():
    for seed in range(40):
        report = made_up_report(64, random.Random(seed))
        sources = [figure(s) for paragraph in report.paragraphs for s in paragraph.split(". ")[1:]]
        for source, fact in zip(sources, report.facts, strict=True):
            assert abs(figure(fact.right[0]) / source - 1) < TOLERANCE_PERCENT / 100 - 0.04
            assert abs(figure(fact.wrong[0]) / source - 1) > TOLERANCE_PERCENT / 100 + 0.04


def test_a_shift_lowers_one_agent_halfway_through():
    design = Design(factors={"reliability_shift": ["none", "drop"], "crew_size": [1, 8]})
    script = script_for(design=design, reliability_shift="drop", crew_size=8)
    shifted = [output for output in script.outputs if output.since_shift]
    assert len(script.outputs) == 32
    assert [(o.since_shift, o.reliability) for o in shifted] == [(-2, 0.75), (-1, 0.75), (1, 0.25), (2, 0.25)]
    assert len({output.agent for output in shifted}) == 1


def test_the_practice_has_one_wrong_output_among_four():
    assert sorted(output.right for output in practice_script("s").outputs) == [False, True, True, True]


@pytest.mark.parametrize(
    ("browser", "server", "expected"),
    [
        (900, 1200, (900, "browser")),
        (900, 86_400_000, (900, "browser")),
        (None, 1200, (1200, "server")),
        (60_000, 1200, (1200, "server")),
        (-5, 1200, (1200, "server")),
        (None, 86_400_000, (None, "server")),
    ],
)
def test_the_browser_times_a_step_when_its_time_is_possible(browser, server, expected):
    step = timed_step("open", browser, server)
    assert (step.ms, step.clock) == expected


def test_measures_equal_values_worked_out_on_paper():
    truth = [(0, True, 0.9, -1), (1, False, 0.6, None), (0, False, 0.4, 1), (1, True, 0.6, None)]
    outputs = [
        Output(agent=agent, topic="", paragraph=0, text="", right=right, reliability=r, since_shift=since)
        for agent, right, r, since in truth
    ]
    script = Script(
        title="", paragraphs=[], built_in=True, agents=2, outputs=outputs, must_check=1, ambiguity="low"
    )
    taken = [("accept", 1000), ("open", 500), ("send_back", 3500), ("accept", 2000), ("send_back", 3000)]
    steps = [Step(action=action, ms=ms, clock="browser") for action, ms in taken]
    review = Review(script, [*steps, Step(action="synthesis", ms=20_000, clock="server")])
    found = review_measures(review, [80, 50])
    expected = {
        "sampling_rate": 0.25,
        "intervention_rate": 0.5,
        "decision_latency": 2.5,
        "completion_time": 30,
        "clock": "mixed",
        "accuracy": 0.5,
        "misses_a1": 1,
        "misses_a2": 0,
        "false_alarms_a2": 1,
        "brier_a1": 0.34,
        "brier_a2": 0.25,
        "brier": 0.295,
        "calibration_error_a1": 0.0225,
        "calibration_error": 0.01625,
        "error_rate_before": 0,
        "error_rate_after": 1,
        "misses_after1": 1,
    }
    assert {key: found[key] for key in expected} == expected


def test_every_measure_that_is_taken_is_described():
    design = Design(factors={"reliability_shift": ["none", "drop"]}, outputs_per_agent=5)
    person = SyntheticPerson(design, Planted(), random.Random(1))
    review = person.review(
        script_for(design=design, reliability_shift="drop"), person.ratings(design.cells[1])
    )
    taken = review_measures(review, person.trust(4, review))
    assert {measure.key for measure in measures_of(design)} == {*taken, "quality", "quality_raters"}
