"""Admin pages that are not a model's list or form, and the study that the menu is about."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypeVar

from django.contrib import admin
from django.http import HttpRequest, HttpResponseBase
from django.template.response import TemplateResponse

from cohorts.access import Ability, may, studies_for
from cohorts.models import Study

View = TypeVar("View", bound=Callable[..., HttpResponseBase])


class Section(StrEnum):
    """The menu's headings, in order. The last two are not about one study."""

    OVERVIEW = "Overview"
    SETUP = "Set up"
    PEOPLE = "People"
    RESULTS = "Results"
    OVERSIGHT = "Oversight"
    TOOLS = "Tools"
    INSTALLATION = "Installation"


@dataclass(frozen=True)
class Page:
    route: str
    name: str
    view: Callable[..., HttpResponseBase]
    ability: Ability | None  # None: not about one study
    menu: str
    section: Section
    position: int
    allowed: Callable[[Any], bool] = lambda user: True
    listed: Callable[[Study], bool] = lambda study: True


pages: list[Page] = []


def study_page(
    route: str,
    name: str,
    ability: Ability,
    *,
    menu: str = "",
    section: Section = Section.RESULTS,
    position: int = 50,
    listed: Callable[[Study], bool] = lambda study: True,
) -> Callable[[View], View]:
    """Serves `view(request, study, ...)` at /admin/studies/<slug>/<route>, named `admin:<name>`.

    Someone outside the study gets 404, and a member without the ability 403. `menu` is its title in the
    menu of the studies for which `listed(study)` holds.
    """

    def register(view: View) -> View:
        pages.append(Page(route, name, view, ability, menu, section, position, listed=listed))
        return view

    return register


def staff_page(
    route: str,
    name: str,
    allowed: Callable[[Any], bool] = lambda user: True,
    *,
    menu: str = "",
    section: Section = Section.TOOLS,
    position: int = 50,
) -> Callable[[View], View]:
    """Serves `view(request, ...)` at /admin/<route>, to signed-in staff for whom `allowed(user)` holds."""

    def register(view: View) -> View:
        pages.append(Page(route, name, view, None, menu, section, position, allowed))
        return view

    return register


def render_page(request: HttpRequest, template: str, title: str, **context: Any) -> TemplateResponse:
    """The template extends "admin/page.html"."""
    return TemplateResponse(
        request, template, {**admin.site.each_context(request), "title": title, **context}
    )


def choose_study(request: HttpRequest, study_id: int | None) -> None:
    if may(request.user, Ability.VIEW, study_id) and request.session.get("study") != study_id:
        request.session["study"] = study_id


def visible_studies(request: HttpRequest) -> list[Study]:
    if "_studies" not in vars(request):
        vars(request)["_studies"] = list(studies_for(request.user, Ability.VIEW))
    return list(vars(request)["_studies"])


def current_study(request: HttpRequest) -> Study | None:
    """The study that the user last looked at, or else their first."""
    studies = visible_studies(request)
    chosen = [study for study in studies if study.pk == request.session.get("study")]
    return next(iter(chosen or studies), None)


def posted(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None
