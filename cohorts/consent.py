"""Publishing consent texts, and recording what people decide."""

import hashlib
import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from cohorts import audit
from cohorts.errors import Refusal
from cohorts.models import ConsentEvent, ConsentVersion, Participant, Study, User


def newest_consent(study: Study) -> ConsentVersion | None:
    return study.consent_versions.filter(published_at__isnull=False).order_by("number").last()


def consent_in_force(participant: Participant) -> ConsentVersion | None:
    """The version that covers an answer given now, or None if the person must consent first.

    It makes no query when `study` and `consent` were selected with the participant.
    """
    signed = participant.consent
    if participant.status != Participant.Status.ACTIVE or signed is None:
        return None
    return signed if signed.number >= participant.study.required_consent else None


@transaction.atomic
def publish_consent(
    study: Study, document: Mapping[str, Any], *, change: str = "material", by: audit.Actor = None
) -> ConsentVersion:
    last = newest_consent(study)
    canonical = json.dumps(document, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    version = ConsentVersion.objects.create(
        study=study,
        number=last.number + 1 if last else 1,
        change=change,
        document=dict(document),
        sha256=hashlib.sha256(canonical.encode()).hexdigest(),
        published_at=timezone.now(),
    )
    if last is None or change == ConsentVersion.Change.MATERIAL:
        study.required_consent = version.number
        study.save(update_fields=["required_consent"])
    audit.record("consent.published", study, by=by, subject=version, number=version.number)
    return version


@transaction.atomic
def record_consent(
    participant: Participant,
    options: Mapping[str, bool] | None = None,
    *,
    version: ConsentVersion | None = None,
    method: str = ConsentEvent.Method.PORTAL,
    at: datetime | None = None,
    by: User | None = None,
) -> ConsentEvent:
    version = version or newest_consent(participant.study)
    if version is None:
        raise Refusal("This study has no published consent text yet.")
    offered = version.document.get("options", [])
    chosen = {option["key"]: bool((options or {}).get(option["key"])) for option in offered}
    participant.consent, participant.consent_options = version, chosen
    participant.shares = any(
        chosen[option["key"]] for option in offered if option.get("purpose") == "sharing"
    )
    participant.updated_at = timezone.now()
    participant.save(update_fields=["consent", "consent_options", "shares", "updated_at"])
    return ConsentEvent.objects.create(
        participant=participant,
        version=version,
        kind=ConsentEvent.Kind.GIVEN,
        method=method,
        options=chosen,
        at=at or timezone.now(),
        recorded_by=by,
    )
