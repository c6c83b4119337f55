"""A class of the protocol: how its detections are matched, and what error its users can bear."""

from typing import Annotated, Self

from pydantic import BeforeValidator, model_validator

from passline.protocol.conditions import Condition, Section
from passline.protocol.values import Metres, Names, Overlap, Text, Tolerance, listed

RULE_NAMES = {
    "iou": "IoU",
    "bev_iou": "bird's-eye IoU",
    "iou_3d": "3D IoU",
    "centre_distance": "centre distance",
    "let_iou": "LET-IoU",
}


def closeness(rule: str, threshold: float) -> float:
    """Matching works on a scale on which higher is closer."""
    return -threshold if rule == "centre_distance" else threshold


class Matching(Section):
    iou: Overlap | None = None
    bev_iou: Overlap | None = None
    iou_3d: Overlap | None = None
    centre_distance: Metres | None = None
    """On the ground, in metres."""
    let_iou: Overlap | None = None

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if sum(getattr(self, rule) is not None for rule in RULE_NAMES) != 1:
            raise ValueError(f"give exactly one matching rule: {', '.join(RULE_NAMES)}. There is no default.")
        return self

    @property
    def rule(self) -> str:
        return next(rule for rule in RULE_NAMES if getattr(self, rule) is not None)

    @property
    def threshold(self) -> float:
        return float(getattr(self, self.rule))


class Stricter(Matching):
    where: Condition


class ClassRule(Matching):
    labels: Names = ()
    """The class's names in the data, where they are not its own name."""
    because: Text | None = None
    stricter: Annotated[tuple[Stricter, ...], BeforeValidator(listed)] = ()
    """For some objects, such as near ones. Where several apply, the strictest holds."""
    tolerance: Tolerance | None = None
    """How far a detection's centre may lie from the object's: a length, or a share of the box."""
    size: Metres | None = None
    """The real width of such an object, which turns an error in the image into metres."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        for own in self.stricter:
            if own.rule != self.rule or closeness(own.rule, own.threshold) <= closeness(self.rule, self.threshold):
                raise ValueError(f"each entry under stricter needs a {self.rule} stricter than {self.threshold:g}.")
        if self.tolerance and self.tolerance.unit == "degrees":
            raise ValueError("a class's tolerance is on its position. Put one in degrees on a clause.")
        return self
