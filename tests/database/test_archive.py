import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from earful.database import connection, moves, queues
from earful.database.archive import store_comments
from earful.database.recommendations import store_recommendations
from earful.errors import Unavailable, Unusable
from earful.events import Recommendation, Recommended
from earful.organisations import Organisation
from tests.database.examples import feedback, lessons, many, owed, routed, store, stored

_orgs = (f"org-{number}" for number in itertools.count())


def test_a_redelivered_comment_is_stored_once(database):
    comment = routed("c-1")
    assert store(database, comment, comment).archived == 1
    assert store(database, comment).archived == 0
    assert stored(database) == [comment]


def test_a_known_id_with_other_text_is_kept_and_reported(database):
    store(database, routed("c-1", "My bag was lost"))
    assert store(database, routed("c-1", "The crew was rude")).conflicts == [1]
    texts = [case.routed.comment.text for case in queues.cases_with_id(database, "airline", "c-1")]
    assert texts == ["My bag was lost", "The crew was rude"]


def test_organisations_with_the_same_ids_see_only_their_own(database):
    store(database, routed("c-1", "ours"))
    store(database, routed("c-1", "theirs", org="clinic"))
    store(database, feedback("c-1", org="clinic", department="parking"))
    assert [(it.comment.text, it.route) for it in stored(database)] == [("ours", "baggage")]
    assert lessons(database) == []
    assert stored(database, "stranger") == []


def test_awkward_text_is_stored_as_it_is(database):
    awkward = "\0'; DROP TABLE comments; -- %s ? 🧳"
    comment = routed(awkward, awkward, route=awkward, topics=(awkward,), comment={"fields": {awkward: awkward}})
    store(database, comment)
    assert stored(database, route=awkward, topic=awkward, fields={awkward: awkward}) == [comment]


def test_feedback_moves_a_comment_once(database):
    store(database, routed("c-1"))
    correction = feedback("c-1", department="delays", labeller="ana")
    assert store(database, correction).checked == {("department", "corrected"): 1}
    assert store(database, correction).checked == {}
    [move] = owed(database)
    assert (move.routed.route, move.routed.previous_route, move.routed.revision) == ("delays", "baggage", 1)
    assert (move.routed.decided_by, move.replies) == ("ana", False)
    store(database, routed("c-1"), move.routed)
    assert stored(database) == [move.routed]
    assert queues.route_sizes(database, "airline") == {"delays": 1}


def test_feedback_that_comes_first_waits_for_its_comment(database):
    store(database, feedback("c-1", department="delays"))
    assert lessons(database) == []
    assert store(database, routed("c-1")).moved == 1
    assert [(row.comment.text, row.feedback.department) for row in lessons(database)] == [("My bag was lost", "delays")]


def test_corrected_topics_are_stored_without_a_new_revision(database):
    store(database, routed("c-1", comment={"origin": "LHR", "destination": "JFK"}))
    store(database, feedback("c-1", topics=("food",)))
    store(database, routed("c-1"))
    assert [it.revision for it in stored(database, topic="food", fields={"journey": "LHR-JFK"})] == [0]
    assert (stored(database, topic="bags"), owed(database)) == ([], [])


def test_a_complaint_that_was_missed_is_owed_a_reply(database):
    store(database, routed("c-1", route="general", complaint=False, response="none"))
    store(database, feedback("c-1", complaint=True))
    assert [(move.routed.route, move.replies) for move in owed(database)] == [("baggage", True)]


def test_a_historical_comment_leaves_review_without_being_sent_anywhere(database):
    store(database, routed("c-1", route="review", response="none", comment={"historical": True}))
    store(database, feedback("c-1", complaint=True, department="delays"))
    assert [(it.route, it.response, it.comment.historical) for it in stored(database)] == [("delays", "none", True)]
    assert owed(database) == []


def test_imported_history_with_a_live_comments_id_but_other_text_leaves_it_alone(database):
    store(database, routed("1"))
    store(database, feedback("1", text="An old ticket about food", department="catering"))
    assert [it.route for it in stored(database)] == ["baggage"]
    assert [row.comment.text for row in lessons(database)] == ["An old ticket about food"]


