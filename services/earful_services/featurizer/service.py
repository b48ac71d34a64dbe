from earful.events import Comment
from earful.intake.gate import admit
from earful.signatures.featurizer import featurize
from earful.streaming.service import Service
from earful.topics import Topics
from earful_services.featurizer.step import Featurizing


def main() -> None:
    service, topics = Service("featurizer"), Topics.from_settings()
    # Kernels load, or compile, before the group gives this replica any partitions.
    sample = [Comment("Warming up")]
    admit(sample)
    featurize(sample)
    service.consume(Featurizing(topics), topics=[topics.comments])
    service.run()
