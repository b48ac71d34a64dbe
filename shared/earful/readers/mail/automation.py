"""Telling a machine's mail from a person's. List and suppress-replies headers say nothing about who wrote it."""

import re
from collections.abc import Mapping

_MARKS = ("x-autoreply", "x-autorespond", "x-autoresponder", "x-failed-recipients", "x-mailer-daemon-error")
_DAEMON = re.compile(r"(?i)(?:mailer-daemon|mail-daemon|postmaster)\b")
_NO_REPLY = re.compile(r"(?i)(?:[^@]*[._+-])?(?:no|do.?not).?reply\b|bounces?[@+-]")
_SUBJECT = re.compile(
    r"(?i)\[?(?:auto(?:matic|mated)?[ -]?(?:reply|response)|out of (?:the )?office(?: (?:auto.?)?reply)?|ooo"
    r"|undeliver(?:able|ed)(?: mail| message)?(?: returned to sender)?|returned mail|failure notice"
    r"|mail delivery (?:failed|failure)|delivery status notification|automatische antwort|abwesenheitsnotiz"
    r"|r[ée]ponse automatique|respuesta autom[áa]tica|risposta automatica|automatisch antwoord)\s*(?:[:(\]]|- |re:|$)"
)
_GREETING = (
    r"(?:(?:hi|hello|dear)\b[^\n]{0,40}\s{1,9})?"
    r"(?:thanks?(?: you)? for (?:your|contacting|getting)[^.!\n]{0,60}[.!])?\W{0,9}"
)
_SAYS_SO = re.compile(
    rf"(?i){_GREETING}this (?:is an|message is an|e-?mail is an) "
    r"auto(?:mat(?:ed|ic)|matically generated|[ -]?generated)?"
    r"[ -]?(?:reply|response|message|e-?mail|acknowledge?ment)"
)
_AWAY = re.compile(
    rf"(?i){_GREETING}I(?: am|['’]m| will be) (?:currently )?(?:out of (?:the )?office|on (?:annual )?leave)"
)
_WILL_ANSWER = re.compile(r"(?i)limited access|(?:on|upon|when I) (?:my )?return|for urgent|will (?:respond|reply)")
_HAS_A_CASE = re.compile(r"(?i)\b(?:but|refund|complain\w*|still|my (?:order|bag|flight|booking|account))\b")


def is_automated(headers: Mapping[str, str], author: str, subject: str, text: str) -> bool:
    return bool(
        not headers.get("auto-submitted", "no").lower().startswith("no")
        or any(headers.get(mark, "no").lower() not in ("no", "false") for mark in _MARKS)
        or headers.get("precedence", "").lower() in ("auto_reply", "auto-reply")
        or headers.get("content-type", "").lower().startswith("multipart/report")
        or headers.get("return-path", "").replace(" ", "") == "<>"
        or _DAEMON.match(author or headers.get("from", ""))
        or _SUBJECT.match(subject)
        or _SAYS_SO.match(text)
        or (len(text) < 600 and _AWAY.match(text) and _WILL_ANSWER.search(text) and not _HAS_A_CASE.search(text))
    )


def takes_no_replies(address: str) -> bool:
    return bool(_NO_REPLY.match(address))
