import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earful import organisations
from earful.errors import Misconfigured, Unusable
from earful.events import FIXED_ROUTES
from earful.organisations import Organisation, Organisations
from earful.topics import Topics, check_org, department_route


def test_the_example_in_the_docs_is_a_valid_file(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "organisations.md").read_text(encoding="utf-8")
    (tmp_path / "file").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1], encoding="utf-8")
    read = Organisations(tmp_path / "file")
    assert read["airline"].priorities[0].priority == "urgent"
    assert len(read["clinic"].described_topics()) >= 12
    assert read["another"] == Organisation()


def test_edits_take_effect_and_a_broken_edit_does_not(tmp_path, monkeypatch):
    monkeypatch.setattr(organisations, "RELOAD_SECONDS", -1)
    path = tmp_path / "organisations.toml"
    path.write_text("[airline]\nmethod = 'fit'")
    read = Organisations(path)
    path.write_text("[airline]\nmethod = 'evolve'")
    assert read["airline"].method == "evolve"
    path.write_text("[airline]\nmethod = ")
    assert read["airline"].method == "evolve"


@pytest.mark.parametrize(
    ("text", "cause"),
    [("[airline]\nmethd = 'fit'", "methd"), ("[Air_Line]", "lower-case"), ("[a]\ndue_hours.high = 0", "due_hours")],
)
def test_a_wrong_file_stops_the_start_and_names_the_cause(tmp_path, text, cause):
    (tmp_path / "file").write_text(text)
    with pytest.raises(Misconfigured, match=cause):
        Organisations(tmp_path / "file")


@pytest.mark.parametrize("org", ["global", "a.b", "a_b", "A", "", "a\n", "a" * 65])
def test_names_that_could_clash_are_refused(org):
    with pytest.raises(Unusable):
        check_org(org)


@settings(derandomize=True)
@given(st.sets(st.text("aA ._-é", min_size=1, max_size=4) | st.text(min_size=1) | st.sampled_from(FIXED_ROUTES)))
def test_every_department_has_a_legal_topic_of_its_own(departments):
    routes = [*map(department_route, departments), *FIXED_ROUTES]
    names = [Topics("earful").routed("o" * 64, route) for route in routes]
    assert all(re.fullmatch(r"earful\.routed\.o{64}\.[a-z0-9_-]{1,170}", name) for name in names)
    assert len(set(names)) == len(routes)
