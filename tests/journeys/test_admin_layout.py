import pytest

from tests.support import make
from tests.support.browser import sign_in

pytestmark = pytest.mark.django_db(transaction=True)


def test_the_header_and_a_study_s_attributes_fit_a_small_laptop(site, open_page):
    study = make.study()
    study.attributes.create(key="age", label="Age", type="integer")
    page = open_page({"width": 1000, "height": 800})
    sign_in(page, site, make.member(study).username, make.PASSWORD)
    page.goto(f"{site}/admin/cohorts/study/{study.pk}/change/")

    def right_edge(selector):
        box = page.locator(selector).bounding_box()
        return box["x"] + box["width"]

    assert 950 < right_edge("#user-tools") <= 1000
    assert right_edge("[name=attributes-0-DELETE]") < right_edge("#attributes-group")
    assert "whole sentence" in page.inner_text("#id_retention_helptext")
