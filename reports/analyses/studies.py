"""A study's responses as a table to analyse, and the analyses that an instrument's scoring implies."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any

import pandas as pd

from cohorts.errors import Refusal
from cohorts.models import Study
from instruments.engine import FlatItem, Score
from instruments.models import InstrumentVersion
from reports.analyses import psychometrics as parts
from reports.analyses.kinds import Result, run
from reports.analyses.requests import KINDS, Request, Selection
from reports.columns import batches
from reports.dashboard.progress import courses
from reports.norms import groupable, responses_in

CONTEXT = ["participant", "cohort", "wave", "occurrence", "block", "instrument_version", "months"]
SECONDS_IN_A_MONTH = parts.DAYS_IN_A_MONTH * 86400


def analyse_study(
    study: Study, version: InstrumentVersion, request: Request, selection: Selection
) -> tuple[Result, list[str]]:
    """The result, and notices of which responses it rests on."""
    request.check(on_study=True)
    sample = read_sample(study, version, selection)
    people = len(sample.firsts)
    notices = [f"{len(sample.rows):,} responses to {version} from {people:,} people."]
    if selection.all_versions:
        notices[0] = notices[0].replace(str(version), f"{version} and the versions comparable with it")
    if study.synthetic:
        notices.append("The data is synthetic.")
    if request.kind == "psychometrics":
        dropouts = frozenset(course.code for course in courses(study) if course.dropped_out)
        return parts.psychometrics(replace(sample, dropouts=dropouts)), notices
    if not all(name in request.settings for name in KINDS[request.kind].needs):
        return _by_default(sample, request, _score(sample, selection.score), notices), notices
    if selection.score:
        raise Refusal("--score chooses what a default analysis is about. With columns named, leave it out.")
    if request.kind in ("reliability", "icc", "cfa") and not request.within and len(sample.rows) > people:
        notices.append(
            "People answered more than once, and each response counts as a row, so intervals are too narrow. "
            "--first keeps only each person's first response."
        )
    return run(request, sample.rows), notices


def _by_default(sample: parts.Sample, request: Request, rule: Score, notices: list[str]) -> Result:
    if request.reverse or request.range:
        raise Refusal("Without --items, the score's own items and reversals are used. Name the items too.")
    if request.kind == "reliability":
        notices.append(f"Used the items of the score {rule.key}, in each person's first response.")
        return parts.scale_reliability(sample, rule)
    if request.kind == "icc":
        notices.append(f"Compared each person's first and second value of the score {rule.key}.")
        return run(replace(request, items="first,second"), parts.first_two(sample, rule))
    if request.kind == "lmm":
        notices.append(f"Modelled change over time in the score {rule.key}.")
        return parts.change(sample, rule)
    if request.within not in ("", "participant"):
        raise Refusal("Without --model, --within can only be participant.")
    notices.append("Used a factor for each score.")
    return parts.factor_structure(sample, pooled=bool(request.within))


def _score(sample: parts.Sample, key: str) -> Score:
    scores = sample.definition.scores_by_key
    if not scores:
        raise Refusal("This instrument has no scores, so name the columns to analyse.")
    if key and key not in scores:
        raise Refusal(f"There is no score “{key}”. The scores are: {', '.join(scores)}.")
    return scores[key] if key else sample.definition.scores[0]


def column_names(study: Study, version: InstrumentVersion) -> list[str]:
    definition = version.definition
    names = [
        *CONTEXT,
        *(attribute.key for attribute in groupable(study)),
        *(item.key for item in parts.analysed_items(definition)),
        *definition.scores_by_key,
    ]
    return list(dict.fromkeys(names))


def read_sample(study: Study, version: InstrumentVersion, selection: Selection) -> parts.Sample:
    """An item's column holds what its answer counts in a score, before any reversing."""
    names = column_names(study, version)
    reasons: dict[int, dict[str, str]] = {}
    chunks = [
        pd.DataFrame(batch, columns=names)
        for batch in batches(_rows(study, version, selection, reasons), 5000)
    ]
    if not chunks:
        raise Refusal(f"There is no response to {version} to analyse in this selection.")
    definition = version.definition
    scorable = [item.key for item in parts.analysed_items(definition) if item.scorable]
    rows = pd.concat(chunks, ignore_index=True).infer_objects()
    rows = rows.astype(dict.fromkeys([*scorable, *definition.scores_by_key], float))
    for name, order in (
        ("wave", study.waves.values_list("key", flat=True)),
        ("cohort", study.cohorts.values_list("slug", flat=True)),
    ):
        rows[name] = pd.Categorical(rows[name], list(order))  # so that the first is a model's reference
    missing = pd.DataFrame(list(reasons.values()), index=list(reasons), columns=scorable)
    return parts.Sample(definition, rows, missing)


def _rows(
    study: Study, version: InstrumentVersion, selection: Selection, reasons: dict[int, dict[str, str]]
) -> Iterator[dict[str, Any]]:
    """Also notes in `reasons`, by row, why items are missing from each person's first response."""
    versions = list(version.comparable_versions()) if selection.all_versions else [version]
    readers = {
        each.number: {item.key: _reader(item) for item in parts.analysed_items(each.definition)}
        for each in versions
        if not each.is_draft
    }
    stream = (
        responses_in(study, selection.wave)
        .filter(version__in=versions)
        .order_by("participant_id", "submitted_at", "block", "pk")
        .values_list(
            *("participant__code", "participant__cohort__slug", "assignment__wave__key"),
            *("assignment__occurrence", "block", "version__number"),
            *("submitted_at", "assignment", "participant__attributes", "answers", "scores", "missing"),
        )
    )
    count = 0
    for _, own in groupby(stream.iterator(chunk_size=2000), key=itemgetter(0)):
        start = None
        for *context, at, assignment, attributes, answers, scores, missing in own:
            if start is None:
                start, reasons[count] = at, missing
            elif selection.first:
                break
            read = readers[context[-1]]
            row = attributes | dict(
                zip(CONTEXT, [*context, (at - start).total_seconds() / SECONDS_IN_A_MONTH], strict=True)
            )
            row |= {key: reader(answers[key]) if key in answers else None for key, reader in read.items()}
            count += 1
            yield row | scores


def _reader(item: FlatItem) -> Callable[[Any], Any]:
    if not item.options:
        return float
    if not item.scorable:
        return str
    points = {option.code: option.value or 0 for option in item.options}
    return (
        (lambda codes: sum(points[code] for code in codes)) if item.type == "multiple" else points.__getitem__
    )
