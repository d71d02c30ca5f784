from django.http import HttpRequest, HttpResponse

from cohorts.access import Ability
from cohorts.admin_pages import Section, study_page
from cohorts.imports import review
from cohorts.models import Study

KIND = "import_responses"


@study_page(
    "import/responses/", KIND, Ability.MANAGE, menu="Import responses", section=Section.RESULTS, position=15
)
def upload_responses(request: HttpRequest, study: Study) -> HttpResponse:
    return review.upload_page(request, study, review.kinds[KIND])


@study_page("import/responses/<str:token>/", f"{KIND}_review", Ability.MANAGE)
def review_responses(request: HttpRequest, study: Study, token: str) -> HttpResponse:
    return review.review_page(request, study, review.kinds[KIND], token)
