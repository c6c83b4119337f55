"""The rows of many KITTI text files, as one table of words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from passline.base.arrays import Floats, Ints
from passline.base.errors import Refusal, shorten
from passline.formats.files import Files
from passline.tables.columns import Arrow
from passline.tables.records import first_where

OBJECT_COLUMNS = (
    *("type", "truncation", "occlusion", "alpha", "left", "top", "right", "bottom"),
    *("height", "width", "length", "x", "y", "z", "rotation_y"),
)
_TRACKING_COLUMNS = ("frame", "track_id", *OBJECT_COLUMNS)
_LAYOUTS = {len(own): own for plain in (OBJECT_COLUMNS, _TRACKING_COLUMNS) for own in (plain, (*plain, "score"))}
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?$"


@dataclass(frozen=True)
class Rows:
    files: Files
    names: Sequence[str]
    file: Ints
    """Each row's place in `names`."""
    line: Ints
    columns: tuple[str, ...]
    words: Arrow
    """Row after row."""

    def locate(self, row: int) -> str:
        return f"{self.files.where(self.names[self.file[row]])}, line {self.line[row]}"

    def texts(self, column: str) -> Arrow:
        return self.words.take(np.arange(self.columns.index(column), len(self.words), len(self.columns)))

    def numbers(self, column: str) -> Floats:
        texts = self.texts(column)
        try:
            numbers: Floats = texts.cast(pa.float64()).to_numpy()
            row = first_where(~np.isfinite(numbers))
        except pa.ArrowInvalid:
            row = pc.index(pc.match_substring_regex(texts, _NUMBER), False).as_py()
        if row is not None:
            raise Refusal(
                f"{self.locate(row)}: {column} is '{shorten(texts[row])}', which is not a finite number with a decimal "
                "point. Correct the program that wrote it."
            )
        return numbers


def read_rows(files: Files, names: Sequence[str], scored: bool) -> Rows:
    """`scored` says whether rows should end in a score. It matters only where there are none, and for messages."""
    by_file = pc.split_pattern(pa.array([_with_newlines(files.text(name)) for name in names], pa.large_string()), "\n")
    lines = pc.ascii_trim_whitespace(by_file.flatten())
    filled = np.flatnonzero(pc.binary_length(lines).to_numpy())
    file = pc.list_parent_indices(by_file).to_numpy()[filled]
    split = pc.ascii_split_whitespace(lines.take(filled))
    widths = pc.list_value_length(split).to_numpy()
    expected = len(OBJECT_COLUMNS) + scored
    usual = int(np.bincount(widths, minlength=1).argmax())
    columns = _LAYOUTS[usual if usual in _LAYOUTS else expected]
    rows = Rows(files, names, file, filled - by_file.offsets.to_numpy()[file] + 1, columns, split.flatten())
    if (row := first_where(widths != len(columns))) is not None:
        raise Refusal(
            f"{rows.locate(row)}: there are {widths[row]} values in '{shorten(lines[int(filled[row])])}', and a KITTI "
            f"row has {len(columns)}, with spaces between them: {' '.join(columns)}. Correct the row, or name the "
            "folder that holds only the boxes."
        )
    return rows


def _with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
