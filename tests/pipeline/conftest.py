import json
import subprocess

import pytest

from tests.processes import EARFUL, without_settings


@pytest.fixture
def triage(tmp_path):
    """`earful triage` on a file, or on dicts. Gives the routed events."""

    def triage(source, *options, **settings):
        if isinstance(source, list):
            rows, source = source, tmp_path / "comments.jsonl"
            source.write_text("".join(json.dumps(row) + "\n" for row in rows))
        command = [*EARFUL, "triage", source, *options]
        ended = subprocess.run(command, env=without_settings() | settings, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr
        return [json.loads(line) for line in ended.stdout.split("\n")[:-1]]

    return triage
