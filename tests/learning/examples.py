"""A small history that is easy to learn from, for departments that the global model has never heard of."""

import random

from earful.registry.history import history
from tests.servers import eventually

THINGS = {
    "aviary": ("parrot", "falcon", "owl", "feathers", "nest"),
    "aquarium": ("shark", "octopus", "coral", "tank", "eel"),
    "kitchen": ("sandwich", "soup", "coffee", "pastry", "salad"),
}
_FILLERS = "today yesterday again really during our visit with children this morning afternoon weekend".split()  # noqa: SIM905
_FAULTS = ("was dirty and awful", "was a terrible disappointment", "was missing and nobody cared")


def labels(org, count, *, first=0, things=THINGS, shuffled=False):
    """Feedback as it stands on its topic."""
    rows = []
    for number in range(first, first + count):
        chance = random.Random(f"{org} {number}")
        department = chance.choice(list(things))
        words = f"{' and the '.join(chance.sample(things[department], 2))} {chance.choice(_FAULTS)}"
        text = f"The {words} {' '.join(chance.sample(_FILLERS, 4))}"
        label = chance.choice(list(things)) if shuffled else department
        rows.append({"org": org, "id": f"h-{number}", "text": text, "department": label, "complaint": True})
    return rows


def settled(database, org, labelled):
    """The organisation's history, once that many labelled comments are stored and a job has dealt with them all."""

    def done():
        past = history(database, org)
        return past.labelled == labelled and not past.new_labels and not past.training and past

    return eventually(done, 600, f"{org} to be trained")
