"""Polling IMAP mailboxes. A message is flagged as taken only once Kafka has it, and is never moved or deleted."""

import asyncio
import logging
import socket
import ssl
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from typing import Annotated, Any
from urllib.parse import parse_qs, unquote, urlsplit

from imapclient import IMAPClient
from imapclient.exceptions import LoginError
from msgspec import Meta, Struct

from earful import logs
from earful.errors import Misconfigured, Unusable
from earful.events import DEFAULT_ORG, Comment
from earful.intake.limits import MAX_DOCUMENT_BYTES
from earful.intake.records import comment_from
from earful.metrics import REFUSED, RETRIES
from earful.readers.mail.messages import mail_record
from earful.settings import load
from earful.topics import check_org
from earful_services.adapter.handover import Handover

log = logging.getLogger(__name__)

TAKEN, UNREADABLE = "EarfulTaken", "EarfulRefused"
BATCH_MAILS = 200
BATCH_BYTES = 16 * 2**20
TIMEOUT_SECONDS = 20

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class ImapSettings(Struct, frozen=True):
    imap: str = ""
    imap_password: str | None = None
    imap_seconds: Annotated[float, Meta(gt=0)] = 10
    imap_live_days: Annotated[float, Meta(gt=0, le=36500)] = 7


def mailboxes_from_settings(handover: Handover) -> list["Mailbox"]:
    settings = load(ImapSettings)
    return [Mailbox(url, settings, handover) for url in settings.imap.split()]


class Mailbox:
    def __init__(self, url: str, settings: ImapSettings, handover: Handover) -> None:
        try:
            self._url = parts = urlsplit(url)
            self._org = check_org(parse_qs(parts.query).get("org", [DEFAULT_ORG])[0])
            self._port = parts.port
        except (ValueError, Unusable):
            raise Misconfigured("EARFUL_IMAP has a URL with a wrong port or org") from None
        self._password = unquote(parts.password or "") or settings.imap_password
        if parts.scheme not in ("imap", "imaps") or not (parts.hostname and parts.username and self._password):
            raise Misconfigured("EARFUL_IMAP must be like imaps://user@host/INBOX?org=acme, with EARFUL_IMAP_PASSWORD")
        self._settings = settings
        self._handover = handover
        self._has_keywords = True

    async def poll(self) -> None:
        while True:
            try:
                await self._take_new()
            except Exception as error:
                RETRIES.labels("adapter").inc()
                reason = "the login was refused" if isinstance(error, LoginError) else logs.describe(error)
                log.warning("could not take mail: %s", reason, extra={"host": self._url.hostname, "org": self._org})
            await asyncio.sleep(self._settings.imap_seconds)

    async def _take_new(self) -> None:
        secure = self._url.scheme == "imaps"
        client = await asyncio.to_thread(
            IMAPClient,
            self._url.hostname,
            self._port,
            ssl=secure,
            ssl_context=ssl.create_default_context(),
            timeout=TIMEOUT_SECONDS,
        )
        try:
            waiting = await asyncio.to_thread(self._open, client)
            while waiting:
                comments, unreadable, waiting = await asyncio.to_thread(self._fetch, client, waiting)
                await self._handover.comments(list(comments.values()), "imap")
                await asyncio.to_thread(self._flag, client, list(comments), TAKEN, rb"\Seen")
                await asyncio.to_thread(self._flag, client, unreadable, UNREADABLE, rb"\Flagged")
            await asyncio.to_thread(client.logout)
        except BaseException:
            # This also wakes a thread that is still reading.
            with suppress(OSError):
                client.socket().shutdown(socket.SHUT_RDWR)
            raise
        finally:
            client.socket().close()

    def _open(self, client: IMAPClient) -> list[int]:
        """The messages yet to be taken. With a keyword of our own, it does not matter who reads them first."""
        client.normalise_times = False
        if self._url.scheme == "imap" and self._url.hostname not in _LOOPBACK:
            client.starttls(ssl.create_default_context())
        client.login(unquote(self._url.username or ""), self._password)
        folder = client.select_folder(unquote(self._url.path[1:]) or "INBOX")
        if b"READ-ONLY" in folder:
            raise Misconfigured("the mailbox is read-only, so its messages cannot be flagged as taken")
        self._has_keywords = not {rb"\*", TAKEN.encode()}.isdisjoint(folder.get(b"PERMANENTFLAGS", [rb"\*"]))
        untaken = ["UNKEYWORD", TAKEN, "UNKEYWORD", UNREADABLE] if self._has_keywords else ["UNSEEN", "UNFLAGGED"]
        return sorted(client.search([*untaken, "UNDELETED", "UNDRAFT"]))

    def _fetch(self, client: IMAPClient, waiting: list[int]) -> tuple[dict[int, Comment], list[int], list[int]]:
        """The next batch's comments, its unreadable messages, and the messages after it."""
        facts = client.fetch(waiting[:BATCH_MAILS], ["RFC822.SIZE", "FLAGS", "INTERNALDATE"])
        sizes = [facts[uid].get(b"RFC822.SIZE", 0) if uid in facts else 0 for uid in waiting[:BATCH_MAILS]]
        count = max(1, sum(total <= BATCH_BYTES for total in accumulate(sizes)))
        # Of a message past the limit, the start is taken: bodies come before their attachments.
        mails = client.fetch(waiting[:count], [f"BODY.PEEK[]<0.{MAX_DOCUMENT_BYTES}>"])
        comments, unreadable = {}, []
        for uid in filter(mails.__contains__, facts):
            try:
                comments[uid] = self._comment(mails[uid].get(b"BODY[]<0>") or b"", facts[uid])
            except Exception as error:
                REFUSED.labels("imap", "unusable").inc()
                log.warning("a mail was left, flagged: %s", logs.describe(error), extra={"uid": uid, "org": self._org})
                unreadable.append(uid)
        return comments, unreadable, waiting[count:]

    def _comment(self, mail: bytes, facts: dict[bytes, Any]) -> Comment:
        """Old mail is history, so that connecting a mailbox writes to no past customer."""
        if not mail:
            raise Unusable("the server gave no content")
        age = datetime.now(UTC) - (facts.get(b"INTERNALDATE") or datetime.now(UTC))
        is_old = age > timedelta(days=self._settings.imap_live_days) or rb"\Answered" in facts.get(b"FLAGS", ())
        return comment_from(mail_record(mail) | {"org": self._org, "historical": is_old}, "")

    def _flag(self, client: IMAPClient, uids: list[int], keyword: str, flag: bytes) -> None:
        if uids:
            client.add_flags(uids, [flag, keyword] if self._has_keywords else [flag], silent=True)
