"""Stopping an exchange with an auto-responder that does not say it is one."""

import time
from collections.abc import Iterable

from earful.events import Comment

MAX_SAME_ANSWERS = 2
WITHIN_SECONDS = 24 * 3600
MAX_REMEMBERED = 100_000


class LoopBreaker:
    """Whoever answers a third time in a day with the same words, numbers aside, is taken for a machine."""

    def __init__(self) -> None:
        self._answers: dict[int, dict[str, float]] = {}

    def mark(self, comments: Iterable[Comment]) -> None:
        now = time.monotonic()
        for comment in comments:
            if comment.source != "email" or not comment.sender or not _is_answer(comment):
                continue
            key = hash((comment.org, comment.sender.lower(), *filter(str.isalpha, comment.text[:2000].split())))
            earlier = {id: at for id, at in self._answers.pop(key, {}).items() if now - at < WITHIN_SECONDS}
            if comment.id in earlier or len(earlier) < MAX_SAME_ANSWERS:
                earlier[comment.id] = now
            else:
                comment.automated = True
            self._answers[key] = earlier
            if len(self._answers) > MAX_REMEMBERED:
                del self._answers[next(iter(self._answers))]


def _is_answer(comment: Comment) -> bool:
    return "in_reply_to" in (comment.fields or ()) or "re:" in (comment.subject or "").lower().split()
