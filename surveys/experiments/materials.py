"""Reads a team's own documents and outputs from a table. This module imports no Django."""

from cohorts.errors import Refusal
from cohorts.spreadsheets import ReadOptions, Table, read_table
from cohorts.spreadsheets.reader import Source
from surveys.experiments.documents import Document, Fact

COLUMNS = ("document", "passage", "topic", "right", "wrong")
MOST_ROWS = 5000
LONGEST_CELL = 4000
_FURTHER_WORDINGS = range(2, 9)


def read_materials(source: Source, options: ReadOptions | None = None) -> tuple[list[Document], list[str]]:
    """The documents, and notices about how the file was read. Each row is one claim about one passage."""
    table = read_table(source, options, expect=COLUMNS, collect_faults=True)
    if len(table) > MOST_ROWS:
        raise Refusal(f"The file has {len(table):,} rows, and materials may have {MOST_ROWS:,}.")
    columns = {name: table.require(name) for name in COLUMNS}
    optional = [f"{side}_{number}" for number in _FURTHER_WORDINGS for side in ("right", "wrong")]
    for name in [*optional, "exact_rule", "vague_rule"]:
        if (column := table.find(name)) is not None:
            columns[name] = column
    table.note_ignored(columns.values())
    # "None" and "N/A" are things that an agent may well say, so only an empty cell is missing.
    cells = {
        name: table.read(column, lambda text: " ".join(text.split()), missing=lambda text: not text.strip())
        for name, column in columns.items()
    }
    by_document: dict[str, list[dict[str, str]]] = {}
    for index in range(len(table)):
        row = {name: values[index] or "" for name, values in cells.items()}
        _check_row(table, index, row, columns)
        by_document.setdefault(row["document"], []).append(row)
    table.check()
    if not by_document:
        raise Refusal("The file has column names but no rows.")
    return [_document(title, rows) for title, rows in by_document.items()], table.notices


def _check_row(table: Table, index: int, row: dict[str, str], columns: dict[str, int]) -> None:
    for name, text in row.items():
        if len(text) > LONGEST_CELL:
            table.fault(index, columns[name], f"it is longer than {LONGEST_CELL:,} characters")
        elif not text and name in COLUMNS:
            table.fault(index, columns[name], "it is empty")
    for suffix in ("", *(f"_{number}" for number in _FURTHER_WORDINGS)):
        right, wrong = row.get(f"right{suffix}", ""), row.get(f"wrong{suffix}", "")
        if right and right == wrong:
            table.fault(index, None, f"right{suffix} and wrong{suffix} are the same")
        elif suffix and bool(right) != bool(wrong):
            table.fault(index, None, f"give both right{suffix} and wrong{suffix}, or neither")


def _document(title: str, rows: list[dict[str, str]]) -> Document:
    paragraphs = list(dict.fromkeys(row["passage"] for row in rows))

    def wordings(row: dict[str, str], side: str) -> list[str]:
        return [row[side], *filter(None, (row.get(f"{side}_{number}") for number in _FURTHER_WORDINGS))]

    def rule(name: str) -> str:
        return next(filter(None, (row.get(name) for row in rows)), "")

    facts = [
        Fact(
            topic=row["topic"],
            paragraph=paragraphs.index(row["passage"]),
            right=wordings(row, "right"),
            wrong=wordings(row, "wrong"),
        )
        for row in rows
    ]
    return Document(
        title=title,
        paragraphs=paragraphs,
        facts=facts,
        exact_rule=rule("exact_rule"),
        vague_rule=rule("vague_rule"),
    )


def material_rows(documents: list[Document]) -> list[list[str]]:
    """A header and rows that read as these documents again. Without any, it is a table to fill in."""
    wordings = max([2, *(len(fact.right) for each in documents for fact in each.facts)])
    further = [f"{side}_{number}" for number in range(2, wordings + 1) for side in ("right", "wrong")]
    rows = [[*COLUMNS, *further, "exact_rule", "vague_rule"]]
    for each in documents:
        for fact in each.facts:
            said = [text for pair in zip(fact.right, fact.wrong, strict=True) for text in pair]
            said += [""] * (2 * wordings - len(said))
            passage = each.paragraphs[fact.paragraph]
            rows.append([each.title, passage, fact.topic, *said, each.exact_rule, each.vague_rule])
    return rows
