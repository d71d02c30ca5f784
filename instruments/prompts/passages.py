"""Reading a prompt as passages: actions, rules, output formats and background, with their places.

Code, quotations and brackets are masked first with a filler of the same length, so that nothing
inside them is read as an instruction and no cut can fall there. Cuts fall only on white space.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from instruments.prompts import wording
from instruments.prompts.cues import Span
from instruments.prompts.wording import Role

FILLER = "\ufffc"

_FENCE = re.compile(r'`{3,}|~{3,}|"""')
_INDENTED = re.compile(r"(?<=\n)\r?\n((?:(?: {4}|\t)(?![ \t]*+(?:[-*+•]|\d+[.)])\s)[^\n]*+(?:\n|\Z))++)")
_INLINE = re.compile(r'`[^`\n]{1,400}+`|"[^"\n]{1,400}+"|“[^“”\n]{1,400}+”|\([^()\n]{3,400}+\)')
_LINE = re.compile(r"^([^\S\n]*+)(\S(?:[^\n]*\S)?)", re.MULTILINE)
_MARKER = re.compile(r"(?:[-*+•]|(\(?\d{1,3}[.)]|\(?[a-z]\)|(?:step|phase) \d{1,3}[.:)]?))\s", re.IGNORECASE)
_NUMBER = re.compile(r"(?<!\S)((?:step|phase) |\(|)(\d{1,3})[.:)]\s", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?](?<!\be\.g\.)(?<!\bi\.e\.)(?<!\b(?:vs|cf|Dr|Mr|Ms)\.)\s++")


@dataclass
class Passage:
    start: int
    end: int
    role: Role
    leads: tuple[Span, ...] = ()  # the heading, lead-in or condition that it stands under
    item: int | None = None  # shared by the passages of one list item


@dataclass
class _Line:
    start: int
    end: int
    indent: int
    marked: bool
    numbered: bool
    after_blank: bool
    inline: bool = False  # an item of a list that was written along one line


def _blank_out(text: str, spans: list[Span]) -> str:
    parts, position = [], 0
    for start, end in spans:
        parts += [text[position:start], FILLER * (end - start)]
        position = end
    return "".join([*parts, text[position:]])


def _starts_line(text: str, position: int) -> bool:
    before = text[max(0, position - 12) : position].rstrip(" \t")
    return not before or before.endswith("\n")


def mask_code(text: str) -> str:
    """`text` with its fenced and indented code blanked out. A fence left open runs to the end."""
    spans: list[Span] = []
    opener = None
    for fence in _FENCE.finditer(text):
        if opener is None:
            opener = fence
        elif fence[0].startswith(opener[0]):
            # A fence inside a line of a block, as in print("```"), is part of the code.
            ends_line = not text[fence.end() : fence.end() + 1].strip()
            if ends_line or not _starts_line(text, opener.start()):
                spans.append((opener.start(), fence.end()))
                opener = None
    if opener is not None:
        spans.append((opener.start(), len(text.rstrip())))
    text = _blank_out(text, spans)
    indented = [(m.start(1), m.start(1) + len(m[1].rstrip())) for m in _INDENTED.finditer(text)]
    return _blank_out(text, indented)


def mask(text: str) -> str:
    return _INLINE.sub(lambda match: FILLER * len(match[0]), mask_code(text))


def _lines(masked: str) -> list[_Line]:
    """The lines that hold text, with a sentence that was wrapped over several joined up again."""
    lines: list[_Line] = []
    above = ""
    for match in _LINE.finditer(masked):
        body, (start, end) = match[2], match.span(2)
        marker = _MARKER.match(body)
        after_blank = bool(lines) and masked.count("\n", lines[-1].end, start) > 1
        if lines and not marker and not after_blank and wording.continues(above, body):
            lines[-1].end = end
        else:
            numbered = bool(marker and marker[1])
            lines.append(_Line(start, end, len(match[1]), bool(marker), numbered, after_blank))
        above = body
    return [part for line in lines for part in _inline_items(masked, line)]


