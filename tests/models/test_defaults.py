import pytest

from earful.errors import Misconfigured
from earful.models.bundle import Bundle
from earful.models.defaults import default_bundle
from earful.organisations import Organisation
from earful.training.train import train
from tests.training.shop import scored, shop, shop_bundle


def test_an_organisation_that_describes_nothing_is_on_the_global_model():
    assert default_bundle("shop", Organisation(learn_fields=("tier",))) is default_bundle()
    assert default_bundle().org == "global"
    assert all(part.shared for part in default_bundle().parts)


def test_an_organisation_that_describes_its_departments_gets_them():
    described = Organisation(departments={"bakery": "Bread, cakes and pastries.", "garden": "Plants, seeds, spades."})
    bundle = default_bundle("shop", described)
    assert bundle.departments[scored(bundle, "the loaf was stale").departments.argmax()] == "bakery"


def test_an_operator_can_supply_the_global_model(tmp_path, monkeypatch):
    trained = train(shop(100), "global", Organisation(), "fit", None)
    trained.save(tmp_path / "global.bundle")
    monkeypatch.setenv("EARFUL_GLOBAL_MODEL", str(tmp_path / "global.bundle"))
    assert default_bundle().name == trained.name


@pytest.mark.parametrize("content", [lambda: b"nonsense", lambda: Bundle.to_bytes(shop_bundle())])
def test_a_corrupt_file_or_one_organisations_model_cannot_be_the_global_one(tmp_path, monkeypatch, content):
    (tmp_path / "global.bundle").write_bytes(content())
    monkeypatch.setenv("EARFUL_GLOBAL_MODEL", str(tmp_path / "global.bundle"))
    with pytest.raises(Misconfigured, match="EARFUL_GLOBAL_MODEL"):
        default_bundle()
