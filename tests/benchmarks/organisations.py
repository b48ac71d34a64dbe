"""Many small organisations, trained by two trainer replicas of which one is killed midway, and served by one scorer."""

import argparse
import sys
import time
from collections import Counter

from earful.models.defaults import default_bundle
from tests.benchmarks.installation import Installation, megabytes
from tests.benchmarks.speed.bench import table
from tests.learning.examples import THINGS, labels

LABELS_EACH = 60
PATIENCE_SECONDS = 3000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--organisations", type=int, default=1000)
    orgs = [f"zoo-{number}" for number in range(parser.parse_args().organisations)]
    default_bundle()
    with Installation() as site:
        database = site.use_database()
        trainers = [site.serve("trainer"), site.serve("trainer")]
        scorer = site.serve("scorer")
        idle = megabytes(scorer.process)
        started, peaks, killed_after = time.monotonic(), Counter(), None
        # Each has department names of its own, so a model that reached another organisation would show.
        own = {org: {f"{name}-{org}": things for name, things in THINGS.items()} for org in orgs}
        site.kafka.produce(
            site.topics.feedback, [row for org in orgs for row in labels(org, LABELS_EACH, things=own[org])]
        )
        while len(done := trained(database)) < len(orgs):
            if time.monotonic() - started > PATIENCE_SECONDS:
                sys.exit(f"only {len(done)} organisations were trained")
            for part, children in (("trainer", False), ("worker", True)):
                peaks[part] = max(peaks[part], *(megabytes(one.process, children) for one in trainers))
            if killed_after is None and 2 * len(done) >= len(orgs):
                killed_after = trainers[1].metric("earful_trainings_total")
                trainers.pop().kill()
            time.sleep(1)
        training_seconds = time.monotonic() - started

        text = "The parrot and the owl was dirty and awful"
        site.kafka.produce(site.topics.comments, [{"org": org, "text": text, "historical": True} for org in orgs])
        site.serve("featurizer")
        routed = site.kafka.events(site.topics.routed_pattern, len(orgs), PATIENCE_SECONDS)
        active = {state.name: f"{state.name}@{state.active_version}" for state in done if state.active_version}
        right = sum(it["model"] == active.get(it["org"]) and it["department"] in own[it["org"]] for it in routed)
        outcomes = ", ".join(f"{count:,} {name}" for name, count in Counter(state.outcome for state in done).items())
        rows = [
            ("From the first label to the last model", f"{training_seconds:.0f} s"),
            ("Last jobs' outcomes", outcomes),
            (
                "Jobs by the killed replica, and by the other",
                f"{killed_after or 0:.0f}, {trainers[0].metric('earful_trainings_total'):.0f}",
            ),
            ("Peak memory of a trainer, and of its worker", f"{peaks['trainer']:.0f} MB, {peaks['worker']:.0f} MB"),
            ("Organisations with a model, and routed by it", f"{len(active):,}, {right:,}"),
            ("Scorer's memory before, and after", f"{idle:.0f} MB, {megabytes(scorer.process):.0f} MB"),
            ("Of which counted as models", f"{scorer.metric('earful_models_memory_bytes') / 2**20:.0f} MB"),
            ("Redis's memory", f"{megabytes(site.redis.process):.0f} MB"),
        ]
    table(f"{len(orgs):,} organisations of {LABELS_EACH} labels", ("Measure", "Result"), rows)
    sys.exit(right != len(active) or any(state.outcome == "failed" for state in done))


def trained(database):
    return [
        state
        for state in database.organisations()
        if state.labelled == LABELS_EACH and state.trained_changes == state.label_changes
    ]


if __name__ == "__main__":
    main()
