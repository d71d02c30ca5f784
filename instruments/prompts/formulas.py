"""The nine dimensions, the composite and the risk levels of the Cognitive Load Decomposer.

The arithmetic is exact. Several thresholds are sums that real prompts hit on the nose (three verbs
in one sentence is .5), and floating point would put those on either side by chance.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from instruments.prompts.cues import Cue


@dataclass(frozen=True)
class Dimension:
    """One of the nine: its weight in the composite, how it is worked out, and what lowers it."""

    key: str
    label: str
    weight: float
    formula: str
    advice: str


DIMENSIONS: tuple[Dimension, ...] = (
    Dimension(
        "task_count",
        "Tasks",
        0.15,
        ".15 per distinct action verb + .05 per sentence",
        "Ask for one thing at a time. Send each subtask as its own prompt, and pass its result to the next.",
    ),
    Dimension(
        "reasoning_depth",
        "Reasoning",
        0.15,
        ".08 per cue + .15 per “if”",
        "Settle the conditions that you can beforehand, and give only the branch that applies. "
        "Ask for the judgement in one prompt and the action in another.",
    ),
    Dimension(
        "tool_complexity",
        "Tools",
        0.10,
        ".20 per cue",
        "Name only the tools that this step needs, and say what each is for.",
    ),
    Dimension(
        "constraint_density",
        "Constraints",
        0.12,
        "10 × cues ÷ words",
        "Keep the few rules that matter most, and say what to do instead of what to avoid. "
        "Check the others in code afterwards.",
    ),
    Dimension(
        "output_complexity",
        "Output",
        0.10,
        ".12 per cue + .15 per distinct format",
        "Ask for one output format and show an example of it. Convert to the others afterwards.",
    ),
    Dimension(
        "temporal_complexity",
        "Sequence",
        0.10,
        ".12 per cue",
        "Keep the order outside the prompt: run each stage separately, and check it before the next.",
    ),
    Dimension(
        "ambiguity_score",
        "Ambiguity",
        0.08,
        ".15 per cue",
        "Replace each hedge with a decision, or with the rule by which to decide.",
    ),
    Dimension(
        "edge_case_burden",
        "Edge cases",
        0.10,
        ".12 per cue + .08 per question mark",
        "Ask for the ordinary case first. Give one default for anything unexpected, "
        "and take up the exceptions and open questions in a later prompt.",
    ),
    Dimension(
        "context_pressure",
        "Context",
        0.10,
        "words ÷ 3000 + .10 per back-reference",
        "Cut background that this step does not use, and restate earlier results instead of pointing back.",
    ),
)


@dataclass(frozen=True)
class Level:
    """A band of the composite. Its failure rate is the tool's author's claim, not a measurement."""

    name: str
    starts_at: float
    failure_probability: float
    failure_range: tuple[float, float]


LEVELS: tuple[Level, ...] = (
    Level("LOW", 0.0, 0.05, (0.02, 0.08)),
    Level("MODERATE", 0.3, 0.15, (0.08, 0.22)),
    Level("HIGH", 0.5, 0.35, (0.22, 0.45)),
    Level("CRITICAL", 0.7, 0.60, (0.45, 0.72)),
)

HIGH = Fraction(1, 2)

# For each list of cues: its dimension, and the hundredths that one cue adds. Constraints add by density.
_RATES: dict[str, tuple[str, int]] = {
    "action": ("task_count", 15),
    "reasoning": ("reasoning_depth", 8),
    "condition": ("reasoning_depth", 15),
    "tool_phrase": ("tool_complexity", 20),
    "tool_verb": ("tool_complexity", 20),
    "tool_name": ("tool_complexity", 20),
    "constraint": ("constraint_density", 1000),
    "output": ("output_complexity", 12),
    "format_name": ("output_complexity", 15),
    "sequence": ("temporal_complexity", 12),
    "hedge": ("ambiguity_score", 15),
    "edge_case": ("edge_case_burden", 12),
    "question": ("edge_case_burden", 8),
    "back_reference": ("context_pressure", 10),
}
COUNTED_ONCE = frozenset({"action", "format_name"})

_WEIGHTS = {dimension.key: Fraction(str(dimension.weight)) for dimension in DIMENSIONS}
_SENTENCE_END = re.compile(r"[.!?]\s")
_CLAUSE_END = re.compile(r"(?<=[.!?,;:])\s|[\r\n]")


def count_sentences(trimmed: str) -> int:
    return len(_SENTENCE_END.findall(trimmed)) + 1


def count_clauses(trimmed: str) -> int:
    return sum(1 for clause in _CLAUSE_END.split(trimmed) if clause.strip())


def worth(kind: str, words: int) -> tuple[str, Fraction]:
    """The dimension that a cue of this kind counts toward, and what it adds there before the cap."""
    dimension, hundredths = _RATES[kind]
    return dimension, Fraction(hundredths, 100 * (words if kind == "constraint" else 1))


def dimension_values(cues: Sequence[Cue], words: int, sentences: int) -> dict[str, Fraction]:
    values = dict.fromkeys(_WEIGHTS, Fraction(0))
    values["task_count"] = Fraction(sentences, 20)
    values["context_pressure"] = Fraction(words, 3000)
    counts: Counter[str] = Counter()
    for (kind, _), occurrences in Counter(cue[:2] for cue in cues).items():
        counts[kind] += 1 if kind in COUNTED_ONCE else occurrences
    for kind, count in counts.items():
        dimension, each = worth(kind, words)
        values[dimension] += count * each
    return {key: min(value, Fraction(1)) for key, value in values.items()}


def composite_terms(values: Mapping[str, Fraction]) -> dict[str, Fraction]:
    """What adds up to the composite: each dimension's weighted value, then the two penalties."""
    terms = {key: weight * values[key] for key, weight in _WEIGHTS.items()}
    terms["peak_penalty"] = max(Fraction(0), Fraction(3, 4) * (max(values.values()) - Fraction(3, 5)))
    high = sum(value > HIGH for value in values.values())
    terms["overlap_penalty"] = Fraction(15 if high >= 3 else 8 if high == 2 else 0, 100)
    return terms


def composite(terms: Mapping[str, Fraction]) -> float:
    """The sum, capped at 1 and rounded to three places with halves going up."""
    return math.floor(min(sum(terms.values()), 1) * 1000 + Fraction(1, 2)) / 1000


def level_of(composite_load: float) -> Level:
    return next(level for level in reversed(LEVELS) if composite_load >= level.starts_at)
