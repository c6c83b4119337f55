"""One case for each rule by which pages and results are held against the other embedded files."""

from dataclasses import replace

import pytest
from pyhanko.pdf_utils.generic import ArrayObject, NumberObject, StreamObject
from pyhanko.pdf_utils.writer import PageObject
from signing.ceremony import updated
from signing.forging import on_the_first_page

from passline.report.pdf import SignatureBox
from passline.signing import claims, pages
from passline.signing.documents import open_document


@pytest.fixture(scope="module")
def report(passed):
    return replace(open_document(passed.signed), agreement=None)


def test_a_signature_field_with_one_side_moved_or_on_another_page(report):
    (first, *others), (left, *sides) = report.boxes, report.boxes[0].rectangle
    for box in (SignatureBox(first.page, (left - 1, *sides)), SignatureBox(first.page + 1, first.rectangle)):
        assert "not in its box" in pages.compare_pages(replace(report, boxes=(box, *others))).reason


def test_a_page_after_the_last(report, passed):
    def add_page(writer):
        writer.insert_page(PageObject(writer.add_object(StreamObject(stream_data=b"")), (0, 0, 595, 842)))

    assert "pages, not" in pages.compare_pages(replace(report, content=updated(passed.unsigned, add_page))).reason


def test_a_page_of_another_size_is_never_drawn(report, passed, monkeypatch):
    """A large one would fill the memory."""
    monkeypatch.setattr(pages, "_appearance", lambda page: pytest.fail("The page was drawn."))
    enlarge = on_the_first_page(MediaBox=ArrayObject(map(NumberObject, (0, 0, 14_400, 14_400))))
    assert "Page 1 differs" in pages.compare_pages(replace(report, content=updated(passed.unsigned, enlarge))).reason


def test_the_build_is_held_against_the_record_where_there_are_both(report, monkeypatch):
    def outcome(build, record):
        embedded = {name: own for name, own in (report.embedded | {"build.yaml": record}).items() if own}
        results = report.results.model_copy(update={"build": build})
        return claims.compare_with_data(replace(report, embedded=embedded, results=results))[0].outcome

    monkeypatch.setattr(claims, "compare_pages", lambda document: pages.Comparison("match"))
    build, trained = report.results.build, report.embedded["build.yaml"] + b"\ntraining_frames: [a.jpg]\n"
    assert outcome(build, trained) == "differ"
    assert outcome(build.model_copy(update={"training_frames_checked": 1}), trained) == "match"
    assert outcome(None, trained) == outcome(build, None) == "match"
