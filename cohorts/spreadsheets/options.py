"""The options that settle what a file leaves open. Commands and admin forms offer the same ones."""

import re
from argparse import ArgumentParser
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

# Messages end with these, so that they serve at a command line and in the admin alike.
ASK_ENCODING = "--encoding (in the admin: Encoding)"
ASK_SHEET = "--sheet (in the admin: Sheet)"
ASK_HEADER = "--header-row (in the admin: Header row)"
ASK_SEPARATOR = "--separator (in the admin: Separator)"
ASK_DATE_ORDER = "--day-first or --month-first (in the admin: Date order)"
ASK_DECIMAL = "--decimal point or --decimal comma (in the admin: Decimal mark)"

_OPTION = re.compile(r"--[a-z][^()\"]{0,120}? \(in the admin: ([^()]+)\)")

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|"}


@dataclass(frozen=True)
class ReadOptions:
    """An empty option means that the file itself must tell."""

    encoding: str = ""
    sheet: str = ""
    header_row: int | None = None
    separator: str = ""  # a key of SEPARATORS
    date_order: str = ""  # "day-first" or "month-first"
    decimal: str = ""  # "point" or "comma"

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Picks the options out of a command's flags or a form's cleaned data."""
        return cls(**{name: values[name] for name in cls.__dataclass_fields__ if values.get(name)})


def without_flags(message: str) -> str:
    """A message for an admin page: it names the field, and not the command's flag."""
    return _OPTION.sub(r"the setting “\1”", message)


def add_reading_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading the file", "Needed only when a message asks for one.")
    group.add_argument("--encoding", help="of a text file, such as cp1250, cp1251, mac-roman or shift-jis")
    group.add_argument("--sheet", help="the name of a workbook's sheet, or its number from 1")
    group.add_argument("--header-row", type=int, metavar="N", help="the row that holds the column names")
    group.add_argument("--separator", choices=list(SEPARATORS), help="between the cells of a text file")
    group.add_argument("--decimal", choices=["point", "comma"], help="the decimal mark, as in 1.5 or 1,5")
    order = group.add_mutually_exclusive_group()
    for name, meaning in [("day-first", "1 February"), ("month-first", "January 2")]:
        order.add_argument(
            f"--{name}", dest="date_order", action="store_const", const=name, help=f"01/02/2026 is {meaning}"
        )
