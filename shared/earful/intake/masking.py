"""Secrets that can be recognised reliably, and what stands in their place. Every pattern takes linear time."""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Any

MIN_CARD_DIGITS = 13
MAX_CARD_DIGITS = 19

CARD = "[card number]"
SECRET = "[secret]"

# What `hints` looks for: whatever a pattern matches holds one of its group. They are in the order of `_PATTERNS`, and
# have 64 characters at most. A card's hint is a long run of digits.
HINTS = (
    (r"\\u0",),
    (r"[A-Z]\d\d[ A-Z0-9][A-Z0-9][A-Z0-9][A-Z0-9]",),
    (),
    tuple(f"(?i){hint}" for hint in ("cv[vc]", "ass[wc]", "pin[^a-z]", "y.cod", "ssn[^a-z]", "l.sec")),
    (r"-\d\d-\d\d\d", "AKIA", "gh[pousr]_", "k_liv", "eyJ", "E KEY"),
)
CARD_PATTERN = 1 << HINTS.index(())
ALL_PATTERNS = 2 ** len(HINTS) - 1

_SEPARATOR = r"[- \t\r\n.,/_*+|\xa0\xad\xb7\u2000-\u2015\u202f\u2060\u2212\u3000\uff0d]"
_DIGIT = r"0-9\u0660-\u0669\u06f0-\u06f9\u0966-\u096f\uff10-\uff19"
_DIGITS = re.compile(f"[{_DIGIT}]+")
_RUN = re.compile(rf"[{_DIGIT}](?:{_SEPARATOR}{{0,8}}+[{_DIGIT}]){{{MIN_CARD_DIGITS - 1},}}+")
_ISSUED = re.compile(
    r"(?:30[0-5]|3[689]\d)\d{11}"
    r"|3[47]\d{13}"
    r"|(?:5[1-5]|2[3-7]|22)\d{14}"
    r"|(?:[46]\d|5[06-8]|35|81)\d{14,17}"
)
_CARD_NAMED = re.compile(r"(?i)\b(?:card|visa)\b(?!.*(?:ticket|booking|order|ref))")
_PRINTED_GROUPS = {(4, 4, 4, 4), (4, 4, 4, 4, 3), (4, 6, 5), (4, 6, 4), (4, 4, 4, 3), (4, 4, 4, 2), (8, 8)}

_IBAN = re.compile(r"[A-Z](?<!\w.)[A-Z][0-9]{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b")
_IS = r"(?: (?:code|number|no\.?))?(?: on the back)?(?: is| was)?[\s:=#-]{0,4}"
_NAMED = re.compile(
    r"(?=[cpsCPS])\b(?ai:"
    rf"((?:cv[vc]2?|security code){_IS})\d{{3,4}}\b"
    rf"|(pin(?![a-z]){_IS}|passcode{_IS})\d{{4,8}}\b"
    rf"|((?:ssn|social security){_IS})\d{{3}} ?\d\d ?\d{{4}}\b"
    # "My password is wrong" names none: a password has a digit or a sign inside it.
    r"|(password(?: is:? | was |\s?[:=]\s{0,3}))(?!\[)(?=\S{0,63}(?:\d|[@#$%^&*_+=!]\w))\S{5,}"
    r")"
)
_SHAPED = re.compile(
    r"(?=[0-8Agsre-])(?<![\w-])(?a:"
    r"(?!000|666)[0-8]\d\d-(?!00)\d\d-(?!0000)\d{4}(?![\w-])"
    r"|AKIA[A-Z0-9]{16}\b|gh[pousr]_\w{36,}|[sr]k_live_\w{16,}"
    r"|eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]+"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w+/=\s]*+(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?"
    r")"
)
_SECRET_FIELD = re.compile(
    r"(?ai)(?:\w{1,20}[ _-])?(?:password|passcode|cv[vc]2?|ssn|security[ _-]code)|(?:card[ _-])?pin"
)


