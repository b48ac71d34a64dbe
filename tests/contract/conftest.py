import json
from pathlib import Path

import pytest
from jsonschema import Draft7Validator


@pytest.fixture(scope="session")
def validators():
    """Of the committed schemas, by name."""
    schemas = {it.stem: json.loads(it.read_text()) for it in (Path(__file__).parents[2] / "contract/schemas").iterdir()}
    for schema in schemas.values():
        Draft7Validator.check_schema(schema)
    return {name: Draft7Validator(schema) for name, schema in schemas.items()}
