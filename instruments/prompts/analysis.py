"""Scoring one prompt, explaining the score, and comparing two wordings."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from cohorts.errors import Refusal
from instruments.prompts import formulas
from instruments.prompts.cues import CUE_LIST_VERSION, Cue, Span, find_cues
from instruments.prompts.formulas import DIMENSIONS, HIGH
from instruments.prompts.language import is_mostly_english
from instruments.prompts.passages import mask_code
from instruments.prompts.splitting import split_steps

MAX_CHARACTERS = 200_000
FAILURE_BASIS = "unvalidated heuristic"

# In fewer words than this, one constraint alone is enough to put the density above .5.
_SHORT_PROMPT = 20

_WARNINGS = {
    "not_english": "This text does not look like English. The cues are English words, so the score is "
    "probably too low.",
    "short_prompt": "Constraint density misleads on a prompt this short: a single rule is enough to raise "
    "it. Read the score with caution.",
    "short_subtasks": "A short subtask that carries a rule scores high on constraint density for that alone, "
    "and may score above the whole prompt.",
    "cut_at_sentences": "No two separate actions were found, so the prompt was cut between sentences. "
    "Shortening it may help more than splitting it.",
    "not_split": "The load calls for a split, but there is no place to cut this prompt. Reword it instead.",
}


class PromptRefusal(Refusal):
    """A prompt, or a set of prompts, that cannot be scored."""


@dataclass(frozen=True)
class Score:
    """A prompt's numbers. `contributions` holds the terms that add up to the composite before its cap."""

    token_count: int
    sentence_count: int
    clause_count: int
    dimensions: dict[str, float]
    contributions: dict[str, float]
    composite_load: float
    risk_level: str
    failure_probability: float
    failure_range: tuple[float, float]


@dataclass(frozen=True)
class Evidence:
    """One cue. `start` and `end` count characters in the text as given; `spans` are the words to mark."""

    dimension: str
    cue: str
    text: str
    start: int
    end: int
    spans: tuple[Span, ...]
    adds: float


@dataclass(frozen=True)
class Subtask:
    """One step, scored as `text`: its own `instruction` together with the passages `carried` to it."""

    text: str
    instruction: str
    carried: tuple[str, ...]
    dimensions: dict[str, float]
    composite_load: float
    risk_level: str


@dataclass(frozen=True)
class Recommendation:
    dimension: str
    text: str


@dataclass(frozen=True)
class Caution:
    code: str
    text: str


@dataclass(frozen=True)
class Analysis(Score):
    """A score with its reasons and what to do about it."""

    evidence: tuple[Evidence, ...]
    subtasks: tuple[Subtask, ...]
    recommendations: tuple[Recommendation, ...]
    warnings: tuple[Caution, ...]
    failure_basis: str = FAILURE_BASIS
    cue_list_version: int = CUE_LIST_VERSION

    def as_dict(self) -> dict[str, Any]:
        """The JSON form that the command and the API print."""
        return as_plain(self)


@dataclass(frozen=True)
class Comparison:
    """Two wordings. Each change is the second's value less the first's."""

    first: Analysis
    second: Analysis
    composite_change: float
    dimension_changes: dict[str, float]

    def as_dict(self) -> dict[str, Any]:
        return as_plain(self)


def as_plain(value: Any) -> Any:
    """A result as dictionaries, lists and scalars, equal to what its JSON reads back as."""
    if isinstance(value, tuple):
        return [as_plain(member) for member in value]
    if hasattr(value, "__dataclass_fields__"):
        return {name: as_plain(member) for name, member in vars(value).items()}
    return dict(value) if isinstance(value, dict) else value


def check_prompt(text: str) -> None:
    """Raise `PromptRefusal` unless `text` can be scored."""
    length = len(text.strip())
    if length == 0:
        raise PromptRefusal("The prompt is empty. Give some text to analyse.")
    if length > MAX_CHARACTERS:
        raise PromptRefusal(
            f"The prompt has {length:,} characters, and the limit is {MAX_CHARACTERS:,}. Analyse it in parts."
        )


