"""Erasing a person. Their code, cohort and consent events stay, and nothing else about them."""

from collections.abc import Iterable

from django.contrib.admin.models import LogEntry
from django.db import connection, models, transaction
from django.db.models.deletion import Collector
from django.utils import timezone

from cohorts import audit, hooks
from cohorts.consent import Kind, Status, add_event, lock, settle
from cohorts.former_addresses import digests
from cohorts.models import Contact, Participant, Signature, Study
from cohorts.models.participants import ErasureMark
from cohorts.wiping import wipe_after_commit


@transaction.atomic
def erase(participant: Participant, *, by: audit.Actor = None) -> None:
    lock(participant)
    if participant.status == Status.ERASED:
        return
    for eraser in hooks.erasers:
        eraser(participant)
    if contact := Contact.objects.filter(participant=participant).first():
        known = [*digests(participant.study_id, contact.email, contact.external_id)]
        known += participant.former_addresses.values_list("digest", flat=True)
        marks = [ErasureMark(digest=digest, study=participant.study) for digest in known]
        ErasureMark.objects.bulk_create(marks, ignore_conflicts=True)
    Signature.objects.filter(event__participant=participant).delete()
    LogEntry.objects.filter(
        content_type__app_label="cohorts",
        content_type__model__in=["participant", "contact"],
        object_id=str(participant.pk),
    ).delete()
    _delete_dependants(participant)
    add_event(participant, Kind.ERASED, None, by=by)
    settle(
        participant,
        status=Status.ERASED,
        attributes={},
        timezone="",
        language="",
        start_date=participant.enrolled_at.date(),
        consent_options={},
        shares=False,
        mail_stopped_at=None,
        plan_due_at=None,
        signed_out_at=timezone.now(),
    )
    participant.refresh_from_db()
    wipe_after_commit()


def _delete_dependants(participant: Participant) -> None:
    """Deletes all that would go with the participant's row, so a table that is added later is covered too."""
    collector = Collector(using=connection.alias)
    for relation in Participant._meta.get_fields(include_hidden=True):
        if isinstance(relation, models.ForeignObjectRel) and relation.on_delete is models.CASCADE:
            rows = relation.field.model._base_manager.filter(**{relation.field.name: participant})
            collector.collect(list(rows), fail_on_restricted=False)
    collector.delete()


def erased_among(study: Study, people: Iterable[tuple[str, str]]) -> set[int]:
    """Which of these pairs of email and external ID belong to someone who was erased from the study."""
    marks = set(ErasureMark.objects.filter(study=study).values_list("digest", flat=True))
    if not marks:
        return set()
    return {index for index, pair in enumerate(people) if marks.intersection(digests(study.pk, *pair))}


def lift_mark(study: Study, email: str) -> None:
    """For someone who comes back by their own choice, and has shown that the address is theirs."""
    ErasureMark.objects.filter(digest__in=list(digests(study.pk, email, ""))).delete()
