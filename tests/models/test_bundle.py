import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from earful.errors import Unusable
from earful.models.bundle import Bundle
from earful.models.defaults import default_bundle
from earful.models.model import Model
from earful.models.parts import Part
from tests.training.shop import chances, fitted, scored, shop, shop_bundle


def test_a_saved_bundle_scores_the_same_under_the_same_name(tmp_path):
    shop_bundle().save(tmp_path / "shop.bundle")
    loaded = Bundle.load(tmp_path / "shop.bundle")
    assert loaded.name == shop_bundle().name
    assert np.array_equal(*(chances(scored(it, "the cake was awful")) for it in (loaded, shop_bundle())))


def test_the_same_labels_give_the_same_bytes_and_other_labels_another_version():
    assert fitted(shop(300)).to_bytes() == shop_bundle().to_bytes()
    assert fitted(shop(299)).version != shop_bundle().version


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_a_damaged_bundle_is_refused_or_is_still_the_same_model(where, bits, cut):
    content = bytearray(shop_bundle().to_bytes())
    at = int(where**3 * len(content))
    content[at] ^= bits
    try:
        loaded = Bundle.from_bytes(bytes(content[:at] if cut else content))
    except Unusable:
        return
    assert loaded.to_bytes() == shop_bundle().to_bytes()


@pytest.mark.parametrize("version", ["signature", "format"])
def test_a_bundle_of_another_version_says_so(version):
    other = Bundle(replace(shop_bundle().manifest, **{f"{version}_version": 99}), shop_bundle().parts)
    with pytest.raises(Unusable, match=f"needs {version} version 99"):
        Bundle.from_bytes(other.to_bytes())


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(Unusable, match="nowhere"):
        Bundle.load(tmp_path / "nowhere")


@pytest.mark.parametrize("fault", ["kind", "table", "member"])
def test_a_bundle_whose_pieces_do_not_fit_is_refused_before_it_scores(fault):
    bundle = shop_bundle()
    part, (member,) = bundle.part("linear"), bundle.manifest.members
    arrays = dict(part.arrays) | ({"word_rows": part.arrays["word_rows"][:3]} if fault == "table" else {})
    part = Part("future" if fault == "kind" else part.kind, part.meta, arrays)
    member = replace(member, part=part.digest, weights=member.weights[: -1 if fault == "member" else None])
    with pytest.raises(Unusable):
        Model(Bundle.of(replace(bundle.manifest, members=(member,)), [bundle.part("vocabulary"), part]))


def test_an_organisation_stores_only_its_own_parts_and_holds_the_global_ones_once():
    base = default_bundle()
    bundle = fitted(shop(60, heads=["department"]), base)
    own, shared = bundle.split()
    assert set(shared) <= {part.digest for part in base.parts}
    assert len(own) < 100_000
    assert Model(bundle).nbytes < 200_000
    joined = Bundle.join(own, shared.get)
    assert all(any(part is it for it in base.parts) for part in joined.parts if part.shared)


def test_a_shared_part_that_cannot_be_fetched_is_reported():
    bundle = shop_bundle().with_part(Part("ranker", {}, {"weights": np.arange(3.0)}, shared=True))
    with pytest.raises(Unusable, match="missing"):
        Bundle.join(bundle.split()[0], lambda digest: None)
