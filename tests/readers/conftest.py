from types import SimpleNamespace

import pytest

from earful.readers.rows import Options
from earful_services.cli.inputs import Inputs


@pytest.fixture
def read(tmp_path, capsys):
    """Writes a file and reads it as a command would. Gives its `items`, what was `said`, and the count `refused`."""

    def read(name, content=None, kind="comments", **options):
        path = tmp_path / name
        if content is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        inputs = Inputs([str(path)], Options(**options), tmp_path / ".refused")
        items = [item for batch in getattr(inputs, kind)() for item in batch]
        texts = [item.text for item in items] if kind == "comments" else None
        return SimpleNamespace(items=items, texts=texts, said=capsys.readouterr().err, refused=inputs.refused)

    return read
