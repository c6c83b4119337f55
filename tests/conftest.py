from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared_data():
    """Public labels and detector outputs. Their licences keep them out of this repository."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the public data sets are not beside this checkout (../shared/data)")
    return SHARED / "data"
