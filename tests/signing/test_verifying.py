import asyncio
import json

import pytest
from signing.ceremony import signed_unchecked

from passline.api.verifying import verify
from passline.base.errors import Refusal
from passline.cli.signoff_text import verification_lines
from passline.report import pdf
from passline.report.errors import CannotRender
from passline.signing import pages

OTHER = "sha256:" + "0" * 64


def test_a_package_verifies_and_recomputes(acceptance, passed):
    outcome = verify(passed.folder, agreement_id=acceptance.id, **acceptance.data("1.1"))
    found = json.loads(outcome.model_dump_json())
    expected = {"integrity": "intact", "trust": "trusted", "pages": "match", "folder": "matches", "recomputed": "same"}
    assert found.items() >= (expected | {"verdict": "PASS", "exit_code": 0}).items()
    assert [signer["name"] for signer in found["signers"]] == ["Qualitätsprüfung Größe", "Example OEM"]
    assert list(verification_lines(outcome))[-1] == "AUTHENTIC, and signed by every party. Verdict: PASS"


def test_other_detections_do_not_recompute(acceptance, passed):
    outcome = acceptance.verify(passed.signed, **acceptance.data("1.0"))
    assert (outcome.exit_code, outcome.recomputed) == (7, "different")
    with pytest.raises(Refusal, match="Give --detections"):
        acceptance.verify(passed.signed, test_set=acceptance.test_set)


@pytest.mark.parametrize("agreement_id", [None, OTHER])
def test_exit_0_needs_the_right_value_from_outside(acceptance, passed, agreement_id):
    outcome = acceptance.verify(passed.signed, agreement_id=agreement_id)
    assert outcome.exit_code == 6
    assert list(verification_lines(outcome))[-1].startswith("NOT TRUSTED")


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("supplier: {supplier}\noem: [{other}, {oem}]", 0),
        ("supplier: {oem}\noem: {supplier}", 6),
        ("supplier: {supplier}", 6),
        ("supplier: {supplier}\noem: []", 6),
        ("supplier: {supplier}\noem: {oem}\nassessor: {other}", 6),
    ],
)
def test_a_trust_file(acceptance, passed, keys, tmp_path, text, code):
    trust = tmp_path / "trust.yaml"
    trust.write_text(text.format(supplier=keys.supplier.fingerprint.upper(), oem=keys.oem.fingerprint, other=OTHER))
    assert acceptance.verify(passed.signed, agreement_id=None, trust=trust).exit_code == code


def test_trust_covers_the_signers_of_the_agreement_too(acceptance, passed, keys):
    content = signed_unchecked(passed.half_signed, passed.boxes, {"oem": keys.company})
    trust = {"supplier": keys.supplier.fingerprint, "oem": keys.company.fingerprint}
    (problem,) = acceptance.verify(content, trust=trust).problems
    assert problem.text.startswith("The agreement is signed for oem with a certificate that your trust file")


def test_wrong_input_is_refused(acceptance, passed, tmp_path):
    (tmp_path / "trust.yaml").write_text("\noem: sha256:12")
    for path, options, message in [
        (passed.folder, {"agreement_id": "sha256:12"}, "64 hexadecimal digits"),
        (passed.folder, {"trust": tmp_path / "trust.yaml"}, "line 2: oem"),
        (passed.folder, {"time_stamp_certificates": [tmp_path / "trust.yaml"]}, "not a certificate"),
        (passed.folder / "report.html", {}, "not a PDF"),
        (tmp_path / "absent.pdf", {}, "cannot be read"),
        (tmp_path, {}, "has no report.pdf"),
        (acceptance.agreement, {}, "add --agreement"),
        (passed.folder / "report.pdf", {"agreement": True}, "this is a report"),
    ]:
        with pytest.raises(Refusal, match=message):
            verify(path, **options)


def test_an_agreement_verifies_also_inside_an_event_loop(acceptance):
    async def as_in_a_notebook():
        return verify(acceptance.agreement, agreement=True, agreement_id=acceptance.id)

    outcome = asyncio.run(as_in_a_notebook())
    assert (outcome.exit_code, outcome.verdict) == (0, None)


def test_expiry_after_signing_is_a_note(acceptance, passed, keys):
    outcome = acceptance.verify(signed_unchecked(passed.half_signed, passed.boxes, {"oem": keys.expired}, days_ago=20))
    assert (outcome.exit_code, outcome.signers[1].time_source) == (0, "claimed")
    assert "after it had signed" in outcome.notes[0]


def test_without_pango_it_says_so_and_keeps_its_exit_code(acceptance, passed, monkeypatch):
    def missing(*_):
        raise CannotRender("Pango is missing.")

    monkeypatch.setattr(pdf, "_weasyprint", missing)
    monkeypatch.setattr(pages, "render_pages", missing)
    outcome = acceptance.verify(passed.signed)
    assert (outcome.exit_code, outcome.pages) == (0, "not compared")
    assert any("Pages not compared" in line for line in verification_lines(outcome))
