"""Makes the stored examples again, from examples/ceremony and examples/first: synthetic data, and throw-away keys.

Once a version is released its examples must stay as they are, since they stand for the files that users hold.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from passline import __version__

HERE = Path(__file__).resolve().parent


def refuse_if_released():
    made_by = json.loads((HERE / "package" / "run.json").read_bytes())["passline"]
    if made_by != __version__:
        sys.exit(
            f"Nothing was changed: the examples were made by passline {made_by}, and this is {__version__}. They stand "
            "for files that users hold, so change the code until they verify, and store a new format's beside them."
        )
    if sys.argv[1:] != ["--unreleased"]:
        sys.exit(
            f"Nothing was changed. If passline {made_by} is released, or anyone keeps files that it made, its examples "
            "must stay: see docs/architecture.md. If not, add --unreleased."
        )


def main():
    refuse_if_released()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as scratch:
        examples = HERE.parents[1] / "examples"
        for example in ([examples / "ceremony" / "run.sh"], [sys.executable, examples / "first" / "run.py"]):
            subprocess.run([*example, scratch], env=os.environ | {"PATH": path}, check=True, stdout=subprocess.DEVNULL)
        shutil.copy(Path(scratch, "package", "report.pdf"), HERE / "failed-trial.pdf")
        shutil.rmtree(HERE / "package", ignore_errors=True)
        shutil.copytree(Path(scratch, "assessor", "package"), HERE / "package")
        for name in ("attempts.log", "pallets.set", "detections-1.1.json"):
            shutil.copy(Path(scratch, "oem", name), HERE)
        shutil.copy(Path(scratch, "assessor", "agreement-id.txt"), HERE)


if __name__ == "__main__":
    main()
