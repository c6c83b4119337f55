"""Where the templates and starter protocols are."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).resolve().parents[1]


def bundled(folder: Literal["templates", "protocols"]) -> Path:
    """A wheel carries the folder inside the package; a checkout has it at the top."""
    inside = _PACKAGE / folder
    return inside if inside.is_dir() else _PACKAGE.parents[1] / folder
