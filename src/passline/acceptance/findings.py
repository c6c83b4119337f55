"""What a signer should know that is not a verdict."""

from collections.abc import Iterator, Sequence

import numpy as np

from passline.acceptance.gates import target_clause
from passline.acceptance.matching_rules import geometry_for, has_ap_bound, has_rule
from passline.acceptance.measures.registry import METRICS
from passline.acceptance.results import ClauseResult, ConditionFacts, DetectionFacts, Finding, PointResult
from passline.acceptance.scope import data_names
from passline.acceptance.sentences import joined
from passline.acceptance.strata import axes_of, members_of
from passline.acceptance.study import Study
from passline.acceptance.tolerances import looser_on_paper, looser_on_the_set
from passline.base.errors import choices, counted
from passline.protocol.schema import Clause, Protocol
from passline.tables.columns import fold
from passline.toolkits.registry import find_toolkit

DRAFT = Finding(code="draft", text="The protocol is a draft: its limits are guesses that nobody has agreed.")


def missing_conditions(conditions: Sequence[ConditionFacts]) -> Iterator[Finding]:
    for own in conditions:
        if own.digest is None:
            text = f"The protocol demands a run at {own.name} {own.level}, and its detections were not given."
            yield Finding(code="condition-missing", text=text)


def about_protocol(protocol: Protocol) -> Iterator[Finding]:
    yield from _about_method(protocol)
    yield from _about_conditions(protocol)
    yield from looser_on_paper(protocol)
    yield from _false_positives_alone(protocol)
    for name, clause in protocol.clauses.items():
        if clause.informative:
            continue
        metric = METRICS[clause.metric]
        if not clause.drop:
            yield from _one_sided(protocol, name, clause)
        top = clause.at_most is not None and clause.limit.exact >= 1 and metric.is_share(protocol, clause)
        if top or (clause.at_least is not None and clause.limit.exact <= 0):
            yield Finding(code="cannot-fail", clause=name, text=f"{name} cannot fail: every value meets its limit.")
        elif (
            not clause.drop
            and metric.higher_is_better is not None
            and metric.higher_is_better != (clause.at_least is not None)
        ):
            text = f"{name} is met by a worse detector, not a better one. Check at_least against at_most."
            yield Finding(code="reversed-limit", clause=name, text=text)
    deciding = [clause for clause in protocol.clauses.values() if not clause.informative and not clause.table]
    if idle := [name for name in protocol.classes if not any(name in protocol.classes_of(own) for own in deciding)]:
        yield Finding(code="class-not-judged", text=f"No deciding clause is about {joined(idle)}.")


def _false_positives_alone(protocol: Protocol) -> Iterator[Finding]:
    """The mirror image of recall alone."""
    deciding = [own for own in protocol.clauses.values() if not own.informative and not own.table]
    judged_classes = {name for own in deciding for name in protocol.classes_of(own)}
    sought = {name for own in deciding if METRICS[own.metric].needs_objects for name in protocol.classes_of(own)}
    if unsought := [name for name in protocol.classes if name in judged_classes - sought]:
        text = f"No clause limits the misses of {joined(unsought)}: a detector that finds next to nothing could pass."
        yield Finding(code="false-positives-alone", text=text)


def _about_method(protocol: Protocol) -> Iterator[Finding]:
    if protocol.method is None:
        return
    toolkit = find_toolkit(protocol.method.toolkit)
    if foreign := [name for name, own in protocol.classes.items() if not has_rule(toolkit, own.rule)]:
        text = (
            f"{toolkit.name} itself does not have the matching rule of {joined(foreign)}. Its way of assigning "
            "detections is used with that rule, so the toolkit alone cannot reproduce these figures."
        )
        yield Finding(code="rule-not-in-toolkit", text=text)
    on_ap = {name: own for name, own in protocol.clauses.items() if own.metric in ("ap", "map")}
    if protocol.decision.rule == "confidence-bound" and not has_ap_bound(toolkit):
        for name in (name for name, own in on_ap.items() if not own.informative):
            text = (
                f"{name} can pass on no set: AP as {toolkit.name} computes it has no confidence bound. Mark it "
                "informative, or pin a toolkit whose AP has one, such as pycocotools."
            )
            yield Finding(code="ap-without-bound", clause=name, text=text)
    if toolkit.fault:
        text = f"{toolkit.name} itself {toolkit.fault}. passline does not copy that fault, so its AP may differ."
        yield Finding(code="toolkit-fault", text=text)


def _about_conditions(protocol: Protocol) -> Iterator[Finding]:
    judged = {run for own in protocol.clauses.values() if not own.informative for run in _runs(protocol, own)}
    for name, own in protocol.conditions.items():
        if idle := [at for at in own.levels if at != own.nominal and f"{name} {at}" not in judged]:
            yield Finding(code="condition-not-judged", text=f"No deciding clause is about {name} {joined(idle)}.")


def about_set(study: Study) -> Iterator[Finding]:
    yield from looser_on_the_set(study)
    protocol, objects, counts = study.protocol, study.labels.objects, study.scope.counts
    known = set(map(fold, study.labels.classes))
    for name, labels in data_names(protocol).items():
        for label in labels:
            if fold(label) not in known:
                text = f"The test set has no class '{label}' (for {name}). {choices(label, study.labels.classes)}"
                yield Finding(code="unknown-label", text=text)
    if flat := _unmatchable(study):
        yield Finding(code="no-area", text=f"No detection can match the {counted(flat, 'label')} with no area.")
    for flag in ("ignore", "difficult"):
        if flag in objects.attributes and (flagged := int((counts & objects.attributes[flag].equals_any(["1"])).sum())):
            text = f"{counted(flagged, 'label')} flagged '{flag}' counted, since no exclusion names object.{flag}."
            yield Finding(code="flag-unused", text=text)
    by_frames = (own for own in protocol.clauses.values() if not own.table and METRICS[own.metric].sees_false_positives)
    for group in {group: None for clause in by_frames for group in members_of(protocol, clause)}:
        if outside := int(np.count_nonzero(study.frames.unplaced(group))):
            text = (
                f"No member of strata group '{group}' holds {counted(outside, 'frame')}. False positives in such "
                "frames count against every member."
            )
            yield Finding(code="frames-unplaced", text=text)


