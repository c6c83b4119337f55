"""What an evaluation found: the content of `results.json`.

It holds no date, path or host detail, so the same inputs give the same bytes. Undefined is None, with a reason.
"""

from typing import Literal, TypeAlias

from passline.acceptance.diagnosis.records import Diagnosis
from passline.acceptance.record import Record as Record

FORMAT = 1

Verdict: TypeAlias = Literal["PASS", "FAIL", "INCONCLUSIVE"]
WORST_FIRST: tuple[Verdict, ...] = ("FAIL", "INCONCLUSIVE", "PASS")
BoundKind: TypeAlias = Literal["proportion", "count", "resampled", "quantile", "paired"]


class Finding(Record):
    """Something that a signer should know, in a plain sentence."""

    code: str
    text: str
    clause: str | None = None


class Series(Record):
    """The points of a plotted curve, thinned to a few hundred at most."""

    x: tuple[float, ...]
    y: tuple[float, ...]


class Cell(Record):
    where: dict[str, str]
    """Strata group to member; empty for the whole set."""
    verdict: Verdict
    value: float | None
    lower: float | None
    upper: float | None
    reason: str | None = None
    """Why the value or a bound is undefined."""
    ratio: tuple[int, int] | None = None
    """Numerator and denominator, where the value is a ratio of whole numbers."""
    counts: dict[str, int | None]
    """`units` always. By metric: `tp`, `fn`, `fp` (None where detections lack the cell's attribute), `objects`,
    `frames`, `good`, `rejected`, `alarms`, `frames_in_alarm`, `longest_gap`, `count`, `out_of`, and `unplaced`: false
    positives that fall in no member of a group, and so count against every member."""
    units_to_settle: int | None = None
    """For an INCONCLUSIVE cell: about how many independent units in all, like these, would settle it."""
    compared: tuple[float | None, float] | None = None
    """For a clause on the drop: the metric in the baseline, and now. The value is how much worse it became."""
    measure: str | None = None
    """A digest of all that defines the figure. Cells of two runs on one set compare where it is the same."""
    curve: Series | None = None
    """For `log_average_miss_rate`: miss rate (y) against false positives a frame (x)."""


class ClauseResult(Record):
    id: str
    verdict: Verdict
    """Computed for an informative clause too, but then it decides nothing."""
    informative: bool
    sentence: str
    """The clause read back in plain words."""
    metric: str
    quantity: str
    """What is measured, such as `recall of person` or `false positives a frame of car`."""
    counted: str
    """What the ratio counts, to follow `13 of 32`: `objects found`, `good packs rejected`."""
    is_share: bool
    """Shown in per cent."""
    direction: Literal["at_least", "at_most"]
    limit: float
    classes: tuple[str, ...]
    iou: tuple[float, ...] | None
    """The clause's own IoU thresholds; None where each class's rule applies."""
    matching: str = ""
    """The matching rule in words, such as `IoU of at least 0.5`."""
    unit: str | None = None
    """Of the value and the limit, such as `m`, for a metric that has one."""
    at: str | None
    independent_unit: str
    bound: BoundKind
    verifies: tuple[str, ...]
    cells: tuple[Cell, ...]


class RequirementResult(Record):
    id: str
    verdict: Verdict | None
    """Over `clauses`; None where only outside evidence supports it."""
    clauses: tuple[str, ...]
    """The deciding clauses that reach it, directly or through derived requirements."""
    outside_evidence: tuple[str, ...]
    """Requirements, this one or those derived from it, whose evidence passline has not judged."""


class PointResult(Record):
    """An operating point. Production must deploy `score`: a detection counts when its score is at least that."""

    name: str
    score: float | None
    reason: str | None = None
    sentence: str
    """How the score was fixed or solved."""
    solved_for: str | None = None
    target: float | None = None
    classes: tuple[str, ...] = ()
    achieved: Cell | None = None
    """The solved-for metric at `score`."""
    trade_off: Series | None = None
    """Recall (y) against `trade_off_axis` (x) as the score falls."""
    trade_off_axis: str | None = None
    """`false_reject_rate` or `false_positives_per_frame`."""
    trade_off_mark: tuple[float, float] | None = None
    """Where `score` lies on that curve."""


