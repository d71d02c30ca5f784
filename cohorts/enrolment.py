"""Adding people to a study, and changing what is known about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from cohorts import audit, background, hooks
from cohorts.allocation import allocate
from cohorts.consent import agreement, lock_unless_erased, published_consents, settle, start_of, version_on
from cohorts.consent_text import ConsentText
from cohorts.erasure import erased_among
from cohorts.errors import Refusal
from cohorts.models import Cohort, ConsentEvent, ConsentVersion, Contact, Participant, Study, User
from cohorts.models.participants import new_code

CONTACT_FIELDS = {"name", "email", "external_id"}
PLANNED_FIELDS = {"timezone", "cohort", "start_date"}
ALREADY_THERE = "Someone with that email or external ID is already in the study."
WAS_ERASED = (
    "Someone with that email or external ID had their data erased from this study, and cannot be added again. "
    "They can come back themselves through the join link."
)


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
    consent_version: ConsentVersion | None = None  # by default, the newest on that date
    is_preview: bool = False


@transaction.atomic
def enrol(
    study: Study, people: Sequence[Person], *, source: str = Participant.Source.ADMIN, by: audit.Actor = None
) -> list[Participant]:
    """Enrols all of them or none, and returns them in the same order."""
    if erased_among(study, ((person.email, person.external_id) for person in people)):
        raise Refusal(WAS_ERASED)
    if any(person.cohort and person.cohort.study_id != study.pk for person in people):
        raise Refusal("That cohort belongs to another study.")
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
    allocate(study, participants)
    agreements = _agreements(study, people, participants, by)
    Participant.objects.bulk_create(participants, batch_size=1000)
    ConsentEvent.objects.bulk_create(agreements, batch_size=1000)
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
        raise Refusal(ALREADY_THERE) from None
    only = participants[0] if len(participants) == 1 else None
    audit.record("participant.enrolled", study, by=by, participant=only, count=len(people), source=source)
    background.nudge("surveys.tasks.sweep")
    return participants


def _agreements(
    study: Study, people: Sequence[Person], participants: Sequence[Participant], by: audit.Actor
) -> list[ConsentEvent]:
    """Gives unsaved participants the consent that they gave elsewhere, and returns its unsaved events."""
    versions = published_consents(study) if any(person.consented_on for person in people) else []
    contents: dict[ConsentVersion, ConsentText] = {version: version.content for version in versions}
    facts = {"method": ConsentEvent.Method.IMPORTED, "recorded_by": by if isinstance(by, User) else None}
    events = []
    for person, participant in zip(people, participants, strict=True):
        if day := person.consented_on:
            version = person.consent_version or version_on(versions, day, participant)
            at = start_of(day, participant)
            event = agreement(participant, version, contents[version], person.consent_options, at=at, **facts)
            participant.consent, participant.consent_options = version, event.options
            participant.shares = contents[version].allows_sharing(event.options)
            events.append(event)
    return events


def _unused_codes(count: int) -> list[str]:
    codes: set[str] = set()
    while len(codes) < count:
        batch = {new_code() for _ in range(min(count - len(codes), 900))}
        codes |= batch - set(Participant.objects.filter(code__in=batch).values_list("code", flat=True))
    return list(codes)


@transaction.atomic
def update_participant(participant: Participant, *, by: audit.Actor = None, **values: Any) -> list[str]:
    """Stores checked values of the person's own or their contact's fields, and returns those that changed."""
    if unknown := set(values) - CONTACT_FIELDS - PLANNED_FIELDS - {"language", "attributes"}:
        raise TypeError(f"Not fields to update: {sorted(unknown)}")
    lock_unless_erased(participant)
    if "email" in values:
        values["email"] = values["email"].lower()
    changed = {
        name: value
        for name, value in values.items()
        if value != getattr(participant.contact if name in CONTACT_FIELDS else participant, name)
    }
    if not changed:
        return []
    if changed.get("cohort") and changed["cohort"].study_id != participant.study_id:
        raise Refusal("That cohort belongs to another study.")
    own = {name: value for name, value in changed.items() if name not in CONTACT_FIELDS}
    if len(own) < len(changed):
        _update_contact(participant, {name: value for name, value in changed.items() if name not in own})
    if PLANNED_FIELDS & set(own) or "email" in changed:
        own["plan_due_at"] = timezone.now()
        background.nudge("surveys.tasks.sweep")
    settle(participant, **own)
    audit.record(
        "participant.changed", participant.study_id, by=by, participant=participant, fields=sorted(changed)
    )
    return sorted(changed)


def _update_contact(participant: Participant, values: dict[str, Any]) -> None:
    if erased_among(participant.study, [(values.get("email", ""), values.get("external_id", ""))]):
        raise Refusal(WAS_ERASED)
    if "email" in values:
        values["bounced_at"] = None
        participant.email_requests.all().delete()
        if participant.email:
            for tell in hooks.email_leaving:
                tell(participant)
    try:
        Contact.objects.filter(participant=participant).update(**values)
    except IntegrityError:
        raise Refusal(ALREADY_THERE) from None
    participant.contact.refresh_from_db()
