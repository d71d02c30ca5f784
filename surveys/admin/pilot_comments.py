"""What a pilot's participants said about each item."""

from collections import Counter, defaultdict

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from cohorts.access import Ability
from cohorts.admin_pages import study_page
from cohorts.models import Study
from instruments.builder.access import version_page
from instruments.engine import DECLINED, SKIPPED
from instruments.models import InstrumentVersion


@study_page("pilot-comments/<int:pk>/", "pilot_comments", Ability.DATA)
def pilot_comments(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Unfinished responses count too: the item that made someone give up is the one to hear about."""
    version = get_object_or_404(InstrumentVersion.objects.available_to(study), pk=pk)
    responses = study.responses.filter(instrument=version.instrument, version=version).order_by("pk")
    columns = (
        "participant__code",
        "participant__is_preview",
        "submitted_at",
        "comments",
        "answers",
        "missing",
    )
    comments, passed, total = defaultdict(list), Counter[tuple[str, str]](), 0
    definition = version.definition
    for code, is_preview, submitted_at, written, answers, missing in responses.values_list(
        *columns
    ).iterator():
        total += 1
        passed.update(missing.items() if submitted_at else ())
        for key, text in written.items():
            given = answers.get(key, [])
            labels = definition.option_labels.get(key, {})
            shown = [
                labels.get(str(one), str(one)) for one in (given if isinstance(given, list) else [given])
            ]
            if text:
                comments[key].append(
                    {
                        "text": text,
                        "code": code,
                        "answer": ", ".join(shown),
                        "preview": is_preview,
                        "finished": submitted_at,
                    }
                )
    items = [
        {
            "item": item,
            "comments": comments[item.key],
            "skipped": sum(passed[flat.key, SKIPPED] for flat in item.flatten() if not flat.is_other),
            "declined": sum(passed[flat.key, DECLINED] for flat in item.flatten()),
        }
        for item in definition.written_items()
    ]
    count = sum(map(len, comments.values()))
    return version_page(
        request, version, "comments", "Pilot comments", entries=items, total=total, count=count
    )
