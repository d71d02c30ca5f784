"""What the benchmarks run inside the peers' project."""

import time
from pathlib import Path

from django.db import connection
from import_export.resources import modelresource_factory
from survey.models import Answer, Question, Response, Survey
from tablib import Dataset

from benchmarks.peers.lab.models import Person, Questionnaire

OPTIONS = ["never", "rarely", "sometimes", "often", "always"]


def make_survey() -> tuple[str, dict[str, str]]:
    """Ten required questions with five options each, on one page. Returns its path, and answers to them."""
    Questionnaire.objects.create(pk=1, title="Synthetic")
    survey = Survey.objects.create(name="Synthetic", description="Synthetic", need_logged_user=False)
    questions = [
        Question.objects.create(
            survey=survey,
            text=f"Question {n}",
            order=n,
            required=True,
            type="radio",
            choices=",".join(OPTIONS),
        )
        for n in range(10)
    ]
    return f"/survey/{survey.pk}/", {f"question_{one.pk}": OPTIONS[one.order % 5] for one in questions}


def answered_survey(count: int) -> str:
    """Returns the path of its CSV."""
    make_survey()
    survey = Survey.objects.get()
    responses = Response.objects.bulk_create(
        Response(survey=survey, interview_uuid=str(n)) for n in range(count)
    )
    for question in survey.questions.all():
        Answer.objects.bulk_create(
            Answer(question=question, response=response, body=OPTIONS[response.pk % 5])
            for response in responses
        )
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
    return f"/survey/csv/{survey.pk}/"


def import_people(path: str, count: int) -> float:
    began = time.perf_counter()
    modelresource_factory(Person)().import_data(
        Dataset().load(Path(path).read_text(), "csv"), raise_errors=True
    )
    seconds = time.perf_counter() - began
    if Person.objects.count() != count:
        raise SystemExit("Not everyone was imported.")
    return seconds