def mask(text: str, patterns: int = ALL_PATTERNS) -> str:
    """The text with its secrets replaced. NUL, which databases refuse, becomes a space.

    `patterns` has a bit for each pattern that may match.
    """
    # Taking one secret out can leave another standing alone.
    for _ in range(4):
        masked = text
        for place, (pattern, replacement) in enumerate(_PATTERNS):
            if patterns >> place & 1 or masked != text:
                masked = pattern.sub(replacement, masked)
        if masked == text:
            break
        text, patterns = masked, ALL_PATTERNS
    return text


def mask_value(value: Any, patterns: int = ALL_PATTERNS) -> Any:
    """Any JSON value, masked throughout. Whole numbers past 64 bits, which few readers can hold, become strings."""
    if isinstance(value, str):
        return mask(value, patterns)
    if isinstance(value, dict):
        return {
            mask(key, patterns): SECRET if item and _SECRET_FIELD.fullmatch(key) else mask_value(item, patterns)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return type(value)(mask_value(item, patterns) for item in value)
    if (isinstance(value, int | float) and 10**13 <= abs(value) < 10**16) or isinstance(value, int):
        digits = str(int(value))
        if _is_card(digits.removeprefix("-")):
            return CARD
        return digits if abs(value) >= 2**63 else value
    return value


def _without_cards(run: re.Match[str]) -> str:
    text, kept, start = run[0], [], 0
    # Old Visa cards have 13 digits, as airline tickets do, so only the words before one can tell them apart.
    if _CARD_NAMED.search(run.string[max(0, run.start() - 30) : run.start()]):
        digits = "".join(_DIGITS.findall(text))
        if len(digits) == MIN_CARD_DIGITS and digits[0] == "4" and _passes_luhn(digits):
            return CARD
    for first, last in _cards(text):
        kept += [text[start:first], CARD]
        start = last
    return "".join(kept) + text[start:]


def _cards(run: str) -> Iterator[tuple[int, int]]:
    """Where a run of digits holds cards: all of it however it is spaced, or a part that is grouped as cards are."""
    groups = list(_DIGITS.finditer(run))
    sizes = [len(group[0]) for group in groups]
    is_decimal = len(groups) == 2 and run[sizes[0]] in ".," and sizes != [8, 8]
    is_ticket = 13 in sizes or sizes[:2] == [3, 10]
    if not is_decimal and not is_ticket and _is_card("".join(group[0] for group in groups)):
        yield 0, len(run)
        return
    first = 0
    while first < len(groups) and not is_decimal:
        for count in (4, 5, 3, 2, 1):
            part = groups[first : first + count]
            grouped = len(part) == 1 or tuple(sizes[first : first + count]) in _PRINTED_GROUPS
            if grouped and _is_card("".join(group[0] for group in part)):
                yield part[0].start(), part[-1].end()
                first += count - 1
                break
        first += 1


def _is_card(digits: str) -> bool:
    return (
        MIN_CARD_DIGITS < len(digits) <= MAX_CARD_DIGITS
        and _passes_luhn(digits)
        and bool(_ISSUED.fullmatch(str(int(digits)).zfill(len(digits))))
    )


def _passes_luhn(digits: str) -> bool:
    values = [int(digit) for digit in digits]
    return (sum(values[-1::-2]) + sum(2 * value % 10 + value // 5 for value in values[-2::-2])) % 10 == 0


def _without_iban(found: re.Match[str]) -> str:
    # A word in capitals after the number looks like one more group of it.
    groups = found[0].split(" ")
    for count, account in reversed(list(enumerate(accumulate(groups), 1))):
        if len(account) >= 15 and int("".join(str(int(sign, 36)) for sign in account[4:] + account[:4])) % 97 == 1:
            return " ".join(["[bank account]", *groups[count:]])
    return found[0]


_PATTERNS: tuple[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]], ...] = (
    (re.compile("\0"), " "),
    (_IBAN, _without_iban),
    (_RUN, _without_cards),
    (_NAMED, lambda found: found[found.lastindex or 0] + SECRET),
    (_SHAPED, SECRET),
)
