from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import get_token
from django.urls import include, path

from benchmarks.peers.lab.models import Questionnaire, Submission


def bare(request: HttpRequest) -> HttpResponse:
    """A POST makes one SELECT and one INSERT. It knows nobody, and checks and scores nothing."""
    if request.method != "POST":
        return HttpResponse(f'<input type="hidden" name="csrfmiddlewaretoken" value="{get_token(request)}">')
    answers = {key: value for key, value in request.POST.items() if key.startswith("q")}
    Submission.objects.create(questionnaire=Questionnaire.objects.get(pk=1), answers=answers)
    return HttpResponseRedirect("/thanks/")


urlpatterns = [
    path("bare/", bare),
    path("thanks/", lambda request: HttpResponse("Thank you")),
    path("survey/", include("survey.urls")),
]
