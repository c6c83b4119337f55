"""Two runs on one test set: how each cell changed, and which objects were newly missed or found."""

from collections.abc import Iterator
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from passline.acceptance.baseline import Baseline, own_value
from passline.acceptance.clauses import change_of
from passline.acceptance.measures.registry import METRICS
from passline.acceptance.results import BaselineFacts, Cell, ClauseResult, Record, Results, Verdict
from passline.base.errors import Refusal
from passline.metrics.bounds import Bounds
from passline.tables.columns import Arrow

Direction = Literal["better", "worse", "higher", "lower", "within chance", "same", "no bound", "undefined"]


class CellChange(Record):
    clause: str
    quantity: str
    where: dict[str, str]
    is_share: bool
    before: float | None
    after: float | None
    change: float | None
    """After minus before."""
    lower: float | None
    upper: float | None
    reason: str | None
    direction: Direction
    """`better` and `worse` mean that the bounds leave out no change."""
    verdicts: tuple[Verdict, Verdict]


class ObjectChange(Record):
    point: str
    frame: str
    row: int
    """As in outcomes.parquet."""
    label_id: str | None
    name: str
    cause: str | None
    """Why it is, or was, missed."""


class ObjectChanges(Record):
    newly_missed: tuple[ObjectChange, ...]
    newly_found: tuple[ObjectChange, ...]
    missed_in_all: int
    found_in_all: int


class Comparison(Record):
    before: BaselineFacts
    after: BaselineFacts
    risk: float
    """One-sided, for each bound."""
    thresholds: dict[str, tuple[float | None, float | None]]
    """Each operating point's score. A solved one may differ between the builds."""
    cells: tuple[CellChange, ...]
    cells_not_shared: int
    """Cells that only one of the protocols has."""
    objects: ObjectChanges | None
    """None where a package has no outcome table."""


def compare_runs(before: Baseline, after: Baseline, objects: ObjectChanges | None) -> Comparison:
    """The runs must be comparable: see `baseline.require_comparable`."""
    earlier, later = _by_measure(before.results), _by_measure(after.results)
    if earlier.keys().isdisjoint(later):
        raise Refusal(
            "No cell is defined alike in the two protocols, so there is nothing to compare. Try passline diff."
        )
    scores = {point.name: point.score for point in before.results.operating_points}
    return Comparison(
        before=before.facts(),
        after=after.facts(),
        risk=after.results.risk,
        thresholds={
            own.name: (scores[own.name], own.score) for own in after.results.operating_points if own.name in scores
        },
        cells=tuple(_change(before, after, earlier[key][1], *later[key]) for key in later if key in earlier),
        cells_not_shared=len(earlier.keys() ^ later.keys()),
        objects=objects,
    )


def changed_objects(before: Arrow, after: Arrow) -> Arrow:
    """From two outcome tables: the labels that one run finds and the other misses, with `change` saying which."""
    keys = ["point", "row"]
    old, new = (_labels(table) for table in (before, after))
    both = new.join(old.select([*keys, "status", "cause"]), keys, join_type="inner", right_suffix="_before")
    both = both.filter(pc.not_equal(both["status"], both["status_before"])).sort_by(
        [(key, "ascending") for key in keys]
    )
    is_missed = pc.equal(both["status"], "missed")
    return pa.table(
        {
            "change": pc.if_else(is_missed, "newly missed", "newly found"),
            **{name: both[name] for name in ("point", "frame", "row", "label_id", "class")},
            "cause": pc.if_else(is_missed, both["cause"], both["cause_before"]),
        }
    )


def object_changes(changed: Arrow, most: int) -> ObjectChanges:
    missed, found = (changed.filter(pc.equal(changed["change"], f"newly {way}")) for way in ("missed", "found"))
    return ObjectChanges(
        newly_missed=tuple(_listed(missed[:most])),
        newly_found=tuple(_listed(found[:most])),
        missed_in_all=len(missed),
        found_in_all=len(found),
    )


def _labels(outcomes: Arrow) -> Arrow:
    texts = {name: outcomes[name].cast(pa.string()) for name in outcomes.column_names if name != "row"}
    table = pa.table({"row": outcomes["row"], **texts})
    return table.filter(pc.is_in(table["status"], pa.array(["found", "missed"])))


def _listed(changed: Arrow) -> Iterator[ObjectChange]:
    for row in changed.to_pylist():
        yield ObjectChange(
            name=row["class"], **{key: row[key] for key in ("point", "frame", "row", "label_id", "cause")}
        )


def _by_measure(results: Results) -> dict[str, tuple[ClauseResult, Cell]]:
    """Where a clause and one on its drop measure the same, the plain one stands for both."""
    cells: dict[str, tuple[ClauseResult, Cell]] = {}
    for clause in sorted(results.clauses, key=lambda own: own.bound == "paired"):
        for cell in clause.cells:
            cells.setdefault(str(cell.measure), (clause, cell))
    return cells


def _change(before: Baseline, after: Baseline, earlier: Cell, clause: ClauseResult, cell: Cell) -> CellChange:
    old, new, key = own_value(earlier), own_value(cell), str(cell.measure)
    bounds = Bounds(None, None, cell.reason if new is None else earlier.reason)
    tallies = before.tallies.get(key), after.tallies.get(key)
    if old is not None and new is not None:
        bounds = change_of(after.protocol, after.protocol.clauses[clause.id], *tallies)
    change = None if old is None or new is None else float(new - old)
    return CellChange(
        clause=clause.id,
        quantity=clause.quantity.removeprefix("worsening from the baseline in "),
        where=cell.where,
        is_share=clause.is_share,
        before=None if old is None else float(old),
        after=None if new is None else float(new),
        change=change,
        lower=bounds.lower,
        upper=bounds.upper,
        reason=bounds.reason,
        direction=_direction(change, bounds, METRICS[clause.metric].higher_is_better),
        verdicts=(earlier.verdict, cell.verdict),
    )


def _direction(change: float | None, bounds: Bounds, higher_is_better: bool | None) -> Direction:
    if not change:
        return "undefined" if change is None else "same"
    if bounds.lower is None or bounds.upper is None:
        return "no bound"
    if bounds.lower <= 0 <= bounds.upper:
        return "within chance"
    if higher_is_better is None:
        return "higher" if bounds.lower > 0 else "lower"
    return "better" if (bounds.lower > 0) == higher_is_better else "worse"
