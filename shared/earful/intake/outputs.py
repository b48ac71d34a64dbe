"""Comments, feedback and articles that have passed the gate, as records for their topics."""

from collections.abc import Sequence

import msgspec

from earful.events import Article, Comment, Labelled
from earful.intake.records import article_key, encode_feedback
from earful.streaming.records import Output
from earful.topics import Topics

_encode = msgspec.json.Encoder().encode


def comments_output(topics: Topics, comments: Sequence[Comment]) -> Output:
    return Output(topics.comments, [comment.id.encode() for comment in comments], list(map(_encode, comments)))


def feedback_output(topics: Topics, labelled: Sequence[Labelled]) -> Output:
    return Output(topics.feedback, [one.feedback.id.encode() for one in labelled], list(map(encode_feedback, labelled)))


def articles_output(topics: Topics, articles: Sequence[Article]) -> Output:
    return Output(topics.articles, [article_key(one.org, one.id) for one in articles], list(map(_encode, articles)))


def deletions_output(topics: Topics, articles: Sequence[Article]) -> Output:
    return Output(topics.articles, [article_key(one.org, one.id) for one in articles], [None] * len(articles))
