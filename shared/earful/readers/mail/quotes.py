"""What the sender of a mail has to say: their own words and what they forward, without history or signature."""

import re

FORWARDED = "---------- Forwarded message ----------"

MAX_FORWARDS = 5
MAX_SIGNATURE_LINES = 15
MAX_MARKER_CHARACTERS = 300

_IS_FORWARD = re.compile(r"(?i)(?:\[[^]]{0,40}\] ?)?(?:fwd?|wg|tr|rv|enc|vs|doorst) ?:")
_FORWARD = re.compile(
    r"(?i)-* ?(?:(?:begin )?forwarded (?:message|by)|weitergeleitete nachricht|message transféré|mensaje reenviado)"
    r"(?::|.*--| ?$)"
)
_ORIGINAL = re.compile(
    r"(?i)-{2,} ?(?:original (?:message|mail)|reply message|ursprüngliche nachricht|message d'origine|mensaje original)"
    r"|.{0,12}(?:type your |write )?reply above this line"
)
_FROM = re.compile(r"(?i)\*?(?:from|von|de|van|da|от|från|fra) ?:")
_HEADER = re.compile(
    r"(?i)\*?(?:from|von|de|van|da|от|sent|date|to|cc|reply-to|subject|importance|gesendet|datum|an|betreff|envoyé|à|objet"
    r"|enviado(?: el)?|para|asunto|verzonden|aan|onderwerp) ?:"
)
_SUBJECT = re.compile(r"(?i)\*?(?:subject|betreff|objet|asunto|onderwerp) ?:\*?")
_WROTE = re.compile(
    r"(?i)(?:wrote|writes|schrieb|a écrit|escribió|ha scritto|schreef|escreveu|skrev|написал|写道|>).{0,80}[:：]$"
)
_ATTRIBUTION = re.compile(r"(?:On|Am|Le|El|Il|Op|Em|Den|At) .*\d|\d")
_QUOTE = re.compile(r">(?![\d=:_.<])")
_ANSWERS_BELOW = re.compile(
    r"(?i)\b(?:answers?|repl(?:y|ies)|responses?|comments?)\b[^.\n]{0,30}"
    r"\b(?:below|in-?line|in (?:red|bold|blue|caps))\b"
    r"|\bsee (?:below|in-?line)\b"
)
_DEVICE = re.compile(
    r"(?i)(?:sent (?:from|with|via) (?:my |yahoo|mail for|outlook|proton|samsung)|get outlook for "
    r"|von meinem \w+ gesendet"
    r"|envoyé de mon |enviado desde mi )(?!.* (?:and|but|it|was|to) )[^,.!?]{0,50}\.?(?: ?<\S+>)?$"
)
_CLOSING = re.compile(
    r"(?i)(?:(?:with )?(?:kind(?:est)?|best|warm(?:est)?|many) )?(?:regards|wishes|thanks|thank you|cheers"
    r"|best|sincerely|yours(?: \w+)?|mit freundlichen grüßen|cordialement|saludos),?$"
)
_NAME = re.compile(r"(?:[^\W\da-z][\w.'’-]*,? ?){1,4}+$")
_DISCLAIMER = re.compile(
    r"(?i)\W{0,9}(?:(?:confidentiality|legal) notice|disclaimer:|please consider the environment"
    r"|(?:this|the (?:information|contents?) [a-z ]{0,20}this) (?:e-?mail|message|communication)\b.{0,80}"
    r"\b(?:confidential|privileged|intended (?:only|solely)))"
)
_AFTERTHOUGHT = re.compile(r"(?i:p\.? ?s\b)|(?:I|My|Also|Please)\b.* .* |.*\b(?:I|my)\b.* .* ")


def own_words(text: str, subject: str) -> str:
    """Never nothing: a mail that is all quotation is taken whole."""
    lines = text.split("\n")
    words = "\n".join(_said(lines, bool(_IS_FORWARD.match(subject)), MAX_FORWARDS))
    if words.split() == text.split() or not any(map(str.isalnum, words)):
        return text
    return re.sub(r"\n{3,}", "\n\n", words).strip()


