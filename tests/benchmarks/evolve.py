"""Evolution beside a fitted model and beside DEAP, all on the same variables: airline complaints.

DEAP gets the same first population and the same fitness function, and its own selection, crossover and mutation.
"""

import array
import random
import time

import click
import numpy as np
from deap import algorithms, base, creator, tools
from sklearn.linear_model import LogisticRegression

from earful.organisations import Organisation
from earful.training import evolve, genetics
from earful.training.consensus import consensus, examples_of
from earful.training.examples import silent
from earful.training.variables import chosen_variables, indicators
from tests import corpora

# The peer's settings, as (genes mutated a child, their spread). It runs with each, and its best is the one compared.
DEAP_MUTATIONS = ((2, 0.5), (10, 0.3), (50, 0.1))


def deap_progress(fitness, first, genes, spread, seconds):
    """The CPU time so far and the best genome, after each generation."""
    random.seed(0)
    toolbox = base.Toolbox()
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=spread, indpb=genes / first.shape[1])
    toolbox.register("clone", lambda genome: creator.Genome(genome))
    population, offspring, spent = [], [creator.Genome(genome.tobytes()) for genome in first], 0
    while spent < seconds:
        start = time.process_time()
        for genome, value in zip(offspring, fitness.of(np.array(offspring)), strict=True):
            genome.fitness.values = (value,)
        population = tools.selBest(population + offspring, genetics.GENOMES)
        parents = tools.selTournament(population, genetics.CHILDREN_A_GENERATION, genetics.TOURNAMENT)
        offspring = algorithms.varAnd(parents, toolbox, cxpb=1, mutpb=1)
        spent += time.process_time() - start
        yield spent, np.array(population[0])


def earful_progress(fitness, generations):
    start = time.process_time()
    population = genetics.Population(fitness)
    spent = time.process_time() - start
    for _ in range(generations // 20):
        start = time.process_time()
        population.breed(20)
        spent += time.process_time() - start
        yield spent, population.best


@click.command(help=__doc__)
@click.option("--peer-seconds", default=60, show_default=True, help="CPU time for each of DEAP's runs.")
def main(peer_seconds):
    train, test = (examples_of(consensus(corpora.labelled("airline", it)), Organisation()) for it in ("train", "test"))
    variables = chosen_variables(train)
    fitness, unseen = evolve.fitness_of(variables, train), indicators(variables, test.signatures)
    genetics.Population(fitness).breed(1)

    def accuracy(genome):
        return ((unseen @ genome >= 0) == test.targets[:, 0]).mean()

    start = time.process_time()
    _, genome, curve = evolve.evolved(train, "", silent)
    generations = curve["generation"][-1]
    print(f"{len(variables):,} variables, {genetics.GENOMES} genomes, {generations:,} generations")
    print(f"Evolved: accuracy {accuracy(genome):.4f} in {time.process_time() - start:.1f} CPU s")

    scales, signs = (2 * fitness.penalties) ** -0.5, 2 * train.targets[:, 0] - 1
    fitted = LogisticRegression(fit_intercept=False, max_iter=1000)
    fitted.fit((fitness.signed * signs[:, None] * scales).tocsr(), signs, sample_weight=fitness.importance)
    print(f"Fitted by scikit-learn, with the same penalties: accuracy {accuracy(fitted.coef_[0] * scales):.4f}")

    creator.create("Fitness", base.Fitness, weights=(1.0,))
    creator.create("Genome", array.array, typecode="f", fitness=creator.Fitness)
    ours = [(spent, accuracy(genome)) for spent, genome in earful_progress(fitness, generations)]
    first = genetics.Population(fitness).genomes[: genetics.GENOMES]
    for genes, spread in DEAP_MUTATIONS:
        theirs = [(spent, accuracy(it)) for spent, it in deap_progress(fitness, first, genes, spread, peer_seconds)]
        their_time, best = max(theirs, key=lambda point: point[1])
        our_time = next((spent for spent, reached in ours if reached >= best), None)
        race = f"after {our_time:.2f} s, {their_time / our_time:.0f}x sooner" if our_time else "never"
        print(f"DEAP, {genes} genes by {spread}: best {best:.4f} after {their_time:.0f} s. Earful reaches it {race}")


if __name__ == "__main__":
    main()
