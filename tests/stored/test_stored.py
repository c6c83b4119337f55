"""Files that passline wrote earlier must still open. The signed agreement is the one in the package."""

import shutil
from pathlib import Path

import pytest

from passline.acceptance.consistency import read_protocol
from passline.api.attempts import attempt
from passline.api.verifying import verify
from passline.base.errors import Refusal
from passline.signing.agreements import open_agreement

HERE = Path(__file__).parent
PACKAGE = HERE / "package"
AGREEMENT_ID = (HERE / "agreement-id.txt").read_text().strip()


def test_the_signed_agreement_opens_and_verifies():
    agreement = open_agreement((PACKAGE / "agreement.pdf").read_bytes(), "agreement.pdf")
    assert (agreement.id, agreement.protocol_yaml) == (AGREEMENT_ID, (PACKAGE / "protocol.yaml").read_bytes())
    assert verify(PACKAGE / "agreement.pdf", agreement=True, agreement_id=AGREEMENT_ID).problems == ()


def test_the_signed_package_verifies():
    outcome = verify(PACKAGE, agreement_id=AGREEMENT_ID)
    assert outcome.problems == (), "If the templates changed, run make_examples.py or raise TEMPLATE_VERSION."
    assert (outcome.verdict, outcome.pages, outcome.folder) == ("PASS", "match", "matches")


def test_the_frozen_set_opens_and_gives_the_signed_results_again():
    data = {"test_set": HERE / "pallets.set", "detections": HERE / "detections-1.1.json"}
    outcome = verify(PACKAGE, agreement_id=AGREEMENT_ID, **data)
    assert (outcome.problems, outcome.recomputed) == ((), "same")


def test_the_attempt_log_still_counts(tmp_path):
    log = Path(shutil.copy(HERE / "attempts.log", tmp_path))
    protocol = read_protocol((PACKAGE / "protocol.yaml").read_bytes(), "protocol.yaml")
    digests = {"protocol_digest": "any", "test_set_digest": protocol.test_set.digest, "detections_digest": "new"}
    with (
        pytest.raises(Refusal, match=r"attempt 3, .* Earlier: FAIL, PASS"),
        attempt(log, protocol=protocol, agreement_id=AGREEMENT_ID, **digests),
    ):
        pass
