"""A quick judgement of whether a text is mostly English. It decides a warning, never a score."""

import re
from collections import Counter

from instruments.prompts.cues import CUE_LISTS

_ENGLISH = frozenset(
    """
    about after all an and any are at be been before but by can cannot did does each every for from get
    give has have he her his how into is it its keep make many may more must my new no not of on one only
    or other our out please she should show some such tell than that the their them there these they this
    those to up use was we were what when where which who why will with without would yes you your
    """.split()  # noqa: SIM905
).union(cue for cues in CUE_LISTS.values() for cue in cues if cue.isalpha() and len(cue) > 4) - {
    "format",
    "markdown",
}

# Frequent short words of other languages written in Latin letters, none of them an English word in use.
_FOREIGN = frozenset(
    """
    aan aber adalah akan al ale als anda att au auch auf aus av aux avec bir bitte bu che ce ces cette
    com como con da dalam dan dann dans dari das dat de dei del della dem den dengan der des det deze di
    die dit du een ei ein eine einen einer el elle en er es est esta este et ett het ich ik ikke il ini
    inte ist itu ja je jest kan ke la las le les lo los maar med mit na naar ne nicht nie niet non och
    oder og om op ou par para pas por pour que quel quelle qui se si sie sind som sont su sur te tidak
    um uma un una und une untuk uw van ve voor vous votre wat wie wird yang za ze zijn zu
    """.split()  # noqa: SIM905
)

_WORD = re.compile(r"[^\W\d_]+")
_LAST_LATIN = "\u024f"


def is_mostly_english(prose: str) -> bool:
    """False when other scripts, or other languages' common words, outweigh the signs of English."""
    words = Counter(_WORD.findall(prose.lower()))
    letters = other_script = english = foreign = 0
    for word, count in words.items():
        letters += len(word) * count
        if word in _ENGLISH:
            english += count
        elif word in _FOREIGN or not word.isascii():
            foreign += count
            if word[0] > _LAST_LATIN:
                other_script += len(word) * count
    if other_script * 2 > letters or (foreign >= 2 and foreign > english):
        return False
    return words.total() < 8 or english * 15 >= words.total()
