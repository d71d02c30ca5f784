"""What a person's copy of their consent says, whether it is drawn as a PDF or as a page to print."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Section:
    heading: str
    markdown: str = ""
    facts: Sequence[tuple[str, str]] = ()


@dataclass(frozen=True)
class SignedCopy:
    """Everything on the copy, already in the person's language."""

    title: str
    subtitle: str
    language: str
    signed_at: datetime
    sections: Sequence[Section]
