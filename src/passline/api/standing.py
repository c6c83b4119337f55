"""A package's protocol and results, once it is known to be unaltered, and how far it can be relied on."""

from pathlib import Path

from pydantic import ValidationError

from passline.acceptance.audit import contradictions
from passline.acceptance.consistency import read_protocol
from passline.acceptance.results import Results
from passline.acceptance.sentences import joined
from passline.api.signed_files import REPORT, TrustSource, read_pdf
from passline.base import digests
from passline.base.errors import Refusal, some_of
from passline.protocol.schema import Protocol
from passline.report.manifest import Manifest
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
        protocol, results = _results_only(path)
        return protocol, results, _TRIAL if results.trial else "NOT SIGNED: the package has no report."
    from passline.api.verifying import verify
    from passline.signing.damage import Altered
    from passline.signing.documents import open_document

    if path.is_dir() and not (path / REPORT).exists():
        raise Refusal(f"{path}: this is not a package. Give the folder that `passline run` wrote.")
    try:
        document = open_document(read_pdf(path / REPORT if path.is_dir() else path))
    except Altered as error:
        raise _altered(path, str(error)) from None
    if document.results is None:
        raise Refusal(f"{path}: this is an agreement, which has no verdicts. Give a report.")
    # Against its own ID, what is left as untrusted is a fault of the package, and not the lack of an anchor.
    anchor = agreement_id if anchored else document.agreement_id
    outcome = verify(path, agreement_id=anchor, trust=trust, allow_uncompared_pages=allow_uncompared_pages)
    if outcome.integrity == "altered":
        raise _altered(path, _problems(outcome, Fault.ALTERED))
    if (anchored or not document.is_trial) and (untrusted := _problems(outcome, Fault.UNTRUSTED)):
        raise Refusal(f"{path}: this package is not trusted. {untrusted}")
    return document.protocol, document.results, _TRIAL if document.is_trial else _signed(outcome, anchored)


def _problems(outcome: Verification, fault: Fault) -> str:
    return " ".join(problem.text for problem in outcome.problems if problem.code is fault)


def _altered(path: Path, how: str) -> Refusal:
    return Refusal(f"{path}: this package was altered. {how} Get a fresh copy of it.")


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


def _results_only(folder: Path) -> tuple[Protocol, Results]:
    try:
        listed = Manifest.model_validate_json((folder / "manifest.json").read_bytes()).files
        present = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
        found = {name: digests.of_file(path) for name, path in present.items() if name in listed}
        if wrong := [name for name, facts in listed.items() if found.get(name) != facts.digest]:
            raise _altered(folder, f"Changed or missing: {some_of(wrong)}.")
        results = Results.model_validate_json((folder / "results.json").read_bytes())
    except ValidationError:
        raise _altered(folder, "Its manifest or results cannot be read.") from None
    yaml = (folder / "protocol.yaml").read_bytes()
    if digests.of_bytes(yaml) != results.protocol_digest:
        raise _altered(folder, "The results come from another protocol.")
    protocol = read_protocol(yaml, str(folder / "protocol.yaml"))
    if faults := contradictions(protocol, results):
        raise _altered(folder, f"The verdict does not follow from the figures: {faults[0]}")
    return protocol, results
