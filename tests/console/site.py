"""A real console and a real browser, for the tests, the benchmark and the screenshots."""

import os
import secrets
import shutil
from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

from earful.database.connection import Database
from earful.database.migrations import migrate
from earful.encryption import MasterKeys
from earful.tokens import Tokens
from earful_services.stack import servers
from earful_services.stack.children import Children
from tests.processes import Served, without_settings

_FLAGS = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip


def chromium_path():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium():
    with sync_playwright() as driver, driver.chromium.launch(executable_path=chromium_path(), args=_FLAGS) as browser:
        yield browser


class Site:
    """A console with a database of its own. Unless `settings` name a Kafka, nothing listens where it looks for one."""

    def __init__(self, children, folder, **settings):
        self.children = children
        self.settings = {
            "EARFUL_KAFKA": f"{servers.LOOPBACK}:{servers.free_port()}",
            "EARFUL_DATABASE": f"sqlite:///{folder / 'earful.db'}",
            "EARFUL_STATE": str(folder / "state"),
            "EARFUL_PREFIX": f"t{os.urandom(5).hex()}",
            **{f"EARFUL_{name}": secrets.token_hex(32) for name in ("KEY", "TOKEN", "TOKEN_SECRET")},
        } | settings
        self.environment = without_settings() | self.settings
        migrate(self.settings["EARFUL_DATABASE"])
        self.database = Database(self.settings["EARFUL_DATABASE"], MasterKeys(self.settings["EARFUL_KEY"]))
        self.console = self.serve("console")
        self.url = self.console.url

    def serve(self, name, **settings):
        return Served(self.children, name, self.environment | settings)

    def token(self, org):
        """None gives the operator's."""
        tokens = Tokens(token_secret=self.settings["EARFUL_TOKEN_SECRET"])
        return tokens.issue(org) if org else self.settings["EARFUL_TOKEN"]


@contextmanager
def running(folder, **settings):
    with Children(folder / "logs") as children:
        site = Site(children, folder, **settings)
        with closing(site.database):
            site.console.until_ready()
            yield site