def _floats(values: Mapping[str, Fraction]) -> dict[str, float]:
    return {key: float(value) for key, value in values.items()}


def _score(text: str, cues: list[Cue]) -> Score:
    trimmed = text.strip()
    words, sentences = len(trimmed.split()), formulas.count_sentences(trimmed)
    values = formulas.dimension_values(cues, words, sentences)
    terms = formulas.composite_terms(values)
    load = formulas.composite(terms)
    level = formulas.level_of(load)
    return Score(
        token_count=words,
        sentence_count=sentences,
        clause_count=formulas.count_clauses(trimmed),
        dimensions=_floats(values),
        contributions=_floats(terms),
        composite_load=load,
        risk_level=level.name,
        failure_probability=level.failure_probability,
        failure_range=level.failure_range,
    )


def score(text: str) -> Score:
    """The numbers alone, without evidence or subtasks. Refuses an empty or overlong prompt."""
    check_prompt(text)
    return _score(text, list(find_cues(text)))


def _evidence(text: str, cues: list[Cue], words: int) -> tuple[Evidence, ...]:
    worths = {kind: formulas.worth(kind, words) for kind in {cue.kind for cue in cues}}
    rates = {kind: (dimension, float(each)) for kind, (dimension, each) in worths.items()}
    seen = set()
    evidence = []
    for kind, cue, spans in sorted(cues, key=lambda found: found.spans[0]):
        dimension, adds = rates[kind]
        if kind in formulas.COUNTED_ONCE:
            adds = 0.0 if (kind, cue) in seen else adds
            seen.add((kind, cue))
        start, end = spans[0][0], spans[-1][1]
        evidence.append(Evidence(dimension, cue, text[start:end], start, end, spans, adds))
    return tuple(evidence)


def _density_misleads(result: Score) -> bool:
    return result.token_count < _SHORT_PROMPT and result.dimensions["constraint_density"] > HIGH


def analyze(text: str) -> Analysis:
    """Score a prompt, with each cue's place, advice, and subtasks when it asks too much.

    Raises `PromptRefusal` when the trimmed text is empty or longer than `MAX_CHARACTERS`.
    """
    check_prompt(text)
    cues = list(find_cues(text))
    result = _score(text, cues)
    high = [dimension for dimension in DIMENSIONS if result.dimensions[dimension.key] > HIGH]

    warnings = []
    if not is_mostly_english(mask_code(text)):
        warnings.append("not_english")
    if _density_misleads(result):
        warnings.append("short_prompt")

    subtasks = []
    if result.composite_load > HIGH or result.dimensions["task_count"] > HIGH:
        steps, at_actions = split_steps(text)
        if not at_actions:
            warnings.append("cut_at_sentences" if len(steps) > 1 else "not_split")
        for step in steps:
            own = _score(step.text, list(find_cues(step.text)))
            if _density_misleads(own) and len(steps) > 1 and "short_subtasks" not in warnings:
                warnings.append("short_subtasks")
            subtasks.append(
                Subtask(
                    step.text,
                    step.instruction,
                    step.carried,
                    own.dimensions,
                    own.composite_load,
                    own.risk_level,
                )
            )

    return Analysis(
        **vars(result),
        evidence=_evidence(text, cues, result.token_count),
        subtasks=tuple(subtasks),
        recommendations=tuple(Recommendation(dimension.key, dimension.advice) for dimension in high),
        warnings=tuple(Caution(code, _WARNINGS[code]) for code in warnings),
    )


def compare(first: str, second: str) -> Comparison:
    """Analyse two wordings of one prompt."""
    a, b = analyze(first), analyze(second)
    changes = {key: round(b.dimensions[key] - value, 6) for key, value in a.dimensions.items()}
    return Comparison(a, b, round(b.composite_load - a.composite_load, 3), changes)