def _said(lines: list[str], is_forward: bool, forwards_left: int) -> list[str]:
    # Long lines are prose, and are left out of the search for markers.
    short = [line.strip() if len(line) <= MAX_MARKER_CHARACTERS else line[:8] + "…" for line in lines]
    kept: list[str] = []
    for place, line in enumerate(short):
        quoted = _QUOTE.match(line)
        history = not quoted and _opens_history(short, place)
        forwarded = _FORWARD.match(line.lstrip("> ") if not kept or is_forward else line)
        if forwards_left and (forwarded or (is_forward and (quoted or history))):
            rest = lines[place + bool(forwarded or (history and not _FROM.match(line))) :]
            return [*_unsigned(_unattributed(kept)), "", *_said(_unwrapped(rest), False, forwards_left - 1)]
        if history:
            said = _unsigned(_unattributed(kept))
            if any(map(str.strip, said)) and not _ANSWERS_BELOW.search("\n".join(said)):
                return said
            # Nothing marks these answers off from the questions.
            return said + [line for line in lines[place + (not _FROM.match(line)) :] if not _HEADER.match(line)]
        if not quoted:
            kept.append(lines[place])
        elif not (place and _QUOTE.match(short[place - 1])):
            kept = _unattributed(kept)
            kept.append("")
    return _unsigned(kept)


def _opens_history(lines: list[str], place: int) -> bool:
    """History that has no `>` before its lines runs to the end of the mail."""
    line = lines[place]
    if _FROM.match(line):
        # A form's "From: London, To: Paris, Date: ..." has no address or subject.
        block = [one for one in lines[place : place + 8] if _HEADER.match(one)]
        return len(block) >= 3 and any(map(_SUBJECT.match, block)) and place > 0
    if _ATTRIBUTION.match(line) and _WROTE.search(line) and re.search(r"@|\d:\d\d", line):
        return not _QUOTE.match(next(filter(None, lines[place + 1 : place + 6]), ">"))
    return bool(_ORIGINAL.match(line))


def _unwrapped(lines: list[str]) -> list[str]:
    """A forwarded mail without its `>` marks, and of its headers only the subject."""
    if next(filter(str.strip, lines), "").startswith(">"):
        lines = [re.sub(r"^> ?", "", line) for line in lines]
    start = next((place for place, line in enumerate(lines) if line.strip() and not _HEADER.match(line)), len(lines))
    return [_SUBJECT.sub("", line).strip() for line in lines[:start] if _SUBJECT.match(line)] + lines[start:]


def _unattributed(kept: list[str]) -> list[str]:
    """Without the "On Monday, Ann wrote:" at its end, which mailers wrap over as many as three lines."""
    while kept and not kept[-1].strip(" _-"):
        kept.pop()
    if kept and len(kept[-1]) <= MAX_MARKER_CHARACTERS and _WROTE.search(kept[-1].rstrip()):
        count = next((count for count in (1, 2, 3) if _ATTRIBUTION.match("".join(kept[-count:][:1]))), 1)
        del kept[-(count if all(kept[-count:]) else 1) :]
    return kept


def _unsigned(lines: list[str]) -> list[str]:
    written = [place for place, line in enumerate(lines) if line.strip()]
    for order, place in list(enumerate(written))[1:][-2 * MAX_SIGNATURE_LINES :]:
        line = lines[place].strip()
        following = lines[written[order + 1]].strip() if order + 1 < len(written) else ""
        if _DISCLAIMER.match(line):
            return lines[:place]
        is_signed = (line == "--" or _CLOSING.match(line)) and (not following or _NAME.match(following))
        if is_signed or lines[place] == "-- " or _DEVICE.match(line):
            rest = written[order + 1 :]
            end = next((at for at in rest if _DISCLAIMER.match(lines[at].strip())), len(lines))
            more = next((at for at in rest if at < end and _AFTERTHOUGHT.match(lines[at].strip()[:200])), end)
            return lines[:place] + lines[more:end]
    return lines
