"""The console as people use it: in Chromium, with a real archiver and Kafka behind it."""

import msgspec
import pytest
from playwright.sync_api import expect

from earful.database.queues import route_sizes
from earful.database.recommendations import store_recommendations
from earful.events import Recommendation, Recommended
from earful.models.defaults import default_bundle
from earful.organisations import Organisation
from earful.registry.history import install
from earful.training.starter import starter_corpus
from earful.training.train import train
from tests.database.examples import many, routed, store
from tests.servers import eventually

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>"\'{{7*7}}'

expect.set_options(timeout=60_000)


def press(page, *keys):
    """The last key leads to another page."""
    page.wait_for_load_state()
    with page.expect_navigation():
        for key in keys:
            page.keyboard.press(key)


def recommend(site, org, id, *articles):
    with site.database.writing(org) as scope:
        store_recommendations(scope, [Recommendation(id, org, "global@1", list(articles))])


def test_the_link_signs_in_and_its_token_is_left_nowhere(page, site, org):
    token, tab = site.token(org), page.context.new_cdp_session(page)
    expect(page.get_by_text("No comments yet")).to_be_visible()
    [cookie] = page.context.cookies()
    assert cookie["httpOnly"]
    visited = [entry["url"] for entry in tab.send("Page.getNavigationHistory")["entries"]]
    assert not [place for place in (*visited, cookie["value"], page.content(), site.console.log) if token in place]


