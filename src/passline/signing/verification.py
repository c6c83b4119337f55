"""All the rules for one document, gathered into one outcome."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from passline.report.errors import CannotRender
from passline.report.package import check_can_render
from passline.signing.documents import Document
from passline.signing.outcome import Fault, Signer, Verification
from passline.signing.pages import Comparison
from passline.signing.signers import Trust, distrust, missing_signatures, wrong_signers

_NO_TRUST = (
    "Nothing from outside the document was given to check it against, and anyone can make keys in any name. "
    "Add --agreement-id with the ID from your own records, or --trust with a file of the parties' fingerprints."
)


def judge(document: Document, trust: Trust, now: datetime) -> Verification:
    """Signers and trust. The document's integrity was settled when it was opened."""
    protocol = document.protocol
    outcome = Verification(
        kind=document.manifest.kind,
        title=protocol.title,
        protocol_id=protocol.id,
        revision=protocol.revision,
        agreement_id=document.agreement_id,
        verdict=document.results.verdict if document.results else None,
        signers=signers_of(document),
        agreement_signers=signers_of(document.agreement) if document.agreement else (),
        notes=tuple(dict.fromkeys(_notes(document, now))),
    )
    missing = [text for part in document.with_agreement for text in missing_signatures(part)]
    untrusted = [*wrong_signers(document), *(distrust(document, trust) if trust else [_NO_TRUST])]
    return outcome.with_problems(Fault.UNSIGNED, missing).with_problems(
        Fault.UNTRUSTED, untrusted, trust="not trusted" if untrusted else "trusted"
    )


def with_pages(outcome: Verification, comparisons: Sequence[Comparison], allow_uncompared: bool) -> Verification:
    """A file can choose its template version and its characters, so neither may excuse it from the comparison.

    Only the verifier can: by saying so, or by having no Pango.
    """
    differing = [comparison.reason for comparison in comparisons if comparison.outcome == "differ"]
    uncompared = [comparison.reason for comparison in comparisons if comparison.outcome == "not compared"]
    pages = "differ" if differing else "not compared" if uncompared else "match"
    outcome = outcome.with_problems(Fault.ALTERED, differing, pages=pages)
    if not uncompared:
        return outcome
    if allow_uncompared or not _has_pango():
        return outcome.model_copy(update={"notes": (uncompared[0], *outcome.notes)})
    remedy = "To rely on the embedded data alone, and not on the pages, add --allow-uncompared-pages."
    return outcome.with_problems(Fault.UNTRUSTED, [f"{uncompared[0]} {remedy}"])


def _has_pango() -> bool:
    try:
        check_can_render()
    except CannotRender:
        return False
    return True


def signers_of(document: Document) -> tuple[Signer, ...]:
    parties = {} if document.is_trial else document.protocol.parties
    signed = {
        signature.role: Signer(
            role=signature.role,
            party=parties[signature.role].name,
            signed=True,
            name=signature.certificate.name,
            fingerprint=signature.certificate.fingerprint,
            time=signature.time,
            time_source=signature.time_source,
            meaning=signature.statement.meaning if signature.statement else None,
            deviations=signature.statement.deviations if signature.statement else None,
        )
        for signature in document.signatures
    }
    return tuple(
        signed.get(role) or Signer(role=role, party=party.name, signed=False) for role, party in parties.items()
    )


def _notes(document: Document, now: datetime) -> Iterator[str]:
    signatures = [signature for part in document.with_agreement for signature in part.signatures]
    for signature in signatures:
        if signature.time <= (until := signature.certificate.valid_until) < now:
            yield f"The certificate of {signature.certificate.name} expired on {until:%Y-%m-%d}, after it had signed."
        if signature.time_source == "untrusted time stamp":
            yield "A time stamp was not relied on. To rely on it, give its authority with --time-stamp-certificate."
    if signatures:
        yield "Whether a certificate was revoked was not checked."
