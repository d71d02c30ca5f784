"""Numbers, with a decimal point or a decimal comma."""

import math
import re
import unicodedata
from collections.abc import Iterable

from cohorts.spreadsheets.cells import Stored, Unreadable, quote

_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}' ’]\d{{3}})+)(?:[{point}]\d*)?|[{point}]\d+)"
        r"(?:e[-+]?\d{1,3})?",
        re.IGNORECASE | re.ASCII,
    )
    for mark, point, group in [("point", ".", ","), ("comma", ",", ".")]
}
_DIGITS = {"point": str.maketrans("", "", ",' ’"), "comma": str.maketrans(",", ".", ".' ’")}


def readings(text: str) -> dict[str, float]:
    """What the text is worth under each decimal mark that can read it."""
    spelled = text if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-")
    if any(character in text for character in "¹²³"):  # a footnote's mark, which NFKC would make a digit
        return {}
    return {
        mark: float(spelled.translate(_DIGITS[mark]))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(spelled)
    }


def marks_shown(texts: Iterable[str]) -> set[str]:
    """The decimal marks that some of these texts cannot be read without."""
    marks: set[str] = set()
    for text in texts:
        if not isinstance(text, Stored) and len(found := readings(text)) == 1:
            marks.update(found)
    return marks


def is_ambiguous(text: str) -> bool:
    """True of 1.234 and 1,234, which are a little over one or a little over a thousand."""
    return not isinstance(text, Stored) and len(set(readings(text).values())) > 1


def read_number(text: str, mark: str = "", *, insist: bool = False) -> float:
    """`mark` settles a text that could go either way. With `insist`, the other mark is a fault."""
    found = readings(text)
    if isinstance(text, Stored):
        mark = "point"
    if not found:
        raise Unreadable(f"{quote(text)} is not a number")
    if insist and mark not in found:
        raise Unreadable(f"{quote(text)} is not a number with a decimal {mark}")
    value = found[mark] if mark in found else next(iter(found.values()))
    if not math.isfinite(value):
        raise Unreadable(f"{quote(text)} is too large a number")
    return value