class ClassAtPoint(Record):
    point: str
    tp: int
    fn: int
    fp: int
    recall: float | None
    precision: float | None


class ClassResult(Record):
    name: str
    labels: tuple[str, ...]
    """Its names in the data."""
    matching: str
    """Its matching rule in words, such as `IoU of at least 0.5`."""
    objects: int
    detections: int
    ap: float | None
    """Under its own matching rule. This and the next two are None where it has no counted objects."""
    ap50: float | None
    ap50_95: float | None
    points: tuple[ClassAtPoint, ...]
    curve: Series
    """Precision (y) against recall (x), under its own matching rule."""


class Summary(Record):
    """Means over the protocol's classes, after its exclusions."""

    toolkit: str
    integration: str
    toolkit_integration: str
    """The toolkit's own; where it differs from `integration`, these are not the figures that the toolkit prints."""
    map: float | None = None
    """Each class under its own matching rule."""
    map50: float | None
    map50_95: float | None
    reason: str | None = None


class Proportion(Record):
    value: float | None
    lower: float | None
    upper: float | None


class ToleranceEvidence(Record):
    """How well meeting a class's matching rule goes with meeting its tolerance, over pairs of label and detection.

    A pair is a match or, for a missed object, the nearest false positive beside it.
    """

    name: str
    point: str | None
    """None: at any score."""
    rule: str
    """What the x values are, such as `3D IoU`."""
    threshold: float
    tolerance: float
    unit: str
    """Of `tolerance` and the y values. `share` is of the box's own side."""
    pairs: Series
    """Each pair's closeness (x) and error (y). Where there are many, one for each spot of the plot."""
    both: int
    only_rule: int
    only_tolerance: int
    neither: int
    rule_ensures_tolerance: Proportion
    tolerance_ensures_rule: Proportion


class ConditionFacts(Record):
    name: str
    level: str
    digest: str | None
    """Of its detections; None where they were not given."""
    detections: int | None


class ExclusionCount(Record):
    """A label or detection that meets several exclusions is counted under the first."""

    where: str
    because: str
    frames: int
    objects: int
    detections: int
    """In its frames, matched to its objects, or set aside by `detections: true`; at any score."""


class LabelCounts(Record):
    """total = counted + excluded + crowd + out_of_scope"""

    total: int
    counted: int
    excluded: int
    crowd: int
    """Crowd regions, and labels that the toolkit sets aside, such as difficult ones."""
    out_of_scope: int


class DetectionCounts(Record):
    """total = the sum of the rest, at one operating point."""

    point: str | None
    """None: at any score."""
    total: int
    true_positives: int
    false_positives: int
    excluded: int
    on_crowd: int
    below_score: int
    out_of_scope: int


class OtherClass(Record):
    name: str
    objects: int
    detections: int


class Reconciliation(Record):
    frames: int
    frames_excluded: int
    labels: LabelCounts
    detections: tuple[DetectionCounts, ...]
    exclusions: tuple[ExclusionCount, ...]
    other_classes: tuple[OtherClass, ...]


class CoverageCell(Record):
    where: dict[str, str]
    frames: int
    objects: int
    units: int
    covered: bool


class CoverageResult(Record):
    classes: tuple[str, ...]
    table: str | None = None
    least: dict[str, int]
    """Of `frames`, `objects` and `units`, those that are required."""
    cells: tuple[CoverageCell, ...]


