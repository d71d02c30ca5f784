"""Following a link into the portal."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache

from surveys.links import Scope, find_link
from surveys.portal.sessions import PortalRequest, participant_page, sign_in


@never_cache
def enter(request: HttpRequest, token: str) -> HttpResponse:
    link = find_link(token, [Scope.FULL, Scope.SURVEY])
    if link is None:
        return render(request, "portal/link_needed.html", status=404)
    sign_in(request, link.participant, link.scope)
    return redirect("portal:home")


@participant_page
def home(request: PortalRequest) -> HttpResponse:
    return render(request, "portal/base.html")


urlpatterns = [path("go/<str:token>/", enter, name="enter"), path("", home, name="home")]