def about_run(
    toolkit: str, facts: DetectionFacts, points: Sequence[PointResult], clauses: Sequence[ClauseResult]
) -> Iterator[Finding]:
    if facts.exact_matches * 2 > facts.matches:
        yield Finding(
            code="copied-boxes",
            text=f"{facts.exact_matches:,} of {facts.matches:,} matched detections have exactly their label's box. "
            "Real detectors seldom do: check that they were not copied from the labels.",
        )
    for point in points:
        if point.score is not None and facts.lowest_score is not None and facts.lowest_score > point.score:
            yield Finding(
                code="filtered-scores",
                text=f"The lowest score in the detections is {facts.lowest_score:g}, above operating point "
                f"'{point.name}' ({point.score:g}). If lower ones were removed, false positives are hidden.",
            )
    for clause in clauses:
        if toolkit == "kitti" and clause.metric in ("ap", "map"):
            yield from few_for_kitti(
                clause.id, [cell.counts.get("objects") or 0 for cell in clause.cells], len(clause.classes)
            )
        most = max(cell.counts.get("unplaced") or 0 for cell in clause.cells)
        if most and METRICS[clause.metric].sees_false_positives:
            text = (
                f"In {clause.id}, false positives that fall in no member of a strata group count against every "
                f"member: up to {most:,} in a cell."
            )
            yield Finding(code="false-positives-unplaced", clause=clause.id, text=text)
        lasting = [
            cell
            for cell in clause.cells
            if (cell.counts.get("frames_in_alarm") or 0) * 20 > (cell.counts.get("frames") or 0)
        ]
        if lasting:
            text = (
                f"In {counted(len(lasting), 'cell')} of {clause.id}, over 5% of all frames are in a false alarm. A "
                "long alarm counts once, so the alarm rate understates this."
            )
            yield Finding(code="long-alarms", clause=clause.id, text=text)


def few_for_kitti(clause: str, objects: Sequence[int], classes: int) -> Iterator[Finding]:
    if thin := sum(0 < size <= 40 * classes for size in objects):
        text = (
            f"{clause} has {counted(thin, 'cell')} with 40 objects of a class or fewer. There KITTI's AP stays low "
            "however good the detector is: with N objects its 40-point form is at most (N - 1) / 40."
        )
        yield Finding(code="few-for-kitti", clause=clause, text=text)


def _one_sided(protocol: Protocol, name: str, clause: Clause) -> Iterator[Finding]:
    """A clause that a flood of boxes, or missing the hard objects, would meet."""
    every = [*protocol.clauses.values(), target_clause(protocol, clause.at) if clause.at else None]
    limits = [
        own
        for own in every
        if own
        and own.at == clause.at
        and not (own.informative or own.drop)
        and METRICS[own.metric].higher_is_better == (own.at_least is not None)
    ]
    on_false = [own for own in limits if METRICS[own.metric].sees_false_positives]
    if METRICS[clause.metric].limits_misses and (unguarded := _unguarded(protocol, clause, on_false)):
        text = (
            f"{name} asks for recall of {unguarded} at '{clause.at}', but no clause limits false positives there: a "
            "detector that covers each frame with boxes would pass it."
        )
        yield Finding(code="recall-alone", clause=name, text=text)
    on_misses = [own for own in limits if METRICS[own.metric].limits_misses]
    if METRICS[clause.metric].among_found and (unguarded := _unguarded(protocol, clause, on_misses)):
        text = f"{name} looks only at objects that were found, and no clause limits the misses of {unguarded}."
        yield Finding(code="found-only", clause=name, text=text)


def _unguarded(protocol: Protocol, clause: Clause, guards: Sequence[Clause]) -> str:
    """In words, the clause's classes and runs that no guard is about; empty if there are none."""
    covered = {(name, run) for own in guards for name in own.classes for run in _runs(protocol, own)}
    gaps = [(name, run) for name in clause.classes for run in _runs(protocol, clause) if (name, run) not in covered]
    return joined([f"{name} in {run}" if run else name for name, run in gaps])


def _runs(protocol: Protocol, clause: Clause) -> list[str]:
    """The detections files that a clause judges, such as `haze 0.5`; the main one is ``."""
    runs = [
        "" if level == protocol.conditions[name].nominal else f"{name} {level}"
        for name, levels in axes_of(protocol, clause).items()
        if name in protocol.conditions
        for level in levels
    ]
    return runs or [""]


def _unmatchable(study: Study) -> int:
    """Counted labels that not even their own box would match, such as those with no area."""
    objects, total = study.labels.objects, 0
    for rule in set(study.rules.of_class) - {"centre_distance"}:
        boxes, names = geometry_for(rule, objects), [n for n, own in study.protocol.classes.items() if own.rule == rule]
        is_flat = (boxes[:, 2:4] if rule == "iou" else boxes[:, 3:6]).prod(axis=1) == 0
        rows = np.flatnonzero(is_flat & study.scope.counts & study.is_among(study.scope.object_class, names))
        rows = rows.astype(np.int32)
        overlaps = study.rules.measure(rule, 1.0).between(boxes, boxes, rows, rows, np.zeros(len(objects), bool))
        total += int(np.count_nonzero(~(overlaps > 0)))
    return total
