"""Opening an agreement or a report. A `Document` exists only if its PDF, signatures and embedded files all fit.

Who signed, whether that is everyone, and whether the pages show the data are judged elsewhere.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from asn1crypto import x509

from passline.acceptance.audit import contradictions
from passline.acceptance.consistency import read_protocol
from passline.acceptance.results import Results
from passline.base import digests
from passline.base.errors import some_of
from passline.protocol.schema import Protocol
from passline.report.manifest import Manifest, facts_of
from passline.report.package import SignatureBox, is_embedded_in_report
from passline.signing import structure
from passline.signing.damage import Altered, damage_as_altered
from passline.signing.signatures import Signature, field_name, read_signatures
from passline.signing.terms import obstacles_to_agreeing

_EMBEDDED_IN_AGREEMENT = ("protocol.yaml", "review.json", "manifest.json")


@dataclass(frozen=True)
class Document:
    content: bytes
    embedded: Mapping[str, bytes]
    manifest: Manifest
    protocol: Protocol
    titles: tuple[str, ...]
    boxes: tuple[SignatureBox, ...]
    """Where the signature fields lie. The first signing adds them."""
    signatures: tuple[Signature, ...]
    results: Results | None
    """None for an agreement."""
    agreement: "Document | None"
    """The one inside a report. None for an agreement and a trial."""

    @property
    def is_trial(self) -> bool:
        return self.results is not None and self.results.trial

    @property
    def agreement_id(self) -> str | None:
        if self.results is None:
            return digests.of_bytes(self.embedded["manifest.json"])
        return self.agreement.agreement_id if self.agreement else None

    @property
    def with_agreement(self) -> tuple["Document", ...]:
        return (self, self.agreement) if self.agreement else (self,)

    @property
    def unsigned_roles(self) -> list[str]:
        return list(self.protocol.parties)[len(self.signatures) :]


def open_document(content: bytes, authorities: Sequence[x509.Certificate] = (), nested: bool = False) -> Document:
    """Raises `Altered`, and nothing else, for any fault of the file."""
    with damage_as_altered():
        document = _read(content, authorities, nested)
        if faults := list(
            _report_faults(document, document.results) if document.results else _agreement_faults(document)
        ):
            raise Altered(" ".join(faults))
        return document


def _read(content: bytes, authorities: Sequence[x509.Certificate], nested: bool) -> Document:
    reader = structure.open_pdf(content)
    signed = reader.embedded_signatures
    first = reader.get_historical_resolver(signed[0].signed_revision) if signed else reader
    embedded = structure.attachments(first.root)
    manifest = Manifest.model_validate_json(embedded["manifest.json"])
    if nested and manifest.kind != "agreement":
        raise Altered("It is a report, not an agreement.")
    _check_embedded(embedded, manifest)
    protocol = read_protocol(embedded["protocol.yaml"], "protocol.yaml")
    roles = list(protocol.parties)
    structure.check_is_passive(reader.root)
    fields = structure.form_fields(reader.root, [field_name(role) for role in roles])
    signatures = read_signatures(reader, [field for field, _ in fields], roles, authorities)
    if structure.titles(first) != structure.titles(reader):
        raise Altered("The PDF's title was changed after the first signature.")
    return Document(
        content=content,
        embedded=embedded,
        manifest=manifest,
        protocol=protocol,
        titles=structure.titles(reader),
        boxes=tuple(SignatureBox(page, _rectangle(field["/Rect"])) for field, page in fields),
        signatures=signatures,
        results=Results.model_validate_json(embedded["results.json"]) if manifest.kind == "report" else None,
        agreement=_nested(embedded["agreement.pdf"], authorities) if "agreement.pdf" in embedded else None,
    )


def _rectangle(corners: Sequence[float]) -> tuple[float, float, float, float]:
    x1, y1, x2, y2 = map(float, corners)
    return x1, y1, x2, y2


def _nested(content: bytes, authorities: Sequence[x509.Certificate]) -> Document:
    try:
        return open_document(content, authorities, nested=True)
    except Altered as error:
        raise Altered(f"The agreement inside the report is not intact. {error}") from error


def _check_embedded(embedded: Mapping[str, bytes], manifest: Manifest) -> None:
    names = set(filter(is_embedded_in_report, manifest.files) if manifest.kind == "report" else _EMBEDDED_IN_AGREEMENT)
    listed = {name: facts for name, facts in manifest.files.items() if name in names}
    found = facts_of({name: content for name, content in embedded.items() if name != "manifest.json"})
    if wrong := sorted(name for name in listed.keys() | found.keys() if listed.get(name) != found.get(name)):
        raise Altered(f"The embedded files do not match the manifest: {some_of(wrong)}.")
    if odd := [name for name in manifest.files if "\\" in name or {"", ".", ".."} & set(name.split("/"))]:
        raise Altered(f"The manifest names files outside the package: {some_of(odd)}.")


def _agreement_faults(document: Document) -> Iterator[str]:
    if obstacles := obstacles_to_agreeing(document.protocol):
        yield f"Its protocol is one that passline would not put up for agreement: {obstacles[0]}"
    if document.manifest.test_set_digest != document.protocol.test_set.digest:
        yield "The manifest names another test set than the protocol."


def _report_faults(report: Document, results: Results) -> Iterator[str]:
    protocol_yaml, test_set = report.embedded["protocol.yaml"], results.test_set.digest if results.test_set else None
    if results.protocol_digest != digests.of_bytes(protocol_yaml):
        yield "The results come from another protocol than the embedded one."
    if not results.agreement_id == report.manifest.agreement_id == report.agreement_id:
        yield "The results come from another agreement than the embedded one."
    if report.manifest.test_set_digest != test_set:
        yield "The manifest names another test set than the results."
    if results.trial and (report.boxes or report.agreement):
        yield "This is a trial, but it was made to look like a report for signing."
    if not results.trial:
        if report.agreement is None or report.agreement.embedded["protocol.yaml"] != protocol_yaml:
            yield "The report's protocol is not the one that was agreed."
        yield from _departures_from_terms(report, results, test_set)
    for sentence in contradictions(report.protocol, results)[:5]:
        yield f"The verdict does not follow from the figures: {sentence}"


def _departures_from_terms(report: Document, results: Results, test_set: str | None) -> Iterator[str]:
    build_yaml, allowed = report.embedded.get("build.yaml"), report.protocol.decision.attempts
    if test_set != report.protocol.test_set.digest:
        yield "The results come from another test set than the agreed one."
    if (results.build.digest if results.build else None) != (build_yaml and digests.of_bytes(build_yaml)):
        yield "The results come from another build record than the embedded one."
    if results.detections and not results.build:
        yield "The report has no build record."
    if allowed is not None and (results.attempt is None or results.attempt.number > allowed):
        yield "The run was not logged as one of the agreed attempts."
