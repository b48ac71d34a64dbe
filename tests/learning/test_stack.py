"""From a file of labels to routed comments, on a running stack, with no restart."""

import json
import time

import pytest

from earful.topics import Topics
from tests import corpora
from tests.clients import Kafka
from tests.processes import Stack
from tests.servers import eventually

TRAINING_SECONDS = 800
POLL_SECONDS = 5


@corpora.needs_shared
@pytest.mark.timeout(3 * TRAINING_SECONDS)
def test_an_imported_history_leads_to_the_airlines_own_model_with_evolve_and_with_fit(tmp_path):
    choices, topics = tmp_path / "organisations.toml", Topics("earful")
    choices.write_text('[airline]\nmethod = "evolve"')
    cases = corpora.records("airline", "test")[:500]
    with Stack(tmp_path / "state", EARFUL_ORGANISATIONS=str(choices)) as stack:
        kafka = Kafka(stack.settings["EARFUL_KAFKA"])

        def routed_with(model):
            """The test comments, sent again until the scorer has swapped."""
            batch = str(len(kafka.consume(topics.comments)))
            sent = [{"org": "airline", "id": f"{batch} {n}", "text": it["text"]} for n, it in enumerate(cases)]
            kafka.produce(topics.comments, sent)
            events = kafka.events(topics.routed_pattern, int(batch) + len(sent))
            by_id = {event["id"]: event for event in events if event["model"] == model}
            return all(it["id"] in by_id for it in sent) and [by_id[it["id"]] for it in sent]

        assert stack.run("feedback", corpora.path("airline", "train")).returncode == 0
        for method in ("evolve", "fit"):
            choices.write_text(f'[airline]\nmethod = "{method}"')

            def active(method=method):
                time.sleep(POLL_SECONDS)
                shown = stack.run("models", "show", "airline")
                return not shown.returncode and (it := json.loads(shown.stdout))["method"] == method and it

            model = eventually(active, TRAINING_SECONDS)
            assert ("fitness" in model["record"]["learners"].get("evolve", {})) == (method == "evolve")
            events = eventually(lambda model=model: routed_with(model["model"]))
            right = sum(event["complaint"] == case["complaint"] for event, case in zip(events, cases, strict=True))
            print(model["model"], method, model["created"], right / len(cases))
            assert right / len(cases) > 0.8
