"""The `evolve` method: a complaint model bred by a genetic algorithm."""

from typing import Any, Final

import numpy as np

from earful.arrays import Floats
from earful.models.genome import Variables
from earful.models.outputs import COMPLAINT
from earful.training import genetics
from earful.training.emphasis import emphases
from earful.training.examples import Examples, Learned, Progress
from earful.training.variables import chosen_variables, indicators

LEAST_GENERATIONS: Final = 20_000
GENERATIONS_A_VARIABLE: Final = 6
WEIGHT_PENALTY: Final = 1.5
# An interaction mostly says what its two words said already, so its weight costs this many times more.
INTERACTION_PENALTY: Final = 5.0
CURVE_POINTS: Final = 60
# A generation's cost grows with the comments, so a larger corpus is sampled.
MAX_COMMENTS: Final = 30_000


def learn(examples: Examples, progress: Progress, /) -> Learned | None:
    """Breeds twice: without the first fold, to see how such a genome does on it, and then on everything."""
    labelled = np.flatnonzero(examples.known[:, COMPLAINT])
    labelled = np.sort(np.random.default_rng(0).permutation(labelled)[:MAX_COMMENTS])
    trial = labelled[examples.folds[labelled] != 0]
    if len(np.unique(examples.targets[trial, COMPLAINT])) < 2:
        return None
    variables, genome, _ = evolved(examples.take(trial), "Evolving, to validate", progress)
    held_out, validated = np.zeros_like(examples.targets), examples.folds == 0
    held_out[validated, COMPLAINT] = indicators(variables, examples.signatures.take(np.flatnonzero(validated))) @ genome
    variables, genome, curve = evolved(examples.take(labelled), "Evolving", progress)
    notes: dict[str, object] = {
        "comments": len(labelled),
        "genomes": genetics.GENOMES,
        "generations": curve["generation"][-1],
        "variables": len(variables),
        "interactions": len(variables.interactions),
        "fitness": curve,
    }
    return Learned(variables.part(genome), np.arange(len(examples.outputs)) == COMPLAINT, held_out, validated, notes)


def evolved(examples: Examples, stage: str, progress: Progress) -> tuple[Variables, Floats, dict[str, list[Any]]]:
    """The variables, the fittest genome, and the fitness curve, whose points are closest where it climbs fastest."""
    variables = chosen_variables(examples)
    population = genetics.Population(fitness_of(variables, examples))
    last = max(LEAST_GENERATIONS, GENERATIONS_A_VARIABLE * len(variables))
    marks = np.rint(np.linspace(0, 1, CURVE_POINTS) ** 2 * last).astype(int)
    curve: dict[str, list[Any]] = {"generation": marks.tolist(), "best": [], "mean": []}
    for mark, generations in zip(marks.tolist(), np.diff(marks, prepend=0).tolist(), strict=True):
        population.breed(generations)
        population.rescore()
        curve["best"].append(round(float(population.fitness[0]), 5))
        curve["mean"].append(round(float(population.fitness.mean()), 5))
        progress(stage, mark / last)
    return variables, population.best, curve


def fitness_of(variables: Variables, examples: Examples) -> genetics.Fitness:
    """An ambiguous comment matters less, and a long one needs a larger sum for the same margin."""
    matrix, complaints = indicators(variables, examples.signatures), examples.targets[:, [COMPLAINT]]
    lengths = np.diff(examples.signatures.offsets)[:, None] + 3
    signed = (matrix * ((2 * complaints - 1) * np.sqrt(lengths.mean() / lengths))).tocsc().astype(np.float32)
    penalties = WEIGHT_PENALTY / emphases(matrix, complaints, np.ones(len(examples), np.bool_), False)[:, 0] ** 2
    penalties[len(variables.word_keys) :][: len(variables.interactions)] *= INTERACTION_PENALTY
    importance = examples.agreement**2
    return genetics.Fitness(signed, importance / max(importance.mean(), np.float32(1e-3)), penalties)
