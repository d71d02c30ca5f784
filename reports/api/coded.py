"""What a token may see of a study."""

from django.db.models import Exists, OuterRef, Q

from cohorts.models import Privacy, Study
from instruments.models import Instrument
from surveys.models import Response, WaveInstrument


def instruments_of(study: Study) -> dict[str, Instrument]:
    asked = WaveInstrument.objects.filter(wave__study=study, version__instrument=OuterRef("pk"))
    answered = Response.objects.filter(study=study, instrument=OuterRef("pk"))
    found = Instrument.objects.filter(Q(study=study) | Q(study=None)).filter(Exists(asked) | Exists(answered))
    return {instrument.slug: instrument for instrument in found.order_by("pk")}


def visible_keys(study: Study, instrument: Instrument) -> set[str]:
    definitions = [version.definition for version in instrument.versions.exclude(status="draft")]
    hidden = {item.key for each in definitions for item in each.items if item.privacy == Privacy.IDENTIFIER}
    hidden |= {score.key for each in definitions for score in each.scores if hidden.intersection(score.items)}
    return {part.key for each in definitions for part in (*each.items, *each.scores)} - hidden


def visible_attributes(study: Study) -> list[str]:
    return list(study.attributes.exclude(privacy=Privacy.IDENTIFIER).values_list("key", flat=True))
