"""`earful up`, as a user runs it."""

import json
import socket
import stat
import subprocess
from contextlib import ExitStack, suppress

import psutil

from earful_services.cli.serve import SERVICES
from earful_services.stack import servers
from earful_services.stack.stack import USUAL_PORTS
from tests.clients import Kafka
from tests.processes import Stack
from tests.servers import eventually

LOST_BAG = "You lost my luggage and my suitcase is still missing. Terrible baggage handling."


def descendants(stack):
    return psutil.Process(stack.process.pid).children(recursive=True)


def service(stack, name):
    return next((one for one in psutil.Process(stack.process.pid).children() if one.cmdline()[-1:] == [name]), None)


def are_gone(processes):
    def is_gone(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    return all(map(is_gone, processes))


def test_kafkas_own_console_tools_write_a_comment_and_read_it_from_its_department(stack):
    def tool(main_class, topic, *options, **run):
        arguments = ["--bootstrap-server", stack.settings["EARFUL_KAFKA"], "--topic", topic, *options]
        command = servers.kafka_program(f"org.apache.kafka.tools.{main_class}", *arguments)
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=180, **run).stdout

    tool("ConsoleProducer", "earful.comments", input=json.dumps({"org": "java", "text": LOST_BAG}) + "\n")
    eventually(lambda: stack.kafka.topics(r"^earful\.routed\.java\."))
    said = tool("consumer.ConsoleConsumer", "earful.routed.java.baggage", "--from-beginning", "--max-messages", "1")

    routed = json.loads(said.splitlines()[-1])
    assert (routed["comment"]["text"], routed["route"]) == (LOST_BAG, "baggage")


def test_everything_runs_on_loopback_and_secrets_are_private(stack):
    assert all(service(stack, name) for name in SERVICES)
    sockets = [one for process in descendants(stack) for one in process.net_connections() if one.status == "LISTEN"]
    assert {one.laddr.ip.removeprefix("::ffff:") for one in sockets} == {servers.LOOPBACK}
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (stack.state, stack.state / "env"))
    command_lines = " ".join(word for process in descendants(stack) for word in process.cmdline())
    assert not any(
        secret in command_lines for secret in json.loads((stack.state / "secrets.json").read_text()).values()
    )


def test_a_second_stack_on_the_same_state_is_refused(stack):
    second = stack.run("up", "--state", stack.state)

    assert (second.returncode, "Another `earful up`" in second.stderr) == (1, True)
    assert (stack.state / "env").exists()


def test_a_service_that_dies_is_reported_and_started_again(stack):
    service(stack, "featurizer").kill()

    stack.kafka.produce("earful.comments", [{"org": "revived", "id": "c-1", "text": LOST_BAG}])

    assert json.loads(stack.run("tail", "--from-start", "--org", "revived", "-n", 1, timeout=180).stdout)["id"] == "c-1"
    assert "featurizer ended with status -9" in stack.output.read_text()


def test_the_demo_survives_a_kill_and_a_restart_on_other_ports_and_leaves_no_process(tmp_path):
    state = tmp_path / "a state é"
    with Stack(state, "--demo") as first:
        eventually(lambda: "lost at JFK" in first.output.read_text())
        assert f"{first.settings['EARFUL_CONSOLE']}/sign-in#token=demo." in first.output.read_text()
        processes = descendants(first)
        first.process.kill()
        eventually(lambda: are_gone(processes))

    with ExitStack() as taken:
        for port in USUAL_PORTS.values():
            with suppress(OSError):
                taken.enter_context(socket.create_server((servers.LOOPBACK, port)))
        with Stack(state) as second:
            kafka, processes = Kafka(second.settings["EARFUL_KAFKA"]), descendants(second)
            assert kafka.address != f"{servers.LOOPBACK}:{USUAL_PORTS['kafka']}"
            assert "demo-1" in {event["id"] for event in kafka.events(r"^earful\.routed\.demo\.")}
            assert second.settings["EARFUL_KEY"] == first.settings["EARFUL_KEY"]
            kafka.produce("earful.comments", [{"org": "later", "text": LOST_BAG}])
            kafka.events(r"^earful\.routed\.later\.", 1)

    assert second.process.returncode == 0
    assert are_gone(processes)
    assert not (state / "env").exists()
