"""A routed comment as people's feedback leaves it."""

import numpy as np
from msgspec.structs import replace

from earful.events import AUTOMATED, FIXED_ROUTES, REVIEW, Feedback, Routed
from earful.organisations import Organisation
from earful.routing.policy import Policy, Verdicts
from earful.signatures.featurizer import featurize


def corrected(routed: Routed, feedback: Feedback, organisation: Organisation) -> Routed | None:
    """The next revision, or None if the feedback leaves the comment where it is. Historical comments never move."""
    says_kind = feedback.complaint is not None or feedback.compliment is not None
    if routed.comment.historical or not (says_kind or feedback.department):
        return None
    # Calling it a compliment, with no word on the other label, overrules the model's "complaint".
    complaint = routed.complaint and not feedback.compliment if feedback.complaint is None else feedback.complaint
    compliment = routed.compliment if feedback.compliment is None else feedback.compliment
    department = feedback.department or routed.department
    # Naming only a department hands the comment to it, unless the comment has a place of its own.
    handed_over = not says_kind and (routed.route == REVIEW or routed.route not in FIXED_ROUTES)
    if routed.route == AUTOMATED and not (feedback.complaint or feedback.compliment):
        return None

    known = bool(feedback.department) or routed.department_score >= 0.5
    flags = np.array([[complaint], [compliment], [True], [known]])
    policy = Policy(replace(organisation, route_questions=True) if handed_over else organisation)
    verdicts = Verdicts(flags[0], flags[1] & (not handed_over), [department], np.zeros(1, np.int64), flags[2], flags[3])
    decisions = policy.decide(featurize([replace(routed.comment, automated=False)]), verdicts)
    if decisions.routes[0] == routed.route:
        return None
    others = [suggestion for suggestion in routed.suggestions if suggestion != department]
    return replace(
        routed,
        complaint=complaint,
        complaint_score=routed.complaint_score if complaint == routed.complaint else float(complaint),
        compliment=compliment,
        department=department,
        department_score=1.0 if feedback.department else routed.department_score,
        suggestions=(department, *others)[: len(routed.suggestions)],
        topics=routed.topics if feedback.topics is None else feedback.topics,
        route=decisions.routes[0],
        priority=decisions.priorities[0],
        due=decisions.dues[0],
        response="none" if routed.comment.automated else decisions.responses[0],
        revision=routed.revision + 1,
        decided_by=feedback.labeller or "feedback",
        previous_route=routed.route,
    )
