"""What a signer is shown before deciding, and the reasons for which a document may not be signed."""

from dataclasses import dataclass
from datetime import datetime

from passline.acceptance.results import Results
from passline.base.errors import Refusal, choices
from passline.protocol.schema import Protocol
from passline.signing.certificates import Certificate
from passline.signing.documents import Document
from passline.signing.meanings import Meaning, Statement
from passline.signing.outcome import Signer
from passline.signing.signers import Trust, distrust, missing_signatures, void_signatures, wrong_signers


@dataclass(frozen=True)
class Proposal:
    """All of it comes from the embedded data and the certificates; none from the pages."""

    protocol: Protocol
    agreement_id: str | None
    results: Results | None
    """None for an agreement."""
    role: str
    certificate: Certificate
    statement: Statement
    signers: tuple[Signer, ...]
    agreement_signers: tuple[Signer, ...]
    uncompared: tuple[str, ...]
    """Why pages were not compared with the data, where the signer has allowed that."""


def refuse_unless_ready(document: Document, role: str, trust: Trust, source: str) -> None:
    """The document is sound so far, and it is this role's turn."""
    parties = document.protocol.parties
    if document.is_trial:
        raise Refusal(f"{source}: this is a trial, and cannot be signed. Run again from the signed agreement.")
    problems = [*void_signatures(document), *wrong_signers(document), *distrust(document, trust)]
    if problems := problems + (list(missing_signatures(document.agreement)) if document.agreement else []):
        raise Refusal(f"{source}: do not sign this. {' '.join(problems)}")
    if role not in parties:
        raise Refusal(f"{source}: '{role}' is not a role in its protocol. {choices(role, parties)}")
    if role not in document.unsigned_roles:
        raise Refusal(f"{source}: it is already signed for {role}.")
    if role != (due := document.unsigned_roles[0]):
        raise Refusal(f"{source}: {due} ({parties[due].name}) must sign first. The order is {', '.join(parties)}.")


def refuse_unless_entitled(document: Document, role: str, certificate: Certificate, now: datetime) -> None:
    subject = f"The certificate of {certificate.name}"
    if certificate.fingerprint not in document.protocol.parties[role].certificates:
        raise Refusal(
            f"{subject} ({certificate.fingerprint}) is not one that the protocol pins for {role}. Check --as and your "
            "key. A new key needs a new agreement."
        )
    if problem := certificate.problem_at(now):
        raise Refusal(f"{subject} {problem}. Use a deputy's key, or agree again with a new one.")
    for signature in (signature for part in document.with_agreement for signature in part.signatures):
        if signature.role != role and signature.certificate.public_key == certificate.public_key:
            raise Refusal(f"{subject} has the key that signed for {signature.role}. Each party needs its own key.")


def statement_for(results: Results | None, meaning: str | None, deviations: str | None) -> Statement:
    deviations = " ".join((deviations or "").split()) or None
    meaning = meaning and "-".join(meaning.lower().replace("_", " ").split())
    if meaning is not None and meaning not in list(Meaning):
        raise Refusal(f"'{meaning}' is not a meaning. {choices(meaning, list(Meaning))}")
    by_verdict = Meaning.ACCEPTED if results is None or results.verdict == "PASS" else Meaning.ACKNOWLEDGED
    chosen = Meaning(meaning or (Meaning.WITH_DEVIATIONS if deviations else by_verdict))
    if results is None and chosen is not Meaning.ACCEPTED:
        raise Refusal("An agreement is accepted as it stands, or not signed. To change it, revise the protocol.")
    if chosen is Meaning.WITH_DEVIATIONS and not deviations:
        raise Refusal('State the deviations that you accept: add --deviations "TEXT".')
    if chosen is not Meaning.WITH_DEVIATIONS and deviations:
        raise Refusal(f"Deviations go with --meaning {Meaning.WITH_DEVIATIONS}, not with {chosen}.")
    if deviations and (len(deviations) > 1000 or not deviations.isprintable()):
        raise Refusal("Deviations are plain text of at most 1,000 characters. Name a document that lists them.")
    return Statement(chosen, deviations)
