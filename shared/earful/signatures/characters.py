"""What each character is to the tokeniser, and its lower-case form."""

import unicodedata
from typing import Final

import numpy as np

from earful.arrays import Bytes, Ints

# Characters from here on are rare ideographs and invisible tags.
TABLED_CODE_POINTS: Final = 0x20000

# The classes up to DIGIT make up words.
LOWER: Final = 0
UPPER: Final = 1
DIGIT: Final = 2
SPACE: Final = 3
IGNORED: Final = 4  # joiners, soft hyphens, emoji modifiers
IDEOGRAPH: Final = 5  # a word by itself, since its script has no spaces
MARK: Final = 6

_LOOK_ALIKES = dict.fromkeys("’‘`´ʼ", "'") | dict.fromkeys("“”„«»", '"') | dict.fromkeys("‐‑‒–—―−", "-") | {"。": "."}


def character_tables() -> tuple[Bytes, Ints]:
    """Each code point's class, and the code point that it folds to, which is never longer in UTF-8."""
    characters = [chr(point) for point in range(TABLED_CODE_POINTS)]
    classes = np.array([_class_of(character) for character in characters], np.uint8)
    return classes, np.array([ord(_fold(character)) for character in characters], np.int32)


def _class_of(character: str) -> int:
    category = unicodedata.category(character)
    if category == "Cf" or "\ufe00" <= character <= "\ufe0f" or "\U0001f3fb" <= character <= "\U0001f3ff":
        return IGNORED
    if category[0] == "Z" or category in ("Cc", "Cs") or character == "_":
        return SPACE
    if category == "Nd":
        return DIGIT
    if category[0] not in "LM" or character in _LOOK_ALIKES:
        return MARK
    if "\u3040" <= character <= "\u9fff":
        return IDEOGRAPH
    return UPPER if category == "Lu" else LOWER


def _fold(character: str) -> str:
    if character in _LOOK_ALIKES or character == "İ":
        return _LOOK_ALIKES.get(character, "i")
    for folded in (unicodedata.normalize("NFKC", character).lower(), character.lower()):
        if len(folded) == 1 and len(folded.encode(errors="replace")) <= len(character.encode(errors="replace")):
            return folded
    return character
