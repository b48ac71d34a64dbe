import random

import numpy as np

from earful.signatures.hashing import word_hash
from earful.training.evolve import fitness_of
from earful.training.genetics import Population, random_genomes
from earful.training.variables import chosen_variables
from tests.training.shop import PADDING, examples, fitted, row, scored, shop, shop_bundle


def test_the_variables_keep_negations_and_drop_rare_and_very_common_words():
    rows = [*shop(50), *(row(f"not {it} never good", complaint=True) for it in ("quite", "again", "xylophone"))]
    keys = chosen_variables(examples(rows)).word_keys.tolist()
    assert [word_hash(word) in keys for word in ("not", "never", "the", "xylophone")] == [True, True, False, False]


def test_the_first_population_has_mostly_low_weights_and_a_few_high():
    sizes = np.abs(random_genomes(np.random.default_rng(0), 50, 1000))
    assert (sizes < 0.2).mean() > 0.95 and 0.005 < (sizes > 0.5).mean() < 0.05


def test_re_scoring_only_what_changed_gives_the_fitness_of_scoring_everything():
    given = examples(shop(200))
    fitness = fitness_of(chosen_variables(given), given)
    population = Population(fitness)
    before = population.fitness[0]
    population.breed(300)
    np.testing.assert_allclose(population.fitness, np.sort(fitness.of(population.genomes))[:0:-1], atol=1e-4)
    assert population.fitness[0] > before / 2
    other = Population(fitness, seed=1)
    other.breed(300)
    assert other.best.tolist() != population.best.tolist()


def test_evolution_finds_two_words_that_matter_only_together():
    chance, rows = random.Random(0), []
    for number in range(600):
        thing, place = chance.choice(["baggage", "meal"]), chance.choice(["JFK", "LHR"])
        text = f"{thing} {' '.join(chance.sample(PADDING, 3))} {place}"
        rows.append(row(text, str(number), complaint=(thing == "baggage") == (place == "JFK")))
    bundle = fitted(rows, shop_bundle(), "evolve")
    scores = scored(bundle, "JFK today baggage", "LHR today baggage", "JFK today meal")
    assert (scores.complaint >= 0.5).tolist() == [True, False, False]
    assert "baggage & jfk" in scores.reasons[0]
    assert list(bundle.record["heads"]["complaint"]["weights"]) == ["evolve"]
    evolved = bundle.record["learners"]["evolve"]
    assert evolved["genomes"] >= 50 and evolved["generations"] >= 20_000
    assert np.diff(evolved["fitness"]["best"]).min() > -1e-4
