import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from earful.database import queues, rotation
from earful.database.connection import Database
from earful.database.recommendations import store_recommendations
from earful.database.retention import DAY_SECONDS, Retention, expire
from earful.database.schema import comments, metadata
from earful.encryption import MasterKeys, new_key
from earful.errors import Misconfigured, Unusable
from earful.events import Recommendation, Recommended
from earful_services.cli.main import main
from tests.database.examples import earful, feedback, lessons, many, owed, routed, store, stored

PERSONAL = {"sender": "zoe@example.com", "mileage_account": "00123456", "employees": ("Quentin",)}


def dump(database):
    return repr([database.rows(table.select()) for table in metadata.tables.values()])


@pytest.fixture
def history(database):
    """Everything that was sent, in case it is to be replayed."""
    sent = [
        routed("zoe-live", "Xylophone crushed", comment=PERSONAL),
        feedback("zoe-live", department="delays", labeller="labeller-ana"),
        feedback("zoe-old", text="Xylophone late", comment=PERSONAL, complaint=True),
        routed("other", comment={"mileage_account": "999"}),
        feedback("other", complaint=True),
        routed("zoe-live", "A clinic's own", org="clinic", comment=PERSONAL),
    ]
    for event in sent:
        store(database, event)
    with database.writing("airline") as scope:
        store_recommendations(scope, [Recommendation("zoe-live", "airline", "m", [Recommended("a", "Xylo", None, 1)])])
    return sent


def test_no_text_or_personal_field_can_be_read_without_the_key(database, history):
    everything = dump(database)
    assert "route:delays" in everything
    for secret in ("Xylo", "zoe-", "zoe@", "00123456", "Quentin", "labeller-ana"):
        assert secret not in everything


def test_a_wrong_master_key_opens_nothing_and_writes_nothing(database, database_url, history):
    stranger = Database(database_url, MasterKeys(new_key()))
    with pytest.raises(Misconfigured, match="EARFUL_KEY"):
        stored(stranger)
    with pytest.raises(Misconfigured, match="EARFUL_KEY"):
        store(stranger, routed("c-1", org="newcomer"))
    stranger.close()


def test_a_sealed_row_cannot_pass_for_another(database):
    store(database, routed("c-1"), routed("c-2"))
    with database.writing("airline") as scope:
        [(sealed,)] = scope.find(comments, "number", [0], "sealed")
        scope.update(comments, comments.c.number == 1, sealed=sealed)
    with pytest.raises(Unusable, match="corrupt"):
        queues.case(database, "airline", 1)


def test_rotation_beside_a_writer_loses_nothing_and_destroys_the_old_key(database, history):
    store(database, *many(2500))
    with database.reading("airline") as scope:
        old_keys, [(old_row, key)] = scope.keyring, scope.find(comments, "number", [0], "sealed", "key")
    with ThreadPoolExecutor(1) as pool:
        writing = pool.map(lambda comment: store(database, comment), many(20, first=2500))
        assert rotation.rotate(database, "airline")[0] == 2
        assert len(list(writing)) == 20
    assert (len(stored(database)), len(lessons(database)), len(owed(database))) == (2522, 3, 1)
    assert queues.cases_with_id(database, "airline", "zoe-live")[0].recommendation
    with database.reading("airline") as scope:
        [(new_row,)] = scope.find(comments, "number", [0], "sealed")
        for keys, row in ((scope.keyring, old_row), (old_keys, new_row)):
            with pytest.raises(Unusable):
                keys.open(row, key)


def test_the_master_key_is_replaced(database, database_url, history, monkeypatch):
    new = CliRunner().invoke(main, ["keys", "new"]).stdout.strip()
    monkeypatch.setenv("EARFUL_KEY", f"{new},{os.environ['EARFUL_KEY']}")
    assert [row["org"] for row in earful("keys", "rewrap")] == ["airline", "clinic", "global"]
    monkeypatch.setenv("EARFUL_KEY", new)
    assert earful("keys", "rotate", "--org", "clinic") == [{"org": "clinic", "generation": 2, "rows": 1}]
    assert len(stored(Database.from_settings())) == 2
    with pytest.raises(Misconfigured):
        stored(database)


@pytest.mark.parametrize(
    ("what", "counts", "comments_left", "labels_left"),
    [
        (["--id", "zoe-live"], (1, 1, 1), {"other"}, {"other", "zoe-old"}),
        (["--account", "00123456"], (1, 2, 1), {"other"}, {"other"}),
        (["--everything", "--yes"], (2, 3, 1), set(), set()),
    ],
)
def test_what_is_erased_is_not_brought_back_by_a_replay(database, history, what, counts, comments_left, labels_left):
    [report] = earful("erase", "--org", "airline", *what)
    assert (report["comments"], report["labelled"], report["recommendations"]) == counts
    assert any("Kafka" in stays["where"] and stays["until"].endswith("Z") for stays in report["remains"])
    for event in (*history, routed("zoe-live", "Sent afresh"), feedback("zoe-live", complaint=False)):
        store(database, event)
    assert {it.id for it in stored(database)} == comments_left
    assert {row.feedback.id for row in lessons(database)} == labels_left
    assert owed(database) == []
    assert len(stored(database, "clinic")) == 1


def test_an_erased_account_loses_what_was_on_its_way_but_may_write_again(database, history):
    earful("erase", "--org", "airline", "--account", "00123456")
    store(database, routed("on-its-way", comment=PERSONAL | {"received_at": "2020-01-01T00:00:00Z"}))
    store(database, routed("later", comment=PERSONAL | {"received_at": "2999-01-01T00:00:00Z"}))
    assert {it.id for it in stored(database)} == {"other", "later"}


def test_erasing_is_never_done_by_accident(database, history):
    assert "one of" in earful("erase", "--org", "airline", status=2)
    assert "airlnie" in earful("erase", "--org", "airlnie", "--id", "other", status=1)
    assert "Aborted" in earful("erase", "--org", "airline", "--everything", input="", status=1)
    assert len(stored(database)) == 2


def test_comments_and_labels_expire_each_at_their_own_age(database, history, monkeypatch):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 10 * DAY_SECONDS)
    store(database, routed("recent"))
    assert expire(database, Retention()) == 0
    expire(database, Retention(retention_days=5, label_retention_days=30))
    assert ([it.id for it in stored(database)], len(lessons(database))) == (["recent"], 3)
    expire(database, Retention(retention_days=5))
    assert lessons(database) == []
    assert stored(database, "clinic") == []
