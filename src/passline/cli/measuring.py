"""The command that prints a toolkit's own figures."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from passline import api
from passline.base.errors import Refusal
from passline.cli import options
from passline.cli.terminal import say, show_table


def metrics(
    labels: options.LabelsFile,
    detections: Annotated[Path, typer.Argument(metavar="DETECTIONS", help="The detector's output.")],
    toolkit: Annotated[str, typer.Option(metavar='"NAME VERSION"', help="Whose figures.")] = "pycocotools 2.0.11",
    integration: Annotated[str | None, typer.Option(metavar="METHOD", help="In place of the toolkit's own.")] = None,
    setting: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="Of the toolkit. May repeat.")] = None,
    frames: options.Frames = None,
    as_json: options.AsJson = False,
    labels_as: Any = None,
    detections_as: Any = None,
) -> None:
    """Print a toolkit's figures, with no protocol."""
    figures = api.metrics(
        labels,
        detections,
        toolkit=toolkit,
        integration=integration,
        settings=_settings(setting or []),
        frames=frames,
        labels_as=labels_as,
        detections_as=detections_as,
    )
    if as_json:
        print(json.dumps(asdict(figures), indent=1))
        return
    classes = {name: own for name, own in figures.per_class.items() if any(v is not None for v in own.values())}
    if classes:
        headings = ("Class", *next(iter(classes.values())))
        show_table(headings, [(name, *map(_figure, own.values())) for name, own in classes.items()], "Class")
    show_table(("Statistic", "Value"), [(name, _figure(value)) for name, value in figures.stats.items()], "Statistic")
    say(f"{figures.toolkit}, {figures.integration} integration.", *(f"Note: {note}" for note in figures.notes))


def _figure(value: float | None) -> str:
    return "no labels" if value is None else f"{value:.4f}"


def _settings(given: list[str]) -> dict[str, str]:
    settings = {}
    for text in given:
        name, _, value = text.partition("=")
        if not value or name in settings:
            raise Refusal(f"--setting {text}: write --setting NAME=VALUE, once for each name.")
        settings[name] = value
    return settings
