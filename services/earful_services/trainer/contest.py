"""One round of learning for an organisation: its classifier and its ranker each face their own gate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from earful.errors import Unusable
from earful.events import Article, Labelled
from earful.models.bundle import Bundle
from earful.organisations import Method, Organisation
from earful.training import gate
from earful.training.consensus import consensus
from earful.training.ranker import challenge_ranker, keep_ranker, teaches_ranker


@dataclass(frozen=True)
class Contest:
    """The classifier must beat `rival`. What does not win stays as `standing` has it."""

    org: str
    organisation: Organisation
    method: Method
    base: Bundle
    standing: Bundle
    rival: Bundle


@dataclass(frozen=True)
class Result:
    """`bundle` is the winner if `accepted`, else the classifier that lost, if there was one."""

    bundle: Bundle | None
    accepted: bool
    reason: str


def hold(contest: Contest, labelled: Sequence[Labelled], articles: Callable[[], list[Article]]) -> Result:
    verdict, reasons = None, []
    if not teaches_ranker(labelled) or consensus(labelled):
        try:
            verdict = gate.challenge(
                labelled, contest.org, contest.organisation, contest.method, contest.base, contest.rival
            )
            reasons.append(verdict.reason)
        except Unusable as error:
            reasons.append(str(error))
    winner = keep_ranker(verdict.challenger, contest.standing) if verdict and verdict.accepted else None
    classifies = winner is not None or (contest.standing is not contest.base and has_own_classifier(contest.standing))
    if teaches_ranker(labelled):
        ranked, reason = _ranked(contest, winner or contest.standing, labelled, articles())
        winner = ranked or winner
        reasons.append(reason)
    bundle, reason = winner or (verdict.challenger if verdict else None), "; ".join(reasons)
    summary = {"accepted": winner is not None, "reason": reason, "classifier": classifies or winner is None}
    return Result(bundle and bundle.with_record(verdict=summary), winner is not None, reason)


def has_own_classifier(bundle: Bundle) -> bool:
    """A bundle may be the starting model with only a ranker of the organisation's own."""
    return bool(bundle.record.get("verdict", {}).get("classifier", True))


def _ranked(
    contest: Contest, bundle: Bundle, labelled: Sequence[Labelled], articles: list[Article]
) -> tuple[Bundle | None, str]:
    if not articles:
        return None, "there are no articles for the ranker to learn with"
    sides: dict[bool, list[Labelled]] = {True: [], False: []}
    for row in labelled:
        if row.comment:
            sides[gate.is_held_out(row.comment)].append(row)
    try:
        ranked = challenge_ranker(contest.standing, bundle, sides[False], sides[True], articles, contest.base)
    except Unusable as error:
        return None, str(error)
    return ranked, f"the ranker is {'' if ranked else 'no '}better than {contest.standing.name}'s on held-out cases"
