"""Whether the pages show the embedded data: they are made again from it, and compared."""

from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, Literal

import pypdfium2

from passline.acceptance.gates import point_sentence
from passline.acceptance.results import Review
from passline.acceptance.sentences import clause_sentence
from passline.base import progress
from passline.base.errors import some_of
from passline.report.errors import CannotRender
from passline.report.manifest import TEMPLATE_VERSION
from passline.report.package import Pages, SignatureBox, render_pages
from passline.signing import structure
from passline.signing.damage import Altered, damage_as_altered
from passline.signing.documents import Document

_PIXELS_PER_POINT = 1.5
_BOX_TOLERANCE_POINTS = 0.05


@dataclass(frozen=True)
class Comparison:
    outcome: Literal["match", "differ", "not compared"]
    reason: str = ""
    boxes: dict[str, SignatureBox] = field(default_factory=dict)
    """Where the signatures belong, if the pages match."""


def compare_pages(document: Document) -> Comparison:
    """Always tries: what a file says of its template version can explain a difference, but never skips the check."""
    subject, version = f"The {document.manifest.kind}'s pages", document.manifest.template
    try:
        with damage_as_altered():
            _check_sentences(document)
            try:
                with progress.step(f"Making the {document.manifest.kind}'s pages again"):
                    expected = render_pages(document.embedded)
            except CannotRender as error:
                return Comparison("not compared", f"{subject} were not compared with its data. {error}")
            _check_same(document, expected)
    except Altered as error:
        if version == TEMPLATE_VERSION:
            return Comparison("differ", f"{subject} do not show the data that it embeds. {error}")
        return Comparison(
            "not compared",
            f"{subject} were not compared with its data: it states template version {version}, and this passline has "
            f"version {TEMPLATE_VERSION}. Install the version of passline that made it.",
        )
    return Comparison("match", boxes=expected.signature_boxes)


def _check_sentences(document: Document) -> None:
    """The pages print each clause from a stored sentence, which could state another limit than the protocol does."""
    protocol, results = document.protocol, document.results
    if results is None:
        review = Review.model_validate_json(document.embedded["review.json"])
        clauses, points = review.sentences, review.points
    else:
        clauses = {clause.id: clause.sentence for clause in results.clauses}
        points = {point.name: point.sentence for point in results.operating_points}
    wrong = [
        name for name, clause in protocol.clauses.items() if clauses.get(name) != clause_sentence(protocol, clause)
    ]
    wrong += [name for name, sentence in points.items() if sentence != point_sentence(protocol, name)]
    if wrong:
        raise Altered(f"They do not state {some_of(wrong)} as the protocol does.")


def _check_same(document: Document, expected: Pages) -> None:
    if not all(map(_same_place, document.boxes, expected.signature_boxes.values())):
        raise Altered("A signature field is not in its box.")
    if document.titles != structure.titles(structure.open_pdf(expected.pdf)):
        raise Altered("The title differs.")
    with (
        closing(pypdfium2.PdfDocument(document.content)) as found,
        closing(pypdfium2.PdfDocument(expected.pdf)) as made,
    ):
        if len(found) != len(made):
            raise Altered(f"There are {len(found)} pages, not {len(made)}.")
        if [mark.get_title() for mark in found.get_toc()] != [mark.get_title() for mark in made.get_toc()]:
            raise Altered("The bookmarks differ.")
        for number in range(len(made)):
            with closing(found[number]) as page, closing(made[number]) as model:
                if page.get_size() != model.get_size() or _appearance(page) != _appearance(model):
                    raise Altered(f"Page {number + 1} differs.")


def _same_place(found: SignatureBox, expected: SignatureBox) -> bool:
    shifts = (abs(one - other) for one, other in zip(found.rectangle, expected.rectangle, strict=True))
    return found.page == expected.page and max(shifts) <= _BOX_TOLERANCE_POINTS


def _appearance(page: Any) -> tuple[object, ...]:
    """What the eye sees and what a search finds. The stamps are annotations, confined to their boxes, and left out."""
    with closing(page.render(_PIXELS_PER_POINT, draw_annots=False, may_draw_forms=False)) as picture:
        pixels = bytes(picture.buffer)
    with closing(page.get_textpage()) as text:
        return page.get_bbox(), page.get_rotation(), pixels, "".join(text.get_text_bounded().split())
