from django.http import HttpRequest, JsonResponse
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt
from django.views.generic import TemplateView
from drf_spectacular.views import SpectacularAPIView

from reports.api import prompts, responses

app_name = "api"
STUDY = "v1/studies/<slug:slug>"


@csrf_exempt
def no_such_route(request: HttpRequest) -> JsonResponse:
    detail = "There is no such route. Routes end in a slash, and /api/docs/ lists them."
    return JsonResponse({"detail": detail, "faults": []}, status=404)


urlpatterns = [
    path("schema/", SpectacularAPIView.as_view(authentication_classes=[]), name="schema"),
    path("docs/", TemplateView.as_view(template_name="api/docs.html"), name="docs"),
    path(f"{STUDY}/responses/", responses.Responses.as_view()),
    path("v1/prompts/analyze/", prompts.AnalyzePrompt.as_view()),
    re_path(r"^v1/", no_such_route),
]
