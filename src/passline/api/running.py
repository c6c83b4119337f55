"""`run`: a protocol, a test set and a build's detections in, a package out."""

import platform
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from passline import __version__
from passline.acceptance.evaluation import Provenance, evaluate
from passline.acceptance.measures.metric import Evidence
from passline.acceptance.results import Results
from passline.api.attempts import attempt
from passline.api.gathering import Given, gather
from passline.api.inputs import PathLike
from passline.api.packages import check_destination, write_package
from passline.api.protocols import OpenProtocol, open_protocol
from passline.base import progress
from passline.base.errors import Refusal, refusing_os_errors
from passline.formats.sources import Source
from passline.report.manifest import RunRecord
from passline.report.package import check_can_render, report_package
from passline.tables.records import Reading


@refusing_os_errors()
def run(
    protocol: PathLike | bytes,
    *,
    test_set: Source | None = None,
    detections: Source | None = None,
    output: PathLike | None = None,
    frames: Source | None = None,
    measurements: Mapping[str, Source] | None = None,
    conditions: Mapping[str, Mapping[str, Source]] | None = None,
    build: PathLike | bytes | None = None,
    log: PathLike | None = None,
    results_only: bool = False,
    labels_as: Reading | None = None,
    detections_as: Reading | None = None,
) -> Results:
    """Evaluate a build, and write the package to the folder `output` if one is named.

    `protocol` is a YAML file, which gives a trial, or a signed agreement, which needs `build` and gives a signable
    report. `measurements` holds each table that the protocol names, and `conditions` the detections for
    each robustness condition, by level. `log` is the holder's attempt log.
    With `results_only` the package has no PDF or HTML. A FAIL is a result, not an error.
    """
    opened = open_protocol(protocol)
    _check_signable(opened, build, log)
    if output is not None:
        check_destination(Path(output), log)
        if not results_only:
            check_can_render()
    given = Given(
        test_set=test_set,
        detections=detections,
        frames=frames,
        measurements=measurements or {},
        conditions=conditions or {},
        build_yaml=build if build is None or isinstance(build, bytes) else Path(build).read_bytes(),
        build_name="build record" if isinstance(build, bytes) else str(build),
        labels_as=labels_as or Reading(),
        detections_as=detections_as or Reading(),
    )
    evidence, provenance, inputs = gather(opened, given)
    results = _evaluate_logged(opened, evidence, provenance, log)
    if output is not None:
        further = {"build.yaml": given.build_yaml, "agreement.pdf": opened.agreement_pdf}
        with progress.step("Writing the package"):
            held = {name: content for name, content in further.items() if content is not None}
            files = report_package(opened.yaml, results, _run_record(), inputs, held, pages=not results_only)
            write_package(Path(output), files)
    return results


def _evaluate_logged(opened: OpenProtocol, evidence: Evidence, provenance: Provenance, log: PathLike | None) -> Results:
    if log is None:
        return evaluate(opened.protocol, evidence, provenance)
    with attempt(
        Path(log),
        protocol=opened.protocol,
        protocol_digest=opened.digest,
        agreement_id=opened.agreement_id,
        test_set_digest=provenance.test_set_digest,
        detections_digest=provenance.detections_digest,
        table_digests={
            **provenance.table_digests,
            **{" ".join(at): own for at, own in provenance.condition_digests.items()},
        },
        declared=provenance.declared,
    ) as entry:
        results = evaluate(opened.protocol, evidence, replace(provenance, attempt=entry.attempt))
        entry.finish(results)
    return results


@refusing_os_errors()
def recompute(
    protocol_yaml: bytes,
    stored: Results,
    build_yaml: bytes | None,
    *,
    test_set: Source | None,
    detections: Source | None,
    frames: Source | None = None,
    measurements: Mapping[str, Source] | None = None,
    conditions: Mapping[str, Mapping[str, Source]] | None = None,
) -> Results:
    """The results that these inputs give, read as the stored run declared them and under its attempt number."""
    opened = replace(open_protocol(protocol_yaml), agreement_id=stored.agreement_id)
    declared = stored.detections.declared if stored.detections else {}
    given = Given(
        test_set=test_set,
        detections=detections,
        frames=frames,
        measurements=measurements or {},
        conditions=conditions or {},
        build_yaml=build_yaml,
        labels_as=Reading.from_declared(declared, "labels"),
        detections_as=Reading.from_declared(declared, "detections"),
    )
    evidence, provenance, _ = gather(opened, given)
    return evaluate(opened.protocol, evidence, replace(provenance, attempt=stored.attempt))


def _check_signable(opened: OpenProtocol, build: object, log: object) -> None:
    if opened.agreement_id and opened.protocol.classes and build is None:
        raise Refusal("A run from an agreement needs the build record, which says what was tested. Add --build FILE.")
    if opened.agreement_id and opened.protocol.decision.attempts and log is None:
        raise Refusal("This agreement limits the attempts, so they have to be logged. Add --log FILE.")


def _run_record() -> RunRecord:
    return RunRecord(
        issued=datetime.now(UTC).isoformat(timespec="seconds"),
        passline=__version__,
        python=platform.python_version(),
        platform=f"{platform.system()} {platform.machine()}",
    )