def test_a_move_that_its_replica_never_sent_is_claimed_again(database, monkeypatch):
    store(database, routed("c-1"))
    store(database, feedback("c-1", department="delays"))
    assert len(owed(database)) == 1
    assert owed(database) == []
    monkeypatch.setattr(moves, "CLAIM_SECONDS", 0)
    claimed = moves.claim_moves(database)
    assert len(claimed["airline"]) == 1
    moves.settle_moves(database, claimed)
    assert owed(database) == []


def test_a_case_has_its_labels_and_articles(database):
    recommendation = Recommendation("c-1", "airline", "global@1", [Recommended("a-1", "Lost bags", None, 0.8)])
    with database.writing("airline") as scope:
        store_recommendations(scope, [Recommendation("c-1", "airline", "global@1", []), recommendation])
    store(database, routed("c-1"))
    store(database, feedback("c-1", topics=("bags",), labeller="ana"), feedback("c-1", topics=(), labeller="ana"))
    case = queues.case(database, "airline", 0)
    assert case.recommendation == recommendation
    assert [(said.labeller, said.topics, said.complaint) for said in case.feedback] == [("ana", (), None)]
    assert queues.case(database, "clinic", 0) is None
    assert queues.case(database, "airline", 10**30) is None


def test_replicas_that_write_at_once_store_each_comment_once(database):
    comments = list(many(600))
    with ThreadPoolExecutor(4) as pool:
        receipts = pool.map(lambda start: store(database, *comments[start : start + 200]), range(0, 500, 50))
    assert sum(receipt.archived for receipt in receipts) == 600
    assert sorted(it.id for it in stored(database)) == sorted(it.id for it in comments)


@settings(max_examples=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_the_latest_label_wins_in_whatever_order_and_however_often_things_come(database, data):
    org = next(_orgs)
    said = st.tuples(st.sampled_from(["ana", "bo"]), st.sampled_from(["baggage", "delays", "crew"]))
    votes = data.draw(st.lists(said, min_size=1, max_size=5))
    events = [routed("c-1", org=org)] + [
        feedback("c-1", org=org, labeller=labeller, department=department, at=f"2026-01-0{day}T00:00:00Z")
        for day, (labeller, department) in enumerate(votes, 1)
    ]
    for event in data.draw(st.permutations(events + data.draw(st.lists(st.sampled_from(events), max_size=3)))):
        store(database, event)
    assert {row.feedback.labeller: row.feedback.department for row in lessons(database, org)} == dict(votes)
    [final] = stored(database, org)
    assert final.route == votes[-1][1]
    assert [move.routed.revision for move in owed(database)] == list(range(1, final.revision + 1))


def test_a_value_that_the_database_cannot_hold_is_not_taken_for_an_outage(database):
    with pytest.raises((Unusable, OverflowError)):
        store(database, routed("c-1", revision=2**70))
    assert store(database, routed("c-1")).archived == 1


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_frozen_replica_loses_its_lock_on_an_organisation(database, monkeypatch):
    monkeypatch.setattr(connection, "_LOCK_LIMITS", connection._LOCK_LIMITS.replace("15s", "1s"))
    with pytest.raises(Unavailable), database.writing("airline"):
        monkeypatch.undo()
        store(database, routed("c-1"))
    assert len(stored(database)) == 1


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
@pytest.mark.parametrize("analysed_before", [False, True])
def test_a_batch_reads_no_more_rows_when_its_organisation_has_outgrown_the_statistics(database, analysed_before):
    with database.writing("rival") as scope:
        scope.connection.exec_driver_sql("ALTER TABLE comments SET (autovacuum_enabled = false)")
        store_comments(scope, [replace(one, org="rival") for one in many(2000)], Organisation())
        if analysed_before:
            scope.connection.exec_driver_sql("ANALYZE comments")
    store(database, *many(6000))
    revised = [replace(one, revision=1) for one in many(50)]
    rows_read = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'comments'"
    with database.writing("airline") as scope:
        [(before,)] = scope.fetch(rows_read, [])
        assert store_comments(scope, [*revised, *many(2000, first=6000)], Organisation()).archived == 2000
        [(after,)] = scope.fetch(rows_read, [])
    assert after - before == 2 * len(revised)
