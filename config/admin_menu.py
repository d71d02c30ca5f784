"""The admin's menu: the current study's pages, as far as the user's role goes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.contrib.admin import AdminSite
from django.http import HttpRequest
from django.urls import reverse

from cohorts.access import may
from cohorts.admin_pages import Section, pages
from cohorts.models import Study
from cohorts.scoped_admin import AuditedAdmin, StudyScopedAdmin


@dataclass
class Entry:
    section: Section
    position: int
    title: str
    url: str
    current: bool = False


def menu(site: AdminSite, request: HttpRequest, study: Study | None) -> list[tuple[str, list[Entry]]]:
    entries = sorted(_entries(site, request, study), key=lambda entry: (entry.position, entry.title))
    here = [entry for entry in entries if request.path.startswith(entry.url.partition("?")[0])]
    if here:
        max(here, key=lambda entry: len(entry.url.partition("?")[0])).current = True
    sections = [
        (str(section), [entry for entry in entries if entry.section == section]) for section in Section
    ]
    return [(title, items) for title, items in sections if items]


def _entries(site: AdminSite, request: HttpRequest, study: Study | None) -> Iterator[Entry]:
    for page in pages:
        if page.menu and page.ability is None and page.allowed(request.user):
            yield Entry(page.section, page.position, page.menu, reverse(f"admin:{page.name}"))
        elif (
            page.menu
            and page.ability
            and study
            and may(request.user, page.ability, study)
            and page.listed(study)
        ):
            yield Entry(
                page.section, page.position, page.menu, reverse(f"admin:{page.name}", args=[study.slug])
            )
    if study:
        yield Entry(
            Section.SETUP, 0, "Study settings", reverse("admin:cohorts_study_change", args=[study.pk])
        )
    model_admin: Any
    for model, model_admin in site._registry.items():
        if not (isinstance(model_admin, AuditedAdmin) and model_admin.in_menu):
            continue
        url = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        title = model_admin.menu_title or str(model._meta.verbose_name_plural).capitalize()
        if isinstance(model_admin, StudyScopedAdmin) and model is not Study:
            if study and may(request.user, model_admin.view_ability, study):
                yield Entry(model_admin.section, model_admin.position, title, f"{url}?study={study.pk}")
        elif model_admin.has_view_permission(request):
            yield Entry(model_admin.section, model_admin.position, title, url)
