"""Dates and times as logs and spreadsheets spell them."""

import re
from datetime import datetime
from typing import Literal

from passline.base.errors import Refusal, shorten
from passline.formats.sheets import Sheet

DateOrder = Literal["day-first", "month-first"]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SPREADSHEET_DAY_OF_1970 = 25569
_STAMP = re.compile(
    r"(?:[a-z]+day,? |(?:mon|tue|wed|thu|fri|sat|sun),? )?"
    r"(\d{1,4}|[a-z]{3,9})([-/. ]) ?(\d\d?|[a-z]{3,9})[-/.,]? ?(?<=\D)(\d{1,4})"
    r"(?:(?:t|,? +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(?:([ap])\.?m\.?)?"
    r" ?(?:z|[a-z]{3,4})? ?(?:[+-]\d\d(?::?\d\d)?)?)?",
    re.ASCII,
)


def date_order(sheet: Sheet, heading: str, texts: list[str]) -> DateOrder | None:
    """One order for the whole log, from the rows that can be read only one way. Dates with points are day first."""
    doubtful = None
    for at, text in enumerate(texts):
        if found := re.search(r"(?<![\d/.-])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d\d(?:\d\d)?)", text[:24]):
            first, second = int(found[1]), int(found[3])
            if len(found[4]) == 2 and found[2] == "-":
                raise Refusal(
                    f"{sheet.locate(at)}: '{shorten(text)}' may start or end with the year. Write it in full."
                )
            if first > 12 or second > 12 or found[2] == ".":
                return "month-first" if second > 12 else "day-first"
            doubtful = at if doubtful is None and first != second else doubtful
    if doubtful is not None:
        raise Refusal(
            f"{sheet.locate(doubtful)}: {heading} is '{shorten(texts[doubtful])}', which could have the day or the "
            "month first, and no other row tells. Add --dates day-first or --dates month-first."
        )
    return None


def seconds_of(text: str, order: DateOrder | None) -> int:
    """As the log's clock shows it: a time zone is not applied, so that a period is the operators' own day."""
    if epoch := re.fullmatch(r"([0-9]{10})(?:[0-9]{3}|\.[0-9]+)?", text):
        return int(epoch[1])
    if re.fullmatch(r"[4-6][0-9]{4}(\.[0-9]+)?", text):
        return round((float(text) - _SPREADSHEET_DAY_OF_1970) * 86400)
    if not (found := _STAMP.fullmatch(text)):
        raise ValueError(text)
    first, _, second, third, hour, minute, seconds, half = found.groups()
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif first.isalpha() or (order == "month-first" and second.isdigit()):
        month, day, year = first, second, third
    else:
        day, month, year = first, second, third
    month_number = _MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month)
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour or 0)
    full_year = int(year) + 2000 * (len(year) == 2)
    if not 1970 <= full_year < 2200:
        raise ValueError(text)
    moment = datetime(full_year, month_number, int(day), hours, int(minute or 0), int(seconds or 0))
    return int((moment - datetime(1970, 1, 1)).total_seconds())
