"""What a sentence does, judged from its English wording, and where it holds more than one action.

These lists guide splitting only. They never enter a score.
"""

import re
from enum import Enum, auto

from instruments.prompts.cues import CUE_LISTS


class Role(Enum):
    ACTION = auto()
    RULE = auto()
    FORMAT = auto()
    BACKGROUND = auto()
    TITLE = auto()  # a heading or a list's lead-in, which goes wherever the passages under it go


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_VERBS = frozenset(CUE_LISTS["action"] + CUE_LISTS["tool_verb"]) | _words(
    """answer apply ask choose clean collect commit confirm count decide define determine document draw
    email estimate filter give handle inspect investigate list load look make measure open plan plot
    prepare print produce propose provide push rank rate recommend record report restart retry return
    scan select set share show sort store suggest tell use"""
)
# After a comma these are as likely to begin a noun phrase: "the code, test cases and design notes".
_ALSO_NOUNS = _words(
    """answer build call check commit count design document draft email estimate export filter import
    list load measure open plan plot print rank rate record report return review search set share sort
    store test use"""
)
_DETERMINERS = _words("a all an any each every everything it its me my our the their them these those your")
_NEVER_VERBS = _DETERMINERS | _words(
    """about above across after against also although am among and are around at because before behind
    below between both but by can could did do does during especially even except for from given had half
    has have here how however i if in inside into is just like may might near nor not now of off on once
    only onto or otherwise out outside over per should since so than that then there therefore they this
    though through to under unless unlike until upon via was we were what when where whether which while
    who why will with within without would yet you"""
)

_OPENING = _pattern(
    r"(?:[\W_]++|\d++|[a-z]\)|(?:step|phase)\s++\d++|(?:and|but|then|also|next|first|second|third|finally"
    r"|lastly|now|please|afterwards?|after\s++that|additionally|maybe|perhaps|probably|carefully|briefly"
    r"|sequentially|(?:can|could|would)\s++you|i\s++(?:want|need|would\s++like)\s++you\s++to"
    r"|your\s++(?:task|job)\s++is\s++to)\b){0,12}+"
)
_TWO_WORDS = _pattern(r"([a-z]++)(?![-\w])(?:\s++([a-z]++))?")
_OBLIGED = _pattern(
    r"\b(?:should|must|needs?\s++to|ha(?:ve|s)\s++to|will|could|might)\s++(?:(?:also|then)\s++)?"
)
_YOU_MUST = _pattern(r"you\s++(?:should|must|need\s++to)\s++")
_PROHIBITION = _pattern(
    r"\b(?:(?:do|must|should|may|shall)\s++not|(?:don|mustn|shouldn)['’]t|never|always|avoid|prohibited"
    r"|forbidden|not\s++allowed|under\s++no)\b"
)
_RULE_OPENING = _pattern(
    r"(?:only|keep|ensure|make\s++sure|be|stay|limit|remember|no|you\s++are|act\s++as)\b"
)
_DUTY = _pattern(r"\b(?:must|should)\b")
_FORMAT_OPENING = _pattern(
    r"(?:return|respond|reply|answer|output|format|present|structure|(?:the|your|all|each|every)\s++"
    r"(?:final\s++)?(?:output|answer|response|result|reply)s?)\b"
)
_FORMAT_WORD = _pattern(
    rf"\b(?:{'|'.join(CUE_LISTS['output'] + CUE_LISTS['format_name'])}|structured|bullets?|plain\s++text)\b"
)
_CONDITION = _pattern(r"(?:if|when|whenever|unless|once|after|before|while|for\s++(?:each|every|all))\b")
_ALTERNATIVE = _pattern(r"(?:otherwise|else|or|if\s++(?:not|so))\b")
_JOINT = _pattern(r"(?<=[,;:])\s++|(?<=\S)\s++(?=(?:and|but|then)\s)")
_CONNECTIVE = _pattern(r"\b(?:then|finally|next)\b")
_LIST_OF_RULES = _pattern(r"\b(?:rules?|constraints?|restrictions?|guidelines?|not)\b")
_LIST_OF_FACTS = _pattern(r"\b(?:background|context|examples?|notes?|data|inputs?|facts?)\W*+$")

# How far into a clause its role is looked for. The bound keeps a sentence of many clauses linear.
_REACH = 160


def _after_opening(clause: str) -> str:
    opening = _OPENING.match(clause)
    return clause[opening.end() :] if opening else clause


def _commands(core: str, *, nouns_too: bool = True) -> bool:
    """Whether `core` starts with a verb in the imperative: a known one, or any word before an object."""
    match = _TWO_WORDS.match(core)
    if match is None:
        return False
    verb, following = match[1].lower(), (match[2] or "").lower()
    if following in ("is", "are", "was", "were", "of"):
        return False
    if verb in _VERBS and (nouns_too or verb not in _ALSO_NOUNS):
        return True
    inflected = verb.endswith(("ing", "ly", "ed", "s")) and not verb.endswith(("eed", "ss"))
    return following in _DETERMINERS and (verb in _VERBS or not (inflected or verb in _NEVER_VERBS))


