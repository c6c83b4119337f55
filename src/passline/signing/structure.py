"""What a passline PDF may be made of. Anything that could make two viewers show different things is refused."""

import io
import re
import zlib
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from pyhanko.pdf_utils.generic import IndirectObject
from pyhanko.pdf_utils.reader import PdfFileReader

from passline.base.errors import shorten, some_of
from passline.signing.damage import Altered

LARGEST_PDF_BYTES = 128 << 20
LARGEST_ATTACHMENT_BYTES = 128 << 20
LARGEST_UNPACKED_BYTES = 512 << 20
MOST_PAGES = 2000

_ACTIVE_KEYS = frozenset(
    {"/JS", "/JavaScript", "/AA", "/OpenAction", "/OC", "/OCProperties", "/XFA", "/Collection", "/PresSteps"}
)
_LINK_KEYS = frozenset({"/Type", "/Subtype", "/Rect", "/BS", "/F", "/Dest", "/StructParent", "/Contents"})
_PRINT, _LOCKED = 4, 128
_MOST_STREAMS = 100_000
_STEP_BYTES = 1 << 14


def open_pdf(content: bytes) -> PdfFileReader:
    _check_unpacked_size(content)
    reader = PdfFileReader(io.BytesIO(content))
    if reader.encrypted:
        raise Altered("The PDF is encrypted, which no passline document is.")
    return reader


def _check_unpacked_size(content: bytes) -> None:
    """The parser unpacks each stream whole, so they are measured first, a little at a time."""
    total = 0
    for count, start in enumerate(re.finditer(rb"(?<!end)stream[ \t]*[\r\n]+", content)):
        if count == _MOST_STREAMS:
            raise Altered(f"The PDF has over {_MOST_STREAMS:,} streams, which is the limit.")
        unpacker = zlib.decompressobj()
        for at in range(start.end(), len(content), _STEP_BYTES):
            try:
                total += len(unpacker.decompress(content[at : at + _STEP_BYTES]))
            except zlib.error:
                break
            if total > LARGEST_UNPACKED_BYTES:
                raise Altered(f"The PDF unpacks to over {LARGEST_UNPACKED_BYTES >> 20} MB, which is the limit.")
            if unpacker.eof:
                break


def attachments(root: Any) -> dict[str, bytes]:
    """The embedded files. Every way in which a viewer finds one must lead to the same name and bytes."""
    tree = root["/Names"]["/EmbeddedFiles"]
    entries = tree["/Names"]
    files: dict[str, bytes] = {}
    for at in range(0, len(entries), 2):
        key, description = entries[at], entries[at + 1]
        name, content = _attachment(description)
        if name in files or name != key or "/Kids" in tree:
            raise Altered(f"The embedded file {shorten(name)} is there twice, or under two names.")
        files[name] = content
    for description in root["/AF"]:
        name, content = _attachment(description.get_object())
        if files.get(name) != content:
            raise Altered(f"The embedded file {shorten(name)} is there in two versions.")
    return files


def _attachment(description: Any) -> tuple[str, bytes]:
    name, streams = str(description["/UF"]), description["/EF"]
    content = streams["/F"].data
    if len(content) > LARGEST_ATTACHMENT_BYTES:
        raise Altered(f"The embedded file {shorten(name)} is over {LARGEST_ATTACHMENT_BYTES >> 20} MB, the limit.")
    if description["/F"] != name or any(streams[key].data != content for key in streams):
        raise Altered(f"The embedded file {shorten(name)} is there in two versions, or under two names.")
    return name, content


def check_is_passive(root: Any) -> None:
    """No scripts, actions or layers, anywhere."""
    seen, waiting = set(), [root]
    while waiting:
        item = waiting.pop()
        if isinstance(item, IndirectObject):
            if item.idnum not in seen:
                seen.add(item.idnum)
                waiting.append(item.get_object())  # type: ignore[no-untyped-call]
        elif isinstance(item, list):
            waiting.extend(list.__iter__(item))
        elif isinstance(item, dict):
            is_clickable = "/Rect" in item or "/Title" in item
            if found := item.keys() & (_ACTIVE_KEYS | {"/A"} if is_clickable else _ACTIVE_KEYS):
                raise Altered(f"The PDF has a script, an action or a layer ({some_of(sorted(found))}).")
            waiting.extend(dict.values(item))


def form_fields(root: Any, names: list[str]) -> list[tuple[Any, int]]:
    """The signature fields with their page numbers, if the form is exactly these and nothing else lies on a page."""
    references = list(list.__iter__(root["/AcroForm"]["/Fields"])) if "/AcroForm" in root else []
    fields = [reference.get_object() for reference in references]
    found = [str(field.get("/T")) for field in fields]
    if fields and (found != names or any(field.get("/FT") != "/Sig" or "/Kids" in field for field in fields)):
        raise Altered(f"The form has the fields {some_of(found)}, not one signature field for each party.")
    numbers = [reference.idnum for reference in references]
    placed = sorted(_widgets(root))
    if [number for number, _ in placed] != sorted(numbers):
        raise Altered("The form fields on the pages are not the parties' signature fields.")
    if any(field["/F"] | _LOCKED != _PRINT | _LOCKED for field in fields):
        raise Altered("A signature field is hidden, or does not keep its size.")
    page_of = dict(placed)
    return [(field, page_of[number]) for field, number in zip(fields, numbers, strict=True)]


def _widgets(root: Any) -> Iterator[tuple[int, int]]:
    """The object number and page of each form field. The only other annotations are invisible links."""
    pages = root["/Pages"]["/Kids"]
    if len(pages) > MOST_PAGES:
        raise Altered(f"The PDF has over {MOST_PAGES:,} pages, which is the limit.")
    if root["/Pages"]["/Count"] != len(pages):
        raise Altered("The PDF has more or fewer pages than it states.")
    for number, page in enumerate(page.get_object() for page in pages):
        if page["/Type"] != "/Page" or "/Kids" in page or "/AF" in page:
            raise Altered(f"Page {number + 1} is not built as passline builds pages.")
        for reference in list.__iter__(page["/Annots"]) if "/Annots" in page else ():
            annotation = reference.get_object()
            if annotation["/Subtype"] == "/Widget":
                yield reference.idnum, number
            elif annotation["/Subtype"] != "/Link" or annotation.keys() - _LINK_KEYS or annotation["/BS"]["/W"]:
                raise Altered(f"Page {number + 1} has a note or drawing laid over it.")


def titles(revision: Any) -> tuple[str, ...]:
    """What a viewer may show in its title bar. A signer's revision may rewrite both places that hold it."""
    trailer = revision.trailer_view
    stated = trailer["/Info"].get("/Title", "") if "/Info" in trailer else ""
    metadata = ElementTree.fromstring(revision.root["/Metadata"].data)
    found = metadata.iter("{http://purl.org/dc/elements/1.1/}title")
    return (str(stated), *("".join(title.itertext()).strip() for title in found))
