"""The command that compares life after go-live with the signed report."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from passline import api
from passline.cli import options
from passline.cli.signoff import AgreementId, TrustFile
from passline.cli.terminal import say

WORSE = 3
_MOST_CELLS_SHOWN = 40


def _about_log(text: str, metavar: str | None = None) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Declaring what the log leaves open")


def monitor(
    report: Annotated[Path, typer.Argument(metavar="REPORT", help="A report PDF, or the package folder.")],
    log: Annotated[Path, typer.Argument(metavar="LOG", help="A table of alerts: time, camera, overridden.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="HTML", help="The page to write.")] = Path(
        "monitor.html"
    ),
    period: Annotated[Literal["day", "week", "month"], typer.Option(help="The length of a cell.")] = "week",
    clause: Annotated[str | None, typer.Option(metavar="ID", help="The precision clause to compare with.")] = None,
    camera_attribute: Annotated[
        str | None, typer.Option(metavar="NAME", help="The test set's word for camera.")
    ] = None,
    agreement_id: AgreementId = None,
    trust: TrustFile = None,
    time_column: Annotated[str | None, _about_log("The column of times.", "HEADING")] = None,
    camera_column: Annotated[str | None, _about_log("The column of cameras.", "HEADING")] = None,
    override_column: Annotated[str | None, _about_log("The column of operators' decisions.", "HEADING")] = None,
    overridden_value: Annotated[list[str] | None, _about_log("Means overridden. May be repeated.", "TEXT")] = None,
    upheld_value: Annotated[list[str] | None, _about_log("Means that the alert stood. Likewise.", "TEXT")] = None,
    dates: Annotated[Literal["day-first", "month-first"] | None, _about_log("How to read 03/04/2026.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare operators' overrides with the signed precision. Exits 3 where a camera is worse beyond chance."""

    from passline.report.monitor import headline, notes, worse_sentence

    found = api.monitor(
        report,
        log,
        output=output,
        period=period,
        clause=clause,
        camera_attribute=camera_attribute,
        agreement_id=agreement_id,
        trust=trust,
        log_as=api.LogReading(
            time_column=time_column,
            camera_column=camera_column,
            override_column=override_column,
            overridden_values=overridden_value or (),
            upheld_values=upheld_value or (),
            dates=dates,
        ),
    )
    if as_json:
        print(found.model_dump_json(indent=1))
    else:
        say(headline(found))
        for camera, cell in found.worse[:_MOST_CELLS_SHOWN]:
            say(f"- {camera.name}, {period} of {cell.period}: {worse_sentence(camera, cell)}")
        say(*(f"Note: {note}" for note in notes(found)), f"Page: {output}")
    raise typer.Exit(WORSE if found.worse else 0)
