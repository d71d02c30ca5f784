"""REDCap's branching logic, as conditions."""

import re
from collections.abc import Mapping
from typing import Any

from instruments.engine.parts import MAX_CONDITION_DEPTH, as_number

Document = dict[str, Any]

_TOKEN = re.compile(
    r"""\s*(?:(?P<field>(?:\[[^\[\]]*\])+)|(?P<text>"[^"]*"|'[^']*')|(?P<number>[-+]?\d*\.?\d+)"""
    r"""|(?P<op><>|!=|<=|>=|==?|<|>)|(?P<word>[a-z_]\w*|&&|\|\|)|(?P<mark>\S))""",
    re.IGNORECASE,
)
_FIELD = re.compile(r"(?:\[event-name\])?\[\s*(\w+)\s*(?:\(\s*([^()]+?)\s*\))?\s*\]")
_ORDERINGS = {"<": "less_than", "<=": "at_most", ">": "more_than", ">=": "at_least"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Untranslatable(ValueError):
    """The message says what in the logic has no counterpart here."""


def translate(logic: str, keys: Mapping[str, str]) -> Document:
    """`keys` gives the item key of each field that the condition may refer to."""
    uncommented = re.sub(r"(?m)^\s*(#|//).*$", "", logic).translate(str.maketrans("‘’“”", "''\"\""))
    tokens = [(match.lastgroup or "", match[match.lastgroup or 0]) for match in _TOKEN.finditer(uncommented)]
    parser = _Parser(tokens[::-1], keys)
    condition = parser.either(0)
    if parser.tokens:
        raise Untranslatable(f"it uses {parser.tokens[-1][1]}")
    return condition


class _Parser:
    def __init__(self, tokens: list[tuple[str, str]], keys: Mapping[str, str]) -> None:
        self.tokens = tokens  # the next one is last
        self.keys = keys

    def take(self, *spellings: str) -> bool:
        if self.tokens and self.tokens[-1][1].lower() in spellings:
            self.tokens.pop()
            return True
        return False

    def either(self, depth: int) -> Document:
        parts = [self.both(depth)]
        while self.take("or", "||"):
            parts.append(self.both(depth))
        return {"any": parts} if len(parts) > 1 else parts[0]

    def both(self, depth: int) -> Document:
        parts = [self.single(depth)]
        while self.take("and", "&&"):
            parts.append(self.single(depth))
        return {"all": parts} if len(parts) > 1 else parts[0]

    def single(self, depth: int) -> Document:
        if depth > 3 * MAX_CONDITION_DEPTH:
            raise Untranslatable("its brackets are nested too deeply")
        if not self.take("("):
            return self.comparison()
        inner = self.either(depth + 1)
        if not self.take(")"):
            raise Untranslatable(
                f"it uses {self.tokens[-1][1]}" if self.tokens else "a bracket is not closed"
            )
        return inner

    def next(self, *kinds: str) -> tuple[str, str]:
        if not self.tokens:
            raise Untranslatable("it ends too soon")
        kind, text = self.tokens.pop()
        if kind not in kinds:
            raise Untranslatable(f"it uses {text}{'()' if kind == 'word' and self.take('(') else ''}")
        return kind, text

    def comparison(self) -> Document:
        left, (_, op), right = (
            self.next("field", "text", "number"),
            self.next("op"),
            self.next("field", "text", "number"),
        )
        if left[0] != "field":
            left, op, right = right, _MIRRORED.get(op, op), left
        if left[0] != "field" or right[0] == "field":
            raise Untranslatable("it does not compare a field with a fixed value")
        field = _FIELD.fullmatch(left[1])
        if not field:
            raise Untranslatable(f"it refers to another event or to a smart variable, {left[1]}")
        if field[1].lower() not in self.keys:
            raise Untranslatable(f"it refers to {field[1]}, which is not an item of this form")
        value = right[1][1:-1].strip() if right[0] == "text" else right[1]
        return _test(self.keys[field[1].lower()], field[2], op, value)


def _test(key: str, box: str | None, op: str, text: str) -> Document:
    number = as_number(text)
    differs = op in ("<>", "!=")
    if box is not None:
        if op in _ORDERINGS or number not in (0, 1):
            raise Untranslatable("it compares a checkbox with something other than 0 or 1")
        ticked = {"item": key, "op": "includes", "value": box}
        return {"not": ticked} if differs == bool(number) else ticked
    if not text:
        if op in _ORDERINGS:
            raise Untranslatable("it asks whether a value is more or less than a blank")
        return {"item": key, "op": "answered" if differs else "unanswered"}
    # 01 is a code of its own, not the number 1.
    test = {
        "item": key,
        "op": _ORDERINGS.get(op, "is"),
        "value": text if number is None or re.match(r"0\d", text) else number,
    }
    # In REDCap a blank differs from every value, while our is_not needs an answer.
    return {"not": test} if differs else test
