"""A researcher uses an experiment's admin pages in a browser."""

import pytest

from surveys.models.experiments import SynthesisRating
from tests.support import make
from tests.support.browser import assert_accessible, sign_in
from tests.support.experiments import Player, admin_url, experiment

pytestmark = pytest.mark.django_db(transaction=True)


def test_the_design_shows_the_chosen_tasks_settings(desktop, site):
    wave = experiment()
    sign_in(desktop, site, make.member(wave.study).username, make.PASSWORD)
    desktop.goto(site + admin_url(wave, "experiment_design"))
    for task, shown in {
        "supervision": [True, False],
        "external": [False, True],
        "none": [False, False],
    }.items():
        desktop.check(f"[value={task}]")
        assert [desktop.is_visible(f"[name={name}]") for name in ("reliability", "external_url")] == shown
    desktop.goto(site + admin_url(wave, "experiment_plan"))
    assert desktop.locator(".experiment-tabs [aria-current]").all_inner_texts() == ["Preregistration"]


def test_the_pages_fit_a_phone_and_a_rating_takes_two_keys(phone, site):
    wave = experiment(make.study(slug="supervising_a_crew_of_agents"), practice=False)
    Player(wave).play("2.briefing")
    sign_in(phone, site, make.member(wave.study).username, make.PASSWORD)
    for name in ("experiment", "experiment_outside", "experiment_ratings"):
        phone.goto(site + admin_url(wave, name))
        assert_accessible(phone)
    phone.keyboard.press("6")
    with phone.expect_navigation():
        phone.keyboard.press("Enter")
    assert SynthesisRating.objects.get().score == 6
