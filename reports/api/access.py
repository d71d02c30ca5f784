"""Who gets an answer: a working token of the study in the address, with the view's scope."""

from typing import TYPE_CHECKING, Any

from django.contrib.auth.models import AnonymousUser
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, NotAuthenticated, NotFound, PermissionDenied
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.settings import api_settings
from rest_framework.throttling import BaseThrottle

from cohorts.errors import Refusal
from reports.api.tokens import count_request, find_token, why_not_allowed
from reports.models.tokens import ApiToken

if TYPE_CHECKING:
    from rest_framework.views import APIView


class BearerToken(BaseAuthentication):
    """The request's user stays anonymous, so that a token never acts with its maker's other rights."""

    def authenticate(self, request: Request) -> tuple[AnonymousUser, ApiToken] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        try:
            return AnonymousUser(), find_token(secret)
        except Refusal as refusal:
            raise AuthenticationFailed(refusal.message) from None

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class HasScope(BasePermission):
    """A view names, in `scopes`, the scopes that open each method. A view that names none is closed."""

    def has_permission(self, request: Request, view: "APIView") -> bool:
        token = request.auth
        if not isinstance(token, ApiToken):
            raise NotAuthenticated("Send a token, in the header `Authorization: Bearer TOKEN`.")
        if view.kwargs.get("slug", token.study.slug) != token.study.slug:
            raise NotFound(f"This token belongs to the study '{token.study.slug}'.")
        if request.method not in view.allowed_methods:
            return True  # it is answered with 405
        scopes = getattr(view, "scopes", {}).get("GET" if request.method == "HEAD" else request.method, ())
        reasons = [why_not_allowed(token, scope) for scope in scopes]
        if all(reasons):
            raise PermissionDenied(reasons[0] if reasons else None)
        return True


def requests_per_minute() -> int:
    rates: Any = api_settings.DEFAULT_THROTTLE_RATES
    return int(rates["token"].removesuffix("/minute"))


class TokenThrottle(BaseThrottle):
    seconds = 0

    def allow_request(self, request: Request, view: "APIView") -> bool:
        if isinstance(request.auth, ApiToken):
            self.seconds = count_request(request.auth, requests_per_minute())
        return not self.seconds

    def wait(self) -> int:
        return self.seconds
