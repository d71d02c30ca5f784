from django.http import HttpRequest, HttpResponse

from cohorts.access import Ability
from cohorts.admin_pages import Section, study_page
from cohorts.downloads import download
from cohorts.imports import review
from cohorts.imports.roster_columns import consent_options
from cohorts.models import Study

KIND = "import_participants"


@study_page(
    "import/roster/", KIND, Ability.CONTACTS, menu="Import a roster", section=Section.PEOPLE, position=20
)
def upload_roster(request: HttpRequest, study: Study) -> HttpResponse:
    attributes, options = study.attributes.all(), [f"consent_{key}" for key in consent_options(study)]
    if "blank" in request.GET:
        headers = ["external_id", "email", "name", "cohort", "timezone", "language", "start_date"]
        headers += [*(attribute.key for attribute in attributes), "consented_on", *options]
        return download(",".join(headers) + "\r\n", "text/csv; charset=utf-8", f"{study.slug}-roster.csv")
    return review.upload_page(request, study, review.kinds[KIND], attributes=attributes, options=options)


@study_page("import/roster/<str:token>/", f"{KIND}_review", Ability.CONTACTS)
def review_roster(request: HttpRequest, study: Study, token: str) -> HttpResponse:
    return review.review_page(request, study, review.kinds[KIND], token)
