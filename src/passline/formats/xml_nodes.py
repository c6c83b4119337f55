"""XML as columns of nodes. Once it is known to be well formed, a compiled loop only has to cut it up.

Building a tree of Python objects would cost several times as much as reading COCO JSON.
"""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from os import SEEK_END
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

import numpy as np
import pyarrow as pa

from passline.base.arrays import NO_ROW, Ints
from passline.base.compiled import kernel
from passline.base.errors import Refusal, shorten
from passline.formats.files import Files
from passline.formats.xml_check import is_plainly_well_formed
from passline.tables.columns import Arrow
from passline.tables.records import Locate

MOST_BYTES = 2**31 - 1
MOST_NAMES = 1_000

_SLOTS = 4096
_DECLARATION = rb"(?i:<\?xml\s+version=.1\.0.(?:\s+encoding=.utf-8.)?(?:\s+standalone=.\w+.)?\s*\?>)"
_PROLOGUE = re.compile(rb"\s*%b?(?:\s*<!--[^-]*+(?:-[^-]++)*+-->)*+" % _DECLARATION)
_OPEN, _CLOSE, _SLASH, _EQUALS, _SPACE, _QUOTE, _APOSTROPHE, _AMPERSAND, _BANG, _QUERY = b"<>/= \"'&!?"


