"""Who may see and change what, and what the console says when it cannot serve."""

from urllib.parse import urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earful.database.queues import route_sizes
from earful_services.stack import servers
from tests.console.site import running
from tests.database.examples import routed, store

PAGES = ("queues", "review", "comments/0", "themes", "themes.csv", "try", "models")
CHANGES = ("review", "comments/0", "try", "models")
DECISION = {"number": 0, "kind": "complaint", "department": "delays", "action": "pin", "version": 0, "text": "late"}


def cookie_for(fetch, site, token):
    return fetch(f"{site.url}/sign-in", form={"token": token}).headers["Set-Cookie"].partition(";")[0]


def test_one_organisations_token_opens_nothing_of_anothers(site, fetch, org, kafka):
    store(site.database, routed("c-1", "A private matter", org=org, route="review"))
    stranger = site.token("stranger")
    for credentials in {"token": stranger}, {"Cookie": cookie_for(fetch, site, stranger)}:
        for page in PAGES:
            assert fetch(f"{site.url}/o/{org}/{page}", **credentials).status == 403
            assert "private" not in fetch(f"{site.url}/o/stranger/{page}?org={org}", **credentials).text
        for page in CHANGES:
            assert fetch(f"{site.url}/o/{org}/{page}", form=DECISION, **credentials).status == 403
        assert fetch(f"{site.url}/o/stranger/review", form=DECISION | {"org": org}, **credentials).status == 404
        assert fetch(f"{site.url}/?org={org}", **credentials).headers["Location"] == "/o/stranger/queues"
    assert not [event for event in kafka.events(site.topics.feedback) if event["org"] in (org, "stranger")]
    assert "private" in fetch(f"{site.url}/o/{org}/comments/0", site.token(org)).text


def test_the_operator_chooses_any_organisation_but_the_global_one(site, fetch, org):
    store(site.database, routed("c-1", "A private matter", org=org))
    assert f"/o/{org}/queues" in fetch(site.url, site.token(None)).text
    assert "private" in fetch(f"{site.url}/o/{org}/queues", site.token(None)).text
    assert fetch(f"{site.url}/o/global/models", site.token(None)).status == 400


@pytest.mark.parametrize("cookie", ["", "earful=gAAAAAB", "earful=é"])
def test_without_a_session_every_page_leads_to_signing_in(site, fetch, org, cookie):
    responses = [fetch(f"{site.url}/o/{org}/{page}", Cookie=cookie) for page in PAGES]
    responses += [fetch(f"{site.url}/o/{org}/{page}", form=DECISION, Cookie=cookie) for page in CHANGES]
    assert {response.headers["Location"].partition("?")[0] for response in responses} == {"/sign-in"}


@pytest.mark.parametrize(
    "origin",
    [
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
        {"Origin": "null"},
        {"Origin": "http://a.test"},
    ],
)
def test_a_form_on_another_site_changes_nothing(site, fetch, org, origin):
    cookie = cookie_for(fetch, site, site.token(org))
    for page in "sign-in", "sign-out", "name", *(f"o/{org}/{page}" for page in CHANGES):
        assert fetch(f"{site.url}/{page}", form=DECISION, Cookie=cookie, **origin).status == 403
    assert fetch(f"{site.url}/o/{org}/try", form=DECISION, Cookie=cookie, Origin=site.url).status == 200


@pytest.mark.parametrize("target", ["//a.test", "https://a.test/o/a/queues", "/\\a.test", "/o/a/q\r\nX: y"])
def test_signing_in_never_leads_to_another_site(site, fetch, org, target):
    assert fetch(f"{site.url}/sign-in", form={"token": site.token(org), "next": target}).headers["Location"] == "/"


