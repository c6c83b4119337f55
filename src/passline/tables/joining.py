"""Finding the frame and the class that each record means. A reference that fits nothing is refused."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from passline.base.arrays import NO_ROW, Ints
from passline.base.errors import Refusal, counted, some_of
from passline.tables.columns import Arrow, flat, fold_all
from passline.tables.model import Frames
from passline.tables.records import Records, first_where

_IMAGE_ENDING = r"\.(jpe?g|png|bmp|tiff?|webp|gif|pgm|ppm|dng|heic|avif)$"


def as_ids(values: Arrow) -> Arrow:
    """Whole numbers as int64 (`3.0` too), anything else as text."""
    values = flat(values)
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type) or pa.types.is_null(values.type):
        try:
            return values.cast(pa.int64())
        except pa.ArrowInvalid:
            pass
    return values.cast(pa.string())


def rows_in(references: Arrow, known: Arrow) -> Ints:
    """Each reference's place among the known values, or NO_ROW."""
    rows: Ints = pc.index_in(references, known).fill_null(NO_ROW).to_numpy()
    return rows


def find_frames(references: Arrow, frames: Frames) -> Ints:
    """By id, or else by file name, with or without folder and ending. NO_ROW where neither fits."""
    references = as_ids(references)
    if references.type == frames.ids.type:
        rows = rows_in(references, frames.ids)
        if (rows != NO_ROW).all():
            return rows
    names = [frames.attributes["file_name"].to_arrow()] if "file_name" in frames.attributes else []
    return find_names(references, [frames.ids, *names])


def find_names(references: Arrow, lists: Sequence[Arrow]) -> Ints:
    """Each reference's place in whichever list, and under whichever spelling, fits most of them; or NO_ROW."""
    encoded = references.dictionary_encode()
    wanted = encoded.dictionary.cast(pa.string())
    codes: Ints = encoded.indices.fill_null(NO_ROW).to_numpy()
    best = np.full(len(wanted) + 1, NO_ROW, np.int32)
    # One spelling has to serve the whole file: mixing them would pair some records by luck.
    for spell in (flat, _without_ending, stem):
        for known in lists:
            rows = _rows_where_unique(spell(wanted), spell(known.cast(pa.string())))
            if (rows != NO_ROW).sum() > (best != NO_ROW).sum():
                best[:-1] = rows
            if (best[:-1] != NO_ROW).all():
                return best[codes]
    return best[codes]


def is_image_name(name: str) -> bool:
    return re.search(_IMAGE_ENDING, name.lower()) is not None


def frame_rows(records: Records, frames: Frames, first_id: int | None = None) -> Ints:
    references = as_ids(records.frame)
    if first_id is not None:
        if not (pa.types.is_integer(references.type) and pa.types.is_integer(frames.ids.type)):
            raise Refusal(f"{records.source}: --first-frame-id needs frame ids that are whole numbers. Leave it out.")
        references = pc.add(references, frames.ids[0].as_py() - first_id)
    rows = find_frames(references, frames)
    if (row := first_where(rows == NO_ROW)) is not None:
        unknown = pc.unique(records.frame.filter(rows == NO_ROW))
        raise Refusal(
            f"{records.locate(row)}: frame {records.frame[row].as_py()} is not in the test set. "
            f"{counted(len(unknown), 'frame')} in this file {'is' if len(unknown) == 1 else 'are'} unknown "
            f"({some_of(unknown[:6].to_pylist())}); the set has {some_of(frames.ids[:6].to_pylist())}. "
            "Use the files of one and the same set or, if the frames are numbered from another base, declare it "
            "with --first-frame-id."
        )
    return rows


def classes_by_id(records: Records, names: Sequence[str], ids: Sequence[int] | None, first_id: int | None) -> Ints:
    if first_id is not None:
        ids = range(first_id, first_id + len(names))
    if ids is None:
        raise Refusal(
            f"{records.source}: the classes are numbers here, but names in the test set ({some_of(names)}). "
            "Write the names into the file."
        )
    rows = rows_in(as_ids(records.category), pa.array(ids, pa.int64()))
    if (row := first_where(rows == NO_ROW)) is not None:
        raise Refusal(
            f"{records.locate(row)}: class id {records.category[row].as_py()} is not declared; the ids are "
            f"{some_of((f'{number} ({name})' for number, name in zip(ids, names, strict=True)), 8)}. If the file "
            "numbers these classes from another base, declare it with --first-class-id 0 or --first-class-id 1."
        )
    return rows


def classes_by_name(records: Records, names: Sequence[str]) -> tuple[Ints, tuple[str, ...]]:
    """The rows, and `names` followed by the new ones in alphabetical order."""
    encoded = pc.utf8_trim_whitespace(flat(records.category).cast(pa.string())).fill_null("").dictionary_encode()
    codes, words = encoded.indices.to_numpy(), encoded.dictionary
    if (blank := pc.index(words, "").as_py()) != NO_ROW:
        raise Refusal(f"{records.locate(int(np.argmax(codes == blank)))}: the class is missing. Give every box one.")
    folded, known = fold_all(words), pa.array(names, pa.string())
    is_new = rows_in(folded, fold_all(known)) == NO_ROW
    new = dict(sorted(zip(folded.filter(is_new).to_pylist(), words.filter(is_new).to_pylist(), strict=True)))
    every = pa.array([*names, *new.values()], pa.string())
    exact = rows_in(words, every)
    return np.where(exact != NO_ROW, exact, rows_in(folded, fold_all(every)))[codes], (*names, *new.values())


def _rows_where_unique(wanted: Arrow, known: Arrow) -> Ints:
    rows = rows_in(wanted, known)
    codes = known.dictionary_encode(null_encoding="encode").indices.to_numpy()
    return np.where(np.bincount(codes)[codes][rows] == 1, rows, NO_ROW)


def _without_ending(names: Arrow) -> Arrow:
    return pc.replace_substring_regex(pc.replace_substring(fold_all(names), "\\", "/"), _IMAGE_ENDING, "")


def stem(names: Arrow) -> Arrow:
    """Leading zeros go too: some tools turn a stem of digits into a number."""
    return pc.replace_substring_regex(
        pc.replace_substring_regex(_without_ending(names), r"^.*/", ""), r"^0+(\d+)$", r"\1"
    )
