"""On a shared device, a form that one person left open must not act for whoever signed in after them."""

from functools import wraps
from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import render

from surveys.portal.sessions import PortalRequest, View


def same_person(view: View) -> View:
    """For a participant's page whose forms include "portal/consent/whose_form.html"."""

    @wraps(view)
    def wrapper(request: PortalRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if request.POST.get("_who", request.participant.code) != request.participant.code:
            return render(request, "portal/consent/someone_else.html", status=409)
        return view(request, *args, **kwargs)

    return wrapper
