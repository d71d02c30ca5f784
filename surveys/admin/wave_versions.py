"""Where instrument versions meet waves: moving a wave to another version, and reading a pilot's comments."""

from collections import Counter, defaultdict

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from cohorts.access import Ability
from cohorts.admin_pages import study_page
from cohorts.errors import Refusal
from cohorts.models import Study
from instruments.builder.access import version_page, version_url
from instruments.engine import DECLINED, SKIPPED
from instruments.models import InstrumentVersion
from surveys.waves import move_to_version


class MoveForm(forms.Form):
    reason = forms.CharField(
        label="Why",
        required=False,
        max_length=500,
        help_text="Needed only if the wave is preregistered, where the move is listed as a deviation.",
    )


@study_page("move-wave/<int:wave>/<int:pk>/", "move_wave", Ability.DESIGN)
def move_wave(request: HttpRequest, study: Study, wave: int, pk: int) -> HttpResponse:
    moved = get_object_or_404(study.waves, pk=wave)
    version = get_object_or_404(InstrumentVersion.objects.available_to(study), pk=pk)
    present = get_object_or_404(moved.instruments, version__instrument=version.instrument).version
    form = MoveForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            move_to_version(moved, version, by=request.user, reason=form.cleaned_data["reason"])
        except Refusal as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, f"{moved.title} now gives version {version.number}.")
            return redirect(version_url(version))
    notes = [
        f"Responses not yet begun will get version {version.number}. Those that are finished or under way "
        "keep the version that they were begun on, and exports say which each had."
    ]
    if present.series != version.series:
        notes.append(
            f"Its scores are not comparable with version {present.number}'s, so norms and trends start afresh."
        )
    title = f"Move {moved.title} to version {version.number}?"
    return version_page(request, version, "form", title, form=form, notes=notes, submit="Move the wave")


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
