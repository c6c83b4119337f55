"""What a signer should know that is not a verdict."""

from collections.abc import Iterator, Sequence

import numpy as np

from passline.acceptance.gates import target_clause
from passline.acceptance.measures.registry import METRICS
from passline.acceptance.results import ClauseResult, DetectionFacts, Finding, PointResult
from passline.acceptance.scope import data_names
from passline.acceptance.sentences import joined
from passline.acceptance.strata import members_of
from passline.acceptance.study import Study
from passline.base.errors import choices, counted
from passline.protocol.schema import Clause, Protocol
from passline.tables.columns import fold

DRAFT = Finding(code="draft", text="The protocol is a draft: its limits are guesses that nobody has agreed.")


def about_protocol(protocol: Protocol) -> Iterator[Finding]:
    for name, clause in protocol.clauses.items():
        if clause.informative:
            continue
        metric = METRICS[clause.metric]
        if clause.metric == "recall" and (open_classes := _unguarded(protocol, clause)):
            yield Finding(
                code="recall-alone",
                clause=name,
                text=f"{name} asks for recall of {joined(open_classes)} at '{clause.at}', but no clause limits false "
                "positives there: a detector that covers each frame with boxes would pass it.",
            )
        top = clause.at_most is not None and clause.limit.exact >= 1 and metric.is_share(protocol, clause)
        if top or (clause.at_least is not None and clause.limit.exact <= 0):
            yield Finding(code="cannot-fail", clause=name, text=f"{name} cannot fail: every value meets its limit.")
        elif metric.higher_is_better is not None and metric.higher_is_better != (clause.at_least is not None):
            text = f"{name} is met by a worse detector, not a better one. Check at_least against at_most."
            yield Finding(code="reversed-limit", clause=name, text=text)
    deciding = [clause for clause in protocol.clauses.values() if not clause.informative and not clause.table]
    if idle := [name for name in protocol.classes if not any(name in protocol.classes_of(own) for own in deciding)]:
        yield Finding(code="class-not-judged", text=f"No deciding clause is about {joined(idle)}.")


def about_set(study: Study) -> Iterator[Finding]:
    protocol, objects, counts = study.protocol, study.labels.objects, study.scope.counts
    known = set(map(fold, study.labels.classes))
    for name, labels in data_names(protocol).items():
        for label in labels:
            if fold(label) not in known:
                text = f"The test set has no class '{label}' (for {name}). {choices(label, study.labels.classes)}"
                yield Finding(code="unknown-label", text=text)
    if flat := int((counts & (objects.box[:, 2] * objects.box[:, 3] == 0)).sum()):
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
    facts: DetectionFacts, points: Sequence[PointResult], clauses: Sequence[ClauseResult]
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


def _unguarded(protocol: Protocol, recall: Clause) -> list[str]:
    others = [*protocol.clauses.values(), target_clause(protocol, str(recall.at))]
    guards = [
        own
        for own in others
        if own
        and own.at == recall.at
        and not own.informative
        and METRICS[own.metric].sees_false_positives
        and METRICS[own.metric].higher_is_better == (own.at_least is not None)
    ]
    return [name for name in recall.classes if not any(name in guard.classes for guard in guards)]
