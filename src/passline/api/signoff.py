"""Signing an agreement or a report."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from stat import S_IMODE
from typing import TypeAlias

from passline.api import signed_files
from passline.api.keys import Password, password_from
from passline.base.errors import Refusal, refusing_os_errors
from passline.base.files import write_whole
from passline.report.pdf import SignatureBox, check_can_render
from passline.signing.certificates import Certificate
from passline.signing.claims import compare_with_data
from passline.signing.damage import Altered
from passline.signing.documents import Document, open_document
from passline.signing.keys import Signer, Token, file_signer, token_signer
from passline.signing.outcome import Signer as SignerFacts
from passline.signing.proposal import Proposal, refuse_unless_entitled, refuse_unless_ready, statement_for
from passline.signing.verification import signers_of
from passline.signing.writing import signed_copy, time_stamper_at

Key: TypeAlias = str | Path | Token


@refusing_os_errors()
def sign(
    path: str | Path,
    *,
    role: str,
    key: Key,
    password: Password = None,
    meaning: str | None = None,
    deviations: str | None = None,
    confirm: Callable[[Proposal], bool] | None = None,
    agreement_id: str | None = None,
    trust: signed_files.TrustSource = None,
    time_stamp_server: str | None = None,
    allow_uncompared_pages: bool = False,
) -> tuple[SignerFacts, ...]:
    """Verify a PDF, or a package folder, then add the role's signature in place. Returns who has and has not signed.

    `key` is a PKCS#12 file or a `passline.signing.keys.Token`, whose PIN is the password. `meaning` is `accepted`,
    `accepted-with-deviations` or `acknowledged`; by default accepted for a PASS or an agreement, else acknowledged.
    `confirm` sees what the embedded data says, and can stop the signing. After any failure the file is as it was.
    """
    path, time_stamper = Path(path), time_stamper_at(time_stamp_server)
    pdf = path / signed_files.REPORT if path.is_dir() else path
    leftovers = signed_files.leftovers_of_signing(pdf)
    document = _open(path, pdf, leftovers)
    refuse_unless_ready(document, role, signed_files.read_trust(agreement_id, trust), str(pdf))
    statement = statement_for(document.results, meaning, deviations)
    boxes, uncompared = _compare(document, pdf, allow_uncompared_pages)
    with _signer(key, password) as signer:
        certificate = Certificate.of(signer.signing_cert)
        refuse_unless_entitled(document, role, certificate, datetime.now(UTC))
        proposal = Proposal(
            protocol=document.protocol,
            agreement_id=document.agreement_id,
            results=document.results,
            role=role,
            certificate=certificate,
            statement=statement,
            signers=signers_of(document),
            agreement_signers=signers_of(document.agreement) if document.agreement else (),
            uncompared=uncompared,
        )
        if confirm is not None and not confirm(proposal):
            raise Refusal(f"{pdf}: not signed. The file is as it was.")
        now = datetime.now(UTC).replace(microsecond=0)
        signed = signed_copy(document, boxes, proposal, signer, now, time_stamper)
    if signed_files.read_pdf(pdf) != document.content:
        raise Refusal(f"{pdf}: the file changed while you were signing, so it was not signed. Start again.")
    write_whole(pdf.resolve(), signed.content, S_IMODE(pdf.stat().st_mode))
    for leftover in leftovers:
        leftover.unlink(missing_ok=True)
    return signers_of(signed)


def _open(path: Path, pdf: Path, leftovers: list[Path]) -> Document:
    try:
        document = open_document(signed_files.read_pdf(pdf))
    except Altered as error:
        raise Refusal(f"{pdf}: do not sign this. {error} Ask the sender for the file as it was made.") from None
    if path.is_dir() and (faults := signed_files.folder_faults(path, document, leftovers)):
        raise Refusal(f"{path}: do not sign this. {' '.join(faults)}")
    return document


def _compare(document: Document, pdf: Path, allowed: bool) -> tuple[dict[str, SignatureBox], tuple[str, ...]]:
    """Where the signatures go, and why any pages were not compared."""
    check_can_render()
    comparisons = compare_with_data(document)
    for comparison in comparisons:
        if comparison.outcome == "differ":
            raise Refusal(f"{pdf}: do not sign this. {comparison.reason}")
    uncompared = tuple(comparison.reason for comparison in comparisons if comparison.outcome == "not compared")
    boxes = comparisons[0].boxes or dict(zip(document.protocol.parties, document.boxes, strict=False))
    if uncompared and not (allowed and boxes):
        remedy = " To sign for the embedded data alone, add --allow-uncompared-pages." if boxes else ""
        raise Refusal(f"{pdf}: not signed. {uncompared[0]}{remedy}")
    return boxes, uncompared


def _signer(key: Key, password: Password) -> AbstractContextManager[Signer]:
    if isinstance(key, Token):
        return token_signer(key, password_from(password))
    content = signed_files.read_up_to(Path(key), signed_files.LARGEST_KEY_OR_TRUST_BYTES)
    return nullcontext(file_signer(content, password_from(password), str(key)))
