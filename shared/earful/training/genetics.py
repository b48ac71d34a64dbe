"""The genetic algorithm: selection, crossover and mutation, with no gradient and no fitted weight.

Each genome keeps its margin on every comment: its weighted sum, negated where the comment is no complaint. A child
starts from one parent's margins and re-scores only the comments that have a variable on which it differs.
"""

from typing import Any, Final, NamedTuple

import numpy as np

from earful.arrays import Floats, Ints
from earful.compiled import inline, kernel

GENOMES = 50
CHILDREN_A_GENERATION = 25
TOURNAMENT = 2
MUTATIONS_A_CHILD = 1
CROSSOVER_SHARE = 1.0
# The first population: most weights are low, and a few are high.
LOW_WEIGHT: Final = 0.05
HIGH_WEIGHT: Final = 1.5
HIGH_SHARE: Final = 0.02
# Fitness pays this for each squared weight, or rare words would be learned by heart.
WEIGHT_PENALTY = 1.0
# A margin this wide costs nothing. Narrower ones cost by the square, and those as far wrong in proportion.
MARGIN: Final = 2.5
_ERASING_SHARE: Final = 0.05


class Habitat(NamedTuple):
    """Variable `v` is had by the comments `comments[bounds[v]:bounds[v + 1]]`."""

    bounds: Ints
    comments: Ints
    signs: Floats  # beside `comments`: 1 for a complaint, else -1
    steps: Floats  # (variables,) a mutation's usual size, smaller for a commoner variable
    penalty: float


class Population:
    """`matrix` is (comments, variables) of 0 and 1. The same seed gives the same generations."""

    def __init__(self, matrix: Any, complaints: Floats, seed: int = 0) -> None:
        self._random = np.random.default_rng(seed)
        self._signed = (matrix * (2 * complaints - 1)[:, None]).tocsc().astype(np.float32)
        steps = 1 / np.sqrt(np.diff(self._signed.indptr) / 8 + 2 * WEIGHT_PENALTY)
        bounds, comments = self._signed.indptr.astype(np.int32), self._signed.indices.astype(np.int32)
        self._habitat = Habitat(bounds, comments, self._signed.data, steps.astype(np.float32), WEIGHT_PENALTY)
        # One place more than there are genomes: the least fit's, in which the next child is made.
        self.genomes = random_genomes(self._random, GENOMES + 1, matrix.shape[1])
        self._margins = np.empty((GENOMES + 1, matrix.shape[0]), np.float32)
        self._costs = np.empty(GENOMES + 1)
        self._rescore()

    @property
    def fitness(self) -> Any:
        """Of the living genomes, best first: 0 for perfect, less the mean loss and the weights' penalty."""
        return -np.sort(self._costs)[:-1] / self._margins.shape[1]

    @property
    def best(self) -> Floats:
        return np.array(self.genomes[self._costs.argmin()])

    def breed(self, generations: int) -> None:
        _breed(
            self._habitat,
            self.genomes,
            self._margins,
            self._costs,
            generations * CHILDREN_A_GENERATION,
            self._random,
            TOURNAMENT,
            MUTATIONS_A_CHILD,
            CROSSOVER_SHARE,
        )
        # Rounding errors are inherited too, and selection would favour them.
        self._rescore()

    def _rescore(self) -> None:
        self._margins[:] = (self._signed @ self.genomes.T).T
        self._costs[:] = total_losses(self._margins) + WEIGHT_PENALTY * np.square(self.genomes).sum(axis=1, dtype=float)


def random_genomes(random: np.random.Generator, genomes: int, variables: int) -> Floats:
    sizes = np.where(random.random((genomes, variables)) < HIGH_SHARE, HIGH_WEIGHT, LOW_WEIGHT)
    return np.asarray(random.normal(0, sizes), np.float32)


@inline
def _loss(margin: float) -> float:
    shortfall = max(np.float32(MARGIN) - margin, np.float32(0))
    squared = min(shortfall, np.float32(2 * MARGIN))
    return squared * (shortfall + shortfall - squared) * np.float32(0.25 / MARGIN)  # type: ignore[no-any-return]


@kernel
def total_losses(margins: Floats) -> Any:
    totals = np.zeros(len(margins))
    for genome in range(len(margins)):
        for comment in range(margins.shape[1]):
            totals[genome] += _loss(margins[genome, comment])
    return totals


@inline
def _set_gene(habitat: Habitat, genomes: Floats, margins: Floats, child: int, variable: int, weight: float) -> float:
    """Gives the change in the child's cost."""
    before, change = genomes[child, variable], np.float32(0)
    genomes[child, variable] = weight
    step = genomes[child, variable] - before
    for at in range(np.uint64(habitat.bounds[variable]), np.uint64(habitat.bounds[variable + 1])):
        comment = np.uint64(habitat.comments[at])
        margin = margins[child, comment]
        margins[child, comment] = moved = margin + step * habitat.signs[at]
        change += _loss(moved) - _loss(margin)
    return float(change + habitat.penalty * step * (2 * before + step))


@inline
def _selected(costs: Any, vacant: int, random: np.random.Generator, TOURNAMENT: int) -> int:
    winner = -1
    for _ in range(TOURNAMENT):
        rival = int(random.random() * (len(costs) - 1))
        rival += rival >= vacant
        if winner < 0 or costs[rival] < costs[winner]:
            winner = rival
    return winner


@kernel
def _breed(
    habitat: Habitat,
    genomes: Floats,
    margins: Floats,
    costs: Any,
    children: int,
    random: np.random.Generator,
    TOURNAMENT: int,
    MUTATIONS_A_CHILD: int,
    CROSSOVER_SHARE: float,
) -> None:
    variables = genomes.shape[1]
    # The genes in which the parents differ are few, and are sought eight at a time.
    differs = np.zeros(-(-variables // 8) * 8, np.uint8)
    eights = differs.view(np.uint64)
    for _ in range(children):
        child = int(costs.argmax())
        mother, father = _selected(costs, child, random, TOURNAMENT), _selected(costs, child, random, TOURNAMENT)
        ours, hers, his = genomes[child], genomes[mother], genomes[father]
        for variable in range(variables):
            ours[variable], differs[variable] = hers[variable], hers[variable] != his[variable]
        our_margins, her_margins = margins[child], margins[mother]
        for comment in range(len(our_margins)):
            our_margins[comment] = her_margins[comment]
        cost = costs[mother]
        for eight in range(len(eights) if random.random() < CROSSOVER_SHARE else 0):
            if eights[eight]:
                for variable in range(8 * eight, 8 * eight + 8):
                    if differs[variable] and random.random() < 0.5:
                        cost += _set_gene(habitat, genomes, margins, child, variable, his[variable])
        for _ in range(MUTATIONS_A_CHILD):
            variable = int(random.random() * variables)
            weight = ours[variable] + habitat.steps[variable] * random.standard_normal() * 4 ** (
                1 - 2 * random.random()
            )
            cost += _set_gene(habitat, genomes, margins, child, variable, weight * (random.random() >= _ERASING_SHARE))
        costs[child] = cost
