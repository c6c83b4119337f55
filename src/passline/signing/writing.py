"""Adding one PAdES signature to a PDF. The first adds every party's field and certifies; the last locks."""

import io
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from pyhanko.pdf_utils.content import PdfContent
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.pdf_utils.layout import AxisAlignment, BoxConstraints, Margins, SimpleBoxLayoutRule
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign import fields
from pyhanko.sign.general import SigningError
from pyhanko.sign.signers import PdfSignatureMetadata, PdfSigner, Signer
from pyhanko.sign.signers.pdf_signer import PdfSigningSession
from pyhanko.sign.timestamps import HTTPTimeStamper, TimeStamper, TimestampRequestError
from pyhanko.stamp import StaticStampStyle

from passline.base.errors import Refusal, shorten
from passline.report.pdf import SignatureBox
from passline.signing.damage import Altered
from passline.signing.documents import Document, open_document
from passline.signing.proposal import Proposal
from passline.signing.signatures import field_name, off_the_event_loop
from passline.signing.signers import wrong_signers
from passline.signing.stamp import stamp_pdf

_TIME_STAMP_WAIT_SECONDS = 20
_FILL_THE_BOX = SimpleBoxLayoutRule(AxisAlignment.ALIGN_MID, AxisAlignment.ALIGN_MID, Margins(1, 1, 1, 1))


class _StampPage(PdfContent):
    def __init__(self, pdf: bytes) -> None:
        super().__init__()
        self._pdf = pdf

    def render(self) -> bytes:
        page = self._ensure_writer.import_page_as_xobject(PdfFileReader(io.BytesIO(self._pdf)))
        self.resources.xobject["/Stamp"] = page
        x1, y1, x2, y2 = page.get_object()["/BBox"]
        self.box = BoxConstraints(width=abs(x2 - x1), height=abs(y2 - y1))
        return b"/Stamp Do"


def time_stamper_at(url: str | None) -> TimeStamper | None:
    if url is not None and not url.lower().startswith(("http://", "https://")):
        raise Refusal(
            f"'{shorten(url)}' is not the address of a time-stamp server. It starts with http:// or https://."
        )
    return None if url is None else HTTPTimeStamper(url, timeout=_TIME_STAMP_WAIT_SECONDS)


def signed_copy(
    document: Document,
    boxes: Mapping[str, SignatureBox],
    proposal: Proposal,
    signer: Signer,
    now: datetime,
    time_stamper: TimeStamper | None,
) -> Document:
    """The document with one more signature, which has passed the rules that `verify` will apply."""
    role, certificate, reason = proposal.role, proposal.certificate, str(proposal.statement)
    subject = f"Verdict: {proposal.results.verdict}" if proposal.results else "Agreement"
    details = [f"{subject}. Signed on {now:%Y-%m-%d at %H:%M} UTC."]
    if proposal.uncompared:
        details.append("The signer did not compare all pages with the data.")
    stamp = stamp_pdf(boxes[role], certificate.name, reason, details, certificate.fingerprint)
    try:
        content = add_signature(
            document.content, boxes, role, signer, reason=reason, stamp=stamp, time=now, time_stamper=time_stamper
        )
    except (TimestampRequestError, SigningError, ValueError, TimeoutError) as error:
        cause = shorten(error.__cause__ or error, 200) or type(error).__name__
        remedy = " Check the time-stamp server's address, or sign without one." if time_stamper else ""
        raise Refusal(f"The signing failed ({cause}). The file is as it was.{remedy}") from None
    try:
        signed = open_document(content)
        faults = list(wrong_signers(signed))
    except Altered as error:
        faults = [str(error)]
    if faults:
        raise Refusal(f"The new signature would not verify, so the file is as it was. {' '.join(faults)}")
    return signed


def add_fields(writer: IncrementalPdfFileWriter, boxes: Mapping[str, SignatureBox]) -> None:
    last = list(boxes)[-1]
    for role, box in boxes.items():
        specification = fields.SigFieldSpec(
            field_name(role),
            on_page=box.page,
            box=box.rectangle,  # type: ignore[arg-type]
            field_mdp_spec=fields.FieldMDPSpec(fields.FieldMDPAction.ALL) if role == last else None,
            doc_mdp_update_value=fields.MDPPerm.NO_CHANGES if role == last else None,
        )
        fields.append_signature_field(writer, specification)


def add_signature(
    content: bytes,
    boxes: Mapping[str, SignatureBox],
    role: str,
    signer: Signer,
    *,
    reason: str,
    stamp: bytes,
    time: datetime,
    time_stamper: TimeStamper | None = None,
) -> bytes:
    """`boxes` has every role, in signing order."""
    roles = list(boxes)
    writer = IncrementalPdfFileWriter(io.BytesIO(content))
    if "/AcroForm" not in writer.root:
        add_fields(writer, boxes)
    metadata = PdfSignatureMetadata(
        field_name(role),
        md_algorithm="sha256",
        reason=reason,
        subfilter=fields.SigSeedSubFilter.PADES,
        certify=role == roles[0],
        docmdp_permissions=fields.MDPPerm.NO_CHANGES if role == roles[-1] else fields.MDPPerm.FILL_FORMS,
    )
    style = StaticStampStyle(border_width=0, background=_StampPage(stamp), background_layout=_FILL_THE_BOX)
    pdf_signer = _SignerAt(metadata, signer, timestamper=time_stamper, stamp_style=style)
    pdf_signer.time = time
    signed = io.BytesIO()
    off_the_event_loop(lambda: pdf_signer.sign_pdf(writer, existing_fields_only=True, output=signed))
    return signed.getvalue()


class _SignerAt(PdfSigner):
    """Claims the time that the stamp shows, where pyHanko would read the clock again."""

    time: datetime

    def init_signing_session(self, *arguments: Any, **options: Any) -> PdfSigningSession:
        session = super().init_signing_session(*arguments, **options)
        session.system_time = self.time
        return session
