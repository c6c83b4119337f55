"""Two protocols with no boxes, on synthetic tables: python examples/measurements/run.py [FOLDER]

The grasps pass. The captions meet their limit when all territories are pooled, but fail in one of them.
"""

import random
import sys
from collections.abc import Iterator
from pathlib import Path

from passline import api


def grasps(chance: random.Random) -> Iterator[str]:
    yield "bin,item,success"
    for item, success in {"box": 0.99, "bag": 0.965, "bottle": 0.98}.items():
        for number in range(120):
            yield from (f"{item}-{number},{item},{'yes' if chance.random() < success else 'no'}" for _ in range(10))


def captions(chance: random.Random) -> Iterator[str]:
    yield "programme,territory,word errors,words"
    for territory, error_rate in {"IE": 0.03, "IN": 0.035, "NZ": 0.075}.items():
        for number in range(60):
            words = chance.randrange(1500, 2500)
            yield f"{territory}-{number},{territory},{round(words * error_rate * chance.uniform(0.5, 1.5))},{words}"


def main(folder: Path) -> None:
    chance = random.Random(1)
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in {"grasps": grasps, "captions": captions}.items():
        table = folder / f"{name}.csv"
        table.write_text("\n".join(rows(chance)) + "\n")
        results = api.run(Path(__file__).with_name(f"{name}.yaml"), measurements={name: table}, output=folder / name)
        print(f"{name}: {results.verdict}. Report: {folder / name / 'report.pdf'}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "out/measurements"))
