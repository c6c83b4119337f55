"""A protocol read back in plain words."""

from collections.abc import Sequence

from passline.acceptance.measures.registry import METRICS
from passline.acceptance.strata import Where, members_of
from passline.protocol.conditions import in_words
from passline.protocol.schema import ClassRule, Clause, Protocol


def joined(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if words[1:] else "".join(words)


def matching_in_words(rule: ClassRule) -> str:
    return f"IoU of at least {rule.iou:.12g}"


def cell_in_words(where: Where) -> str:
    return ", ".join(f"{group}: {member}" for group, member in where.items()) or "whole set"


def quantity_of(protocol: Protocol, clause: Clause) -> str:
    metric = METRICS[clause.metric]
    if clause.table:
        table = protocol.measurements[clause.table]
        return f"{table.count} out of {table.out_of or 'rows'} in {clause.table}"
    classes = protocol.classes_of(clause)
    pooled = ""
    if classes[1:] and "mean" in metric.takes:
        pooled = " (macro mean: each class alike)" if clause.mean == "macro" else " (micro mean: all counted together)"
    return f"{metric.quantity(clause)} {'of' if metric.higher_is_better else 'for'} {joined(classes)}{pooled}"


def limit_in_words(protocol: Protocol, clause: Clause) -> str:
    is_share = METRICS[clause.metric].is_share(protocol, clause)
    limit = clause.limit.as_percent() if is_share else clause.limit.text
    return f"{'at least' if clause.at_least is not None else 'at most'} {limit}"


def clause_sentence(protocol: Protocol, clause: Clause) -> str:
    parts = [f"The {quantity_of(protocol, clause)}"]
    if not clause.table:
        parts.append(f", matched at {_matching(protocol, clause)}")
        if clause.at:
            score = protocol.operating_points[clause.at].score
            parts.append(f" and counted at '{clause.at}' (")
            parts.append("a solved score)" if score is None else f"scores of {score:.12g} and up)")
        parts.append(",")
    parts.append(f" {'should' if clause.informative else 'must'} be {limit_in_words(protocol, clause)}")
    groups = [
        f"for each {group} ({', '.join(members)})" if members[1:] else f"where {_member(protocol, group, members[0])}"
        for group, members in members_of(protocol, clause).items()
    ]
    parts.append(f" {joined(groups)}" if groups else "")
    if clause.informative:
        return "".join(parts) + ", for information only."
    if protocol.decision.rule == "observed":
        return "".join(parts) + ", as measured."
    unit = protocol.unit_of(clause).rpartition(".")[2]
    unit = "row" if clause.table and unit == "frame" else unit
    return (
        "".join(parts)
        + f", with {protocol.decision.confidence.as_percent()} confidence, each {unit} taken as independent."
    )


def _member(protocol: Protocol, group: str, member: str) -> str:
    return f"{group} is {member} ({in_words(protocol.strata[group][member])})"


def _matching(protocol: Protocol, clause: Clause) -> str:
    if clause.iou:
        thresholds = joined([f"{threshold:.12g}" for threshold in clause.iou])
        return f"IoU {thresholds}" + (" in turn" if clause.iou[1:] else "")
    rules = {name: matching_in_words(protocol.classes[name]) for name in protocol.classes_of(clause)}
    if len(set(rules.values())) == 1:
        return next(iter(rules.values()))
    return joined([f"{rule} ({name})" for name, rule in rules.items()])