def role_of(clause: str) -> Role:
    core = _after_opening(clause)
    if _FORMAT_OPENING.match(core) and _FORMAT_WORD.search(core):
        return Role.FORMAT
    if _PROHIBITION.match(core) or _RULE_OPENING.match(core):
        return Role.RULE
    if _commands(core) or clause.endswith("?"):
        return Role.ACTION
    if _PROHIBITION.search(core):
        return Role.RULE
    if any(_commands(core[m.end() : m.end() + _REACH]) for m in _OBLIGED.finditer(core)):
        return Role.ACTION
    return Role.RULE if _DUTY.search(core) else Role.BACKGROUND


def role_of_list(title: str) -> Role | None:
    """The role that a heading or lead-in gives to what stands under it: "Never:" makes rules of verbs."""
    if _PROHIBITION.search(title):
        return Role.RULE
    role = role_of(title)
    if role is Role.FORMAT or title.strip("#*: ").lower() in ("output", "format"):
        return Role.FORMAT
    if role is not Role.ACTION and _LIST_OF_RULES.search(title):
        return Role.RULE
    return Role.BACKGROUND if _LIST_OF_FACTS.search(title) else None


def continues(above: str, line: str) -> bool:
    """Whether `line` carries on a sentence that was wrapped at the end of the line above."""
    if above.endswith((".", "!", "?", ":")) or above.startswith("#") or line.startswith("#"):
        return False
    last_word = above.rsplit(None, 1)[-1].lower()
    if above.endswith(",") or last_word in ("not", "never", "and", "or", "to", "the", "a", "of", "in"):
        return True
    both_jotted = above[0].islower() and _commands(line) and _commands(_after_opening(above))
    return line[0].islower() and not both_jotted


def _condition_length(sentence: str) -> int:
    """The length of an opening "If it fails," or "For each file,", which governs all that follows."""
    if _CONDITION.match(_after_opening(sentence[:_REACH])):
        for joint in _JOINT.finditer(sentence):
            ahead = sentence[joint.end() : joint.end() + _REACH]
            closes = sentence[joint.start() - 1] in ",:" or ahead[:4].lower() == "then"
            if closes and role_of(re.split("[,;]", ahead)[0]) is not Role.BACKGROUND:
                return joint.start()
    return 0


def cut_sentence(sentence: str) -> tuple[int, list[tuple[int, int, Role]]]:
    """The length of the sentence's opening condition (often 0), and the parts after it with their roles."""
    if _ALTERNATIVE.match(_after_opening(sentence[:_REACH])):
        return 0, [(0, len(sentence), Role.BACKGROUND)]
    condition = _condition_length(sentence)
    start = len(sentence) - len(sentence[condition:].lstrip())
    parts: list[tuple[int, int, Role]] = []
    # Verbs after "never" are forbidden, not asked for: "Never delete, move or rename files" stays whole.
    forbidding = False
    # What follows "and if it fails," depends on that, until a semicolon or "finally".
    conditional = False
    read_to = start

    for joint in _JOINT.finditer(sentence, start):
        ahead = sentence[joint.end() : joint.end() + _REACH]
        core = _after_opening(ahead)
        forbidding = forbidding or bool(_PROHIBITION.search(sentence, read_to, joint.start()))
        read_to = joint.start()
        if _ALTERNATIVE.match(core):
            break
        if " " not in _after_opening(sentence[start : min(joint.start(), start + _REACH)]).strip():
            continue  # "Read and summarize the report" is one action on one object
        mark = sentence[joint.start() - 1]
        opening = ahead[: len(ahead) - len(core)].lower()
        firm = mark == ";" or bool(_CONNECTIVE.search(opening))
        if (
            mark == ":"
            or (forbidding and not firm)
            or (conditional and mark != ";" and "finally" not in opening)
        ):
            continue
        opens_condition = bool(_CONDITION.match(core)) and _condition_length(ahead) > 0
        if not (
            opens_condition
            or _commands(core, nouns_too=firm or bool(parts))
            or _PROHIBITION.match(core)
            or (_FORMAT_OPENING.match(core) and _FORMAT_WORD.search(core))
            or (opening and (duty := _YOU_MUST.match(core)) and _commands(core[duty.end() :]))
        ):
            continue
        role = (
            Role.ACTION if conditional else role_of(sentence[start : min(joint.start(), start + 4 * _REACH)])
        )
        if role is Role.BACKGROUND:
            continue  # "Using the logs, find the cause": the opening belongs to the action
        parts.append((start, joint.start(), role))
        start, forbidding, conditional = joint.end(), False, opens_condition

    rest = sentence[start:]
    role = Role.ACTION if conditional else role_of(rest)
    if role is Role.BACKGROUND and any(
        _commands(_after_opening(rest[joint.end() : joint.end() + _REACH]), nouns_too=False)
        for joint in _JOINT.finditer(rest)
        if rest[joint.start() - 1] in ",;:"
    ):
        role = Role.ACTION
    return condition, [*parts, (start, len(sentence), role)]
