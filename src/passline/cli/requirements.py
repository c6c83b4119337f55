"""The commands that exchange requirements and verdicts with a requirements tool."""

from pathlib import Path
from typing import Annotated

import typer

from passline.base.errors import counted
from passline.cli.terminal import complain, say


def import_requirements(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="ReqIF, ReqIFz, Excel or CSV.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="YAML", help="Write the block here, and do not print it.")
    ] = None,
    id_field: Annotated[
        str | None, typer.Option("--id", metavar="NAME", help="The column or attribute of ids.")
    ] = None,
    text: Annotated[str | None, typer.Option(metavar="NAME", help="The column or attribute of texts.")] = None,
    parent: Annotated[str | None, typer.Option(metavar="NAME", help="The column or attribute of parent ids.")] = None,
    types: Annotated[
        list[str] | None, typer.Option("--type", metavar="NAME", help="Take only items of this type. May be repeated.")
    ] = None,
    relation: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A kind of link that leads to a parent. May be repeated.")
    ] = None,
    reverse_relation: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A kind of link that leads from a parent. May be repeated.")
    ] = None,
) -> None:
    """Turn a requirements tool's export into a protocol's requirements block, keeping the ids."""
    from passline.api import requirements

    imported = requirements.import_requirements(
        file,
        output=output,
        id_field=id_field,
        text_field=text,
        parent_field=parent,
        types=types or (),
        relations=relation or (),
        reverse_relations=reverse_relation or (),
    )
    size = counted(len(imported.requirements), "requirement")
    if output is None:
        say(imported.yaml.rstrip("\n"))
        complain("\n".join([f"Read {size}.", *imported.notes]))
    else:
        say(f"Wrote {size} to {output}", *imported.notes)


def export_trace(
    package: Annotated[Path, typer.Argument(metavar="PACKAGE", help="A package folder, or its report.pdf.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help=".reqif, .reqifz, .xlsx or .csv")],
    agreement_id: Annotated[str | None, typer.Option(metavar="ID", help="As for verify: check the signers.")] = None,
    trust: Annotated[Path | None, typer.Option(metavar="FILE", help="As for verify: check the signers.")] = None,
    allow_uncompared_pages: Annotated[bool, typer.Option("--allow-uncompared-pages", help="As for verify.")] = False,
) -> None:
    """Write each requirement with its verdict, clauses and figures, for a requirements tool."""
    from passline.api import requirements

    trace = requirements.export_trace(
        package, output=output, agreement_id=agreement_id, trust=trust, allow_uncompared_pages=allow_uncompared_pages
    )
    say(f"Wrote {counted(trace.requirements, 'requirement')} to {output}")
    say(f"Report {trace.report_id}: {trace.verdict}. {trace.standing}")
