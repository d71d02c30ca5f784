"""Adding people to a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from cohorts import audit, background
from cohorts.consent import record_consent
from cohorts.errors import Refusal
from cohorts.models import Cohort, ConsentEvent, Contact, Participant, Study
from cohorts.models.participants import new_code


@dataclass(frozen=True)
class Person:
    """Someone to enrol, with values that the caller has already read and checked."""

    email: str = ""
    external_id: str = ""
    name: str = ""
    cohort: Cohort | None = None
    timezone: str = ""
    language: str = ""
    start_date: date | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)
    consented_on: date | None = None  # consent taken elsewhere
    consent_options: Mapping[str, bool] = field(default_factory=dict)
    is_preview: bool = False


@transaction.atomic
def enrol(
    study: Study, people: Sequence[Person], *, source: str = Participant.Source.ADMIN, by: audit.Actor = None
) -> list[Participant]:
    """Enrols all of them or none, and returns them in the same order."""
    now = timezone.now()
    cohorts = list(study.cohorts.all())
    only_cohort = cohorts[0] if len(cohorts) == 1 else None
    participants = [
        Participant(
            study=study,
            code=code,
            cohort=person.cohort or only_cohort,
            source=source,
            is_preview=person.is_preview,
            timezone=person.timezone,
            language=person.language,
            attributes=dict(person.attributes),
            plan_due_at=now,
        )
        for person, code in zip(people, _unused_codes(len(people)), strict=True)
    ]
    for person, participant in zip(people, participants, strict=True):
        participant.start_date = person.start_date or now.astimezone(participant.zone).date()
    Participant.objects.bulk_create(participants, batch_size=1000)
    contacts = [
        Contact(
            participant=participant,
            study=study,
            name=person.name,
            email=person.email.lower(),
            external_id=person.external_id,
        )
        for person, participant in zip(people, participants, strict=True)
    ]
    try:
        Contact.objects.bulk_create(contacts, batch_size=1000)
    except IntegrityError:
        raise Refusal("Someone with that email or external ID is already in the study.") from None
    for person, participant in zip(people, participants, strict=True):
        if person.consented_on:
            at = datetime.combine(person.consented_on, time(), participant.zone)
            record_consent(participant, person.consent_options, method=ConsentEvent.Method.IMPORTED, at=at)
    only = participants[0] if len(participants) == 1 else None
    audit.record("participant.enrolled", study, by=by, participant=only, count=len(people), source=source)
    background.nudge("surveys.tasks.sweep")
    return participants


def _unused_codes(count: int) -> list[str]:
    codes: set[str] = set()
    while len(codes) < count:
        batch = {new_code() for _ in range(min(count - len(codes), 900))}
        codes |= batch - set(Participant.objects.filter(code__in=batch).values_list("code", flat=True))
    return list(codes)
