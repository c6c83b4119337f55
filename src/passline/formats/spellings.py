"""Numbers as spreadsheets write them: with a decimal comma, or with their thousands set apart."""

from collections.abc import Mapping
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from passline.base.errors import Refusal
from passline.tables.columns import Arrow
from passline.tables.records import Locate

_SPACES = " '\u2019\u00a0\u202f"
_NOT_A_VALUE = r"(?i:n/?a|#n/a|nan|null|none|-)"


def _pattern(mark: str, other: str) -> str:
    whole = rf"(\d*|[1-9]\d{{0,2}}([{other}{_SPACES}]\d{{3}})+)"
    return rf"^([+\x{{2212}}-]?{whole}([{mark}]\d*)?([eE][+-]?\d+)?|{_NOT_A_VALUE})$"


_WITH_MARK = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def with_plain_numbers(columns: Mapping[str, Arrow], separator: str | None, locate: Locate) -> dict[str, Arrow]:
    """Columns of numbers get a decimal point and no other marks. `separator` is None for a worksheet."""
    columns = {name: _with_ascii_digits(column) for name, column in columns.items()}
    marks = {name: _possible_marks(column, separator) for name, column in columns.items()}
    shown = {own for own in marks.values() if len(own) == 1}
    plain = dict(columns)
    for name, column in columns.items():
        mark = marks[name]
        if len(mark) > 1:
            mark = _settled(name, column, next(iter(shown)) if len(shown) == 1 else "", separator, locate)
        if mark and not (mark == "." and _is_plain(column)):
            bare = pc.replace_substring_regex(column, f"[{_SPACES}{',' if mark == '.' else '.'}]", "")
            plain[name] = pc.replace_substring(pc.replace_substring(bare, ",", "."), "\u2212", "-")
    return plain


def _with_ascii_digits(column: Arrow) -> Arrow:
    """East Asian keyboards type digits in full width."""
    if pc.all(pc.string_is_ascii(column), min_count=0).as_py():
        return column
    is_wide = pc.match_substring_regex(column, r"^[\d.,\x{ff0b}-\x{ff0e}\x{ff10}-\x{ff19}]+$")
    return pc.if_else(is_wide, pc.utf8_normalize(column, "NFKC"), column) if pc.any(is_wide).as_py() else column


def _possible_marks(column: Arrow, separator: str | None) -> str:
    """The decimal marks under which every cell is a number; none for text, and for numbers with no mark at all."""
    for some in (column[:64], column):
        if separator != ";" and some is column and _is_plain(column):
            if _shows_point(column[:64]):
                return "."
            if not _has(column, "."):
                return ""
        marks = "".join(mark for mark, own in _WITH_MARK.items() if pc.all(pc.match_substring_regex(some, own)).as_py())
        if not marks:
            return ""
    is_marked = pc.any(pc.match_substring_regex(column, rf"\d[.,{_SPACES}]|[.,\x{{2212}}]\d")).as_py()
    # `1.100.200` is more often a version than a number.
    return marks if is_marked and (marks != "," or _has(column, ",") or separator == ";") else ""


def _settled(name: str, column: Arrow, shown: str, separator: str | None, locate: Locate) -> str:
    """For a column with numbers such as 1,234 alone. `shown` is the mark that the other columns use."""
    row = pc.index(pc.match_substring_regex(column, "[.,]"), True).as_py()
    # A worksheet's own numbers come with a point, whatever its text cells use.
    if row < 0 or (not _has(column, ",") and (separator is None or (separator != ";" and shown != ","))):
        return "."
    if shown:
        return shown
    raise Refusal(
        f"{locate(row)}: {name} is {column[row]}, and nothing in the table says whether that mark sets off decimals or "
        "thousands. Write the numbers without thousands separators, or with another number of decimals."
    )


def _is_plain(column: Arrow) -> bool:
    with suppress(pa.ArrowInvalid):
        column.cast(pa.float64())
        return True
    return False


def _shows_point(column: Arrow) -> bool:
    return not pc.all(pc.match_substring_regex(column, _WITH_MARK[","]), min_count=0).as_py()


def _has(column: Arrow, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(column, mark)).as_py())
