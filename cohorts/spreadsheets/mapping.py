"""The user's own word on which column holds what."""

from argparse import ArgumentParser
from collections.abc import Collection, Iterable, Mapping, Sequence

from cohorts.errors import Refusal
from cohorts.spreadsheets.cells import quote, some
from cohorts.spreadsheets.table import Table

ASK_COLUMN = "--column FIELD=HEADER (in the admin: Columns)"


def add_column_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="FIELD=HEADER",
        help="read a field from the column with this header, or from none if it is empty; may be repeated",
    )


def parse_columns(pairs: Iterable[str]) -> dict[str, str]:
    stated = {}
    for pair in pairs:
        name, equals, header = pair.partition("=")
        if not equals:
            raise Refusal(f"Give a column as FIELD=HEADER, such as email=Contact, not {quote(pair)}.")
        stated[name.strip()] = header.strip()
    return stated


def check_fields(stated: Mapping[str, str], fields: Collection[str]) -> None:
    if unknown := [name for name in stated if name not in fields]:
        raise Refusal(
            f"There is no field {some(unknown)} to read a column into. The fields are: {some(fields, 40)}."
        )


def match_columns(
    table: Table, synonyms: Mapping[str, Sequence[str]], stated: Mapping[str, str], taken: Iterable[int] = ()
) -> dict[str, int]:
    """Each field's column: the stated one, else one of its own name, else one of a usual name.

    A column serves one field. Those stated for fields that are not in `synonyms` are left alone too.
    """
    chosen = {name: table.require(header) for name, header in stated.items() if header}
    found = {name: column for name, column in chosen.items() if name in synonyms}
    free = set(range(len(table.headers))) - {*chosen.values(), *taken}
    for own_name_only in (True, False):
        for name, others in synonyms.items():
            if name not in stated and name not in found:
                column = table.find(*([name] if own_name_only else others), among=free)
                if column is not None:
                    found[name] = column
                    free.discard(column)
    return found
