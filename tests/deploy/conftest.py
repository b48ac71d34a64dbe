import shutil

import pytest

from tests.deploy.manifests import new_secrets


@pytest.fixture(scope="session")
def promtool():
    return shutil.which("promtool") or pytest.skip("promtool is not on PATH. Debian's package `prometheus` has it.")


@pytest.fixture
def secrets(tmp_path):
    return new_secrets(tmp_path / "secrets.env")
