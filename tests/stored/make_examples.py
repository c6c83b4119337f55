"""Makes the stored examples again, by playing the ceremony example: synthetic data, and keys that are thrown away.

Once a version is released its examples must stay as they are, since they stand for the files that users hold.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main():
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as scratch:
        script = HERE.parents[1] / "examples" / "ceremony" / "run.sh"
        subprocess.run([script, scratch], env=os.environ | {"PATH": path}, check=True, stdout=subprocess.DEVNULL)
        shutil.rmtree(HERE / "package", ignore_errors=True)
        shutil.copytree(Path(scratch, "assessor", "package"), HERE / "package")
        for name in ("attempts.log", "pallets.set", "detections-1.1.json"):
            shutil.copy(Path(scratch, "oem", name), HERE)
        shutil.copy(Path(scratch, "assessor", "agreement-id.txt"), HERE)


if __name__ == "__main__":
    main()
