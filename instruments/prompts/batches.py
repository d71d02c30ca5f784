"""Scoring a table of prompts, and checking the claim where it records what happened to them."""

from dataclasses import dataclass
from typing import Any

from cohorts.spreadsheets import ReadOptions, Table, read_table
from cohorts.spreadsheets.cells import read_yes_no
from cohorts.spreadsheets.reader import Source
from instruments.prompts.analysis import FAILURE_BASIS, PromptRefusal, Score, as_plain, check_prompt, score
from instruments.prompts.claim import ClaimCheck, check_claim
from instruments.prompts.cues import CUE_LIST_VERSION
from instruments.prompts.formulas import DIMENSIONS
from instruments.prompts.language import is_mostly_english
from instruments.prompts.passages import mask_code

# A file is scored while its sender waits, so these keep it to seconds.
MAX_PROMPTS = 10_000
MAX_TOTAL_CHARACTERS = 10_000_000

_PROMPT = ("prompt", "prompt_text", "prompts", "text", "instruction", "instructions")
_ID = ("id", "prompt_id", "name")
_FAILED = ("failed", "failure", "fail", "failures", "observed_failure", "observed_failures", "did_fail")
_SUCCEEDED = ("success", "succeeded", "passed", "pass", "correct")
_OUTCOME_WORDS = {
    **dict.fromkeys(("fail", "failed", "failure"), True),
    **dict.fromkeys(("pass", "passed", "success", "succeeded"), False),
}


@dataclass(frozen=True)
class ScoredPrompt:
    """`row` is the row of the file, which also serves as `id` when there is no such column."""

    id: str
    row: int
    prompt: str
    failed: bool | None
    score: Score


@dataclass(frozen=True)
class ScoredFile:
    """`check` is None when the file records no outcomes. `notices` say what was assumed or left out."""

    prompts: tuple[ScoredPrompt, ...]
    check: ClaimCheck | None
    notices: tuple[str, ...]

    def rows(self) -> list[dict[str, Any]]:
        """One flat record for each prompt, as the CSV has them."""
        return [
            {
                "id": each.id,
                "token_count": each.score.token_count,
                **{dimension.key: round(each.score.dimensions[dimension.key], 6) for dimension in DIMENSIONS},
                "composite_load": each.score.composite_load,
                "risk_level": each.score.risk_level,
                "failure_probability": each.score.failure_probability,
                "failed": None if each.failed is None else int(each.failed),
                "cue_list_version": CUE_LIST_VERSION,
            }
            for each in self.prompts
        ]

    def as_dict(self) -> dict[str, Any]:
        return {
            "prompts": self.rows(),
            "check": as_plain(self.check),
            "notices": list(self.notices),
            "failure_basis": FAILURE_BASIS,
            "cue_list_version": CUE_LIST_VERSION,
        }


def _outcomes(table: Table, named: str) -> tuple[int | None, list[bool | None]]:
    column = table.require(named) if named else table.find(*_FAILED, *_SUCCEEDED)
    inverted = column is not None and column == table.find(*_SUCCEEDED, among=[column])
    if inverted and column is not None:
        table.notices.append(f"Took a no in the column {table.name(column)} to mean that the prompt failed.")

    def read(text: str) -> bool:
        word = text.casefold()
        return _OUTCOME_WORDS[word] if word in _OUTCOME_WORDS else read_yes_no(text) != inverted

    return column, table.read(column, read)


def score_file(
    source: Source, options: ReadOptions | None = None, *, prompt_column: str = "", outcome_column: str = ""
) -> ScoredFile:
    """Score each row of a CSV file or a workbook, given as a path, bytes or an open binary file.

    A faulty file raises a `Refusal` that lists every bad row.
    """
    prompt_names = (prompt_column,) if prompt_column else _PROMPT
    expected = [*prompt_names, *_ID, outcome_column, *_FAILED, *_SUCCEEDED]
    table = read_table(source, options, expect=expected, collect_faults=True)
    prompt_at, id_at = table.require(*prompt_names), table.find(*_ID)
    texts = table.cells(prompt_at)
    if len(texts) > MAX_PROMPTS or sum(map(len, texts)) > MAX_TOTAL_CHARACTERS:
        raise PromptRefusal(
            f"A file may hold {MAX_PROMPTS:,} prompts and {MAX_TOTAL_CHARACTERS:,} characters. Split it."
        )
    for index, text in enumerate(texts):
        try:
            check_prompt(text)
        except PromptRefusal as refusal:
            table.fault(index, prompt_at, refusal.message)
    outcome_at, outcomes = _outcomes(table, outcome_column)
    table.check()
    if not texts:
        raise PromptRefusal("The file has column names, but no prompts under them.")

    prompts = tuple(
        ScoredPrompt(name or str(row), row, text, failed, score(text))
        for name, row, text, failed in zip(
            table.cells(id_at), table.row_numbers, texts, outcomes, strict=True
        )
    )
    table.note_ignored([prompt_at, id_at, outcome_at])
    if foreign := [index for index, text in enumerate(texts) if not is_mostly_english(mask_code(text))]:
        table.notices.append(f"The text in {table.name_rows(foreign)} does not look like English.")

    observed = [each for each in prompts if each.failed is not None]
    if not observed:
        return ScoredFile(prompts, None, tuple(table.notices))
    if unknown := [index for index, failed in enumerate(outcomes) if failed is None]:
        table.notices.append(f"The check leaves out {table.name_rows(unknown)}, with no outcome.")
    if len({each.prompt for each in observed}) < len(observed):
        table.notices.append(
            "Some prompts appear more than once. The intervals treat rows as independent, "
            "so they are too narrow."
        )
    check = check_claim([each.score for each in observed], [bool(each.failed) for each in observed])
    return ScoredFile(prompts, check, tuple(table.notices))
