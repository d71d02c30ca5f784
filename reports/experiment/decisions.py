"""The detail behind the tasks' measures, for the team's own analyses. None of it goes into a release."""

from collections.abc import Iterator
from datetime import UTC
from typing import Any

from surveys.experiments.columns import blocks_of
from surveys.experiments.design import Design
from surveys.experiments.task import Review, Script, Step
from surveys.models import Wave

_KEYS = ["participant", "occurrence", "block"]


def _finished_blocks(wave: Wave, *fields: str) -> Iterator[tuple[Any, ...]]:
    keys = ("allocation__assignment__participant__code", "allocation__assignment__occurrence", "number")
    return (
        blocks_of(wave)
        .filter(task_ended_at__isnull=False)
        .order_by(*keys)
        .values_list(*keys, *fields)
        .iterator()
    )


def block_rows(wave: Wave) -> Iterator[list[Any]]:
    """When each task ran, for cutting recordings. With measures added, it uploads as outside measures."""
    design = Design.from_document(wave.design)
    cells = design.cells
    yield [*_KEYS, "order", "cell", *design.factors, "task_started_at", "task_ended_at"]
    for *keys, order, cell, started, ended in _finished_blocks(
        wave, "allocation__order", "cell", "started_at", "task_ended_at"
    ):
        times = [each.astimezone(UTC).isoformat(timespec="milliseconds") for each in (started, ended)]
        yield [*keys, order + 1, cell + 1, *cells[cell].values(), *times]


def decision_rows(wave: Wave) -> Iterator[list[Any]]:
    """A header, then a row for each output that someone decided on."""
    yield [*_KEYS, "output", "agent", "right", "reliability", "since_shift", "opened", "sent_back", "seconds"]
    for *keys, script, steps in _finished_blocks(wave, "script", "steps"):
        review = Review(Script.model_validate(script), [Step(**step) for step in steps])
        for number, each in enumerate(review.decisions, 1):
            output, seconds = each.output, None if each.ms is None else each.ms / 1000
            truth = [output.agent + 1, int(output.right), round(output.reliability, 6), output.since_shift]
            yield [*keys, number, *truth, int(each.opened), int(each.sent_back), seconds]


def synthesis_rows(wave: Wave) -> Iterator[list[Any]]:
    yield [*_KEYS, "synthesis"]
    yield from map(list, _finished_blocks(wave, "synthesis"))
