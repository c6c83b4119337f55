"""The sheet of borderline cases: written for the parties, and read back with their rulings.

People sort and filter it, and save it in other programs. So each row says for itself which set and label it is
about, in cells that no spreadsheet takes for a number or a date.
"""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from passline.analysis.added_labels import attributes_to_ask
from passline.analysis.borderline import Listed
from passline.analysis.cases import Case, Kind, Shape, label_in_words
from passline.analysis.rulings import Choice, Ruled
from passline.base import digests
from passline.base.errors import Refusal, shorten, some_of
from passline.formats.sheet_rows import rows_of
from passline.formats.sheets import Sheet
from passline.report.wording import printable
from passline.report.workbooks import Table, Value
from passline.tables.columns import fold
from passline.tables.model import Labels
from passline.tables.records import LARGEST_COORDINATE

WORKSHEET = "Cases"

_RULING, _REASON, _CLASS, _BOX, _CUBOID = "Ruling: ", "Reason", "Corrected class", "Corrected box", "Corrected 3D box"
_SEALED = ("Case", "Kind", "Label", "Detection")
_REFERENCE = re.compile(r"(set-([0-9a-f]{16})-cases(\d{1,9})-sides(\d{1,3})-f(\d{1,12})-l(\d{0,12})-m([01]))-(\w{10})")
_SHAPE = re.compile(r"(.*?)(?: at \[([^\[\]]*)\])?(?: in 3D at \[([^\[\]]*)\])?", re.DOTALL)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_SIDES = {_BOX: "left, top, width and height in pixels", _CUBOID: "x, y, z, length, width, height in metres, and yaw"}

GUIDE = (
    "Look at the image, and judge the label, not the detector. Fill in only the yellow cells.",
    "Each party makes its choice in its own Ruling column. All must agree, and every change needs a reason.",
    "keep: the labels are right as they are. That is also the ruling for a detection that is wrong.",
    "remove: the label shows no such object. That it is hard to see is no reason.",
    "add: the detection shows a real object that has no label. Fill in its object columns too.",
    "correct box: the label's box is wrong. Draw it from the image; do not copy the detection's.",
    "change class: the label's class is wrong.",
    f"A box is {_SIDES[_BOX]}. A 3D box is {_SIDES[_CUBOID]} in radians. Write [10, 20.5, 30, 40].",
    "For 'no label' the Label column, and for 'never found' the Detection column, has the box that overlaps most.",
    "A row without rulings changes nothing. You may sort and filter whole rows, and save the sheet Cases as CSV.",
)


@dataclass(frozen=True)
class ReadRulings:
    ruled: tuple[Ruled, ...]
    unruled: int
    absent: int
    """Cases whose rows were deleted from the sheet."""


def cases_table(labels: Labels, digest: str, listed: Sequence[Listed], parties: Sequence[str]) -> Table:
    objects, names = labels.objects, labels.frames.attributes.get("file_name")
    rows = []
    for number, own in enumerate(listed, 1):
        case = own.case
        label = "" if case.label is None else label_in_words(labels, case.label)
        sealed = dict(zip(_SEALED, (f"case {number}", case.kind.value, label, str(case.detection or "")), strict=True))
        reference = (
            f"set-{_short(digest)}-cases{len(listed)}-sides{len(parties)}-f{case.frame}-"
            f"l{'' if case.label is None else case.label}-m{case.is_missed:d}"
        )
        row: dict[str, Value] = {
            "Frame": labels.frames.id_at(case.frame),
            "Image": names.text_at(case.frame) if names else None,
            "Closeness": own.measured,
            "Score": own.score and float(f"{own.score:.6g}"),
            "Build": own.build,
            "Reference": f"{reference}-{_seal(reference, [printable(text) for text in sealed.values()])}",
        }
        rows.append(row | sealed)
    rulings = [_RULING + party for party in parties]
    shapes = [name for name, has in ((_BOX, labels.objects.has_2d), (_CUBOID, objects.cuboid is not None)) if has]
    to_fill_in = [*rulings, _REASON, _CLASS, *shapes, *(f"object.{name}" for name in attributes_to_ask(objects))]
    shown = ["Case", "Kind", "Frame", *["Image"] * bool(names), "Label", "Detection", "Closeness", "Score", "Build"]
    choices = dict.fromkeys(rulings, tuple(choice.value for choice in Choice))
    return Table(WORKSHEET, [*shown, *to_fill_in, "Reference"], rows, to_fill_in, choices)


def guide_table(facts: Sequence[str]) -> Table:
    return Table("How to rule", ["How to rule"], [{"How to rule": line} for line in (*GUIDE, *facts)])


def _short(digest: str) -> str:
    return digest.removeprefix("sha256:")[:16]


def _seal(reference: str, cells: Sequence[str]) -> str:
    """Catches slips, such as a sort of some columns only. It is no signature."""
    words = [fold(" ".join(cell.split())) for cell in cells]
    return _short(digests.of_bytes(json.dumps([reference, *words]).encode()))[:10]


