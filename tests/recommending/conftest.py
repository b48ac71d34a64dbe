import pytest

from earful.models.defaults import default_bundle
from earful.recommending.ranker import Ranker


@pytest.fixture(scope="session")
def base():
    return default_bundle()


@pytest.fixture(scope="session")
def ranker(base):
    return Ranker(base)


@pytest.fixture
def needs_vectors(ranker):
    if not ranker.glossary.relatives.size:
        pytest.skip("the pretrained word vectors could not be had")