@dataclass(frozen=True)
class Nodes:
    """Elements and attributes alike, in the order of the files. Names are in lower case."""

    content: bytes
    roots: Ints
    """Each file's outermost element."""
    parent: Ints
    code: Ints
    """Place in `names`."""
    span: Ints
    """(n, 2) where the text starts and ends; the start is negative for an element that holds others."""
    names: list[str]

    def below(self, parents: Ints, *names: str) -> tuple[Ints, Ints]:
        """The children with one of these names, or all of them; and the place of each one's parent in `parents`."""
        if names and not set(names).intersection(self.names):
            return parents[:0], parents[:0]
        place = np.full(self.parent.size, NO_ROW, np.int32)
        place[parents] = np.arange(parents.size)
        return _children(self.parent, self.code, place, np.array([not names or own in names for own in self.names]))

    def texts(self, nodes: Ints) -> Arrow:
        ends, letters = _gather(np.frombuffer(self.content, np.uint8), self.span, nodes)
        texts = pa.StringArray.from_buffers(nodes.size, pa.py_buffer(ends), pa.py_buffer(letters))
        if (letters == _AMPERSAND).any():
            encoded = texts.dictionary_encode()
            texts = pa.array(map(html.unescape, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)
        return texts

    def fields(self, parents: Ints, locate: Locate | None = None, only: Sequence[str] = ()) -> dict[str, Arrow]:
        """The attributes and plain children of `parents`, by name, with one value for each parent or none.

        With `locate`, a name that one parent has twice is refused.
        """
        nodes, owner = self.below(parents, *only)
        order, starts = _plain_by_name(nodes, self.code, self.span, len(self.names))
        fields = {}
        for code in np.flatnonzero(np.diff(starts)).tolist():
            own = order[starts[code] : starts[code + 1]]
            owners = owner[own]
            if locate and (twice := owners[1:][owners[1:] == owners[:-1]]).size:
                raise Refusal(f"{locate(int(twice[0]))}: {self.names[code]} stands twice. Keep one.")
            fields[self.names[code]] = spread(self.texts(nodes[own]), owners, parents.size)
        return fields


def spread(values: Arrow, rows: Ints, size: int) -> Arrow:
    """A column of `size` with the values at `rows`, which rise, and gaps elsewhere."""
    if rows.size == size and (rows[1:] > rows[:-1]).all():
        return values
    places = np.full(size, NO_ROW)
    places[rows] = np.arange(rows.size)
    return values.take(pa.array(places, mask=places == NO_ROW))


def named_values(names: Arrow, values: Arrow, owners: Ints, size: int, source: str) -> dict[str, Arrow]:
    """Pairs of a name and a value, as a column for each name."""
    encoded = names.fill_null("").dictionary_encode()
    if len(encoded.dictionary) > MOST_NAMES:
        raise Refusal(f"{source}: there are over {MOST_NAMES:,} different attributes. Remove the unused ones.")
    rows = [np.flatnonzero(np.asarray(encoded.indices) == code) for code in range(len(encoded.dictionary))]
    named = zip(encoded.dictionary.to_pylist(), rows, strict=True)
    return {name: spread(values.take(own), owners[own], size) for name, own in named if name}


def _check_size(size: int, files: Files) -> None:
    if size > MOST_BYTES:
        raise Refusal(f"{files.source}: this is over 2 GiB of XML, which is the limit. Export it as COCO JSON.")


def read_nodes(files: Files, names: Sequence[str], root: str) -> Nodes:
    with files.open(names[0]) as first:
        _check_size(first.seek(0, SEEK_END), files)
    parts = [_plain(files, name) for name in names]
    _check_size(sum(map(len, parts)) + 7 * len(parts) + 7, files)
    parts[0] = b"<all><f>" + parts[0]
    parts[-1] += b"</f></all>"
    content = b"</f><f>".join(parts)
    del parts
    try:
        if not is_plainly_well_formed(content):
            expat.ParserCreate("utf-8").Parse(content, True)
    except expat.ExpatError:
        _find_fault(files, names)
    size = _most_nodes(np.frombuffer(content, np.uint8))
    parent, code, span = np.empty(size, np.int32), np.empty(size, np.int16), np.empty((size, 2), np.int32)
    known = np.zeros((MOST_NAMES + 1, 2), np.int32)
    size, kinds = _cut(np.frombuffer(content, np.uint8), parent, code, span, known)
    if kinds > MOST_NAMES:
        raise Refusal(f"{files.source}: there are over {MOST_NAMES:,} different tags. Remove the unused ones.")
    words = [content[start:end].lower().decode() for start, end in known[:kinds].tolist()]
    nodes = Nodes(content, np.empty(0, np.int32), parent[:size], code[:size], span[:size], words)
    roots, file = nodes.below(np.flatnonzero(nodes.parent == 0))
    if not np.array_equal(file, np.arange(len(names))):
        _find_fault(files, names)
    if (others := np.flatnonzero(np.array(words)[code[roots]] != root)).size:
        found = shorten(words[code[roots[others[0]]]])
        raise Refusal(f"{files.where(names[others[0]])}: this starts with <{found}>, not <{root}>. Check the format.")
    return Nodes(content, roots, nodes.parent, nodes.code, nodes.span, words)


class _WithoutDoctype(ElementTree.TreeBuilder):
    def doctype(self, *declared: object) -> None:
        raise ElementTree.ParseError("a DOCTYPE can define entities, which are not read; remove it")


def _plain(files: Files, name: str) -> bytes:
    """Tags and text alone, in UTF-8. The library rewrites a file that has more, such as comments among its tags."""
    content = files.read(name)
    if prologue := _PROLOGUE.match(content):
        content = content[prologue.end() :]
    if (_BANG in content and b"<!" in content) or (_QUERY in content and b"<?" in content):
        return _rewritten(files, name)
    return content


def _rewritten(files: Files, name: str) -> bytes:
    try:
        tree = ElementTree.fromstring(files.read(name).lstrip(), ElementTree.XMLParser(target=_WithoutDoctype()))
        for element in tree.iter():
            element.tag = element.tag.rpartition("}")[2]
        return ElementTree.tostring(tree, "unicode").encode()
    except (ElementTree.ParseError, ValueError, LookupError, RecursionError) as error:
        raise Refusal(
            f"{files.where(name)}: this is not whole, plain XML ({shorten(error)}). Export it again, as UTF-8."
        ) from None


def _find_fault(files: Files, names: Sequence[str]) -> None:
    for name in names:
        _rewritten(files, name)
    raise Refusal(f"{files.source}: this XML is not in UTF-8. Save it as UTF-8.")


@kernel
def _cut(text: Any, parent: Ints, code: Ints, span: Ints, known: Ints) -> tuple[int, int]:
    """Fills the columns from well-formed XML of tags and text alone. Gives the numbers of nodes and of names."""
    slots = np.full(_SLOTS, NO_ROW, np.int16)
    at, size, kinds, inside = 0, 0, 0, NO_ROW
    while at < text.size and kinds <= MOST_NAMES:
        if text[at] != _OPEN:
            at += 1
        elif text[at + 1] == _SLASH:
            span[inside, 1] = at
            inside, at = parent[inside], at + 3
        else:
            if inside != NO_ROW:
                span[inside, 0] = -abs(span[inside, 0])
            element, at = size, at + 1
            while text[at] != _CLOSE and text[at] != _SLASH and kinds <= MOST_NAMES:
                code[size], at, kinds = _name(text, at, slots, known, kinds)
                parent[size] = inside if size == element else element
                if size != element:
                    while text[at] != _QUOTE and text[at] != _APOSTROPHE:
                        at += 1
                    mark, at = text[at], at + 1
                    span[size, 0] = at
                    while text[at] != mark:
                        at += 1
                    span[size, 1], at = at, at + 1
                size += 1
                while text[at] <= _SPACE:
                    at += 1
            span[element, 0] = span[element, 1] = at + 1
            inside = element if text[at] == _CLOSE else inside
    return size, kinds


@kernel
def _name(text: Any, start: int, slots: Ints, known: Ints, kinds: int) -> tuple[int, int, int]:
    """The code of the name at `start`, where it ends, and the number of names now known."""
    end, slot = start, 0
    while text[end] > _SPACE and text[end] != _CLOSE and text[end] != _SLASH and text[end] != _EQUALS:
        slot, end = (slot * 31 + _lower(text[end])) & (_SLOTS - 1), end + 1
    while slots[slot] != NO_ROW:
        first, same = known[slots[slot], 0], 0
        if known[slots[slot], 1] - first == end - start:
            while same < end - start and _lower(text[first + same]) == _lower(text[start + same]):
                same += 1
            if same == end - start:
                return slots[slot], end, kinds
        slot = (slot + 1) & (_SLOTS - 1)
    slots[slot], known[kinds, 0], known[kinds, 1] = kinds, start, end
    return kinds, end, kinds + 1


@kernel
def _lower(letter: int) -> int:
    return letter + 32 * (65 <= letter <= 90)


@kernel
def _children(parent: Ints, code: Ints, place: Ints, is_wanted: Any) -> tuple[Ints, Ints]:
    nodes, owners, found = np.empty(parent.size, np.int32), np.empty(parent.size, np.int32), 0
    for node in range(1, parent.size):
        if is_wanted[code[node]] and place[parent[node]] != NO_ROW:
            nodes[found], owners[found], found = node, place[parent[node]], found + 1
    return nodes[:found], owners[:found]


@kernel
def _most_nodes(text: Any) -> int:
    count = 0
    for at in range(text.size):
        count += (text[at] == _OPEN) | (text[at] == _EQUALS)
    return count


@kernel
def _plain_by_name(nodes: Ints, code: Ints, span: Ints, names: int) -> tuple[Ints, Ints]:
    """The places of the nodes that hold only text, grouped by name, and where each name's group starts."""
    starts = np.zeros(names + 2, np.int64)
    for node in nodes:
        starts[code[node] + 2] += span[node, 0] >= 0
    starts = np.cumsum(starts)
    order = np.empty(starts[-1], np.int32)
    for at, node in enumerate(nodes):
        if span[node, 0] >= 0:
            order[starts[code[node] + 1]] = at
            starts[code[node] + 1] += 1
    return order, starts[:-1]


@kernel
def _gather(text: Any, span: Ints, nodes: Ints) -> tuple[Ints, Any]:
    """The nodes' texts without the white space around them, laid out as Arrow does: offsets, and letters."""
    size = 0
    for node in nodes:
        size += span[node, 1] - abs(span[node, 0])
    ends, letters, size = np.zeros(nodes.size + 1, np.int32), np.empty(size, np.uint8), 0
    for at, node in enumerate(nodes):
        start, end = abs(span[node, 0]), span[node, 1]
        while start < end and text[start] <= _SPACE:
            start += 1
        while start < end and text[end - 1] <= _SPACE:
            end -= 1
        for place in range(start, end):
            letters[size], size = text[place], size + 1
        ends[at + 1] = size
    return ends, letters[:size]
