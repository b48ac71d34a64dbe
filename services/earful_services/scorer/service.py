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
    sample = Comment("My bag was lost.", org=DEFAULT_ORG, received_at=stamp(0))
    Router(Organisations(None)).route(featurize([sample]), model)
    return model
