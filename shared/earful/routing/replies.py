"""What customers hear back."""

from collections.abc import Iterable

from earful.events import Reply, Routed
from earful.organisations import Organisation

MAX_SUBJECT_CHARACTERS = 200


def replies(routed: Iterable[Routed], organisation: Organisation) -> list[Reply]:
    """A reply for each comment whose response is not `none`."""
    texts = organisation.replies
    return [
        Reply(
            event.id,
            event.org,
            event.response,
            event.comment.source,
            event.comment.sender and _one_line(event.comment.sender),
            _subject(event.comment.subject) if event.comment.subject else texts.subject,
            getattr(texts, event.response),
        )
        for event in routed
        if event.response != "none"
    ]


def _subject(theirs: str) -> str:
    line = _one_line(theirs)[:MAX_SUBJECT_CHARACTERS]
    return line if line.lower().startswith("re:") else f"Re: {line}"


def _one_line(text: str) -> str:
    """Mailers put these in headers, where a line break would begin a header of the customer's choosing."""
    return " ".join(text.split())
