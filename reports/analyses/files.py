"""Reading the columns that an analysis names from a researcher's own file."""

import unicodedata
from pathlib import Path
from typing import IO

import pandas as pd

from cohorts.spreadsheets import ReadOptions, Table, read_table
from reports.analyses.requests import Request
from reports.stats.factors import parse_model
from reports.stats.formulas import parse_formula


def read_file(
    source: Path | bytes | IO[bytes], request: Request, options: ReadOptions
) -> tuple[pd.DataFrame, list[str]]:
    """The data, and what the reader assumed on the way."""
    roles = column_roles(request)
    table = read_table(source, options, expect=list(roles))
    data = pd.DataFrame({name: _column(table, table.require(name), role) for name, role in roles.items()})
    return data, table.notices


def column_roles(request: Request) -> dict[str, str]:
    """Each column that a request names, and what it must hold."""
    numbers = [*request.names("items"), request.m, request.y]
    if request.model:
        numbers += parse_model(request.model).items
    roles = dict.fromkeys([*numbers, request.forecast], "number")
    roles |= dict.fromkeys([request.x, *request.names("covariates")], "either")
    roles |= {request.within: "id", request.outcome: "outcome"}
    if request.formula:
        formula = parse_formula(request.formula)
        roles |= dict.fromkeys(formula.grouping_columns, "id")
        roles |= {variable.column: "either" for variable in formula.predictors}
        roles[formula.outcome.column] = "number"
    return {name: role for name, role in roles.items() if name}


def _column(table: Table, column: int, role: str) -> pd.Series:
    if role == "number" or (role != "id" and table.is_numeric(column)):
        return pd.Series(table.numbers(column), dtype=float)
    if role == "outcome":
        return pd.Series(table.yes_no(column), dtype=float)
    texts = pd.Series(table.ids(column) if role == "id" else table.texts(column), dtype=object)
    spellings = texts.dropna().drop_duplicates()
    plain = spellings.map(lambda text: unicodedata.normalize("NFKC", text).casefold().rstrip(".,;"))
    if len(alike := plain[plain.duplicated(keep=False)].sort_values().index[:6]):
        examples = "" if role == "id" else f" ({', '.join(f'“{text}”' for text in spellings[alike])})"
        table.notices.append(
            f"In {table.name(column)}, {table.name_rows(alike.tolist())} hold values that are spelt nearly "
            f"alike{examples}. They count as different; if they are the same, spell them the same."
        )
    return texts
