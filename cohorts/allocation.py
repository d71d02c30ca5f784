"""Giving newly enrolled people their cohort by block randomisation."""

import hashlib
import json
from bisect import bisect_right
from collections.abc import Mapping, Sequence

from django.db import transaction

from cohorts import audit
from cohorts.errors import Refusal
from cohorts.models import Attribute, Participant, Study
from cohorts.models.joining import Randomisation, new_secret


@transaction.atomic
def set_randomisation(
    study: Study,
    ratio: Mapping[str, int],
    block_size: int,
    *,
    stratify_by: str = "",
    seed: str = "",
    by: audit.Actor = None,
) -> bool:
    """Turns randomisation on, and says whether anything changed. A blank seed keeps or makes a random one."""
    old = Randomisation.objects.select_for_update().filter(study=study).first()
    new = Randomisation(study=study, ratio=dict(ratio), block_size=block_size, stratify_by=stratify_by)
    new.seed = seed or (old.seed if old else new_secret())
    _cohorts(new)
    _stratifier(new)
    same = old is not None and (old.blocks, old.stratify_by) == (new.blocks, new.stratify_by)
    if old and same and old.is_on:
        return False
    if old and old.drawn and not same:
        raise Refusal(
            "People have been randomised, so the ratio, block size, strata and seed can no longer change."
        )
    new.drawn = old.drawn if old else {}
    new.save()
    audit.record("randomisation.set", study, by=by, block_size=block_size, stratify_by=stratify_by)
    return True


@transaction.atomic
def stop_randomisation(study: Study, *, by: audit.Actor = None) -> bool:
    stopped = bool(Randomisation.objects.filter(study=study, is_on=True).update(is_on=False))
    if stopped:
        audit.record("randomisation.stopped", study, by=by)
    return stopped


def allocate(study: Study, newcomers: Sequence[Participant]) -> None:
    """Sets the cohort of those unsaved participants who have none. Call it inside their enrolment."""
    waiting = [person for person in newcomers if person.cohort is None]
    scheme = (
        Randomisation.objects.select_for_update().filter(study=study, is_on=True).first() if waiting else None
    )
    if scheme is None:
        return
    blocks, cohorts, stratifier = scheme.blocks, _cohorts(scheme), _stratifier(scheme)
    for person in waiting:
        if person.is_preview:  # takes no place, and shows nothing of the list
            person.cohort_id = cohorts[blocks.cohort_at(person.seed, "preview")]
            continue
        stratum = _stratum(person, stratifier)
        person.allocation = scheme.drawn.get(stratum, 0)
        person.cohort_id = cohorts[blocks.cohort_at(person.allocation, stratum)]
        scheme.drawn[stratum] = person.allocation + 1
    scheme.save(update_fields=["drawn"])


def _cohorts(scheme: Randomisation) -> dict[str, int]:
    cohorts = dict(scheme.study.cohorts.values_list("slug", "pk"))
    if unknown := sorted(set(scheme.blocks.ratio) - set(cohorts)):
        raise Refusal(f"The randomisation names a cohort that the study does not have: {', '.join(unknown)}.")
    return cohorts


def _stratifier(scheme: Randomisation) -> Attribute | None:
    if not scheme.stratify_by:
        return None
    attribute = scheme.study.attributes.filter(key=scheme.stratify_by).first()
    if attribute is None:
        raise Refusal(
            f"The randomisation is stratified by {scheme.stratify_by}, but there is no such attribute."
        )
    if attribute.type not in (Attribute.Type.TEXT, Attribute.Type.BOOLEAN) and not attribute.bands:
        raise Refusal(
            f"Strata need a few groups. {attribute.key} must be text, yes or no, or a number with bands."
        )
    return attribute


def _stratum(person: Participant, attribute: Attribute | None) -> str:
    """A hash, since the counts are stored under it and outlast an erasure. No value is a stratum of its own."""
    if attribute is None:
        return ""
    value = person.attributes.get(attribute.key)
    if attribute.bands and value is not None:
        value = bisect_right(attribute.bands, value)
    return hashlib.sha256(
        json.dumps(value.casefold() if isinstance(value, str) else value).encode()
    ).hexdigest()[:12]
