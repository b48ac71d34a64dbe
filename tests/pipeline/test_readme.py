import json
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_readmes_commands_route_its_comment_with_and_without_a_broker(stack, tmp_path):
    _, offline, online = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    script = f"{offline}{online}".replace(". .venv/bin/activate", "").replace("--org airline", "--org readme")
    (tmp_path / ".earful").symlink_to(stack.state)
    environment = stack.environment | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    ran = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, check=True)
    triaged, *_, tailed = map(json.loads, ran.stdout.splitlines())
    assert (triaged["route"], tailed["route"], tailed["org"]) == ("baggage", "baggage", "readme")


def test_every_link_in_the_docs_leads_to_a_file():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"]\((?!https:)([^)#]+)", page.read_text("utf-8"))]
    assert len(links) > 20
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
