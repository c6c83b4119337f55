"""Whether what the pages would print has a basis in the other embedded files. Pages made again cannot show that."""

from passline.acceptance.audit import left_out, misworded
from passline.acceptance.findings import about_protocol
from passline.acceptance.results import Results, Review
from passline.base.errors import some_of
from passline.protocol.loading import load_build_record
from passline.report.manifest import TEMPLATE_VERSION
from passline.signing.damage import Altered, damage_as_altered
from passline.signing.documents import Document
from passline.signing.pages import Comparison, compare_pages


def compare_with_data(document: Document) -> list[Comparison]:
    """For the document, and then for the agreement inside it."""
    return [_baseless_claim(part) or compare_pages(part) for part in document.with_agreement]


def _baseless_claim(document: Document) -> Comparison | None:
    subject, results = f"The {document.manifest.kind}'s pages", document.results
    try:
        with damage_as_altered():
            if results:
                _check_inputs(document, results)
                wrong = misworded(document.protocol, results)
            else:
                stored = Review.model_validate_json(document.embedded["review.json"]).findings
                wrong = left_out(list(about_protocol(document.protocol)), stored)
    except Altered as error:
        return Comparison("differ", f"{subject} cannot be relied on. {error}")
    if not wrong:
        return None
    reason = f"{subject} do not state {some_of(wrong)} as the protocol does."
    if document.manifest.template == TEMPLATE_VERSION:
        return Comparison("differ", reason)
    return Comparison(
        "not compared",
        f"{reason} Template version {document.manifest.template}, which it states, may have used other words. "
        "Install the version of passline that made it.",
    )


def _check_inputs(report: Document, results: Results) -> None:
    read = {own.role: own.digest for own in report.manifest.inputs}
    if results.detections and results.detections.digest != read.get("detections"):
        raise Altered("The results name other detections than the manifest.")
    if results.build is None or "build.yaml" not in report.embedded:
        return
    record, facts = load_build_record(report.embedded["build.yaml"], "build.yaml"), results.build
    recorded = (record.model.name, record.model.version, record.model.digest, len(record.training_frames or ()))
    if (facts.name, facts.version, facts.model_digest, facts.training_frames_checked or 0) != recorded:
        raise Altered("The results describe another build than the embedded build record.")
