import json

import pytest


@pytest.fixture
def write(tmp_path):
    """Writes files, given by name, and returns the folder. Text and bytes stay as they are; the rest becomes JSON."""

    def write_files(files, folder=""):
        for name, content in files.items():
            path = tmp_path / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            content = content if isinstance(content, str | bytes) else json.dumps(content)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / folder

    return write_files
