"""The command that turns a tolerance into IoU floors, and back."""

import json
import textwrap
from dataclasses import asdict
from typing import Annotated

import typer

from passline import api
from passline.cli import options
from passline.cli.terminal import say, show_table


def derive(
    tolerance: Annotated[
        str | None, typer.Option(metavar="ERROR", help='The error allowed, such as "0.3 m", "2 mm", "4 px" or 10%.')
    ] = None,
    iou: Annotated[str | None, typer.Option(metavar="FLOOR", help="An IoU, to learn what error it allows.")] = None,
    size: Annotated[
        str | None, typer.Option(metavar="SIDES", help='The object\'s size, such as "4.5 x 1.8 x 1.5 m".')
    ] = None,
    dimensions: Annotated[int | None, typer.Option(metavar="2|3", help="Where no size says so. By default, 2.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Turn a tolerance into an IoU floor, or an IoU into the error that it allows."""
    from passline.analysis.derivation import floor_text, length, percent

    found = api.derive(tolerance=tolerance, iou=iou, size=size, dimensions=dimensions)
    if as_json:
        print(json.dumps(asdict(found), indent=1))
        return
    subject = f"an object of {found.size}" if found.size else f"a {found.dimensions}D box"
    cases = found.cases.values()
    if found.tolerance:
        say(f"A tolerance of {found.tolerance}, for {subject}:")
        rows = [[case.description, floor_text(case.iou)] for case in cases]
        show_table(("Error at the tolerance", "Lowest IoU"), rows, "Error at the tolerance")
    else:
        say(f"IoU {found.iou:g}, for {subject}:")
        headings = ["Error", "Of the side", *([f"By side, in {found.size.unit}"] if found.size else [])]
        rows = [
            [case.description, percent(case.share or 0.0), ", ".join(map(length, case.lengths or ()))] for case in cases
        ]
        show_table(headings, [row[: len(headings)] for row in rows], "Error")
    say(*(textwrap.fill(sentence, 80) for sentence in found.sentences))
