import pytest

from cohorts.models import Participant
from surveys.models import Response
from tests.support import make
from tests.support.browser import DESKTOP, PHONE, assert_accessible, sign_in

ROSTER = (
    "Spring intake\n\nParticipant ID;E-mail address;Name;Start date;Age;Room\n"
    "001017;Zoe@example.org;Zoë Example;01.02.2026;34;12\n1017;two@example.org;Sample Two;03.04.2026;41,0;14\n"
)
RATINGS = "Participant ID,MentalDemand,PhysicalDemand,TemporalDemand,Effort,Frustration,Success\n001017,1,1,1,1,1,20\n"


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_researcher_imports_an_excel_roster_and_then_ratings_from_another_scale(site, open_page, viewport):
    study = make.study()
    study.attributes.create(key="age", type="integer")
    make.wave(study, "lab", instruments=["nasa-tlx"])
    make.participant(study, external_id="1017", email="old@example.org")
    page = open_page(viewport)
    sign_in(page, site, make.member(study).username, make.PASSWORD)

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()
        page.wait_for_load_state()

    page.goto(f"{site}/admin/studies/{study.slug}/import/roster/")
    assert_accessible(page)
    page.get_by_label("File", exact=True).set_input_files(
        {"name": "intake.csv", "mimeType": "text/csv", "buffer": ROSTER.encode("cp1252")}
    )
    press("Check the file")
    assert "day or the month first" in page.inner_text("#faults")
    assert_accessible(page)
    page.get_by_label("Date order").select_option("day-first")
    press("Check again")
    assert page.inner_text("del") == "old@example.org"
    assert_accessible(page)
    press("Import")
    assert "1 created, 1 updated" in page.inner_text(".messagelist")
    assert str(Participant.objects.get(contact__name="Zoë Example").start_date) == "2026-02-01"

    page.goto(f"{site}/admin/studies/{study.slug}/import/responses/")
    assert_accessible(page)
    page.get_by_label("File", exact=True).set_input_files(
        {"name": "tlx.csv", "mimeType": "text/csv", "buffer": RATINGS.encode()}
    )
    page.get_by_label("Wave").select_option("lab")
    press("Check the file")
    page.get_by_label("performance: Performance").select_option("Success")
    page.get_by_label("Reversed: performance").check()
    page.get_by_label("Source range", exact=True).fill("1 to 20")
    page.get_by_label("Consented on").fill("2026-01-01")
    press("Check again")
    assert_accessible(page)
    press("Import")
    assert "1 created" in page.inner_text(".messagelist")
    assert Response.objects.get().scores == {"raw_tlx": 0}
