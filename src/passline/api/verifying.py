"""Checking a signed report, its folder, or an agreement. Nothing here uses the network."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pyhanko.keys import load_certs_from_pemder_data

from passline.acceptance.results import Results
from passline.api.signed_files import (
    LARGEST_KEY_OR_TRUST_BYTES,
    REPORT,
    TrustSource,
    folder_faults,
    read_pdf,
    read_trust,
    read_up_to,
)
from passline.base.errors import Refusal, refusing_os_errors
from passline.signing.claims import compare_with_data
from passline.signing.damage import Altered
from passline.signing.documents import Document, open_document
from passline.signing.outcome import Fault, Verification
from passline.signing.signers import Trust
from passline.signing.verification import judge, with_pages

if TYPE_CHECKING:
    from passline.formats.sources import Source


@refusing_os_errors()
def verify(
    path: str | Path,
    *,
    agreement_id: str | None = None,
    trust: TrustSource = None,
    agreement: bool = False,
    test_set: "Source | None" = None,
    detections: "Source | None" = None,
    frames: "Source | None" = None,
    measurements: "Mapping[str, Source] | None" = None,
    conditions: "Mapping[str, Mapping[str, Source]] | None" = None,
    baseline: str | Path | None = None,
    scheduler: str | None = None,
    time_stamp_certificates: Sequence[str | Path] = (),
    allow_uncompared_pages: bool = False,
) -> Verification:
    """Check a report PDF or a package folder; with `agreement`, an agreement. Read `exit_code` for the answer.

    It is 0 only with `agreement_id` or `trust`, taken from outside the package. With the run's data (`test_set`,
    `detections`, `frames` and the rest, as for `run`), the results are computed again and compared.
    """
    path, outside = Path(path), read_trust(agreement_id, trust)
    authorities = [certificate for file in time_stamp_certificates for certificate in _read_certificates(Path(file))]
    data = {"test_set": test_set, "detections": detections, "frames": frames, "measurements": measurements or None}
    data |= {"conditions": conditions or None, "baseline": baseline}
    recomputing = any(given is not None for given in data.values())
    if agreement and (recomputing or path.is_dir()):
        raise Refusal(f"{path}: --agreement takes one PDF, and no test data. An agreement has no results.")
    try:
        document = open_document(_content(path), authorities)
        _check_kind(document, path, agreement)
    except Altered as error:
        return Verification().with_problems(Fault.ALTERED, [str(error)])
    outcome = examine(document, path, outside, allow_uncompared_pages)
    if recomputing and document.results and outcome.integrity == "intact":
        faults = _recomputation_faults(document, document.results, data | {"scheduler": scheduler})
        outcome = outcome.with_problems(Fault.ALTERED, faults, recomputed="different" if faults else "same")
    return outcome


def examine(document: Document, path: Path, outside: Trust, allow_uncompared_pages: bool) -> Verification:
    """Its signatures, its pages and, where `path` is one, its folder."""
    outcome = judge(document, outside, datetime.now(UTC))
    if path.is_dir():
        faults = folder_faults(path, document)
        outcome = outcome.with_problems(Fault.ALTERED, faults, folder="differs" if faults else "matches")
    return with_pages(outcome, compare_with_data(document), allow_uncompared_pages)


def _content(path: Path) -> bytes:
    if not path.is_dir():
        return read_pdf(path)
    if (path / REPORT).is_file():
        return read_pdf(path / REPORT)
    if (path / "manifest.json").exists():
        raise Altered(f"Missing from the folder: {REPORT}. Nothing in a package is signed without it.")
    raise Refusal(f"{path}: this folder has no {REPORT}. Give the folder that `passline run` wrote, or a PDF.")


def _check_kind(document: Document, path: Path, expects_agreement: bool) -> None:
    if document.results is not None and expects_agreement:
        raise Refusal(f"{path}: this is a report, not an agreement. Leave out --agreement.")
    if document.results is None and path.is_dir():
        raise Altered(f"The folder's {REPORT} is an agreement, not a report.")
    if document.results is None and not expects_agreement:
        raise Refusal(f"{path}: this is an agreement, which has no verdict. To check it as one, add --agreement.")


def _read_certificates(path: Path) -> list[Any]:
    try:
        certificates = list(load_certs_from_pemder_data(read_up_to(path, LARGEST_KEY_OR_TRUST_BYTES)))
        return [certificate for certificate in certificates if certificate.native]
    except (ValueError, TypeError):
        raise Refusal(f"{path}: this is not a certificate. Give a PEM or DER file.") from None


def _recomputation_faults(report: Document, stored: Results, data: dict[str, Any]) -> list[str]:
    from passline.api.gathering import Given
    from passline.api.running import recompute

    named = {name: source for name, source in data.items() if source is not None}
    given = Given(**named, build_yaml=report.embedded.get("build.yaml"))
    again = recompute(report.embedded["protocol.yaml"], stored, given)
    if again.to_json() == report.embedded["results.json"]:
        return []
    fault = f"The data that you gave do not give the report's results. They give the verdict {again.verdict}."
    if again.detections and stored.detections and again.detections.digest != stored.detections.digest:
        figures = "the same figures" if again.clauses == stored.clauses else f"other figures ({again.verdict})"
        fault = (
            f"The report was made from other detections ({stored.detections.digest}) than you gave, which give "
            f"{figures}. Saving a file again changes its digest too: ask for the very file that was tested."
        )
    return [fault]
