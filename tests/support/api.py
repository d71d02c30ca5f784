"""Synthetic responses, and a client that holds a token."""

from django.test import Client
from django.utils import timezone

from instruments.engine import score_values
from reports.api.tokens import create_token
from surveys.models import Response
from tests.support import make

DLI = {f"q{number}": 2 for number in range(1, 11)}


def with_token(study, *scopes, **options):
    token, secret = create_token(study, "A test", scopes or ["read"], **options)
    client = Client(headers={"Authorization": f"Bearer {secret}"})
    client.token, client.secret = token, secret
    return client


def response(participant, wave, answers=DLI, occurrence=1, version=None, **fields):
    version = version or wave.instruments.first().version
    assignment = participant.assignments.filter(wave=wave, occurrence=occurrence).first()
    return Response.objects.create(
        study=participant.study,
        participant=participant,
        assignment=assignment or make.assignment(participant, wave, occurrence, completed_at=timezone.now()),
        instrument=version.instrument,
        version=version,
        consent_version=participant.study.consent_versions.last(),
        answers=answers,
        scores=score_values(version.definition, answers),
        **{"submitted_at": timezone.now()} | fields,
    )