def test_pages_are_not_cached_or_framed_and_https_gets_a_secure_cookie(site, fetch, org):
    for page in f"o/{org}/queues", "sign-in", "no-such-page":
        headers = fetch(f"{site.url}/{page}", site.token(org)).headers
        assert headers["Cache-Control"] == "no-store"
        assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(headers["Content-Security-Policy"].split("; "))
    behind_a_proxy = {"Origin": "https://console.test", "Sec_Fetch_Site": "same-origin"}
    assert (
        "Secure"
        in fetch(f"{site.url}/sign-in", form={"token": site.token(org)}, **behind_a_proxy).headers["Set-Cookie"]
    )


def test_only_what_the_person_changed_becomes_a_label(site, fetch, org, kafka):
    store(site.database, routed("same", org=org), routed("changed", org=org))
    address, token = f"{site.url}/o/{org}/comments", site.token(org)
    fetch(f"{address}/0", token, {"kind": "neither", "department": "baggage", "topics": "bags", "article:a": "unrated"})
    fetch(f"{address}/1", token, {"kind": "both", "other": "DELAYS", "article:a": "helped", "article:b": "dismissed"})
    same, changed = (event for event in kafka.events(site.topics.feedback) if event["org"] == org)
    assert same.keys() == {"org", "id", "complaint", "compliment", "labeller", "at"}
    assert [changed[name] for name in ("department", "topics", "articles", "dismissed")] == ["delays", [], ["a"], ["b"]]


def test_of_two_texts_with_one_id_the_one_on_the_page_is_moved(site, fetch, org, kafka):
    store(site.database, routed("twice", "First", org=org), routed("twice", "Second", org=org))
    fetch(f"{site.url}/o/{org}/comments/1", site.token(org), DECISION)
    assert kafka.events(site.topics.routed(org, "delays"), 1)[0]["comment"]["text"] == "Second"
    assert route_sizes(site.database, org) == {"baggage": 1, "delays": 1}


_NAMES = ("route", "topic", "field", "value", "since", "until", "only", "page", "skip", "sent", "by", "version")
_ODD = [
    "origin",
    "day",
    "month",
    "-1",
    "9" * 18,
    "9" * 30,
    "²",
    "0001-01-01",
    "9999-12-30",
    "0001-01-01T00:00+10",
    "\0",
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    page=st.sampled_from(PAGES),
    query=st.dictionaries(st.sampled_from(_NAMES), st.sampled_from(_ODD) | st.text() | st.binary(), max_size=3),
)
def test_no_address_breaks_a_page(site, fetch, page, query):
    dates = ("0001-01-01T00:00:00Z", "9999-12-31T23:00:00Z", "2026-01-01")
    store(
        site.database, *(routed(at, org="odd", route="review", comment={"date": at, "origin": "LHR"}) for at in dates)
    )
    assert fetch(f"{site.url}/o/odd/{page}?{urlencode(query)}", site.token("odd")).status < 500


def test_outages_are_explained_and_a_revoked_token_ends_its_session(tmp_path, fetch):
    with running(tmp_path) as site:
        store(site.database, routed("c-1", org="airline", route="review"))
        cookie, revoked = (cookie_for(fetch, site, site.token(org)) for org in ("airline", "gone"))
        closed_port = f"postgresql://someone@{servers.LOOPBACK}:{servers.free_port()}/earful"
        replica = site.serve("console", EARFUL_DATABASE=closed_port, EARFUL_REVOKED_TOKENS="gone.1")

        refusal = fetch(f"{site.url}/o/airline/review", form=DECISION, Cookie=cookie)
        assert (refusal.status, "Kafka is not answering" in refusal.text) == (503, True)
        assert "My bag was" in fetch(f"{site.url}/o/airline/review", Cookie=cookie).text

        refusal = fetch(f"{replica.until_ready().url}/o/airline/queues", Cookie=cookie)
        assert (refusal.status, "The database is not answering" in refusal.text) == (503, True)
        assert servers.LOOPBACK not in refusal.text
        assert "Goes to" in fetch(f"{replica.url}/o/airline/try", form=DECISION, Cookie=cookie).text
        assert fetch(f"{replica.url}/o/gone/try", Cookie=revoked).status == 303
