"""What every learner is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final, Protocol

from earful.arrays import Bools, Floats, Ints, Longs
from earful.models.outputs import Outputs
from earful.models.parts import Part
from earful.organisations import Organisation
from earful.signatures.batch import Signatures

FOLDS: Final = 5

# Is told the name of a stage, and the share of that stage that is done.
Progress = Callable[[str, float], None]


def silent(stage: str, done: float) -> None:
    """Progress that nobody watches."""


@dataclass(frozen=True)
class Examples:
    """One organisation's comments, each once, with the labellers' consensus."""

    signatures: Signatures
    outputs: Outputs
    targets: Floats  # (comments, outputs) 0 or 1
    known: Bools  # (comments, outputs) a head's outputs are known or unknown together
    agreement: Floats  # (comments,) from 0 to 1: how far the labellers agreed
    folds: Ints  # (comments,) below FOLDS; comments with the same words share one
    organisation: Organisation

    def __len__(self) -> int:
        return len(self.signatures)

    def take(self, rows: Ints | Longs) -> "Examples":
        labels = self.targets[rows], self.known[rows], self.agreement[rows], self.folds[rows]
        return Examples(self.signatures.take(rows), self.outputs, *labels, self.organisation)


@dataclass(frozen=True)
class Learned:
    """A scoring part with the examples' outputs, trained on all of them, and an honest preview of how it scores."""

    part: Part
    speaks: Bools  # (outputs,) those that it learned
    held_out: Floats  # (comments, outputs) logits from a model that did not train on the comment
    validated: Bools  # (comments,) the rows of `held_out` that are filled: whole folds, from fold 0 up
    notes: dict[str, object]  # JSON, for the bundle's record
    # Gives the part with further outputs, which imitate these (comments, outputs) probabilities.
    widened: Callable[[Floats], Part] | None = None


class Learner(Protocol):
    def __call__(self, examples: Examples, progress: Progress, /) -> Learned | None:
        """The same examples give the same part. Gives None if they hold nothing that this learner can learn."""
