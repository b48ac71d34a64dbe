"""Route, priority, due time and response, from what a comment is taken to be: by a model or by a person."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from earful.arrays import Bools, Longs
from earful.clock import hours_after
from earful.events import AUTOMATED, COMPLIMENTS, FIXED_ROUTES, GENERAL, REVIEW, Priority, Response
from earful.organisations import Organisation
from earful.routing.priorities import HIGH, PRIORITIES, Priorities
from earful.signatures.batch import Signatures
from earful.topics import department_route

_RESPONSES = np.array(["none", "thank_you", "acknowledge", "follow_up"], object)
_PRIORITIES = np.array(PRIORITIES, object)
_COMPLIMENTS, _GENERAL, _REVIEW, _AUTOMATED = (
    FIXED_ROUTES.index(route) - len(FIXED_ROUTES) for route in (COMPLIMENTS, GENERAL, REVIEW, AUTOMATED)
)


class Verdicts(NamedTuple):
    """What each comment of a batch is taken to be. `department` indexes `labels`."""

    complaint: Bools
    compliment: Bools
    labels: Sequence[str]
    department: Longs
    sure: Bools
    sure_of_department: Bools


class Decisions(NamedTuple):
    departments: list[str]
    routes: list[str]
    priorities: list[Priority]
    dues: list[str]
    responses: list[Response]


class Policy:
    def __init__(self, organisation: Organisation) -> None:
        self.organisation = organisation
        self._priorities = Priorities(organisation)
        self._due_hours = np.array([getattr(organisation.due_hours, priority) for priority in PRIORITIES], object)

    def decide(self, signatures: Signatures, verdicts: Verdicts) -> Decisions:
        """Every comment must have its `received_at`, from which its due time counts."""
        comments = signatures.comments
        complaint, compliment, labels, department, sure, sure_of_department = verdicts
        automated = np.frombuffer(bytes([comment.automated for comment in comments]), np.bool_)
        historical = np.frombuffer(bytes([comment.historical for comment in comments]), np.bool_)

        neither = np.where(sure_of_department, department, _GENERAL) if self.organisation.route_questions else _GENERAL
        route = np.where(complaint, department, np.where(compliment, _COMPLIMENTS, neither))
        route[~sure] = _REVIEW
        route[automated] = _AUTOMATED

        departments = np.array(labels, object)[department].tolist()
        exempt = automated | (route == _COMPLIMENTS)
        ranks = self._priorities.ranks(signatures, departments, complaint | ~sure, exempt)
        # Thanks for "kind words" would offend someone who was angry, so they wait until a person has looked.
        response = np.where(complaint, 2 + (ranks <= HIGH), compliment & sure)
        response[automated | historical] = 0
        return Decisions(
            departments,
            np.array([*map(department_route, labels), *FIXED_ROUTES], object)[route].tolist(),
            _PRIORITIES[ranks].tolist(),
            list(map(hours_after, [comment.received_at for comment in comments], self._due_hours[ranks].tolist())),
            _RESPONSES[response].tolist(),
        )
