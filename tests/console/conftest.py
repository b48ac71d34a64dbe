"""One console and one archiver serve every test here. Each test has an organisation of its own."""

import secrets
import urllib.error
import urllib.parse
import urllib.request

import pytest

from earful.topics import Topics
from tests.console.site import chromium, chromium_path, running


@pytest.fixture(scope="package")
def site(kafka, redis_url, tmp_path_factory):
    settings = {"EARFUL_KAFKA": kafka.address, "EARFUL_REDIS": redis_url, "EARFUL_PARTITIONS": "1"}
    with running(tmp_path_factory.mktemp("console"), **settings) as site:
        site.topics = Topics(site.settings["EARFUL_PREFIX"])
        site.serve("archiver").until_ready()
        yield site
    kafka.delete(rf"^{site.topics.prefix}\.")


@pytest.fixture
def org():
    return f"org-{secrets.token_hex(4)}"


# Playwright keeps an event loop running in this thread, so it must stop before any asynchronous test begins.
@pytest.fixture(scope="module")
def browser():
    if not chromium_path():
        pytest.skip("Chromium is not on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, site, org):
    """Signed in by link. A script that fails, anything that the policy blocks, or another host, fails the test."""
    faults = []
    with browser.new_context(base_url=f"{site.url}/o/{org}/") as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(site.url) or faults.append(request.url))
        page.goto(f"/sign-in#token={site.token(org)}")
        page.wait_for_url("**/queues")
        yield page
    assert not faults


class _KeepRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_):
        return None


@pytest.fixture(scope="package")
def fetch():
    """`fetch(url, token, form, Header=...)` gives the response, with its `text`, and follows no redirect."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), _KeepRedirects)

    def fetch(url, token=None, form=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        body = None if form is None else urllib.parse.urlencode(form, doseq=True).encode()
        try:
            response = opener.open(urllib.request.Request(url, body, headers), timeout=60)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            response.text = response.read().decode()
        return response

    return fetch
