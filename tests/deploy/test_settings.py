"""docs/settings.md, against every struct that the source gives to `earful.settings.load`."""

import ast
import re
from importlib import import_module

import msgspec

from tests.deploy.manifests import ROOT

ROWS = re.findall(r"^\| `(EARFUL_\w+)` \| (.*?) \|", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)


def loaded_structs():
    for path in (*ROOT.glob("shared/**/*.py"), *ROOT.glob("services/**/*.py")):
        source = path.read_text()
        if not re.search(r"^ *from earful\.settings import .*\bload\b", source, re.MULTILINE):
            continue
        module = import_module(".".join(path.relative_to(ROOT).with_suffix("").parts[1:]))
        tree, names = ast.parse(source), dict(vars(module))
        # Commands import inside their functions.
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and any(it.name.endswith("Settings") for it in node.names):
                names = vars(import_module(node.module)) | names
        for scope in tree.body:
            for node in ast.walk(scope):
                if isinstance(node, ast.Call) and ast.unparse(node.func) == "load":
                    name = ast.unparse(node.args[0])
                    yield names[scope.name if name == "cls" else name]


def written(field):
    if field.required:
        return "required"
    if field.default in (None, ""):
        return "unset"
    return str(field.default).lower() if isinstance(field.default, bool) else f"{field.default}".removesuffix(".0")


def test_every_setting_has_one_row_with_its_default():
    defaults = {}
    for field in (field for struct in loaded_structs() for field in msgspec.structs.fields(struct)):
        # A second struct may name a setting only to learn whether it is set.
        if defaults.get(name := f"EARFUL_{field.name.upper()}", "unset") == "unset":
            defaults[name] = written(field)
    assert {name: default.strip("`") for name, default in ROWS} == defaults
    assert len(ROWS) == len(defaults)


def test_the_manifests_set_nothing_that_no_service_reads():
    paths = [ROOT / "docker-compose.yml", ROOT / "deploy/Dockerfile", *ROOT.glob("k8s/*/*.yaml")]
    named = {name for path in paths for name in re.findall(r"EARFUL_[A-Z_]*[A-Z]", path.read_text())}
    assert {name.removesuffix("_FILE") for name in named} - dict(ROWS).keys() == {"EARFUL_IMAGE"}
