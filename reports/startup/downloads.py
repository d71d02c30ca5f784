"""Exports and releases: their jobs, and how their stored files answer to erasure and to withdrawn sharing."""

from typing import Any

from cohorts import hooks, jobs
from cohorts.access import Ability
from cohorts.models import Participant
from reports import exports, publishing, tables
from reports.models.exports import Export
from reports.models.releases import Release

jobs.register(jobs.JobKind("export", "Export", "reports.exports.run_export", Ability.DATA))
jobs.register(jobs.JobKind("release", "Public release", "reports.publishing.run_release", Ability.MANAGE))


def _releases_holding(participant: Participant) -> dict[str, Any]:
    made = participant.releases.filter(approved_at__isnull=False) | participant.releases.filter(
        status="written"
    )
    dates = made.order_by("number").values_list("number", "created_at").distinct()
    return {"public_releases": [{"number": number, "made_on": at.date().isoformat()} for number, at in dates]}


hooks.erasers += [exports.forget_participant, publishing.forget_participant]
hooks.identifying.append(tables.identifiers_of)
hooks.sharing_ended.append(publishing.stop_sharing)
hooks.personal_data.append(_releases_holding)
hooks.tidiers += [exports.remove_expired, publishing.settle_all, Export.remove_strays, Release.remove_strays]
