"""Reads outside measures from a table with a row per person and block."""

import re
import unicodedata
from collections.abc import Collection

from cohorts.errors import Refusal
from cohorts.spreadsheets import ID_HEADERS, ReadOptions, read_table
from cohorts.spreadsheets.reader import Source
from surveys.experiments.columns import PREFIX
from surveys.experiments.outside import OutsideRow

_PERSON = ("participant", "code", *ID_HEADERS)
_WITH_UNIT = re.compile(r"-?\d[\d.,]{0,20} ?[^\d\s.,:/-][^\d\s]{0,5}")


def _measure_name(header: str) -> str:
    """The header "Skin conductance (µS)" gives skin_conductance_us."""
    letters = unicodedata.normalize("NFKD", header.lower()).replace("μ", "u")
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.sub(r"[\W_]+", "_", plain).strip("_").removeprefix(PREFIX)


def read_outside_measures(
    source: Source, options: ReadOptions | None = None, *, wave: str, factors: Collection[str] = ()
) -> tuple[list[OutsideRow], list[str]]:
    """The rows, and notices about how the file was read. Each further column of numbers is a measure."""
    table = read_table(source, options, expect=["participant", "external_id", "block"], collect_faults=True)
    person, block, occurrence = table.require(*_PERSON), table.require("block"), table.find("occurrence")
    wave_column = table.find("wave")
    describing = {table.find(name) for name in (*_PERSON, "cohort", "cell", "order", *factors)}
    describing |= {block, occurrence, wave_column}
    columns: dict[str, int] = {}
    for column, header in enumerate(table.headers):
        if not header or column in describing:
            continue
        # Numbers with a unit are meant as a measure too, so they are listed as faults and not left out.
        if table.is_numeric(column) or any(map(_WITH_UNIT.fullmatch, table.cells(column))):
            name = _measure_name(header)
            if columns.setdefault(name, column) != column:
                raise Refusal(f"Two columns would both be the measure {name}. Rename or delete one.")
    if not columns:
        raise Refusal("The file has no column of numbers beside the participant and the block.")
    table.note_ignored([person, block, occurrence, wave_column, *columns.values()])
    values = {name: table.numbers(column) for name, column in columns.items()}
    keys = zip(table.ids(person), table.integers(block), table.integers(occurrence), strict=True)
    waves, rows = table.texts(wave_column), []
    for index, (who, number, nth) in enumerate(keys):
        if waves[index] not in (None, wave):
            table.fault(index, wave_column, f"it is for another wave than {wave}")
        elif who is None or number is None:
            table.fault(index, None, "it needs a participant and a block number")
        else:
            given = {name: value for name, each in values.items() if (value := each[index]) is not None}
            rows.append(OutsideRow(who, number, given, 1 if nth is None else nth, table.row_numbers[index]))
    table.check()
    if empty := sum(each.count(None) for each in values.values()):
        table.notices.append(f"Cells with no value, which change nothing that is stored: {empty:,}.")
    return rows, table.notices