def _inline_items(masked: str, line: _Line) -> list[_Line]:
    """A line such as "Do this: 1. Read it 2. Fix it" as a line for each item. The numbers must count up."""
    run: list[re.Match[str]] = []
    for number in _NUMBER.finditer(masked, line.start, line.end):
        if not run:
            if number[2] == "1" or number.start() == line.start:
                run.append(number)
        elif number[1].lower() == run[0][1].lower() and int(number[2]) == int(run[-1][2]) + 1:
            run.append(number)
    if len(run) < 2:
        return [line]
    parts = []
    for start, end in pairwise(sorted({line.start, *(number.start() for number in run), line.end})):
        part = replace(line, start=start, end=start + len(masked[start:end].rstrip()))
        if start >= run[0].start():
            part.marked = part.numbered = part.inline = True
        parts.append(part)
    return parts


def _sentences(masked: str, line: _Line) -> Iterator[Span]:
    body = masked[line.start : line.end]
    marker = _MARKER.match(body)
    skip = marker.end() if marker else 0
    cuts = [match.end() for match in _SENTENCE_END.finditer(body, skip)]
    for start, end in pairwise([0, *cuts, len(body)]):
        if length := len(body[start:end].rstrip()):
            yield line.start + start, line.start + start + length


def _read_line(masked: str, line: _Line, leads: tuple[Span, ...], item: int | None) -> list[Passage]:
    passages = []
    for start, end in _sentences(masked, line):
        condition, parts = wording.cut_sentence(masked[start:end])
        under = (*leads, (start, start + condition)) if condition else leads
        passages += [Passage(start + a, start + b, role, under, item) for a, b, role in parts]
    return passages


def read_passages(masked: str) -> list[Passage]:
    """The prompt in order. Each of its words is in one passage, or in the leads of at least one."""
    passages: list[Passage] = []
    lines = _lines(masked)
    heading: tuple[Span, ...] = ()
    lead_in: tuple[Span, ...] = ()
    heading_role = list_role = None
    item: _Line | None = None

    for line, following in zip(lines, [*lines[1:], None], strict=False):
        body = masked[line.start : line.end]
        nested = item is not None and line.indent > item.indent
        if passages and ((nested and line.marked) or not body.strip(FILLER + " \t\r\n")):
            if passages[-1].role is Role.TITLE:
                passages[-1].role = heading_role or Role.BACKGROUND
            passages[-1].end = line.end
            continue
        if line.marked:
            item = line
        elif not nested:
            item, lead_in, list_role = None, (), None
            if line.after_blank and passages and passages[-1].role is not Role.TITLE:
                heading_role = None

        if body.startswith("#") and not nested:
            heading, heading_role = ((line.start, line.end),), wording.role_of_list(body)
            if heading_role is Role.BACKGROUND:
                heading_role = None
            is_action = wording.role_of(body) is Role.ACTION
            passages.append(Passage(line.start, line.end, Role.ACTION if is_action else Role.TITLE))
            continue

        found = _read_line(masked, line, heading + lead_in, item.start if item else None)
        if inherited := list_role or heading_role:
            if inherited is not Role.BACKGROUND:
                found = [Passage(line.start, line.end, inherited, heading + lead_in)]
        elif line.marked and all(passage.role is not Role.ACTION for passage in found):
            if line.numbered or found[0].role is Role.BACKGROUND:
                found[0].role = Role.ACTION
            else:
                for passage in found:
                    passage.item = None

        if line.inline:  # nothing shows where its last item ends, so its rules may be meant for all
            for passage in found:
                if passage.role is Role.RULE:
                    passage.item = None

        last = found[-1]
        if item is None and following and following.marked and not body.endswith((".", "!", "?")):
            lead_in, list_role = (
                ((last.start, last.end),),
                wording.role_of_list(masked[last.start : last.end]),
            )
            first_item = wording.role_of(masked[following.start : following.end])
            if last.role is not Role.ACTION or list_role is Role.RULE or first_item is Role.ACTION:
                last.role = Role.TITLE
                if first_item is Role.ACTION and list_role is not Role.RULE:
                    list_role = None
            else:
                list_role = Role.BACKGROUND
        passages += found
    return passages
