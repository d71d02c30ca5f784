"""Finding the cues of `cues.toml` in a text, in one pass over its words."""

import re
import tomllib
from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

_DATA = tomllib.loads(files(__package__).joinpath("cues.toml").read_text(encoding="utf-8"))

CUE_LIST_VERSION: int = _DATA["version"]
CUE_LISTS: dict[str, list[str]] = {**_DATA["published"], **_DATA["ours"]}

Span = tuple[int, int]

_TOKEN = re.compile(r"\w+|[?\r\n]")


class Cue(NamedTuple):
    """One occurrence. `kind` names its list; a pair has two spans, and any other cue one."""

    kind: str
    cue: str
    spans: tuple[Span, ...]


class _Entry(NamedTuple):
    kind: str
    cue: str
    rest: re.Pattern[str] | None = None  # what must follow the first word of a phrase
    opens_pair: bool = False
    closes_pair: bool = False


def _index() -> dict[str, list[_Entry]]:
    """Each cue under the word that starts it, so that most words cost one failed look-up."""
    index: dict[str, list[_Entry]] = {"?": [_Entry("question", "?")]}
    for kind, cues in CUE_LISTS.items():
        for cue in sorted(cues, key=len, reverse=True):
            opener, is_pair, closer = cue.partition(" ... ")
            if is_pair:
                index.setdefault(opener, []).append(_Entry(kind, cue, opens_pair=True))
                index.setdefault(closer, []).append(_Entry(kind, cue, closes_pair=True))
                continue
            first = re.split(r"\W", cue)[0]
            rest = cue[len(first) :].replace(" ", r"\s++").replace("*", r"\S++").replace("#", "[0-9]")
            pattern = re.compile(rest + r"\b", re.IGNORECASE) if rest else None
            index.setdefault(first, []).append(_Entry(kind, cue, pattern))
    return index


_INDEX = _index()


def find_cues(text: str) -> Iterator[Cue]:
    """Every cue in `text`. Cues of one list never overlap, pairs aside; those of different lists may."""
    opened: dict[str, Span] = {}
    counted: set[str] = set()
    reached: dict[str, int] = {}
    for token in _TOKEN.finditer(text):
        word = token[0].lower()
        entries = _INDEX.get(word)
        if entries is None:
            if word in "\r\n":
                opened.clear()
                counted.clear()
            continue
        start, word_end = span = token.span()
        for kind, cue, rest, opens_pair, closes_pair in entries:
            if opens_pair:
                opened.setdefault(cue, span)
            elif closes_pair:
                if cue in opened and cue not in counted:
                    counted.add(cue)
                    yield Cue(kind, cue, (opened[cue], span))
            elif start >= reached.get(kind, 0):
                end = word_end
                if rest is not None:
                    match = rest.match(text, word_end)
                    if match is None:
                        continue
                    end = match.end()
                reached[kind] = end
                yield Cue(kind, cue, ((start, end),))
