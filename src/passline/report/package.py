"""The files of a report package and of an agreement, as bytes. Nothing here reads the clock or writes a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from pydantic import ValidationError

from passline.acceptance.consistency import read_protocol
from passline.acceptance.results import Record, Results, Review
from passline.base import digests
from passline.base.errors import Refusal
from passline.report.crops import GALLERY, Gallery, crop_addresses, is_of_gallery
from passline.report.exports import clauses_csv, junit_xml
from passline.report.failures import CellKey, Exhibits, Listed
from passline.report.manifest import TEMPLATE_VERSION, FileFacts, Input, Manifest, RunRecord, facts_of
from passline.report.pdf import Pages, SignatureBox, check_can_render, print_pages

__all__ = [
    "EMBEDDED_IN_REPORT",
    "Agreement",
    "Pages",
    "SignatureBox",
    "agreement_document",
    "check_can_render",
    "is_embedded_in_report",
    "render_pages",
    "report_package",
]

EMBEDDED_IN_REPORT = ("protocol.yaml", "results.json", "run.json", "manifest.json", "build.yaml", "agreement.pdf")
"""The last two only where the package has them; so too the files of a gallery."""

_Model = TypeVar("_Model", bound=Record)


@dataclass(frozen=True)
class Agreement:
    pdf: bytes
    id: str
    """The digest of its manifest."""


def is_embedded_in_report(name: str) -> bool:
    return name in EMBEDDED_IN_REPORT or is_of_gallery(name)


def report_package(
    protocol_yaml: bytes,
    results: Results,
    run: RunRecord,
    inputs: Sequence[Input],
    further: Mapping[str, bytes],
    written: Mapping[str, FileFacts] | None = None,
    pages: bool = True,
    lists: Mapping[CellKey, Listed] | None = None,
) -> dict[str, bytes]:
    """The files of the package folder, by name, but for those that are `written` there already.

    Without `pages` there is no `report.html` or `report.pdf`.
    """
    protocol = read_protocol(protocol_yaml, "protocol.yaml")
    files = {
        "results.json": results.to_json(),
        "junit.xml": junit_xml(protocol, results),
        "clauses.csv": clauses_csv(protocol, results),
        "protocol.yaml": protocol_yaml,
        "run.json": run.to_json(),
    }
    if taken := further.keys() & {*files, "manifest.json", "report.html", "report.pdf"}:
        raise ValueError(f"the package makes its own {', '.join(sorted(taken))}")
    files |= further
    manifest = Manifest(
        kind="report",
        template=TEMPLATE_VERSION,
        agreement_id=results.agreement_id,
        test_set_digest=results.test_set.digest if results.test_set else None,
        inputs=tuple(inputs),
        files=facts_of(files, written),
    )
    if not pages:
        return files | {"manifest.json": manifest.to_json()}
    from passline.report.markup import report_html

    files["report.html"] = report_html(protocol, results, run, manifest, False, _exhibits(files, lists or {})).encode()
    files["manifest.json"] = manifest.model_copy(update={"files": facts_of(files, written)}).to_json()
    embedded = {name: content for name, content in files.items() if is_embedded_in_report(name)}
    return files | {"report.pdf": render_pages(embedded).pdf}


def agreement_document(protocol_yaml: bytes, review: Review) -> Agreement:
    """The protocol as a PDF for the parties to sign. It holds no date, so the same terms have the same ID."""
    files = {"protocol.yaml": protocol_yaml, "review.json": review.model_dump_json(indent=1).encode() + b"\n"}
    test_set = review.test_set or read_protocol(protocol_yaml, "protocol.yaml").test_set
    manifest = Manifest(
        kind="agreement",
        template=TEMPLATE_VERSION,
        agreement_id=None,
        test_set_digest=test_set.digest,
        inputs=(),
        files=facts_of(files),
    ).to_json()
    return Agreement(render_pages(files | {"manifest.json": manifest}).pdf, digests.of_bytes(manifest))


def render_pages(embedded: Mapping[str, bytes]) -> Pages:
    """The PDF of a report or an agreement, from nothing but the files that it embeds."""
    from passline.report.markup import agreement_html, report_html

    manifest = _read(Manifest, embedded, "manifest.json")
    protocol = read_protocol(_content(embedded, "protocol.yaml"), "protocol.yaml")
    roles = list(protocol.parties)
    if manifest.kind == "agreement":
        review = _read(Review, embedded, "review.json")
        html = agreement_html(protocol, review, manifest, digests.of_bytes(embedded["manifest.json"]))
    else:
        results = _read(Results, embedded, "results.json")
        run = _read(RunRecord, embedded, "run.json")
        html = report_html(protocol, results, run, manifest, True, _exhibits(embedded, {}))
        roles = [] if results.trial else roles
    return print_pages(html, embedded, {role: f"signature-{number}" for number, role in enumerate(roles, 1)})


def _exhibits(files: Mapping[str, bytes], lists: Mapping[CellKey, Listed]) -> Exhibits:
    if GALLERY not in files:
        return Exhibits(lists=lists)
    gallery = _read(Gallery, files, GALLERY)
    return Exhibits(gallery, crop_addresses(gallery, files), lists)


def _content(embedded: Mapping[str, bytes], name: str) -> bytes:
    if name not in embedded:
        raise Refusal(f"{name} is not among the embedded files, so this is no whole passline document.")
    return embedded[name]


def _read(model: type[_Model], embedded: Mapping[str, bytes], name: str) -> _Model:
    try:
        return model.model_validate_json(_content(embedded, name))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise Refusal(f"{name}: {place}: {first['msg']}. It was changed, or a later passline wrote it.") from None
