"""What `verify` found. Integrity, signers, trust, pages and verdict are stated apart."""

from datetime import datetime
from enum import IntEnum
from typing import Literal, TypeAlias

from pydantic import computed_field

from passline.acceptance.results import Record, Verdict
from passline.signing.meanings import Meaning

Kind: TypeAlias = Literal["agreement", "report"]
TimeSource: TypeAlias = Literal["claimed", "time stamp", "untrusted time stamp"]
"""With an untrusted time stamp, the time is the one that the signer claims."""

_VERDICT_CODES = {None: 0, "PASS": 0, "FAIL": 3, "INCONCLUSIVE": 4}


class Fault(IntEnum):
    """The values are exit codes."""

    UNSIGNED = 5
    UNTRUSTED = 6
    ALTERED = 7


class Problem(Record):
    code: Fault
    text: str


class Signer(Record):
    role: str
    party: str
    signed: bool
    name: str | None = None
    """From the certificate."""
    fingerprint: str | None = None
    time: datetime | None = None
    time_source: TimeSource | None = None
    meaning: Meaning | None = None
    deviations: str | None = None


class Verification(Record):
    format: Literal[1] = 1
    kind: Kind | None = None
    title: str | None = None
    protocol_id: str | None = None
    revision: str | None = None
    agreement_id: str | None = None
    verdict: Verdict | None = None
    """From the embedded data. None for an agreement, and for anything that was altered."""
    signers: tuple[Signer, ...] = ()
    agreement_signers: tuple[Signer, ...] = ()
    """For a report: who signed the agreement inside it."""
    trust: Literal["trusted", "not trusted", "not checked"] = "not checked"
    pages: Literal["match", "differ", "not compared"] = "not compared"
    folder: Literal["matches", "differs", "not checked"] = "not checked"
    recomputed: Literal["same", "different", "not recomputed"] = "not recomputed"
    problems: tuple[Problem, ...] = ()
    notes: tuple[str, ...] = ()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def integrity(self) -> Literal["intact", "altered"]:
        return "altered" if any(problem.code is Fault.ALTERED for problem in self.problems) else "intact"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def exit_code(self) -> int:
        return max([_VERDICT_CODES[self.verdict], *(int(problem.code) for problem in self.problems)])

    def with_problems(self, code: Fault, texts: list[str], **changes: object) -> "Verification":
        problems = (*self.problems, *(Problem(code=code, text=text) for text in texts))
        if texts and code is Fault.ALTERED:
            changes["verdict"] = None
        return self.model_copy(update={"problems": problems, **changes})
