"""A package's protocol and results, once it is known to be unaltered, and how far it can be relied on."""

from pathlib import Path

from passline.acceptance.results import Results
from passline.acceptance.sentences import joined
from passline.api.signed_files import REPORT, TrustSource, read_pdf
from passline.api.stored import altered, not_a_package, read_stored
from passline.base.errors import Refusal
from passline.protocol.schema import Protocol
from passline.signing.outcome import Fault, Verification

_TRIAL = "TRIAL: not run from an agreement, and not signed."


def package_standing(
    path: Path, agreement_id: str | None, trust: TrustSource, allow_uncompared_pages: bool
) -> tuple[Protocol, Results, str]:
    """The last is a sentence that starts with TRIAL, NOT SIGNED or SIGNED."""
    anchored = agreement_id is not None or trust is not None
    if (path / "manifest.json").is_file() and not (path / REPORT).exists():
        if anchored:
            raise Refusal(f"{path}: this package has no {REPORT}, so there are no signatures to check.")
        own = read_stored(path)
        return own.protocol, own.results, _TRIAL if own.results.trial else "NOT SIGNED: the package has no report."
    from passline.api.verifying import verify
    from passline.signing.damage import Altered
    from passline.signing.documents import open_document

    if path.is_dir() and not (path / REPORT).exists():
        raise not_a_package(path)
    try:
        document = open_document(read_pdf(path / REPORT if path.is_dir() else path))
    except Altered as error:
        raise altered(path, str(error)) from None
    if document.results is None:
        raise Refusal(f"{path}: this is an agreement, which has no verdicts. Give a report.")
    # Against its own ID, what is left as untrusted is a fault of the package, and not the lack of an anchor.
    anchor = agreement_id if anchored else document.agreement_id
    outcome = verify(path, agreement_id=anchor, trust=trust, allow_uncompared_pages=allow_uncompared_pages)
    if outcome.integrity == "altered":
        raise altered(path, _problems(outcome, Fault.ALTERED))
    if (anchored or not document.is_trial) and (untrusted := _problems(outcome, Fault.UNTRUSTED)):
        raise Refusal(f"{path}: this package is not trusted. {untrusted}")
    return document.protocol, document.results, _TRIAL if document.is_trial else _signed(outcome, anchored)


def _problems(outcome: Verification, fault: Fault) -> str:
    return " ".join(problem.text for problem in outcome.problems if problem.code is fault)


def _signed(outcome: Verification, anchored: bool) -> str:
    if missing := _problems(outcome, Fault.UNSIGNED):
        return f"NOT SIGNED: {missing}"
    signers = [
        f"{own.party} ({own.role}, {own.meaning}{f': {own.deviations}' if own.deviations else ''})"
        for own in outcome.signers
    ]
    pages = "" if outcome.pages == "match" else " The signed pages were NOT compared with these figures."
    checked = "checked" if anchored else "NOT checked"
    return f"SIGNED by {joined(signers)}. The keys were {checked} against outside records.{pages}"
