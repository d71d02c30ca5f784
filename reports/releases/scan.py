"""The last check before a release: look for who people are in what is about to be published.

Findings name the place and the kind of value, never the value, since they are logged and shown.
"""

import ipaddress
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import pairwise

MAX_WORDS = 8
# Inside longer text a shorter ID, or a one-word name, is more likely an ordinary number or word.
MIN_ID_LENGTH = 5

_WORD = re.compile(r"[^\W_]+")
_EMAIL = re.compile(r"(?<![\w.+%-])[\w.+%-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}")
_ADDRESS = re.compile(
    r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)|(?<![\w:])[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7}"
)
_PROLIFIC = re.compile(r"(?<![0-9a-f])[0-9a-f]{24}(?![0-9a-f])")
_PHONE = re.compile(r"(?<![\w./])\+?\(?\d(?:[ ().-]{0,2}\d){6,14}(?!\w)")
_NOT_A_PHONE = re.compile(r"\d+\.\d+|[1-9]\d{3,} ?- ?[1-9]\d{3,}|\d{4}-\d\d-\d\d.*|\d(?: \d)+")
# In a document these are counts, limits and options: 1000000, or 10 000 - 20 000.
_THOUSANDS = r"[1-9]\d{0,2}(?:[ .]\d{3})?[ .]000"
_AMOUNT = re.compile(rf"\(?(?:[1-9]\d{{6,8}}|{_THOUSANDS}(?: ?- ?{_THOUSANDS})?)")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = re.compile(
    r"(?<!\d)(?:(?:19|20)\d\d([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:19|20)\d\d|\d\d?/\d\d?/\d\d"
    rf"|\d\d?(?:st|nd|rd|th)? {_MONTH},? \d{{4}}|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}"
    r"|(?:[01]?\d|2[0-3]):[0-5]\d)(?!\d)"
)


def _folded(text: str) -> str:
    """Without case or accents, so that Zoë is found as ZOE."""
    if text.isascii():
        return text.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)).casefold()


def _phrase(text: str) -> str:
    return " ".join(_WORD.findall(_folded(text)))


def _is_address(text: str) -> bool:
    try:
        return not ipaddress.ip_address(text).is_unspecified and any(c.isdigit() for c in text)
    except ValueError:
        return False


def shapes(text: str, *, in_document: bool = False) -> Iterator[str]:
    """The kinds of contact detail that something in `text` looks like."""
    text = _folded(text)
    if "@" in text and _EMAIL.search(text):
        yield "an email address"
    if any(_is_address(found) for found in _ADDRESS.findall(text)):
        yield "an IP address"
    if _PROLIFIC.search(text):
        yield "a Prolific ID"
    numbers = (found for found in _PHONE.findall(text) if not (in_document and _AMOUNT.fullmatch(found)))
    if any(not _NOT_A_PHONE.fullmatch(found) and not _is_address(found) for found in numbers):
        yield "a phone number"


class Scanner:
    """Holds the values by which the study knows its people, whether or not they are in the release."""

    def __init__(self, known: Iterable[tuple[str, str]], team: Iterable[str] = ()) -> None:
        """`known` gives (kind, value), such as ("name", "Zoë Example"). `team` may stand in documents."""
        self.kinds: dict[str, str] = {}
        self.unspaced: set[str] = set()
        self.team = {_phrase(value) for value in team}
        for kind, value in known:
            phrase = _phrase(value)
            if not phrase:
                continue
            self.kinds[phrase] = kind
            if kind == "name":
                *given, family = phrase.split()
                if not family.isdigit():
                    self.kinds.setdefault(" ".join([family, *given]), kind)
                if not given and all(unicodedata.east_asian_width(c) == "W" for c in family):
                    self.unspaced.add(family)
        self.first_words = {phrase.partition(" ")[0] for phrase in self.kinds}
        self.unspaced_lengths = {len(name) for name in self.unspaced if len(name) > 1}

    def knows(self, value: str) -> bool:
        return _phrase(value) in self.kinds

    def in_cell(self, text: str) -> str | None:
        """What identifies someone in a cell that a person typed, or that a roster gave about them."""
        if kind := self.kinds.get(_phrase(text)) or next(self._inside(text, set(), numbers=True), None):
            return f"a participant's {kind}"
        if shape := next(shapes(text), None):
            return f"something shaped like {shape}"
        return "a date or a clock time" if _DATE.search(_folded(text)) else None

    def in_number(self, number: float, own_ids: Iterable[str]) -> str | None:
        """A typed number is held against its author's own IDs only: any amount is somebody's ID."""
        digits = str(int(number)) if float(number).is_integer() else ""
        if len(digits) >= 4 and any(own.lstrip("0") == digits for own in own_ids):
            return "a participant's external ID"
        return None

    def in_document(self, text: str) -> list[str]:
        """Participants' values in text that the team wrote. Its own names and address are expected there."""
        return [
            f"a participant's {kind}" for kind in sorted(set(self._inside(text, self.team, numbers=False)))
        ]

    def _inside(self, text: str, allowed: set[str], numbers: bool) -> Iterator[str]:
        words = list(_WORD.finditer(_folded(text)))
        for start, word in enumerate(found[0] for found in words):
            for phrase in _phrases(words[start : start + MAX_WORDS]) if word in self.first_words else ():
                kind = self.kinds.get(phrase)
                if kind and phrase not in allowed and _distinctive(kind, phrase, numbers):
                    yield kind
            # Chinese and Japanese put no spaces around a name.
            for length in self.unspaced_lengths if not word.isascii() else ():
                pieces = {word[at : at + length] for at in range(len(word))}
                if pieces & self.unspaced - allowed:
                    yield "name"


def _phrases(words: list[re.Match[str]]) -> Iterator[str]:
    """The first word, the first two, and so on. A number after a full stop or a blank line starts afresh."""
    yield (phrase := words[0][0])
    for last, following in pairwise(words):
        if following.start() - last.end() > 1 and (last[0].isdigit() or following[0].isdigit()):
            return
        yield (phrase := f"{phrase} {following[0]}")


def _distinctive(kind: str, phrase: str, numbers: bool) -> bool:
    """Whether finding the phrase inside longer text can hardly be chance."""
    if kind == "name":
        return " " in phrase and any(c.isalpha() for c in phrase)
    if kind == "email":
        return True
    if not any(c.isalpha() for c in phrase):
        # Documents are full of numbers: counts, limits, years.
        return len(phrase) >= MIN_ID_LENGTH if numbers else len(phrase) >= 7 and " " not in phrase
    return len(phrase) >= MIN_ID_LENGTH and (kind == "code" or not phrase.isalpha())
