"""Finds what the manual's pages show: blocks of code, and code within sentences."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]

_CODE = re.compile(r"^ *```(?P<info>[^\n]*)\n(?P<block>.*?)^ *```|`(?P<span>[^`]+)`", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Code:
    line: int
    kind: str
    """A block's language, or `span` for code within a sentence."""
    text: str
    file_name: str = ""
    """What follows the language, as in ```yaml build.yaml. A rendered page does not show it."""


def code_in(page):
    for found in _CODE.finditer(page):
        line = page.count("\n", 0, found.start()) + 1
        if found["span"]:
            yield Code(line, "span", " ".join(found["span"].split()))
        else:
            kind, _, file_name = found["info"].strip().partition(" ")
            yield Code(line, kind or "sh", found["block"], file_name)


def links_in(page):
    """Each target with its anchor."""
    links = re.findall(r'(?:\]\(|src=")(?!http)([^)"\s]+)', page)
    return [link.partition("#")[::2] for link in links]


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page, re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", own.lower()).replace(" ", "-") for own in headings}
