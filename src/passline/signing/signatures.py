"""Reading the signatures of a PDF, and checking that nothing but later signatures changed it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypeVar

from asn1crypto import x509
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign.fields import MDPPerm
from pyhanko.sign.validation import EmbeddedPdfSignature, validate_pdf_signature
from pyhanko.sign.validation.generic_cms import extract_tst_data_iter
from pyhanko.sign.validation.status import PdfSignatureStatus, SignatureCoverageLevel
from pyhanko_certvalidator import ValidationContext

from passline.signing.certificates import Certificate
from passline.signing.damage import Altered
from passline.signing.meanings import Statement
from passline.signing.outcome import TimeSource

_STRONG_DIGESTS = ("sha256", "sha384", "sha512")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Signature:
    role: str
    certificate: Certificate
    time: datetime
    time_source: TimeSource
    statement: Statement | None
    """None where another program signed, and gave none of passline's meanings as its reason."""


def field_name(role: str) -> str:
    """In a PDF form, a dot would make a field within a field."""
    return role.replace("%", "%25").replace(".", "%2E")


def off_the_event_loop(work: Callable[[], _Result]) -> _Result:
    """pyHanko starts an event loop of its own, which Python forbids in a thread that has one, as in a notebook."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def read_signatures(
    reader: PdfFileReader, fields: Sequence[Any], roles: Sequence[str], authorities: Sequence[x509.Certificate]
) -> tuple[Signature, ...]:
    """`fields` are the roles' fields, in order. `authorities` are those whose time stamps are believed."""
    found = reader.embedded_signatures
    filled = [field for field in fields if "/V" in field]
    in_order = [field_name(role) for role in roles[: len(filled)]]
    if [signature.field_name for signature in found] != in_order:
        raise Altered(f"The signatures were not made in the protocol's order: {', '.join(roles)}.")
    if not found:
        return ()
    if [signature.signed_revision for signature in found] != list(
        range(found[0].signed_revision, reader.xrefs.total_revisions)
    ):
        raise Altered("The PDF was changed between the signatures, or after the last one.")
    _check_certifies(reader, found[0], roles)
    return tuple(
        _checked(signature, role, signature is found[-1], authorities)
        for signature, role in zip(found, roles, strict=False)
    )


def _check_certifies(reader: PdfFileReader, first: EmbeddedPdfSignature, roles: Sequence[str]) -> None:
    named = reader.root["/Perms"].raw_get("/DocMDP").idnum if "/Perms" in reader.root else None
    is_named = named == first.sig_field.raw_get("/V").idnum
    if not is_named or first.docmdp_level not in (MDPPerm.FILL_FORMS, MDPPerm.NO_CHANGES):
        raise Altered(f"The first signature, for {roles[0]}, does not protect the document against changes.")


def _checked(
    signature: EmbeddedPdfSignature, role: str, is_last: bool, authorities: Sequence[x509.Certificate]
) -> Signature:
    status = off_the_event_loop(lambda: _status(signature, authorities))
    if not (status.intact and status.valid) or signature.md_algorithm not in _STRONG_DIGESTS:
        raise Altered(f"The signature for {role} does not fit the PDF: the file was changed after it was signed.")
    covers = SignatureCoverageLevel.ENTIRE_FILE if is_last else SignatureCoverageLevel.ENTIRE_REVISION
    if status.coverage != covers or not status.docmdp_ok:
        raise Altered(f"The PDF was changed after it was signed for {role}.")
    stamp = status.timestamp_validity
    if stamp and not (stamp.intact and stamp.valid):
        raise Altered(f"The time stamp does not belong to the signature for {role}.")
    time = stamp.timestamp if stamp and stamp.trusted else status.signer_reported_dt
    if time is None:
        raise Altered(f"The signature for {role} states no time.")
    source: TimeSource = "claimed" if not stamp else "time stamp" if stamp.trusted else "untrusted time stamp"
    reason = signature.sig_object.get("/Reason", "")
    certificate = Certificate.of(signature.signer_cert)
    return Signature(role, certificate, time.astimezone(UTC), source, Statement.parse(str(reason)))


def _status(signature: EmbeddedPdfSignature, authorities: Sequence[x509.Certificate]) -> PdfSignatureStatus:
    """The signer's certificate is its own root here: whether to trust it is decided by its fingerprint."""
    token = next(iter(extract_tst_data_iter(signature.signer_info, signed=False)), None)
    # A time stamp is judged at its own time, so that it outlasts the authority's certificate.
    stamped = token["encap_content_info"]["content"].parsed["gen_time"].native if token else None
    return validate_pdf_signature(
        signature,
        ValidationContext(trust_roots=[signature.signer_cert], allow_fetching=False),
        ValidationContext(trust_roots=list(authorities), allow_fetching=False, moment=stamped),
    )
