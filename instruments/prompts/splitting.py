"""Gathering a prompt's passages into steps, each with the rules and output format that it needs.

Nothing is reworded: a step is made of stretches of the prompt, in the prompt's order.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from instruments.prompts.cues import Span
from instruments.prompts.passages import Passage, mask, read_passages
from instruments.prompts.wording import Role

# Every step may repeat every rule, so an unbounded number of steps would make the result quadratic.
MAX_SUBTASKS = 20

_STEP_NAME = re.compile(r"\b(?:step|phase)\s++(\d{1,3})\b", re.IGNORECASE)
_STEP_LABEL = re.compile(r"\W{0,8}(?:(?:step|phase)\s++)?(\d{1,3})\b", re.IGNORECASE)
_DURING = re.compile(r"\b(?:when|while)\s++(?:you\s++)?([a-z]{3,})", re.IGNORECASE)
_EVERY = re.compile(r"\b(?:each|every|everything|all|always)\b", re.IGNORECASE)
_WORD = re.compile(r"[a-z]{3,}")
_ENDING = re.compile(r"(?:ing|ed|es|e|s)$")
_UNSPECIFIC = frozenset(
    ("the", "and", "for", "with", "your", "return", "output", "format", "result", "answer", "final", "then")
)


@dataclass(frozen=True)
class Step:
    """`instruction` is the step's own part, `carried` what it shares, and `text` both in order."""

    text: str
    instruction: str
    carried: tuple[str, ...]


@dataclass
class _Draft:
    own: list[Passage]
    shared: list[Passage] = field(default_factory=list)
    stems: set[str] = field(default_factory=set)
    labels: set[str] = field(default_factory=set)
    items: set[int | None] = field(default_factory=set)


def _stems(text: str) -> set[str]:
    """Word beginnings, enough to match "the summary" with "summarize" and "writing" with "write"."""
    return {_ENDING.sub("", word)[:5] for word in set(_WORD.findall(text.lower())) - _UNSPECIFIC}


def _draft_steps(passages: list[Passage], starters: Role, most: int) -> list[_Draft]:
    """A step for each passage in the role `starters`, or for each run of them if there are too many."""
    total = sum(passage.role is starters for passage in passages)
    drafts = [_Draft([]) for _ in range(max(1, min(total, most)))]
    seen = current = 0
    for passage in passages:
        if passage.role is starters:
            current = seen * len(drafts) // total
            seen += 1
        if passage.role in (Role.ACTION, Role.BACKGROUND):
            drafts[current].own.append(passage)
    return drafts


def _needing(passage: Passage, said: str, drafts: list[_Draft]) -> list[_Draft]:
    """The steps that a rule or a format applies to.

    A rule goes to every step unless the prompt itself narrows it, since a missing rule does more harm
    than a needless one.
    """
    numbers = set(_STEP_NAME.findall(said))
    if named := [draft for draft in drafts if draft.labels & numbers]:
        return named
    if passage.item is not None and (same := [draft for draft in drafts if passage.item in draft.items]):
        return same
    if passage.role is Role.RULE:
        during = _stems(" ".join(_DURING.findall(said)))
        return [draft for draft in drafts if draft.stems & during] or drafts
    before = [draft for draft in drafts if draft.own[0].start < passage.start]
    if _EVERY.search(said) or not before:
        return drafts
    stems = _stems(said)
    return [draft for draft in before if draft.stems & stems][-1:] or before[-1:]


def _join(text: str, spans: Iterable[Span]) -> str:
    """The stretches in order: neighbours as they stood, and the others on lines of their own."""
    parts: list[str] = []
    position = 0
    for start, end in sorted(set(spans)):
        if end <= position:
            continue
        start = max(start, position)
        if parts:
            gap = text[position:start]
            parts.append("\n" if gap.strip() else gap)
        parts.append(text[start:end])
        position = end
    return "".join(parts)


def split_steps(text: str) -> tuple[list[Step], bool]:
    """The steps, and whether they were cut at actions. If there are not two, the cuts are at sentences."""
    masked = mask(text)
    passages = read_passages(masked)
    leads = {lead for passage in passages for lead in passage.leads}
    for passage in passages:
        if passage.role is Role.TITLE and (passage.start, passage.end) not in leads:
            passage.role = Role.BACKGROUND

    drafts = _draft_steps(passages, Role.ACTION, MAX_SUBTASKS)
    at_actions = len(drafts) > 1
    if not at_actions:
        for passage in passages:
            if passage.role is Role.ACTION:
                passage.role = Role.BACKGROUND
        drafts = _draft_steps(passages, Role.BACKGROUND, min(MAX_SUBTASKS, 2 + len(passages) // 8))
    if len(drafts) == 1:
        return [Step(text.strip(), text.strip(), ())], False

    for draft in drafts:
        draft.stems = _stems(" ".join(masked[passage.start : passage.end] for passage in draft.own))
        draft.items = {passage.item for passage in draft.own}
        starts = {passage.start if passage.item is None else passage.item for passage in draft.own}
        draft.labels = {label[1] for start in starts if (label := _STEP_LABEL.match(masked, start))}
    for passage in passages:
        if passage.role in (Role.RULE, Role.FORMAT):
            # Only the end of a long lead is read, or each passage under it would read it all again.
            said = [masked[max(start, end - 200) : end] for start, end in passage.leads]
            for draft in _needing(passage, " ".join([*said, masked[passage.start : passage.end]]), drafts):
                draft.shared.append(passage)

    steps = []
    for draft in drafts:
        own = [(passage.start, passage.end) for passage in draft.own]
        shared = {(passage.start, passage.end) for passage in draft.shared}
        shared.update(lead for passage in draft.own + draft.shared for lead in passage.leads)
        shared.difference_update(own)
        carried = tuple(text[start:end] for start, end in sorted(shared))
        steps.append(Step(_join(text, [*own, *shared]), _join(text, own), carried))
    return steps, at_actions
