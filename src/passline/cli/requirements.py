"""The commands that exchange requirements and verdicts with a requirements tool."""

from pathlib import Path
from typing import Annotated

import typer

from passline import api
from passline.base.errors import counted
from passline.cli import options
from passline.cli.terminal import complain, say


def import_requirements(
    source: Annotated[Path, typer.Argument(metavar="FILE", help="ReqIF, ReqIFz, Excel or CSV.")],
    output: Annotated[Path | None, options.output("YAML", "Write the block here, and do not print it.")] = None,
    id_column: Annotated[str | None, typer.Option(metavar="NAME", help="The column or attribute of ids.")] = None,
    text_column: Annotated[str | None, typer.Option(metavar="NAME", help="The column or attribute of texts.")] = None,
    parent_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column or attribute of parent ids.")
    ] = None,
    types: Annotated[list[str] | None, options.repeated("--type", "NAME", "Take only items of this type.")] = None,
    relations: Annotated[
        list[str] | None, options.repeated("--relation", "NAME", "A kind of link that leads to a parent.")
    ] = None,
    reverse_relations: Annotated[
        list[str] | None, options.repeated("--reverse-relation", "NAME", "A kind of link that leads from a parent.")
    ] = None,
) -> None:
    """Turn a requirements tool's export into a protocol's requirements block, keeping the ids."""
    imported = api.import_requirements(
        source,
        output=output,
        id_column=id_column,
        text_column=text_column,
        parent_column=parent_column,
        types=types or (),
        relations=relations or (),
        reverse_relations=reverse_relations or (),
    )
    size = counted(len(imported.requirements), "requirement")
    if output is None:
        say(imported.yaml.rstrip("\n"))
        complain("\n".join([f"Read {size}.", *imported.notes]))
    else:
        say(f"Wrote {size} to {output}", *imported.notes)


def export_trace(
    package: options.Package,
    output: Annotated[Path, options.output("FILE", "The .reqif, .reqifz, .xlsx or .csv file to write.")],
    agreement_id: options.AgreementId = None,
    trust: options.TrustFile = None,
    allow_uncompared_pages: options.AllowUncompared = False,
) -> None:
    """Write each requirement with its verdict, clauses and figures, for a requirements tool."""
    trace = api.export_trace(
        package, output=output, agreement_id=agreement_id, trust=trust, allow_uncompared_pages=allow_uncompared_pages
    )
    say(f"Wrote {counted(trace.requirements, 'requirement')} to {output}")
    say(f"Report {trace.report_id}: {trace.verdict}. {trace.standing}")
