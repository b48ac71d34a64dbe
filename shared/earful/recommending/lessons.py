"""What feedback says about a case's articles, with its labellers merged."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from earful.events import Comment, Labelled
from earful.recommending.knowledge import Edition


class Lesson(NamedTuple):
    """`answered` is None when feedback has only dismissed articles: some other may yet help."""

    comment: Comment
    helped: frozenset[str]
    dismissed: frozenset[str]
    answered: bool | None


def lessons_of(labelled: Sequence[Labelled], edition: Edition) -> list[Lesson]:
    """Oldest first. A case is left out if the articles that helped it have all left the knowledge base."""
    comments = {row.feedback.id: row.comment for row in labelled if row.comment}
    latest: dict[str, dict[tuple[str | None, int], tuple[str, ...]]] = defaultdict(dict)
    for feedback in sorted((row.feedback for row in labelled), key=lambda feedback: feedback.at or ""):
        for vote, named in ((1, feedback.articles), (-1, feedback.dismissed)):
            if named is not None and feedback.id in comments:
                latest[feedback.id][feedback.labeller, vote] = named
    lessons = []
    for comment_id, said in latest.items():
        votes: Counter[str] = Counter()
        for (_, vote), named in said.items():
            votes.update(dict.fromkeys(named, vote))
        held = {name: vote for name, vote in votes.items() if edition.get(name)}
        helped = frozenset(name for name, vote in held.items() if vote > 0)
        dismissed = frozenset(name for name, vote in held.items() if vote < 0)
        answers = [named for (_, vote), named in said.items() if vote > 0]
        answered = True if helped else False if answers and not any(answers) else None
        if answered is not None or dismissed:
            lessons.append(Lesson(comments[comment_id], helped, dismissed, answered))
    return lessons
