"""SHA-256 digests, always written `sha256:HEX`."""

import hashlib
from pathlib import Path

PATTERN = r"^sha256:[0-9a-f]{64}$"


def of_bytes(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


def of_file(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
