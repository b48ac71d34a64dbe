import asyncio
import grp
import imaplib
import os
import pwd
import shutil
import tempfile
import time
from pathlib import Path

import pytest

from earful.streaming.publisher import Publisher
from earful_services.adapter.handover import Handover
from earful_services.adapter.mailboxes import mailboxes_from_settings
from earful_services.stack.children import stop
from earful_services.stack.servers import free_port
from tests.servers import eventually, until_listening

DOVECOT = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")
CONFIG = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = /dev/stderr
protocols = imap
listen = 127.0.0.1
ssl = no
auth_failure_delay = 0
first_valid_uid = 1
default_internal_user = {user.pw_name}
default_internal_group = {group}
default_login_user = {user.pw_name}
mail_location = maildir:{folder}/mail
passdb {{
  driver = static
  args = password=right-password
}}
userdb {{
  driver = static
  args = uid={user.pw_uid} gid={user.pw_gid} home={folder}
}}
service anvil {{
  chroot =
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
}}
"""


class Inbox:
    def __init__(self, port):
        self.url = f"imap://care@127.0.0.1:{port}/INBOX?org=acme"
        self._imap = imaplib.IMAP4("127.0.0.1", port)
        self._imap.login("care", "right-password")

    def add(self, text, flags="", days_ago=0, headers=""):
        mail = f"From: ann@example.com\r\nSubject: Hello\r\n{headers}\r\n{text}\r\n"
        assert self._imap.append("INBOX", flags, time.time() - days_ago * 86400, mail.encode())[0] == "OK"

    def count(self, search):
        self._imap.select("INBOX", readonly=True)
        return len(self._imap.search(None, search)[1][0].split())


@pytest.fixture
def inbox(children):
    if not DOVECOT:
        pytest.skip("Dovecot is not installed (Debian: dovecot-imapd)")
    user, port = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody"), free_port()
    with tempfile.TemporaryDirectory(prefix="earful-imap-", ignore_cleanup_errors=True) as folder:
        os.chown(folder, user.pw_uid, user.pw_gid)
        Path(folder).chmod(0o755)
        config = Path(folder, "dovecot.conf")
        config.write_text(CONFIG.format(folder=folder, port=port, user=user, group=grp.getgrgid(user.pw_gid).gr_name))
        server = until_listening(children.start("dovecot", [DOVECOT, "-F", "-c", str(config)]), port)
        yield Inbox(port)
        stop([server])


def test_mail_is_taken_once_and_old_mail_is_history(inbox, adapter, kafka, topics):
    inbox.add("New")
    inbox.add("Read by a person first", flags=r"\Seen")
    inbox.add("From last year", days_ago=365)
    inbox.add("Answered already", flags=r"\Answered")
    inbox.add("Away", headers="Auto-Submitted: auto-replied\r\n")
    inbox.add("Content-Type: text/plain\r\n" * 2000)
    client = adapter(EARFUL_IMAP=inbox.url, EARFUL_IMAP_PASSWORD="right-password", EARFUL_IMAP_SECONDS=0.2)
    eventually(lambda: inbox.count("KEYWORD EarfulTaken") == 5 and inbox.count("FLAGGED") == 1)
    inbox.add("Later")
    eventually(lambda: inbox.count("KEYWORD EarfulTaken") == 6)
    assert client.served.stop() == 0

    events = kafka.events(topics.comments)
    assert sorted((event["text"], "historical" in event, "automated" in event) for event in events) == [
        ("Answered already", True, False),
        ("Away", False, True),
        ("From last year", True, False),
        ("Later", False, False),
        ("New", False, False),
        ("Read by a person first", False, False),
    ]
    assert {event["org"] for event in events} == {"acme"}
    assert inbox.count("ALL") == 7


@pytest.mark.parametrize(
    ("password", "logged"), [("right-password", "Kafka is not taking"), ("wrong-password", "login was refused")]
)
async def test_mail_that_kafka_does_not_have_stays_untaken(inbox, environment, monkeypatch, caplog, password, logged):
    inbox.add("My bag was lost")
    monkeypatch.setenv("EARFUL_KAFKA", f"127.0.0.1:{free_port()}")
    monkeypatch.setenv("EARFUL_PUBLISH_SECONDS", "0.3")
    monkeypatch.setenv("EARFUL_IMAP", inbox.url)
    monkeypatch.setenv("EARFUL_IMAP_PASSWORD", password)
    async with Publisher() as publisher:
        polling = asyncio.create_task(mailboxes_from_settings(Handover(publisher))[0].poll())
        await asyncio.to_thread(eventually, lambda: "could not take mail" in caplog.text)
        polling.cancel()
    assert logged in caplog.text and password not in caplog.text
    assert inbox.count("UNSEEN UNKEYWORD EarfulTaken") == 1
