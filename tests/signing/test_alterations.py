"""Each way of altering a signed report, with the exit code that `verify` must give."""

import io
import json
import random
import shutil
import zlib

import pypdfium2
import pytest
from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.generic import ArrayObject, NameObject, NumberObject, TextStringObject
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign import fields, signers
from signing.ceremony import PASSWORD, change_title, make_key, signed_unchecked, updated
from signing.forging import dictionary, first_page, forged, form_field, rebuilt, replace_attachments, signed_with_change

from passline.acceptance.results import Review
from passline.api.checking import check
from passline.api.signoff import sign
from passline.api.verifying import verify
from passline.base.errors import Refusal
from passline.report import package
from passline.report.manifest import facts_of
from passline.report.pdf import SignatureBox
from passline.signing import pages, structure, writing
from passline.signing.documents import open_document

OVER_THE_VERDICT = (50, 600, 500, 800)


def rectangle():
    return ArrayObject(map(NumberObject, OVER_THE_VERDICT))


def cover_page(writer):
    writer.add_stream_to_page(0, writer.add_object(generic.StreamObject(stream_data=b"1 g 0 0 900 900 re f")))


def swap_attachment(writer):
    replace_attachments(writer, {"results.json": b'{"verdict": "PASS"}'})


def add_note(writer):
    note = dictionary(Subtype=NameObject("/FreeText"), Rect=rectangle(), Contents=TextStringObject("PASS"))
    writer.register_annotation(first_page(writer), writer.add_object(note))


def add_drawn_link(writer):
    link = dictionary(Subtype=NameObject("/Link"), Rect=rectangle(), BS=dictionary(W=NumberObject(90)))
    writer.register_annotation(first_page(writer), writer.add_object(link))


def add_signature_field(writer):
    fields.append_signature_field(writer, fields.SigFieldSpec("extra", box=OVER_THE_VERDICT))


def change_bookmark(writer):
    bookmark = writer.root["/Outlines"]["/First"]
    bookmark["/Title"] = TextStringObject("Accepted")
    writer.update_container(bookmark)


def in_catalogue(**entries):
    def change(writer):
        writer.root.update(dictionary(**entries))
        writer.update_root()

    return change


def enlarge_second_field(writer):
    form_field(writer, 1)["/Rect"] = rectangle()


def replace_first_stamp(writer):
    form_field(writer, 0)["/AP"] = dictionary(N=writer.add_object(generic.StreamObject(stream_data=b"")))


CHANGES = [
    cover_page,
    swap_attachment,
    add_note,
    add_drawn_link,
    add_signature_field,
    change_title,
    change_bookmark,
    pytest.param(in_catalogue(OpenAction=dictionary(JS=TextStringObject("0"))), id="script"),
    pytest.param(in_catalogue(OCProperties=dictionary()), id="layers"),
]
FIELD_CHANGES = [enlarge_second_field, replace_first_stamp]


def assert_altered(outcome, because=""):
    assert (outcome.exit_code, outcome.integrity, outcome.verdict) == (7, "altered", None)
    assert because in " ".join(problem.text for problem in outcome.problems)


def test_the_unaltered_reports_verify(acceptance, passed, failed):
    assert [acceptance.verify(report.signed).exit_code for report in (passed, failed)] == [0, 3]


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_before_the_first_signature(acceptance, passed, change):
    assert_altered(acceptance.verify(signed_or_fields(acceptance, passed, updated(passed.unsigned, change))))


def signed_or_fields(acceptance, report, content):
    if b"/AcroForm" in content:
        content = updated(content, lambda writer: writing.add_fields(writer, report.boxes))
    return signed_unchecked(content, report.boxes, acceptance.keys)


@pytest.mark.parametrize("change", CHANGES + FIELD_CHANGES)
def test_a_change_between_the_signatures(acceptance, passed, keys, change):
    content = signed_unchecked(updated(passed.half_signed, change), passed.boxes, {"oem": keys.oem})
    assert_altered(acceptance.verify(content))


@pytest.mark.parametrize("change", CHANGES + FIELD_CHANGES)
def test_a_change_inside_the_second_signature(acceptance, passed, keys, change, monkeypatch):
    content = signed_with_change(monkeypatch, change, passed.half_signed, passed.boxes, {"oem": keys.oem})
    assert_altered(acceptance.verify(content))