def test_a_typed_token_returns_to_the_page_that_was_asked_for(page, site, org):
    page.goto("models")
    page.get_by_text(org).click()
    page.get_by_role("button", name="Sign out").click()
    page.goto("try")
    page.get_by_label("Token").fill("guess")
    press(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("not valid")
    page.get_by_label("Token").fill(site.token(org))
    press(page, "Enter")
    expect(page.get_by_role("heading", name="Try a text")).to_be_visible()


def test_a_corrected_comment_reaches_the_right_departments_topic(page, site, org, kafka):
    event = routed("c-1", "We sat on the tarmac for hours", org=org)
    kafka.produce(site.topics.routed(org, "baggage"), [msgspec.json.encode(event)])
    eventually(lambda: route_sizes(site.database, org))
    page.goto("queues?route=baggage")
    page.get_by_text(org).click()
    page.get_by_label("Your name").fill("Sam")
    press(page, "Enter")
    press(page, "j", "Enter")
    page.get_by_role("radio", name="Delays").check()
    page.get_by_role("button", name="Send to Delays").click()

    [moved] = kafka.events(site.topics.routed(org, "delays"), 1)
    assert (moved["id"], moved["revision"], moved["decided_by"]) == ("c-1", 1, "Sam")
    assert kafka.events(site.topics.routed(org, "baggage"), 2)[1] == moved
    expect(page.get_by_role("heading", name="In Delays")).to_be_visible()


def test_the_review_queue_is_emptied_from_the_keyboard(page, site, org, kafka):
    texts = ["Bag lost", "Flight late", "Lovely crew", "When do you open?", "Cold soup"]
    store(site.database, *(routed(text, text, org=org, route="review") for text in texts))
    page.goto("review")
    for text, keys in [
        ("Bag lost", ["j"]),
        ("Flight late", ["2", "Enter"]),
        ("Lovely crew", ["p", "Enter"]),
        ("When do you open?", ["n", "Enter"]),
        ("Cold soup", ["o", *"Chef", "Enter"]),
    ]:
        expect(page.locator(".letter .text")).to_have_text(text)
        press(page, *keys)
    page.get_by_role("link", name="Start again").click()
    press(page, "Enter")

    expect(page.get_by_text("Nothing to review")).to_be_visible()
    for text, route in zip(texts, ["baggage", "delays", "compliments", "general", "Chef"], strict=True):
        assert [event["id"] for event in kafka.events(site.topics.routed(org, route), 1)] == [text]
    assert "review" not in route_sizes(site.database, org)


def test_a_queue_has_the_most_urgent_first_with_their_reasons_and_articles(page, site, org):
    gold = {"fields": {"tier": "Gold"}, "date": "2026-03-04"}
    store(
        site.database,
        routed("low", "A scratch", org=org, priority="low", topics=("damage",)),
        routed("urgent", "My BAGAGE is Lost!", org=org, priority="urgent", reasons=("lost", "baggage"), comment=gold),
    )
    recommend(site, org, "urgent", Recommended("a", "Lost bags", "https://help.example/lost", 0.9))
    page.goto("queues?route=baggage")
    expect(page.locator(".said")).to_have_text(["My BAGAGE is Lost!", "A scratch"])
    expect(page.locator("mark")).to_have_text(["BAGAGE", "Lost"])
    expect(page.get_by_role("link", name="Lost bags")).to_have_attribute("href", "https://help.example/lost")

    page.get_by_label("Field").select_option("tier")
    page.get_by_role("textbox", name="Is").fill("gold")
    press(page, "Enter")
    expect(page.locator(".said")).to_have_text(["My BAGAGE is Lost!"])
    for query, texts in [("topic=damage", ["A scratch"]), ("until=2026-03-04", ["My BAGAGE is Lost!"])]:
        page.goto(f"queues?route=baggage&{query}")
        expect(page.locator(".said")).to_have_text(texts)


def test_markup_shows_as_text_wherever_it_is_put(page, site, org):
    about = {"subject": MARKUP, "sender": MARKUP, "full_text": MARKUP, "fields": {MARKUP: MARKUP}}
    labels = {"department": MARKUP, "suggestions": (MARKUP,), "topics": (MARKUP,), "reasons": ("script", MARKUP)}
    events = [routed(MARKUP, MARKUP, org=org, route="review", comment=about, **labels)]
    events += [routed(f"{n}", MARKUP, org=org, route=MARKUP, comment=about, **labels) for n in range(9)]
    events += [routed(f"fine-{n}", org=org, complaint=False, comment={"fields": {MARKUP: "x"}}) for n in range(9)]
    store(site.database, *events)
    recommend(site, org, MARKUP, Recommended(MARKUP, MARKUP, "javascript:document.title=1", 0.9))
    for address in "queues", "review", "comments/0", f"themes?by={MARKUP}", f"queues?route={MARKUP}", "try":
        page.goto(address)
        if address == "try":
            page.get_by_role("textbox").fill(MARKUP)
        expect(page.locator("#verdict" if address == "try" else "main")).to_contain_text(MARKUP)
        assert page.locator("body script, [onerror], [href^=javascript]").count() == 0
        assert page.title().endswith("Earful")


def test_any_text_is_tried_as_it_is_typed_and_nothing_is_kept(page, site, org):
    page.goto("try")
    page.get_by_role("textbox").fill("My lugage was lost and I am furious. Card 4111 1111 1111 1111")
    expect(page.get_by_role("heading", name="Goes to Baggage")).to_be_visible()
    expect(page.locator("#verdict mark", has_text="lugage")).to_be_visible()
    expect(page.locator("#verdict")).not_to_contain_text("4111 1111")
    assert not route_sizes(site.database, org)


def test_a_theme_that_stands_out_leads_to_its_complaints(page, site, org):
    slow = [routed(f"s{n}", "Waited ages", org=org, topics=("food",), comment={"origin": "DEN"}) for n in range(40)]
    store(site.database, *many(600, org=org), *slow)
    page.goto("themes")
    page.get_by_label("Split by").select_option("origin")
    page.get_by_role("button", name="Show").click()
    expect(page.locator(".spots .card").first).to_contain_text("Waited ages")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert '"DEN","food",40,40,' in download.value.path().read_text()
    page.get_by_role("link", name="All 40 complaints").first.click()
    expect(page.get_by_text("40 comments, newest first")).to_be_visible()


def test_a_model_is_inspected_and_rolled_back_once(page, site, org):
    bundle = train(starter_corpus()[:80], org, Organisation(), "evolve", default_bundle())
    for _ in range(3):
        install(site.database, org, bundle)
    page.goto("models")
    expect(page.get_by_role("img", name="Fitness as it evolved")).to_be_visible()
    expect(page.get_by_role("region", name="Quality")).to_contain_text("Complaint")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Roll back").click()
    expect(page.locator("#in-use")).to_have_text(f"{org}@2")
    assert page.request.post("models", form={"action": "roll-back", "active": 3}).status == 400
    page.get_by_role("row", name=f"{org}@3").get_by_role("button", name="Use").click()
    expect(page.locator("#in-use")).to_have_text(f"{org}@3")


@pytest.mark.parametrize("width", [320, 1280])
def test_no_page_is_wider_than_the_screen(page, site, org, width):
    long = routed("long", "x" * 3000, org=org, route="review", department="y" * 200, topics=("z" * 200,))
    store(site.database, long, *many(100, org=org))
    page.set_viewport_size({"width": width, "height": 700})
    for address in "queues", "queues?route=review", "review", "themes", "themes?by=origin", "try", "models":
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, address
