from earful.clock import stamp
from earful.events import DEFAULT_ORG, Comment
from earful.models.bundle import Bundle
from earful.models.model import Model
from earful.organisations import Organisations
from earful.registry.active import ActiveModels
from earful.routing.router import Router
from earful.signatures.featurizer import featurize
from earful.streaming.service import Service
from earful.topics import Topics
from earful_services.scorer.step import Scoring

# A polite letter is read passage by passage, by kernels of its own.
_SAMPLES = ("My bag was lost.", "Thank you, the crew were wonderful. " * 20 + "But you lost my bag.")


def main() -> None:
    service, topics, organisations = Service("scorer"), Topics.from_settings(), Organisations.from_settings()
    models = ActiveModels(_warmed, service.name)
    service.background(models.run)
    service.ready_when(lambda: models.ready)
    service.consume(Scoring(topics, organisations, models), topics=[topics.signatures])
    service.run()


def _warmed(bundle: Bundle) -> Model:
    """A model that has routed once: its kernels are loaded, and one that cannot score is refused before it serves."""
    model = Model(bundle)
    samples = [Comment(text, org=DEFAULT_ORG, received_at=stamp(0)) for text in _SAMPLES]
    Router(Organisations(None)).route(featurize(samples), model)
    return model
