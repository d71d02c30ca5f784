from django.http import HttpRequest, JsonResponse
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt
from django.views.generic import TemplateView
from drf_spectacular.views import SpectacularAPIView

from reports.api import downloads, measures, norms, participants, prompts, releases, responses, studies

app_name = "api"
STUDY = "v1/studies/<slug:slug>"
INSTRUMENT = f"{STUDY}/instruments/<slug:instrument>"


@csrf_exempt
def no_such_route(request: HttpRequest) -> JsonResponse:
    detail = (
        "There is no such route. Routes end in a slash, except for .csv files, and /api/docs/ lists them."
    )
    return JsonResponse({"detail": detail, "faults": []}, status=404)


urlpatterns = [
    path("schema/", SpectacularAPIView.as_view(authentication_classes=[]), name="schema"),
    path("docs/", TemplateView.as_view(template_name="api/docs.html"), name="docs"),
    path("v1/studies/", studies.Studies.as_view()),
    path(f"{STUDY}/", studies.OneStudy.as_view()),
    path(f"{STUDY}/instruments/", studies.Instruments.as_view()),
    path(f"{INSTRUMENT}/versions/<int:number>/", studies.OneVersion.as_view()),
    path(f"{STUDY}/waves/", studies.Waves.as_view()),
    path(f"{STUDY}/waves/<slug:key>/measures/", measures.Measures.as_view()),
    path(f"{STUDY}/responses/", responses.Responses.as_view()),
    path(f"{STUDY}/data/<slug:instrument>.csv", downloads.DataFile.as_view()),
    path(f"{INSTRUMENT}/codebook/", downloads.Codebook.as_view()),
    path(f"{STUDY}/norm-sets/", norms.NormSets.as_view()),
    path(f"{STUDY}/participants/", participants.Participants.as_view()),
    path(f"{STUDY}/assignments/", participants.Assignments.as_view()),
    path(f"{STUDY}/erasures/", participants.Erasures.as_view()),
    path(f"{STUDY}/releases/", releases.Releases.as_view()),
    path(f"{STUDY}/releases/<int:number>/", releases.OneRelease.as_view()),
    path("v1/prompts/analyze/", prompts.AnalyzePrompt.as_view()),
    re_path(r"^v1/", no_such_route),
]
