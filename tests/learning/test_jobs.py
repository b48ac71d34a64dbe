"""Training jobs as a trainer runs them, without its process and its Kafka."""

import time

import orjson
import pytest
from msgspec.structs import replace

from earful.database import erasure, trainers
from earful.database.chores import take_feedback
from earful.models.bundle import Bundle
from earful.organisations import Organisations
from earful.registry import history, store
from earful.streaming.records import Record
from earful_services.trainer import job, policy
from earful_services.trainer.ledger import Ledger
from earful_services.trainer.policy import TrainerSettings
from tests.database.fixtures import only_sqlite
from tests.learning.examples import THINGS, labels
from tests.registry.examples import bundle

MORE_THINGS = THINGS | {"reptiles": ("python", "gecko", "turtle", "iguana", "cobra")}


class Bench:
    def __init__(self, database, settings_file):
        self.database, self._file = database, settings_file
        self.choose("")

    def choose(self, toml):
        self._file.write_text(toml)
        self.organisations = Organisations(self._file)
        self.ledger = Ledger(self.database, self.organisations, TrainerSettings())

    def hear(self, rows):
        now = int(time.time() * 1000)
        records = [Record("feedback", 0, offset, now, None, orjson.dumps(row)) for offset, row in enumerate(rows)]
        assert take_feedback(self.database, self.organisations, records)[1] == []

    def work(self):
        """Runs the jobs that are due, and gives how each ended."""
        self.ledger.claim(self.ledger.survey()[0])
        return {
            org: job.Job(self.database, org, self.organisations[org], TrainerSettings()).run(self.ledger.trainer)
            for org in self.ledger.survey()[1]
        }

    def active(self, org="zoo"):
        version = history.history(self.database, org).active
        return version and store.load_bundle(self.database, org, version)


@pytest.fixture
def bench(database, tmp_path, monkeypatch):
    monkeypatch.setattr(policy, "QUIET_SECONDS", 0)
    return Bench(database, tmp_path / "organisations.toml")


@pytest.fixture
def zoo(bench):
    bench.hear(labels("zoo", 90))
    assert bench.work() == {"zoo": "accepted"}
    return bench


def test_each_organisation_learns_from_its_own_labels_alone(zoo):
    zoo.hear(labels("farm", 90, things={"barn": THINGS["aviary"], "dairy": THINGS["kitchen"]}))
    assert zoo.work() == {"farm": "accepted"}
    assert (set(zoo.active().departments), set(zoo.active("farm").departments)) == (set(THINGS), {"barn", "dairy"})
    assert history.history(zoo.database, "global").versions == []


@only_sqlite
def test_it_retrains_only_when_enough_is_new(zoo, monkeypatch):
    zoo.hear(labels("zoo", 95))
    assert (zoo.work(), history.history(zoo.database, "zoo").new_labels) == ({}, 5)
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 3601)
    assert list(zoo.work()) == ["zoo"]
    assert zoo.work() == {}


@only_sqlite
def test_an_import_is_left_to_finish_but_not_for_ever(bench, monkeypatch):
    monkeypatch.setattr(policy, "QUIET_SECONDS", 3600)
    bench.hear(labels("zoo", 90))
    assert bench.work() == {}
    monkeypatch.setattr(policy, "LONGEST_WAIT_SECONDS", 0)
    assert bench.work() == {"zoo": "accepted"}


@only_sqlite
def test_a_challenger_trained_on_shuffled_labels_is_refused(zoo):
    zoo.hear(labels("zoo", 200, shuffled=True))
    assert zoo.work() == {"zoo": "refused"}
    assert zoo.active().name == "zoo@1"


def test_a_rollback_is_not_undone_by_the_next_retrain(zoo):
    zoo.hear(labels("zoo", 120, first=90, things=MORE_THINGS))
    assert zoo.work() == {"zoo": "accepted"}
    assert history.roll_back(zoo.database, "zoo") == 1
    history.ask_for_training(zoo.database, "zoo")
    assert (zoo.work(), zoo.active().name) == ({"zoo": "held"}, "zoo@1")
    history.unpin(zoo.database, "zoo")
    assert (zoo.work(), zoo.active().name) == ({"zoo": "accepted"}, "zoo@4")


@only_sqlite
def test_a_change_of_method_takes_effect_with_no_new_labels(zoo):
    zoo.choose('[zoo]\nmethod = "fit"')
    assert (zoo.work(), zoo.active().record["method"]) == ({"zoo": "accepted"}, "fit")
    assert zoo.work() == {}


@only_sqlite
@pytest.mark.parametrize(("org", "ending", "active"), [("zoo", "accepted", 3), ("unlabelled", "skipped", None)])
def test_a_bundle_of_another_signature_version_is_replaced_even_if_pinned(zoo, org, ending, active):
    old = bundle(org)
    history.install(zoo.database, org, Bundle(replace(old.manifest, signature_version=0), old.parts))
    assert zoo.work() == {org: ending}
    assert history.history(zoo.database, org).active == active
    assert zoo.work() == {}


def test_erased_labels_leave_the_active_bundle_at_once_and_the_old_ones_in_time(zoo, monkeypatch):
    erasure.erase_comments(zoo.database, "zoo", ["h-1"])
    assert (zoo.work(), zoo.active().record["data"]["rows"]) == ({"zoo": "accepted"}, 89)
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 86_400 * (store.ERASED_BUNDLE_DAYS + 1))
    zoo.ledger.sweep()
    assert [version.version for version in history.history(zoo.database, "zoo").versions] == [2]
    assert zoo.active().name == "zoo@2"


@only_sqlite
def test_a_job_leaves_nothing_of_an_organisation_erased_while_it_ran(bench, monkeypatch):
    hold = job.hold
    monkeypatch.setattr(job, "hold", lambda *what: (erasure.erase_organisation(bench.database, "zoo"), hold(*what))[1])
    bench.hear(labels("zoo", 90))
    assert bench.work() == {"zoo": "overtaken"}
    assert (history.history(bench.database, "zoo").versions, bench.work()) == ([], {})


def test_a_job_stays_with_its_replica_until_that_goes_silent(bench, monkeypatch):
    bench.hear(labels("zoo", 90))
    other = Ledger(bench.database, bench.organisations, TrainerSettings())
    trainers.beat(bench.database, other.trainer)
    other.claim(other.survey()[0])
    bench.ledger.claim(["zoo", "stranger"])
    assert bench.work() == {}
    monkeypatch.setattr(trainers, "SILENCE_SECONDS", 0)
    assert bench.work() == {"zoo": "accepted"}
