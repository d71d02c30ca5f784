"""The researchers' site: Django's admin, arranged around one study at a time."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth.views import LogoutView
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, URLResolver, path, reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache

from cohorts import two_factor
from cohorts.access import Ability, may, studies_for
from cohorts.admin_pages import Page, choose_study, current_study, pages, render_page, visible_studies
from cohorts.errors import Refusal
from cohorts.sign_in import invitations, passwords, second_factor
from config.admin_menu import menu
from surveys import heartbeat


class CohortwellAdminSite(admin.AdminSite):
    site_header = site_title = "Cohortwell"
    site_url = None

    def get_urls(self) -> list[URLPattern | URLResolver]:
        ours = [
            path(
                f"studies/<slug:slug>/{page.route}" if page.ability else page.route,
                self.admin_view(_guarded(page)),
                name=page.name,
            )
            for page in pages
        ]
        return [*_before_sign_in(), *ours, *super().get_urls()]

    def has_permission(self, request: HttpRequest) -> bool:
        return super().has_permission(request) and two_factor.is_satisfied(request)

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Someone who has given their password is sent here when the second factor is still wanted."""
        if request.method == "GET" and super().has_permission(request) and not self.has_permission(request):
            return redirect(reverse("admin:second_factor", query={"next": request.GET.get("next", "")}))
        return super().login(request, extra_context)

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        return super().admin_view(_showing_refusals(view), cacheable)

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        context = super().each_context(request)
        if context["has_permission"]:
            study = current_study(request)
            context |= {
                "menu": menu(self, request, study),
                "banners": [*heartbeat.warnings(), *_address_warnings()],
                "current_study": study,
                "my_studies": visible_studies(request),
            }
        return context

    def index(self, request: HttpRequest, extra_context: Any = None) -> Any:
        study = current_study(request)
        for page in pages:
            if study and page.name == "dashboard":
                return page.view(request, study)
        return render_page(request, "admin/welcome.html", "Welcome to Cohortwell")

    def app_index(self, request: HttpRequest, app_label: str, extra_context: Any = None) -> Any:
        return redirect("admin:index")


def _address_warnings() -> list[str]:
    if settings.EMAIL_URL and urlsplit(settings.BASE_URL).hostname in {"127.0.0.1", "localhost", "::1"}:
        return [
            f"Links in mail lead to {settings.BASE_URL}, which works only on this computer. "
            "Set COHORTWELL_BASE_URL before you invite anyone else."
        ]
    return []


def _before_sign_in() -> list[URLPattern]:
    views: list[tuple[str, Any, str]] = [
        ("logout/", LogoutView.as_view(next_page="admin:login"), "logout"),
        ("two-factor/", second_factor.second_factor, "second_factor"),
        ("invitation/<str:token>/", invitations.invitation, "invitation"),
        ("password-reset/<uidb64>/<token>/", passwords.ChoosePassword.as_view(), "password_reset_confirm"),
    ]
    return [path(route, never_cache(view), name=name) for route, view, name in views]


def _guarded(page: Page) -> Callable[..., HttpResponseBase]:
    @wraps(page.view)
    def view(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        if page.ability is None:
            if not page.allowed(request.user):
                raise PermissionDenied
            return page.view(request, **arguments)
        study = get_object_or_404(studies_for(request.user, Ability.VIEW), slug=arguments.pop("slug"))
        if not may(request.user, page.ability, study):
            raise PermissionDenied
        choose_study(request, study.pk)
        return page.view(request, study, **arguments)

    return view


def _showing_refusals(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """The last resort for a Refusal. A form should catch its own, so that what was typed stays."""

    @wraps(view)
    def wrapper(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return view(request, *args, **kwargs)
        except Refusal as refusal:
            back = request.headers.get("Referer", "")
            if request.method == "POST" and url_has_allowed_host_and_scheme(back, request.get_host()):
                messages.error(request, str(refusal))
                return redirect(back)
            response = render_page(request, "admin/refusal.html", "That cannot be done", refusal=refusal)
            response.status_code = 400
            return response

    return wrapper
