"""How fast comments come in: the gate, each reader, `earful send` and HTTP, at the usual size and ten times it.

python -m tests.benchmarks.intake [gate] [readers] [send] [http]
"""

import asyncio
import csv
import gc
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import aiohttp
import openpyxl
import orjson
import psutil

from earful.intake.records import parse_comments
from earful_services.stack.children import Children
from tests.benchmarks.speed.workloads import Workload, splits
from tests.clients import Kafka
from tests.processes import EARFUL, Served, without_settings
from tests.servers import start_kafka

USUAL_ROWS = {"jsonl": 100_000, "csv": 100_000, "json": 10_000, "xlsx": 10_000, "mbox": 1000}
CONNECTIONS = 32

_READ = """import sys, time
from earful.intake.records import comment_from
from earful_services.cli.inputs import Inputs
comment_from({"text": ""}, "")
started = time.process_time()
print(sum(map(len, Inputs(sys.argv[1:]).comments())), time.process_time() - started)"""


def write(path, comments, count):
    rows = (comments[number % len(comments)] | {"id": f"c-{number}"} for number in range(count))
    with path.open("w", encoding="utf-8", newline="") as file:
        match path.suffix:
            case ".jsonl":
                file.writelines(orjson.dumps(row).decode() + "\n" for row in rows)
            case ".json":
                file.write(orjson.dumps(list(rows)).decode())
            case ".csv":
                csv.writer(file).writerow(comments[0])
                csv.writer(file).writerows(row.values() for row in rows)
            case ".mbox":
                mail = (
                    "From a Mon Jan  4 10:00:00 2027\nFrom: a@example.com\nMessage-ID: <{id}@example.com>\n\n{text}\n\n"
                )
                file.writelines(mail.format(**row) for row in rows)
            case ".xlsx":
                sheet = (workbook := openpyxl.Workbook(write_only=True)).create_sheet()
                for cells in (list(comments[0]), *(list(row.values()) for row in rows)):
                    sheet.append(cells)
                workbook.save(path)
    return path


def run(command, environment=None):
    """A process's output, its CPU and wall seconds, and its peak memory in MB."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(command, env=environment, stdout=subprocess.PIPE)
    while process.status() != psutil.STATUS_ZOMBIE:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    seconds, cpu = time.perf_counter() - started, sum(process.cpu_times()[:2])
    output = process.communicate()[0]
    assert process.returncode == 0
    return output, cpu, seconds, peak / 1e6


def gate(workload):
    for kind, count, batch in (("short", 25_000, 2500), ("letters", 2000, 200)):
        values = [orjson.dumps(comment) for comment, _ in workload.make(kind, count)]
        parse_comments(values[:1], str)
        # As in a service, the collector does not go over what was loaded at the start.
        gc.collect()
        gc.freeze()
        started = time.process_time()
        assert sum(len(parse_comments(values[at : at + batch], str)[0]) for at in range(0, count, batch)) == count
        print(f"gate, {kind}: {(time.process_time() - started) / count * 1e6:.1f} µs of CPU a comment")


def readers(comments, folder):
    for format, usual in USUAL_ROWS.items():
        for count in (usual, 10 * usual):
            output, _, _, peak = run(
                [sys.executable, "-c", _READ, write(folder / f"comments.{format}", comments, count)]
            )
            read, cpu = map(float, output.split())
            assert read == count
            print(f"read {count:,} from {format}: {cpu / count * 1e6:.1f} µs of CPU a row, {peak:.0f} MB")


def send(comments, folder, environment):
    for count in (USUAL_ROWS["csv"], 10 * USUAL_ROWS["csv"]):
        output, cpu, seconds, peak = run([*EARFUL, "send", write(folder / "send.csv", comments, count)], environment)
        assert orjson.loads(output)["published"] == count
        print(f"earful send, {count:,} rows of CSV: {seconds:.1f} s, {cpu:.1f} s of CPU, {peak:.0f} MB")


async def http(comments, adapter):
    process = psutil.Process(adapter.process.pid)
    async with aiohttp.ClientSession(
        headers={"Authorization": f"Bearer {adapter.environment['EARFUL_TOKEN']}"}
    ) as session:

        async def post(body, times):
            waits = []
            for _ in range(times):
                started = time.perf_counter()
                async with session.post(f"{adapter.url}/comments", data=body) as response:
                    assert response.status == 202, await response.text()
                waits.append(time.perf_counter() - started)
            return waits

        for size, connections, times in ((1, 1, 500), (1, CONNECTIONS, 200), (1000, 4, 25), (10_000, 4, 5)):
            body = orjson.dumps(comments[:size])
            await post(body, 2)
            started, cpu = time.perf_counter(), sum(process.cpu_times()[:2])
            waits = [
                wait for each in await asyncio.gather(*(post(body, times) for _ in range(connections))) for wait in each
            ]
            count, cpu = len(waits) * size, sum(process.cpu_times()[:2]) - cpu
            print(
                f"POST /comments, {size:,} a request on {connections}: "
                f"{count / (time.perf_counter() - started):,.0f} a second, "
                f"{cpu / count * 1e6:.1f} µs of CPU each, median {statistics.median(waits) * 1000:.1f} ms"
            )


def main(parts):
    workload = Workload(splits()[1])
    comments = [comment for comment, _ in workload.make("short", 20_000)]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="earful-intake-")))
        if "gate" in parts:
            gate(workload)
        if "readers" in parts:
            readers(comments, folder)
        if not parts & {"send", "http"}:
            return
        children = stack.enter_context(Children(folder))
        address = os.environ.get("EARFUL_TEST_KAFKA") or start_kafka(children, folder / "kafka")[1]
        prefix = f"b{os.urandom(5).hex()}"
        stack.callback(Kafka(address).delete, rf"^{prefix}\.")
        environment = without_settings() | {"EARFUL_KAFKA": address, "EARFUL_PREFIX": prefix}
        if "send" in parts:
            send(comments, folder, environment)
        if "http" in parts:
            unlimited = {
                "EARFUL_HTTP_RATE": "1e9",
                "EARFUL_HTTP_RECORD_RATE": "1e9",
                "EARFUL_TOKEN": os.urandom(16).hex(),
            }
            asyncio.run(http(comments, Served(children, "adapter", environment | unlimited).until_ready()))


if __name__ == "__main__":
    main(set(sys.argv[1:] or ("gate", "readers", "send", "http")))
