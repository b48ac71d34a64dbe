import sys
from functools import partial
from pathlib import Path

import pytest


@pytest.fixture
def relay(serve):
    return partial(serve, "relay", command=[sys.executable, str(Path(__file__).with_name("relay.py"))])
