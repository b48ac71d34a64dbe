"""The genetic algorithm: selection, crossover and mutation, with no gradient and no fitted weight.

Each genome keeps its margin on every comment: its weighted sum, negated where the comment is no complaint. A child
starts from one parent's margins and re-scores only the comments that have a variable on which it differs.
"""

from dataclasses import dataclass
from typing import Any, Final, NamedTuple

import numpy as np

from earful.arrays import Floats, Ints
from earful.compiled import inline, kernel

GENOMES: Final = 50
CHILDREN_A_GENERATION: Final = 25
TOURNAMENT: Final = 4
MUTATIONS_A_CHILD: Final = 2
# The first population: most weights are low, and a few are high.
LOW_WEIGHT: Final = 0.05
HIGH_WEIGHT: Final = 1.5
HIGH_SHARE: Final = 0.02
# A margin this wide costs nothing. Narrower ones cost by the square, and those as far wrong in proportion.
MARGIN: Final = 2.5
_ERASING_SHARE: Final = 0.05


@dataclass(frozen=True)
class Fitness:
    """How well a genome's weighted sums classify the comments: 0 at best, less what its errors and weights cost."""

    signed: Any  # (comments, variables) sparse by column; negative in the rows that are no complaint
    importance: Floats  # (comments,)
    penalties: Floats  # (variables,) for each squared weight, or rare words would be learned by heart

    def of(self, genomes: Floats) -> Any:
        return -self.costs(genomes, self.margins(genomes)) / len(self.importance)

    def margins(self, genomes: Floats) -> Floats:
        return np.ascontiguousarray((self.signed @ genomes.T).T)

    def costs(self, genomes: Floats, margins: Floats) -> Any:
        return _total_losses(margins, self.importance) + (np.square(genomes) * self.penalties).sum(axis=1, dtype=float)


class _Columns(NamedTuple):
    """Variable `v` is had by the comments `comments[bounds[v]:bounds[v + 1]]`."""

    bounds: Ints
    comments: Ints
    signed: Floats  # beside `comments`
    importance: Floats  # beside `comments`
    penalties: Floats
    steps: Floats  # (variables,) a mutation's usual size, smaller for a commoner variable


class Population:
    """The same seed gives the same generations."""

    def __init__(self, fitness: Fitness, seed: int = 0) -> None:
        self._fitness, self._random, signed = fitness, np.random.default_rng(seed), fitness.signed
        bounds, comments = signed.indptr.astype(np.int32), signed.indices.astype(np.int32)
        steps = (1 / np.sqrt(np.diff(bounds) / 8 + 2 * fitness.penalties)).astype(np.float32)
        self._columns = _Columns(bounds, comments, signed.data, fitness.importance[comments], fitness.penalties, steps)
        # One place more than there are genomes: the least fit's, in which the next child is made.
        self.genomes = random_genomes(self._random, GENOMES + 1, signed.shape[1])
        self.rescore()

    @property
    def fitness(self) -> Any:
        """Of the living genomes, best first."""
        return -np.sort(self._costs)[:-1] / self._margins.shape[1]

    @property
    def best(self) -> Floats:
        return np.array(self.genomes[self._costs.argmin()])

    def breed(self, generations: int) -> None:
        children = generations * CHILDREN_A_GENERATION
        _breed(self._columns, self.genomes, self._margins, self._costs, children, self._random)

    def rescore(self) -> None:
        """Call it now and then: rounding errors are inherited too, and selection would favour them."""
        self._margins = self._fitness.margins(self.genomes)
        self._costs = self._fitness.costs(self.genomes, self._margins)


def random_genomes(random: np.random.Generator, genomes: int, variables: int) -> Floats:
    sizes = np.where(random.random((genomes, variables)) < HIGH_SHARE, HIGH_WEIGHT, LOW_WEIGHT)
    return np.asarray(random.normal(0, sizes), np.float32)


@inline
def _loss(margin: Any) -> Any:
    shortfall = max(np.float32(MARGIN) - margin, np.float32(0))
    squared = min(shortfall, np.float32(2 * MARGIN))
    return squared * (shortfall + shortfall - squared) * np.float32(0.25 / MARGIN)


@kernel
def _total_losses(margins: Floats, importance: Floats) -> Any:
    totals = np.zeros(len(margins))
    for genome in range(len(margins)):
        total = 0.0
        for comment in range(margins.shape[1]):
            total += importance[comment] * _loss(margins[genome, comment])
        totals[genome] = total
    return totals


@inline
def _set_gene(columns: _Columns, genome: Floats, margins: Floats, variable: int, weight: float) -> float:
    """Gives the change in the genome's cost."""
    before, change = genome[variable], np.float32(0)
    genome[variable] = weight
    step = genome[variable] - before
    for at in range(np.uint64(columns.bounds[variable]), np.uint64(columns.bounds[variable + 1])):
        comment = np.uint64(columns.comments[at])
        margin = margins[comment]
        margins[comment] = moved = margin + step * columns.signed[at]
        change += columns.importance[at] * (_loss(moved) - _loss(margin))
    return float(change + columns.penalties[variable] * step * (2 * before + step))


@inline
def _selected(costs: Any, vacant: int, random: np.random.Generator) -> int:
    winner = -1
    for _ in range(TOURNAMENT):
        rival = int(random.random() * (len(costs) - 1))
        rival += rival >= vacant
        if winner < 0 or costs[rival] < costs[winner]:
            winner = rival
    return winner


@kernel
def _breed(
    columns: _Columns, genomes: Floats, margins: Floats, costs: Any, children: int, random: np.random.Generator
) -> None:
    """Each child has two tournaments' winners for parents, either's gene at random, and then its mutations."""
    variables = genomes.shape[1]
    # The genes in which the parents differ are few, and are sought eight at a time.
    differs = np.zeros(-(-variables // 8) * 8, np.uint8)
    eights = differs.view(np.uint64)
    for _ in range(children):
        child = int(costs.argmax())
        mother, father = _selected(costs, child, random), _selected(costs, child, random)
        ours, hers, his = genomes[child], genomes[mother], genomes[father]
        our_margins, her_margins, cost = margins[child], margins[mother], costs[mother]
        for variable in range(variables):
            ours[variable], differs[variable] = hers[variable], hers[variable] != his[variable]
        for comment in range(len(our_margins)):
            our_margins[comment] = her_margins[comment]
        for eight in range(len(eights)):
            if eights[eight]:
                for variable in range(8 * eight, 8 * eight + 8):
                    if differs[variable] and random.random() < 0.5:
                        cost += _set_gene(columns, ours, our_margins, variable, his[variable])
        for _ in range(MUTATIONS_A_CHILD):
            variable = int(random.random() * variables)
            size = columns.steps[variable] * 4 ** (1 - 2 * random.random())
            weight = (ours[variable] + size * random.standard_normal()) * (random.random() >= _ERASING_SHARE)
            cost += _set_gene(columns, ours, our_margins, variable, weight)
        costs[child] = cost
