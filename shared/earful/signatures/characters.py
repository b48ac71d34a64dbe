"""What each character is to the tokeniser, and its lower-case form."""

import unicodedata
from typing import Final

import numpy as np

from earful.arrays import Bytes, Ints

# Characters from here on are rare ideographs and invisible tags.
TABLED_CODE_POINTS: Final = 0x20000

# The classes up to DIGIT make up words.
LETTER: Final = 0
DIGIT: Final = 1
SPACE: Final = 2
IGNORED: Final = 3  # joiners, soft hyphens, emoji modifiers
IDEOGRAPH: Final = 4  # a word by itself, since its script has no spaces
MARK: Final = 5

_LOOK_ALIKES = dict.fromkeys("’‘`´ʼ", "'") | dict.fromkeys("“”„«»", '"') | dict.fromkeys("‐‑‒–—―−", "-") | {"。": "."}


def character_tables() -> tuple[Bytes, Ints]:
    """Each code point's class, and the code point that it folds to, which is never longer in UTF-8."""
    # The class is the folded character's, so that a word's kind follows from its letters: "³" is a digit as "3" is.
    folded = [_fold(_fold(chr(point))) for point in range(TABLED_CODE_POINTS)]
    return np.array(list(map(_class_of, folded)), np.uint8), np.array(list(map(ord, folded)), np.int32)


def _class_of(character: str) -> int:
    category = unicodedata.category(character)
    if category == "Cf" or "\ufe00" <= character <= "\ufe0f" or "\U0001f3fb" <= character <= "\U0001f3ff":
        return IGNORED
    if category[0] == "Z" or category in ("Cc", "Cs") or character == "_":
        return SPACE
    if category == "Nd":
        return DIGIT
    if category[0] not in "LM":
        return MARK
    if "\u3040" <= character <= "\u9fff":
        return IDEOGRAPH
    return LETTER


def _fold(character: str) -> str:
    if character in _LOOK_ALIKES or character == "İ":
        return _LOOK_ALIKES.get(character, "i")
    for folded in (unicodedata.normalize("NFKC", character).lower(), character.lower()):
        if len(folded) == 1 and len(folded.encode(errors="replace")) <= len(character.encode(errors="replace")):
            return folded
    return character
