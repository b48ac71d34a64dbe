"""The public events: what upstream systems produce and departments consume."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Source = Literal["email", "comment_card", "web_form", "telephone", "letter", "review", "other"]
Priority = Literal["urgent", "high", "normal", "low"]
ReplyKind = Literal["thank_you", "acknowledge", "follow_up"]
Response = Literal["thank_you", "acknowledge", "follow_up", "none"]
Score = Annotated[float, Meta(ge=0, le=1)]

DEFAULT_ORG = "default"
GLOBAL_ORG = "global"

COMPLIMENTS = "compliments"
GENERAL = "general"
REVIEW = "review"
AUTOMATED = "automated"
FIXED_ROUTES = (COMPLIMENTS, GENERAL, REVIEW, AUTOMATED)


class Comment(Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """What a customer said. It is identified by `(org, id)`, both of which are filled in on the way in."""

    text: str
    id: str = ""
    org: str = ""
    subject: str | None = None
    sender: str | None = None
    date: str | None = None
    source: Source | None = None
    flight_number: str | None = None
    service_class: str | None = None
    origin: str | None = None
    destination: str | None = None
    mileage_account: str | None = None
    received_by: str | None = None
    employees: tuple[str, ...] = ()
    automated: bool = False
    historical: bool = False
    fields: dict[str, Any] | None = None
    full_text: Annotated[str | None, Meta(description="The whole mail, if `text` leaves out quotes.")] = None
    received_at: Annotated[str | None, Meta(description="When Earful took the comment, in UTC.")] = None


class Routed(Struct, omit_defaults=True, gc=False):
    """A comment with Earful's decisions. Consumers drop duplicates by `(org, id, revision)`."""

    id: str
    org: str
    comment: Comment
    complaint: bool
    complaint_score: Score
    compliment: bool
    department: Annotated[str, Meta(description="The best guess, given for every comment.")]
    department_score: Score
    suggestions: tuple[str, ...]
    topics: tuple[str, ...]
    route: Annotated[str, Meta(description="Where it went: a department, compliments, general, review or automated.")]
    priority: Priority
    due: str
    response: Response
    reasons: tuple[str, ...]
    model: Annotated[str, Meta(description="`<org>@<version>`: the one bundle that made every field.")]
    revision: int
    decided_by: Annotated[str | None, Meta(description="Whose feedback moved it.")] = None
    previous_route: str | None = None


class Feedback(Struct, omit_defaults=True, gc=False):
    """Labels for one comment. An absent label is unknown; an empty list means none."""

    org: str
    id: str
    complaint: bool | None = None
    compliment: bool | None = None
    department: str | None = None
    topics: tuple[str, ...] | None = None
    articles: Annotated[tuple[str, ...] | None, Meta(description="Articles that helped.")] = None
    dismissed: Annotated[tuple[str, ...] | None, Meta(description="Articles that did not.")] = None
    labeller: str | None = None
    agreement: Score | None = None
    at: Annotated[str | None, Meta(description="The latest wins for each comment, labeller and label.")] = None


class Labelled(Struct, gc=False):
    """Feedback, with its comment if it has one. On the wire and in files the two are one flat record."""

    feedback: Feedback
    comment: Comment | None


class Article(Struct, gc=False):
    """A help article in an organisation's knowledge base."""

    org: str
    id: str
    title: str = ""
    body: str = ""
    url: str | None = None


class Recommended(Struct, gc=False):
    """An article, and the probability that it answers the case."""

    id: str
    title: str
    url: str | None
    score: Score


class Recommendation(Struct):
    """The articles that answer a case, best first. The list is empty when none is likely to help."""

    id: str
    org: str
    model: str
    articles: list[Recommended]


class Reply(Struct, gc=False):
    """What to send back to the customer. `id` is the comment's."""

    id: str
    org: str
    kind: ReplyKind
    source: Source | None
    to: str | None
    subject: str
    text: str
