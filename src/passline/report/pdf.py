"""From HTML to PDF/A-3b, by WeasyPrint. Nothing is fetched, and a character that no font has is refused."""

import base64
import io
import threading
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from types import ModuleType
from typing import Any

from passline.base.errors import some_of
from passline.report.crops import JPEG_ADDRESS
from passline.report.errors import CannotRender

_POINTS_PER_PIXEL = 0.75
_NO_DATE = datetime(1970, 1, 1, tzinfo=UTC)
"""PDF/A wants a date on each embedded file. The clock's would make every rendering differ."""
_FONT_FILES = {f"font:{face}": f"SourceSansPro-{face}.ttf" for face in ("Regular", "Semibold")}
_EAST_ASIAN_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH", "HALFWIDTH")
_IMPORTING = threading.Lock()
"""Two threads that both redirected the standard output could leave it redirected."""


@dataclass(frozen=True)
class SignatureBox:
    page: int
    """From 0."""
    rectangle: tuple[float, float, float, float]
    """x1, y1, x2, y2 in PDF points from the bottom left."""


@dataclass(frozen=True)
class Pages:
    pdf: bytes
    signature_boxes: dict[str, SignatureBox]
    """By role, in signing order. A trial has none."""


def check_can_render() -> None:
    """Raise `CannotRender` now, before long work, if this machine cannot make a PDF."""
    _weasyprint()


def print_pages(html: str, embedded: Mapping[str, bytes], box_ids: Mapping[str, str]) -> Pages:
    """`box_ids` gives, for each role, the id of the element that its signature will fill."""
    weasyprint = _weasyprint()
    fonts = weasyprint.text.fonts.FontConfiguration()
    attachments = [
        weasyprint.Attachment(
            file_obj=io.BytesIO(embedded[name]), name=name, relationship="Source", created=_NO_DATE, modified=_NO_DATE
        )
        for name in sorted(embedded)
    ]
    try:
        document = weasyprint.HTML(string=html, url_fetcher=_offline_fetcher(weasyprint)).render(font_config=fonts)
        pdf = document.write_pdf(pdf_variant="pdf/a-3b", attachments=attachments)
    finally:
        # Only this removes WeasyPrint's temporary copies of the fonts, and the command ends without collecting garbage.
        fonts.__del__()
    _refuse_missing(chr(code) for font in document.fonts.values() for code in font.missing)
    return Pages(pdf, {role: _find_box(document.pages, box_id) for role, box_id in box_ids.items()})


def _weasyprint() -> ModuleType:
    try:
        # Where a library is missing, WeasyPrint prints advice of its own before it raises.
        with _IMPORTING, redirect_stdout(io.StringIO()):
            import weasyprint
    except OSError as error:
        raise CannotRender(
            "PDF pages need the Pango library, which is missing here. Install it:\n"
            "  Debian, Ubuntu: sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0\n"
            "  macOS:          brew install pango\n"
            "  without root:   conda install -c conda-forge pango (in the environment that runs passline)\n"
            f"`passline run --results-only` works without it. The system said: {str(error).partition(':')[0]}."
        ) from None
    module: ModuleType = weasyprint
    return module


def _offline_fetcher(weasyprint: ModuleType) -> Any:
    from font_source_sans_pro import font_directory

    class FontsAndCropsOnly(weasyprint.urls.URLFetcher):  # type: ignore[name-defined,misc]
        def fetch(self, url: str, headers: object = None) -> Any:
            if url.startswith(JPEG_ADDRESS):
                crop = base64.b64decode(url.removeprefix(JPEG_ADDRESS))
                return weasyprint.urls.URLFetcherResponse(url, crop, {"Content-Type": "image/jpeg"})
            return weasyprint.urls.URLFetcherResponse(url, Path(font_directory, _FONT_FILES[url]).read_bytes())

    return FontsAndCropsOnly(allowed_protocols=(), fail_on_errors=True)


def _refuse_missing(characters: Iterable[str]) -> None:
    missing = {character: unicodedata.name(character, "unnamed") for character in sorted(characters)}
    if not missing:
        return
    remedies = dict.fromkeys(map(_font_for, missing.values()))
    shown = some_of(f"'{character}' (U+{ord(character):04X}, {name})" for character, name in missing.items())
    raise CannotRender(
        f"No font on this machine can print {shown}. Install {' and '.join(remedies)}, or change that text. "
        "Whoever signs needs the same font."
    )


def _font_for(character_name: str) -> str:
    if character_name.startswith(_EAST_ASIAN_SCRIPTS):
        return "Noto Sans CJK (Debian, Ubuntu: sudo apt-get install fonts-noto-cjk)"
    return "a Noto font that has it (Debian, Ubuntu: sudo apt-get install fonts-noto-core)"


def _find_box(pages: list[Any], box_id: str) -> SignatureBox:
    number, page = next((number, page) for number, page in enumerate(pages) if box_id in page.anchors)
    left, top, right, bottom = page.anchors[box_id]
    corners = (left, page.height - bottom, right, page.height - top)
    x1, y1, x2, y2 = (round(pixels * _POINTS_PER_PIXEL, 2) for pixels in corners)
    return SignatureBox(number, (x1, y1, x2, y2))
