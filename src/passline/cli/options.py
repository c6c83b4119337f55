"""Options that several commands share, so that each is named and explained alike."""

from pathlib import Path
from typing import Annotated

import typer

from passline.base.errors import Refusal

VERDICT_EXIT_CODES = {"PASS": 0, "FAIL": 3, "INCONCLUSIVE": 4}

ProtocolFile = Annotated[Path, typer.Argument(metavar="PROTOCOL", help="A protocol in YAML, or a signed agreement.")]
LabelsFile = Annotated[Path, typer.Argument(metavar="LABELS", help="A frozen test set, or plain labels.")]
TestSet = Annotated[Path | None, typer.Option(metavar="SET", help="A frozen test set, or plain labels.")]
Detections = Annotated[Path | None, typer.Option(metavar="PATH", help="The detector's output for the whole set.")]
Frames = Annotated[Path | None, typer.Option(metavar="TABLE", help="Frame attributes, one row for each frame.")]
Measurements = Annotated[
    list[str] | None, typer.Option(metavar="NAME=TABLE", help="A table that the protocol names. May be repeated.")
]
Conditions = Annotated[
    list[str] | None,
    typer.Option("--condition", metavar="NAME:LEVEL=PATH", help="Detections under a condition. May be repeated."),
]
Baseline = Annotated[Path | None, typer.Option(metavar="PACKAGE", help="An earlier run on the same set.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]


def named_files(values: list[str] | None, option: str) -> dict[str, Path]:
    files = {}
    for value in values or ():
        name, _, path = value.partition("=")
        if not path or name in files:
            raise Refusal(f"{option} {value}: write {option} NAME=FILE, once for each name in the protocol.")
        files[name] = Path(path)
    return files


def files_by_level(values: list[str] | None) -> dict[str, dict[str, Path]]:
    by_condition: dict[str, dict[str, Path]] = {}
    for key, path in named_files(values, "--condition").items():
        name, _, level = key.partition(":")
        if not level:
            raise Refusal(f"--condition {key}: write the level too, as in --condition haze:0.5=hazy.json.")
        by_condition.setdefault(name, {})[level] = path
    return by_condition