@pytest.mark.parametrize("change", CHANGES + FIELD_CHANGES)
def test_a_change_after_the_last_signature(acceptance, passed, change):
    assert_altered(acceptance.verify(updated(passed.signed, change)))


@pytest.mark.parametrize("tail", [b"\n", b"% a comment\n", b"junk" * 600])
def test_appended_bytes(acceptance, passed, tail):
    assert_altered(acceptance.verify(passed.signed + tail))


def test_flipped_bits_and_cut_files(acceptance, passed):
    _, gap_start, gap_end, _ = structure.open_pdf(passed.signed).embedded_signatures[-1].byte_range
    chance = random.Random(3)
    places = [at for at in chance.sample(range(len(passed.signed)), 24) if not gap_start <= at < gap_end]
    for at in [0, len(passed.signed) - 3, *places]:
        content = bytearray(passed.signed)
        content[at] ^= 1 << chance.randrange(8)
        assert_altered(acceptance.verify(bytes(content)))
    for size in (0, 9, len(passed.unsigned) // 2, gap_end):
        assert_altered(acceptance.verify(passed.signed[:size]))


def test_a_file_saved_again(acceptance, passed):
    pypdfium2.PdfDocument(passed.signed).save(saved := io.BytesIO())
    assert_altered(acceptance.verify(saved.getvalue()))


def test_a_file_that_unpacks_beyond_the_limit(acceptance, passed, monkeypatch):
    monkeypatch.setattr(structure, "LARGEST_UNPACKED_BYTES", 8 << 20)
    assert_altered(acceptance.verify(passed.signed + b"stream\n" + zlib.compress(bytes(9 << 20))), "over 8 MB")


def test_a_planted_text_field(acceptance, passed):
    def plant(writer):
        writing.add_fields(writer, passed.boxes)
        text = dictionary(FT=NameObject("/Tx"), T=TextStringObject("verdict"), Subtype=NameObject("/Widget"))
        text["/Rect"] = rectangle()
        reference = writer.add_object(text)
        writer.root["/AcroForm"]["/Fields"].append(reference)
        writer.register_annotation(first_page(writer), reference)

    content = signed_unchecked(updated(passed.unsigned, plant), passed.boxes, acceptance.keys)
    assert_altered(acceptance.verify(content), "not one signature field for each party")


def test_a_signature_placed_over_the_verdict(acceptance, passed):
    boxes = passed.boxes | {"supplier": SignatureBox(0, OVER_THE_VERDICT)}
    assert_altered(acceptance.verify(signed_unchecked(passed.unsigned, boxes, acceptance.keys)), "not in its box")


def test_signatures_that_do_not_certify_or_are_out_of_order(acceptance, passed):
    def approve(content, role):
        metadata = signers.PdfSignatureMetadata(role, reason="Accepted")
        writer = IncrementalPdfFileWriter(io.BytesIO(content))
        return signers.sign_pdf(writer, metadata, acceptance.keys[role].signer).getvalue()

    blank = updated(passed.unsigned, lambda writer: writing.add_fields(writer, passed.boxes))
    assert_altered(acceptance.verify(approve(approve(blank, "supplier"), "oem")), "does not protect")
    assert_altered(acceptance.verify(approve(blank, "oem")), "order")


def test_signatures_cut_off(acceptance, passed):
    assert passed.signed.startswith(passed.half_signed)
    assert [acceptance.verify(content).exit_code for content in (passed.half_signed, passed.unsigned)] == [5, 5]


def test_a_signature_that_states_no_meaning(acceptance, passed, keys):
    content = signed_unchecked(passed.half_signed, passed.boxes, {"oem": keys.oem}, reason="I reject this")
    assert acceptance.verify(content).exit_code == 5


@pytest.mark.parametrize(
    ("choose", "because"),
    [
        (lambda keys: (keys.supplier, keys.supplier), "does not pin"),
        (lambda keys: (keys.oem, keys.supplier), "does not pin"),
        (lambda keys: (keys.supplier, make_key("Example OEM")), "does not pin"),
        (lambda keys: (keys.supplier, make_key("Example OEM", issuer=keys.supplier)), "does not pin"),
        (lambda keys: (keys.supplier, keys.twin), "also signed for supplier"),
        (lambda keys: (keys.supplier, keys.expired), "valid only from"),
        (lambda keys: (keys.supplier, keys.expired_under_authority), "valid only from"),
    ],
)
def test_the_wrong_keys(acceptance, passed, keys, choose, because):
    by_role = dict(zip(("supplier", "oem"), choose(keys), strict=True))
    outcome = acceptance.verify(signed_unchecked(passed.unsigned, passed.boxes, by_role))
    assert (outcome.exit_code, outcome.trust) == (6, "not trusted")
    assert because in outcome.problems[0].text


def test_pages_of_one_verdict_around_the_data_of_another(acceptance, passed, failed):
    assert acceptance.verify(forged(acceptance, passed, rebuilt(passed, {}))).exit_code == 0
    for shown, data in ((passed, failed), (failed, passed)):
        content = forged(acceptance, shown, rebuilt(data, {}))
        assert_altered(acceptance.verify(content, allow_uncompared_pages=True), "do not show the data")


def test_a_forged_template_version_does_not_switch_the_comparison_off(acceptance, passed, failed):
    content = forged(acceptance, failed, rebuilt(passed, {}, template=999))
    outcome = acceptance.verify(content)
    assert (outcome.exit_code, outcome.pages) == (6, "not compared")
    allowed = acceptance.verify(content, allow_uncompared_pages=True)
    assert (allowed.exit_code, allowed.pages) == (0, "not compared")
    assert "template version 999" in allowed.notes[0]


def test_a_character_that_no_font_has_does_not_switch_it_off(acceptance, passed, failed):
    results = json.loads((passed.folder / "results.json").read_bytes())
    results["findings"].append({"code": "note", "text": "\U0010fffd"})
    outcome = acceptance.verify(
        forged(acceptance, failed, rebuilt(passed, {"results.json": json.dumps(results).encode()}))
    )
    assert (outcome.exit_code, outcome.pages) == (6, "not compared")


@pytest.mark.parametrize(
    ("name", "old", "new", "because"),
    [
        ("results.json", b'"FAIL"', b'"PASS"', "does not follow"),
        ("results.json", b'"trial": false', b'"trial": true', "trial"),
        ("results.json", b'"agreement_id": "sha256:', b'"agreement_id": "sha257:', "another agreement"),
        ("protocol.yaml", b"90%", b"50%", "not the one that was agreed"),
        ("build.yaml", b"1.0", b"2.0", "another build record"),
        ("agreement.pdf", b"%%EOF", b"%%EOG", "agreement inside the report"),
    ],
)
def test_embedded_files_that_contradict_each_other(acceptance, failed, name, old, new, because):
    content = (failed.folder / name).read_bytes()
    assert_altered(
        acceptance.verify(forged(acceptance, failed, rebuilt(failed, {name: content.replace(old, new)}))), because
    )


@pytest.mark.parametrize("name", ["../outside.txt", "/outside.txt", "..\\outside.txt"])
def test_a_manifest_that_reaches_outside_the_folder(acceptance, passed, name):
    content = forged(acceptance, passed, rebuilt(passed, {}, files=facts_of({name: b""})))
    assert_altered(acceptance.verify(content), "outside the package")


def test_a_report_around_an_agreement_that_one_party_never_signed(acceptance, passed, keys):
    half = signed_unchecked(acceptance.unsigned_agreement, acceptance.agreement_boxes, {"supplier": keys.supplier})
    made = package.render_pages(rebuilt(passed, {"agreement.pdf": half}))
    assert acceptance.verify(signed_unchecked(made.pdf, made.signature_boxes, acceptance.keys)).exit_code == 5


def test_a_sentence_that_states_another_limit_than_the_protocol(acceptance, passed):
    review = open_document(acceptance.unsigned_agreement).embedded["review.json"].replace(b"90%", b"99%")
    agreement = package.agreement_document(acceptance.protocol.read_bytes(), Review.model_validate_json(review))
    outcome = acceptance.verify(agreement.pdf, agreement=True, agreement_id=agreement.id)
    assert_altered(outcome, "do not state C1, C2 as the protocol does")
    results = (passed.folder / "results.json").read_bytes().replace(b"90%", b"99%")
    report = package.render_pages(rebuilt(passed, {"results.json": results}))
    assert_altered(acceptance.verify(report.pdf), "do not state C1, C2 as the protocol does")


@pytest.mark.parametrize(
    ("old", "new", "because"),
    [
        (b'"quantity": "recall', b'"quantity": "precision', "do not state C1"),
        (b'"version": "1.1"', b'"version": "2.0"', "another build than the embedded build record"),
        (b'"training_frames_checked": null', b'"training_frames_checked": 9', "another build"),
        (b'"detections": {\n  "digest": "sha256:', b'"detections": {\n  "digest": "sha257:', "other detections"),
    ],
)
def test_results_edited_before_the_pages_were_made(acceptance, passed, keys, tmp_path, old, new, because):
    results = (passed.folder / "results.json").read_bytes()
    embedded = rebuilt(passed, {"results.json": results.replace(old, new)})
    assert_altered(acceptance.verify(forged(acceptance, passed, embedded)), because)
    pdf = tmp_path / "report.pdf"
    pdf.write_bytes(updated(passed.unsigned, lambda writer: replace_attachments(writer, embedded)))
    with pytest.raises(Refusal, match=f"do not sign this.*{because}"):
        sign(pdf, role="supplier", key=keys.supplier.saved(tmp_path), password=PASSWORD)


def test_other_words_under_another_template_version_are_not_trusted(acceptance, passed):
    results = (passed.folder / "results.json").read_bytes().replace(b'"quantity": "recall', b'"quantity": "hit rate')
    outcome = acceptance.verify(forged(acceptance, passed, rebuilt(passed, {"results.json": results}, template=999)))
    assert (outcome.exit_code, outcome.pages) == (6, "not compared")
    assert "do not state C1" in outcome.problems[0].text


def test_an_agreement_that_leaves_out_a_finding(acceptance):
    terms = acceptance.protocol.read_bytes().replace(b"90%", b"0%")
    agreement = package.agreement_document(terms, check(terms).model_copy(update={"findings": ()}))
    assert_altered(acceptance.verify(agreement.pdf, agreement=True, agreement_id=agreement.id), "cannot-fail")


def test_invisible_text(acceptance, passed):
    def add_text(writer):
        font = dictionary(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
        text = generic.StreamObject(stream_data=b"BT 3 Tr /Extra 9 Tf 99 99 Td (FAIL) Tj ET")
        writer.add_stream_to_page(0, writer.add_object(text), dictionary(Font=dictionary(Extra=font)))

    assert pages.compare_pages(open_document(updated(passed.unsigned, add_text))).outcome == "differ"


def to_link(path):
    path.symlink_to(path.rename(path.parent.with_name("moved")))


@pytest.mark.parametrize(
    ("change", "because"),
    [
        (lambda folder: (folder / "report.html").write_text("PASS"), "Changed in the folder: report.html"),
        (lambda folder: (folder / "manifest.json").write_text("{}"), "Changed in the folder: manifest.json"),
        (lambda folder: (folder / "clauses.csv").unlink(), "Missing from the folder: clauses.csv"),
        (lambda folder: (folder / "report.pdf").unlink(), "Missing from the folder: report.pdf"),
        (lambda folder: (folder / ".extra").touch(), "not part of the package: .extra"),
        (lambda folder: shutil.copytree(folder, folder / "old"), "not part of the package: old/"),
        (lambda folder: to_link(folder / "junit.xml"), "not a file: junit.xml"),
        (lambda folder: shutil.copy(folder / "agreement.pdf", folder / "report.pdf"), "is an agreement"),
    ],
)
def test_a_changed_folder(acceptance, passed, tmp_path, change, because):
    folder = shutil.copytree(passed.folder, tmp_path / "package")
    change(folder)
    assert_altered(verify(folder, agreement_id=acceptance.id), because)


def test_a_folder_that_was_opened_in_finder_is_not_altered(acceptance, passed, tmp_path):
    folder = shutil.copytree(passed.folder, tmp_path / "package")
    (folder / ".DS_Store").write_bytes(b"Bud1")
    assert verify(folder, agreement_id=acceptance.id).exit_code == 0
