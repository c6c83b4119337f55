"""A draft keeps the parts of a starter that rest on class names and on conditions."""

import yaml
from automotive.scenes import cuboid, table
from support import coco, label

from passline import api


def test_a_draft_keeps_exclusions_by_class():
    draft = yaml.safe_load(api.init(table([cuboid(1), cuboid(2, name="pedestrian")]), template="nuscenes"))
    assert ["object.class" in own["where"] for own in draft["exclusions"]] == [False, True, True]


def test_a_draft_keeps_its_clauses_on_a_condition():
    draft = yaml.safe_load(api.init(coco(2, [label(1)], ["stop sign"]), template="stop-sign"))
    assert draft["clauses"]["C6"]["for_each"] == ["haze"]