class SetFacts(Record):
    digest: str
    frames: int
    objects: int
    units: int
    """Independent units, by the protocol's decision rule."""
    images_frozen: bool
    revisions: tuple[tuple[str, int], ...] = ()
    """For a set revised by adjudication, oldest first: the parent's digest, and the number of rulings."""
    seen: dict[str, tuple[str, ...]]
    """The values that the set has of each frame attribute that a stratum lists by value."""


class DetectionFacts(Record):
    digest: str
    count: int
    lowest_score: float | None
    most_in_a_frame: int
    exact_matches: int
    """Matched detections whose box is a label's box. Many of them suggest that they were copied."""
    matches: int
    declared: dict[str, str]
    """What the user declared about the files: option to value."""


class BuildFacts(Record):
    digest: str
    """Of the build record."""
    name: str
    version: str
    model_digest: str
    frames_processed: int
    training_frames_checked: int | None
    """How many training frames were compared with the set (none was in it); None where not checked."""


class TableFacts(Record):
    name: str
    digest: str
    rows: int
    rows_excluded: int


class BaselineFacts(Record):
    """The earlier run that this one is compared with."""

    results_digest: str
    verdict: Verdict
    trial: bool
    build: str | None
    """Its model's name and version."""


class CrossCheckFacts(Record):
    """The toolkit's own statistics for all the data, by passline and by the real toolkit."""

    toolkit: str
    ours: dict[str, float | None]
    theirs: dict[str, float | None] | None
    agrees: bool | None
    reason: str | None
    """Why the real toolkit was not run."""


class Attempt(Record):
    number: int
    """Counting from 1."""
    earlier: tuple[str, ...]
    """The verdict of each earlier attempt; `UNFINISHED` for one that was started and never ended."""


class Results(Record):
    format: Literal[1] = 1
    verdict: Verdict
    trial: bool
    """Run from a YAML file, not from a signed agreement."""
    protocol_digest: str
    tallies_digest: str | None = None
    """Of the content of `tallies.parquet`, which a later run is paired with."""
    agreement_id: str | None = None
    attempt: Attempt | None = None
    """None where no log was kept."""
    risk: float
    """One-sided, for each bound."""
    blockers: tuple[Finding, ...]
    """What prevents a PASS whatever the cells say: a draft, coverage that is not met, files that do not fit."""
    findings: tuple[Finding, ...]
    clauses: tuple[ClauseResult, ...]
    requirements: tuple[RequirementResult, ...]
    coverage: tuple[CoverageResult, ...] = ()
    operating_points: tuple[PointResult, ...] = ()
    build: BuildFacts | None = None
    tables: tuple[TableFacts, ...] = ()
    # The rest is absent where the protocol has only clauses on measurement tables.
    test_set: SetFacts | None = None
    detections: DetectionFacts | None = None
    classes: tuple[ClassResult, ...] = ()
    summary: Summary | None = None
    baseline: BaselineFacts | None = None
    cross_check: CrossCheckFacts | None = None
    tolerances: tuple[ToleranceEvidence, ...] = ()
    conditions: tuple[ConditionFacts, ...] = ()
    reconciliation: Reconciliation | None = None
    diagnosis: Diagnosis | None = None

    def to_json(self) -> bytes:
        return self.model_dump_json(indent=1).encode() + b"\n"


class CellOutlook(Record):
    """What the labels alone say about one cell."""

    clause: str
    where: dict[str, str]
    units: int
    can_pass: bool
    best_bound: float | None
    """The deciding bound if the detector made no mistake."""
    units_needed: int | None
    """Clean units of equal size; None where the cell can pass or no number would do."""


class Review(Record):
    """What `check` says of a protocol, before any detections exist."""

    sentences: dict[str, str]
    """Each clause in plain words."""
    points: dict[str, str]
    """Each operating point in plain words."""
    findings: tuple[Finding, ...]
    """Including one for each cell that can never pass, and for each that lacks coverage."""
    test_set: SetFacts | None = None
    cells: tuple[CellOutlook, ...] = ()
    coverage: tuple[CoverageResult, ...] = ()
