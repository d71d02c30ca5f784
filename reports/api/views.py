"""What every route of a study shares."""

from collections.abc import Collection, Mapping
from typing import Any

from django.utils.cache import add_never_cache_headers
from rest_framework.exceptions import ValidationError
from rest_framework.generics import GenericAPIView
from rest_framework.mixins import ListModelMixin
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response

from cohorts.models import Study
from reports.api.paging import Pages
from reports.api.tokens import Scope
from reports.models.tokens import ApiToken


class OneFormat(DefaultContentNegotiation):
    """Each route has one format, so an Accept header has nothing to choose."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class StudyView(GenericAPIView[Any]):
    scopes: Mapping[str, Collection[str]] = {"GET": [Scope.READ]}
    http_method_names = ["get", "head", "post"]
    content_negotiation_class = OneFormat

    @property
    def token(self) -> ApiToken:
        assert isinstance(self.request.auth, ApiToken)
        return self.request.auth

    @property
    def study(self) -> Study:
        return self.token.study

    def known_parameters(self) -> list[str]:
        return []

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """A misspelt, empty or repeated filter is refused: ignoring it would answer another question."""
        super().initial(request, *args, **kwargs)
        known = self.known_parameters()
        for name, values in request.query_params.lists():
            if name not in known:
                raise ValidationError(
                    {name: f"No such parameter. This route takes: {', '.join(known) or 'none'}."}
                )
            if len(values) > 1 or not values[0].strip():
                raise ValidationError({name: "Give one value."})

    def finalize_response(self, request: Request, response: Any, *args: Any, **kwargs: Any) -> Response:
        add_never_cache_headers(response)
        return super().finalize_response(request, response, *args, **kwargs)


class StudyList(ListModelMixin, StudyView):
    filterset_class: Any = None

    def known_parameters(self) -> list[str]:
        return [*(self.filterset_class.base_filters if self.filterset_class else ()), *Pages.parameters]

    def get(self, request: Request, **kwargs: str) -> Response:
        return self.list(request)