def read_rulings(sheet: Sheet, labels: Labels, digest: str) -> ReadRulings:
    if missing := [name for name in (*_SEALED, "Reference", _REASON) if fold(name) not in sheet.columns]:
        raise Refusal(
            f"{sheet.source}: there is no column {some_of(missing, 6)}. Give the sheet that `passline borderline` "
            "wrote, with all its columns."
        )
    ruled, seen, total = [], dict[str, str](), 0
    for line, row in rows_of(sheet):
        place = line + f" ({shorten(row['case'], 20)})" * bool(row["case"])
        case, total, sides = _case(place, row, labels, digest)
        if (other := seen.setdefault(row["reference"], place)) != place:
            raise Refusal(f"{place}: this case also stands in {other}. Keep one row.")
        if choice := _agreed(place, row, sides):
            ruled.append((int(row["case"].split()[-1]), _ruled(place, row, case, choice, labels)))
    in_order = tuple(own for _, own in sorted(ruled, key=lambda pair: pair[0]))
    return ReadRulings(in_order, len(seen) - len(ruled), max(total - len(seen), 0))


def _case(place: str, row: Mapping[str, str], labels: Labels, digest: str) -> tuple[Case, int, int]:
    """The case, and how many cases and parties its sheet had."""
    if not (found := _REFERENCE.fullmatch(fold(row["reference"]))):
        raise Refusal(f"{place}: this row has no valid Reference, so it is none of the cases. Restore or delete it.")
    reference, own_set, total, sides, frame, label, is_missed, seal = found.groups()
    if own_set != _short(digest):
        raise Refusal(
            f"{place}: this sheet was made for another set (sha256:{own_set}...) than {labels.source} ({digest}). "
            "Give the set that it was made for, or make a new sheet."
        )
    is_in_set = int(frame) < len(labels.frames) and (not label or int(label) < len(labels.objects))
    if seal != _seal(reference, [row[fold(name)] for name in _SEALED]) or not is_in_set:
        raise Refusal(
            f"{place}: {', '.join(_SEALED)} or Reference was changed, or only some columns were sorted. Restore the "
            "row, and put corrections in their own columns."
        )
    detection = None
    if row["detection"] and (parts := _SHAPE.fullmatch(row["detection"])):
        box, cuboid = (tuple(map(float, text.split(","))) if text else None for text in parts.group(2, 3))
        detection = Shape(parts[1], box, cuboid)
    case = Case(
        kind=Kind(fold(row["kind"])),
        frame=int(frame),
        label=int(label) if label else None,
        detection=detection,
        is_missed=is_missed == "1",
    )
    return case, int(total), int(sides)


def _agreed(place: str, row: Mapping[str, str], sides: int) -> Choice | None:
    said = {
        name.partition(":")[2].strip(): " ".join(fold(text).replace("_", " ").split())
        for name, text in row.items()
        if name.startswith(fold(_RULING))
    }
    if len(said) < sides:
        raise Refusal(f"{place}: this sheet had a Ruling column for each of {sides} parties. Restore them all.")
    for party, text in said.items():
        if text and text not in list(Choice):
            raise Refusal(f"{place}: {party}'s ruling is '{shorten(text)}'. Choose one of {', '.join(Choice)}.")
    if len(set(said.values())) > 1:
        rulings = ", ".join(f"{party}: {text or 'no ruling'}" for party, text in said.items())
        raise Refusal(
            f"{place}: the sides disagree ({rulings}). Settle it, or clear the rulings to leave the case open."
        )
    text = next(iter(said.values()), "")
    if not text and (filled := [name for name in (_CLASS, _BOX, _CUBOID) if row.get(fold(name))]):
        raise Refusal(f"{place}: {filled[0]} is filled in, but there is no ruling. Rule on the case, or clear it.")
    return Choice(text) if text else None


def _ruled(place: str, row: Mapping[str, str], case: Case, choice: Choice, labels: Labels) -> Ruled:
    box, cuboid = (_numbers(place, name, row.get(fold(name), "")) for name in (_BOX, _CUBOID))
    if (box and not labels.objects.has_2d) or (cuboid and labels.objects.cuboid is None):
        raise Refusal(f"{place}: the set has no boxes of the kind that is corrected here. Clear that cell.")
    return Ruled(
        place=place,
        case=case,
        choice=choice,
        reason=unicodedata.normalize("NFC", " ".join(row[fold(_REASON)].split())),
        name=row.get(fold(_CLASS)) or None,
        box=box,
        cuboid=cuboid,
        attributes={name[7:]: text for name, text in row.items() if name.startswith("object.") and text},
    )


def _numbers(place: str, heading: str, text: str) -> tuple[float, ...] | None:
    if not text:
        return None
    size, sizes = (4, slice(2, 4)) if heading == _BOX else (7, slice(3, 6))
    inner = text.strip("[]() ")
    # Commas part the numbers, unless something else does: then they are decimal commas.
    spaced = re.split(r"\s*;\s*|,?\s+", inner)
    parts = [part.replace(",", ".") for part in spaced] if len(spaced) == size else re.split(r"\s*,\s*", inner)
    if len(parts) == size and all(map(_NUMBER.fullmatch, parts)):
        numbers = tuple(float(part) + 0.0 for part in parts)
        if min(numbers[sizes]) > 0 and max(map(abs, numbers)) <= LARGEST_COORDINATE:
            return numbers
    raise Refusal(f"{place}: {heading} is '{shorten(text)}'. Write {_SIDES[heading]}, in [ ], with sizes above 0.")
