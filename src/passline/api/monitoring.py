"""`monitor`: a verified report and an operators' log in, the override rates against the baseline out."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

import numpy as np

from passline.acceptance.results import Results
from passline.analysis.monitoring import Alerts, Monitoring, Period, Signed, baseline_of, compare, precision_clauses
from passline.api.inputs import PathLike, refuse_overwriting
from passline.api.signed_files import REPORT, TrustSource, read_pdf
from passline.api.verifying import verify
from passline.base.arrays import NO_ROW, Ints
from passline.base.errors import Refusal, choices, refusing_os_errors, shorten, some_of
from passline.base.files import write_whole
from passline.formats import sources
from passline.formats.sheets import Sheet
from passline.formats.sources import Source
from passline.protocol.schema import Protocol
from passline.report.monitor import is_monitor_page, monitor_html
from passline.report.wording import report_id
from passline.signing.documents import open_document
from passline.signing.outcome import Fault
from passline.tables.columns import column_from, fold
from passline.tables.records import first_where

DateOrder = Literal["day-first", "month-first"]

_TIMES = ("timestamp", "time stamp", "datetime", "date time", "date", "day", "time", "alert time", "alarm time")
_CAMERAS = ("camera", "camera id", "camera name", "cam", "channel", "sensor", "device")
_YES_IS_OVERRIDDEN = (
    "overridden",
    "override",
    "overrides",
    "operator override",
    "corrected",
    "dismissed",
    "false alarm",
)
_YES_IS_UPHELD = ("confirmed", "upheld", "real", "genuine", "valid", "correct")
_NEUTRAL = ("outcome", "disposition", "decision", "verdict", "action", "operator action", "result", "status")
_TOTALS = ("alerts", "alert count", "alarms", "alarm count")
_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0")
_OVERRIDDEN = ("overridden", "override", "dismissed", "corrected", "false alarm", "false positive", "nuisance")
_UPHELD = ("upheld", "confirmed", "real", "genuine", "true alarm", "true positive", "not overridden")
_UNREVIEWED = ("", "pending", "open", "unreviewed")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SPREADSHEET_DAY_OF_1970 = 25569
_STAMP = re.compile(
    r"(?:[a-z]+day,? |(?:mon|tue|wed|thu|fri|sat|sun),? )?"
    r"(\d{1,4}|[a-z]{3,9})([-/. ]) ?(\d\d?|[a-z]{3,9})[-/.,]? ?(?<=\D)(\d{1,4})"
    r"(?:(?:t|,? +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(?:([ap])\.?m\.?)?"
    r" ?(?:z|[a-z]{3,4})? ?(?:[+-]\d\d(?::?\d\d)?)?)?",
    re.ASCII,
)


@dataclass(frozen=True, kw_only=True)
class LogReading:
    """What a log leaves open. Columns with usual headings, and usual words in them, need no declaring."""

    time_column: str | None = None
    camera_column: str | None = None
    override_column: str | None = None
    overridden_values: Sequence[str] = ()
    upheld_values: Sequence[str] = ()
    dates: DateOrder | None = None


@refusing_os_errors()
def monitor(
    report: PathLike,
    log: Source,
    *,
    output: PathLike | None = None,
    period: Period = "week",
    clause: str | None = None,
    camera_attribute: str | None = None,
    agreement_id: str | None = None,
    trust: TrustSource = None,
    log_as: LogReading | None = None,
) -> Monitoring:
    """Compare each camera's override rate in each period with the report's precision. Read `worse` for the answer.

    `report` is a report PDF or a package folder; an altered one is refused. `log` has a row for each alert, with its
    time, its camera and whether it was overridden. `output` names the HTML page to write.
    """
    if period not in ("day", "week", "month"):
        raise Refusal(f"'{period}' is not a period. Choose day, week or month.")
    if output is not None:
        _check_output(Path(output), Path(report), log)
    protocol, results, signed = _verified(Path(report), agreement_id, trust)
    clauses, reading = precision_clauses(results, clause, str(report)), log_as or LogReading()
    sheet = sources.read_table(log)
    alerts = read_alerts(sheet, reading)
    seen = results.test_set.seen if results.test_set else {}
    attribute = _camera_attribute(seen, camera_attribute, reading.camera_column)
    baselines = [baseline_of(name, attribute, protocol, clauses, results.risk) for name in alerts.names]
    logged = set(map(fold, alerts.names))
    monitoring = Monitoring(
        report_id=report_id(results),
        report_verdict=results.verdict,
        signed=signed,
        log=Path(sheet.source).name,
        log_digest=sources.digest_of(log)[0],
        period=period,
        quantity=clauses[0].quantity,
        threshold=next(point.score for point in results.operating_points if point.name == clauses[0].at),
        cameras=compare(alerts, baselines, seen.get(attribute or ""), period),
        silent_cameras=tuple(name for name in seen.get(attribute or "", ()) if fold(name) not in logged),
    )
    if output is not None:
        write_whole(Path(output), monitor_html(protocol, monitoring).encode())
    return monitoring


def _check_output(output: Path, report: Path, log: Source) -> None:
    refuse_overwriting(output, report, log)
    if any((folder / "manifest.json").is_file() and (folder / REPORT).is_file() for folder in output.resolve().parents):
        raise Refusal(f"{output}: this is inside a report package, which would no longer verify. Write it elsewhere.")
    if output.exists() and not (output.is_file() and is_monitor_page(output.read_bytes())):
        raise Refusal(f"{output}: this exists, and is not an earlier monitoring page. Choose another name.")


def _verified(report: Path, agreement_id: str | None, trust: TrustSource) -> tuple[Protocol, Results, Signed]:
    pdf = report / REPORT if report.is_dir() else report
    content = read_pdf(pdf) if pdf.is_file() else None
    # The baseline comes from the embedded data, so pages that cannot be compared are no obstacle.
    outcome = verify(report, agreement_id=agreement_id, trust=trust, allow_uncompared_pages=True)
    is_pinned = agreement_id is not None or trust is not None
    fatal = (Fault.ALTERED, Fault.UNTRUSTED) if is_pinned else (Fault.ALTERED,)
    if faults := [problem.text for problem in outcome.problems if problem.code in fatal]:
        state = "altered" if outcome.integrity == "altered" else "not the one that you trust"
        raise Refusal(f"{report}: this report is {state}, so its baseline cannot be used. {' '.join(faults)}")
    if content != read_pdf(pdf) or (document := open_document(read_pdf(pdf))).results is None:
        raise Refusal(f"{pdf}: this file changed while it was read. Try again.")
    if document.is_trial or any(problem.code is Fault.UNSIGNED for problem in outcome.problems):
        return document.protocol, document.results, "trial" if document.is_trial else "unsigned"
    return document.protocol, document.results, "trusted" if is_pinned else "signed"


def _camera_attribute(seen: Mapping[str, Sequence[str]], named: str | None, column: str | None) -> str | None:
    by_name = {_plain(attribute.removeprefix("frame.")): attribute for attribute in seen}
    if named is None:
        return next((by_name[name] for name in (_plain(column or ""), *_CAMERAS) if name in by_name), None)
    if (name := _plain(fold(named).removeprefix("frame."))) not in by_name:
        raise Refusal(f"--camera-attribute: the report's strata list no values of {named}. {choices(named, seen)}")
    return by_name[name]


def read_alerts(sheet: Sheet, reading: LogReading) -> Alerts:
    if not sheet.lines.size:
        raise Refusal(f"{sheet.source}: the log has no rows. Export one row for each alert.")
    heading = _heading(sheet, reading.camera_column, _CAMERAS, "--camera-column")
    cameras = column_from(sheet.columns[heading])
    camera = cameras.groups()
    if (at := first_where(camera == NO_ROW)) is not None:
        raise Refusal(f"{sheet.locate(at)}: {heading} is empty. Name each alert's camera, and remove rows of totals.")
    names = tuple(str(cameras.text_at(row)) for row in np.unique(camera, return_index=True)[1].tolist())
    return Alerts(names, camera, _times(sheet, reading), *_outcomes(sheet, reading))


def _plain(text: str) -> str:
    return re.sub(r"[\s_/?-]+", " ", fold(text)).strip()


def _headings(sheet: Sheet, usual: Sequence[str]) -> list[str]:
    return [heading for name in usual for heading in sheet.columns if _plain(heading) == name]


def _heading(sheet: Sheet, named: str | None, usual: Sequence[str], option: str) -> str:
    if found := _headings(sheet, [_plain(named)] if named else usual):
        return found[0]
    wanted = f"'{named}'" if named else f"such as '{usual[0]}'"
    raise Refusal(f"{sheet.source}: there is no column {wanted}. Name it with {option}: {some_of(sheet.columns, 20)}.")


def _texts(sheet: Sheet, heading: str) -> list[str]:
    return [" ".join((text or "").lower().split()) for text in sheet.columns[heading].cast("string").to_pylist()]


def _converted(sheet: Sheet, heading: str, texts: list[str], convert: Callable[[str], int], remedy: str) -> Ints:
    """`convert` raises ValueError or KeyError for what it cannot read."""
    known = {}
    for text in dict.fromkeys(texts):
        try:
            known[text] = convert(text)
        except (ValueError, KeyError):
            raise Refusal(f"{sheet.locate(texts.index(text))}: {heading} is '{shorten(text)}'. {remedy}") from None
    return np.array([known[text] for text in texts], np.int64)


def _outcomes(sheet: Sheet, reading: LogReading) -> tuple[Ints, Ints, Ints]:
    """For each row, the alerts that were reviewed, overridden and not reviewed."""
    usual = (*_YES_IS_OVERRIDDEN, *_YES_IS_UPHELD, *_NEUTRAL)
    heading = _heading(sheet, reading.override_column, usual, "--override-column")
    texts, name = _texts(sheet, heading), _plain(heading)
    totals = [own for own in _headings(sheet, _TOTALS) if any(map(str.isdigit, _texts(sheet, own)))]
    if totals and name not in _NEUTRAL:
        return _counted_outcomes(sheet, heading, totals[0])
    meaning = dict.fromkeys(_UNREVIEWED, NO_ROW) | dict.fromkeys(_UPHELD, 0) | dict.fromkeys(_OVERRIDDEN, 1)
    # Under a heading such as "outcome", "false" could be a false alarm or "not overridden".
    if name in (*_YES_IS_OVERRIDDEN, *_YES_IS_UPHELD):
        yes = int(name in _YES_IS_OVERRIDDEN)
        meaning |= dict.fromkeys(_YES, yes) | dict.fromkeys(_NO, 1 - yes)
    for values, outcome in ((reading.upheld_values, 0), (reading.overridden_values, 1)):
        meaning |= dict.fromkeys(map(_plain, values), outcome)
    remedy = "Say what that means, with --overridden-value or --upheld-value."
    outcomes = _converted(sheet, heading, texts, lambda text: meaning[_plain(text)], remedy)
    if (outcomes == NO_ROW).all() or (meaning[""] == NO_ROW and "" in texts and np.unique(outcomes).size < 3):
        raise Refusal(
            f"{sheet.locate(int(np.argmin(outcomes)))}: {heading} gives no decision, and no other row shows how both "
            "decisions are written. If an empty cell means that the alert stood, add --upheld-value '' (if overridden, "
            "--overridden-value ''). Otherwise remove the alerts that nobody reviewed."
        )
    alerts = _whole(sheet, totals[0]) if totals else np.ones(outcomes.size, np.int64)
    return alerts * (outcomes != NO_ROW), alerts * (outcomes == 1), alerts * (outcomes == NO_ROW)


def _counted_outcomes(sheet: Sheet, heading: str, total: str) -> tuple[Ints, Ints, Ints]:
    alerts, marked = _whole(sheet, total), _whole(sheet, heading)
    if (at := first_where(marked > alerts)) is not None:
        raise Refusal(f"{sheet.locate(at)}: {heading} is {marked[at]}, but {total} is only {alerts[at]}. Correct it.")
    return alerts, alerts - marked if _plain(heading) in _YES_IS_UPHELD else marked, np.zeros_like(alerts)


def _whole(sheet: Sheet, heading: str) -> Ints:
    def number(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,9}(\.0)?", text):
            raise ValueError(text)
        return int(float(text))

    remedy = "In a log with a count of alerts in each row, write a whole number with no separator."
    return _converted(sheet, heading, _texts(sheet, heading), number, remedy)


def _times(sheet: Sheet, reading: LogReading) -> Ints:
    heading = _heading(sheet, reading.time_column, _TIMES, "--time-column")
    texts = _texts(sheet, heading)
    if _plain(heading) in ("date", "day") and ":" not in texts[0] and (clock := _headings(sheet, ["time"])):
        texts = [f"{date} {time}".strip() for date, time in zip(texts, _texts(sheet, clock[0]), strict=True)]
    order = reading.dates or _date_order(sheet, heading, texts)
    remedy = f"Write a date and time such as 2026-03-31 22:15{f', or a {order} one' if order else ''}."
    return _converted(sheet, heading, texts, lambda text: _seconds(text, order), remedy)


def _date_order(sheet: Sheet, heading: str, texts: list[str]) -> DateOrder | None:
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


def _seconds(text: str, order: DateOrder | None) -> int:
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
