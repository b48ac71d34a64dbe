"""What a network learns from: an organisation's labels, and beside them the starter corpus's."""

from dataclasses import dataclass, replace
from typing import Final

import numpy as np
from scipy.linalg import block_diag

from earful.arrays import Floats, Ints, Longs
from earful.models.outputs import FIRST_DEPARTMENT
from earful.models.vectors import Vectors
from earful.organisations import Organisation
from earful.training.consensus import consensus, examples_of, wording
from earful.training.examples import Examples
from earful.training.starter import starter_corpus

# The starter corpus's departments and topics count this much beside its complaints and compliments.
STARTER_SUBJECT_WEIGHT: Final = 0.15
MOST_REPEATS: Final = 5


@dataclass(frozen=True)
class Lessons:
    """The organisation's comments and outputs come first, and the starter corpus's, if any, after them."""

    texts: list[Ints]  # the pieces of each comment
    targets: Floats  # (comments, outputs) from 0 to 1
    weights: Floats  # (comments, outputs) 0 where there is no label
    departments: slice
    topics: slice
    borrowed: int = 0  # comments that are not the organisation's

    @classmethod
    def of(cls, examples: Examples, vectors: Vectors) -> "Lessons":
        """Where labellers disagreed, a complaint or a compliment is taught as that much less certain."""
        targets, heads = examples.targets.copy(), examples.outputs.heads
        targets[:, :FIRST_DEPARTMENT] = 0.5 + (targets[:, :FIRST_DEPARTMENT] - 0.5) * examples.agreement[:, None]
        texts = vectors.cut(examples.signatures).by_comment()
        return cls(texts, targets, examples.known.astype(np.float32), heads["department"], heads["topics"])

    def with_starter(self, examples: Examples, vectors: Vectors) -> "Lessons":
        """The starter corpus teaches the filters how people complain, through outputs of its own.

        So it cannot overrule the organisation's idea of a complaint.
        """
        own = set(map(wording, examples.signatures.comments))
        rest = [row for row in starter_corpus() if row.comment and wording(row.comment) not in own]
        if not rest:
            return self
        starter = Lessons.of(examples_of(consensus(rest), Organisation()), vectors)
        starter.weights[:, FIRST_DEPARTMENT:] *= STARTER_SUBJECT_WEIGHT
        targets, weights = block_diag(self.targets, starter.targets), block_diag(self.weights, starter.weights)
        return replace(
            self, texts=self.texts + starter.texts, targets=targets, weights=weights, borrowed=len(starter.texts)
        )

    def with_made_up(self, texts: list[Ints], chances: Floats) -> "Lessons":
        """`chances` are a teacher's, for the organisation's own outputs. Those that have no label are not taught."""
        targets = np.pad(chances, [(0, 0), (0, self.targets.shape[1] - chances.shape[1])])
        labelled = self.weights[: len(self.texts) - self.borrowed].max(axis=0)
        return replace(
            self,
            texts=self.texts + texts,
            targets=np.vstack([self.targets, targets]),
            weights=np.vstack([self.weights, np.broadcast_to(labelled, targets.shape)]),
            borrowed=self.borrowed + len(texts),
        )

    def mixed(self, own: Longs) -> Longs:
        """The rows of one epoch. A few of the organisation's are repeated, so as not to be drowned."""
        repeats = np.clip(round(self.borrowed / len(own) / 1.5), 1, MOST_REPEATS)
        return np.append(np.tile(own, repeats), np.arange(len(self.texts) - self.borrowed, len(self.texts)))
