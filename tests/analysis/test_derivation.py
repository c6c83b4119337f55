import json
import re

import numpy as np
import pytest
import shapely
from support import command, refused

from passline.api.deriving import derive
from passline.geometry import tolerance


def overlaps(sides, shifts, sizes):
    """IoU by shapely, of a label centred on the origin and each box. A third axis is a height."""
    sides, shifts, sizes = np.array(sides, float), np.atleast_2d(shifts), np.atleast_2d(sizes)
    low, high = shifts - sizes / 2, shifts + sizes / 2
    label = shapely.box(*-sides[:2] / 2, *sides[:2] / 2)
    shared = shapely.area(shapely.intersection(label, shapely.box(*low.T[:2], *high.T[:2])))
    if sides.size == 3:
        shared *= (np.minimum(high[:, 2], sides[2] / 2) - np.maximum(low[:, 2], -sides[2] / 2)).clip(0)
    return shared / (sides.prod() + sizes.prod(axis=1) - shared)


@pytest.mark.parametrize(("iou", "allowed"), [(0.5, "33%"), (0.7, "18%"), (0.75, "14%")])
def test_the_usual_floors_allow_the_known_shifts(iou, allowed):
    assert f"off by {allowed} of the side along one axis" in derive(iou=iou).sentences[0]


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("iou", [0.1, 0.5, 0.7, 0.95, 1.0])
def test_each_allowed_error_gives_that_iou_in_shapely(iou, dimensions):
    sides = np.array([4.5, 1.8, 1.5][:dimensions])
    for axes in range(1, dimensions + 1):
        share = tolerance.shift_allowed(iou, axes)
        assert overlaps(sides, sides * share * (np.arange(dimensions) < axes), sides) == pytest.approx(iou)
        assert tolerance.iou_after_shift(share, axes) == pytest.approx(iou)
    for too_large in (True, False):
        share = tolerance.scale_allowed(iou, dimensions, too_large=too_large)
        assert iou == 1 or (share > 0) == too_large
        assert overlaps(sides, sides * 0, sides * (1 + share)) == pytest.approx(iou)


@pytest.mark.parametrize("sides", [(1, 1), (3, 1), (1, 1, 1)])
def test_no_box_beats_the_largest_centre_error_and_some_come_close(sides):
    chance, shape = np.random.default_rng(1), (40_000, len(sides))
    # Each edge is often nearly right, since the worst boxes have all edges right but one.
    low, high = (chance.normal(end, chance.choice([0.003, 0.1, 2], shape, p=[0.6, 0.2, 0.2])) for end in (-0.5, 0.5))
    shifts, sizes = (low + high) / 2 * sides, np.abs(high - low) * sides
    iou, off = overlaps(sides, shifts, sizes), np.linalg.norm(shifts, axis=1) / max(sides)
    for floor in (0.05, 0.25, 0.5, 0.7, 0.9):
        worst, bound = off[iou >= floor].max(), tolerance.largest_centre_error(floor)
        assert worst <= bound
        assert floor < 0.25 or worst > 0.93 * bound
        assert tolerance.iou_that_guarantees(bound) == pytest.approx(floor)


@pytest.mark.parametrize("sides", [(4.5, 1.8), (4.5, 1.8, 1.5), (0.6, 0.6, 1.7)])
def test_the_floors_admit_and_guarantee_as_they_say(sides):
    found = derive(tolerance="0.3 m", size=" x ".join(map(str, sides)))
    chance, shape = np.random.default_rng(2), (3000, len(sides))
    shifts, errors = (chance.uniform(-0.6, 0.6, shape).clip(-0.3, 0.3) for _ in range(2))
    assert overlaps(sides, shifts, sides + 0 * errors).min() == pytest.approx(found.admits)
    assert overlaps(sides, shifts, sides + errors).min() == pytest.approx(found.cases["shift_and_size"].iou)
    along = np.arange(len(sides)) == np.argmax(sides)
    assert overlaps(sides, 0.3 * along, sides + 0.6 * along) == pytest.approx(found.guarantees)
    across = np.arange(len(sides)) == np.argmin(sides)
    assert overlaps(sides, 0.3 * across, np.array(sides)) == pytest.approx(found.cases["one_axis"].iou)
    for name, error in (("too_large", 0.3), ("too_small", -0.3)):
        assert overlaps(sides, 0 * along, np.add(sides, error)) == pytest.approx(found.cases[name].iou)


@pytest.mark.parametrize("share", ["0.01%", "1%", "7%", "25%", "60%"])
def test_printed_floors_are_rounded_so_that_the_sentences_stay_true(share):
    found = derive(tolerance=share)
    admits, guarantees = (float(re.search(r"\d\.\d+", sentence)[0]) for sentence in found.sentences[:2])
    assert found.admits - 1e-3 < admits <= found.admits
    assert found.guarantees <= guarantees < min(1, found.guarantees + 1e-3)


@pytest.mark.parametrize(
    ("error", "size"),
    [
        ("300mm", "3x3m"),
        ("30 CM", "3 Metres"),
        ("± 0.3 m", "3 × 3"),
        ("0.3 meters", "300 cm by 3000 mm"),
        ("4px", "40px X 40px"),
        ("10 %", None),
    ],
)
def test_every_spelling_gives_the_same_floor(error, size):
    assert derive(tolerance=error, size=size).cases["one_axis"].iou == pytest.approx(0.9 / 1.1)


def test_a_tolerance_wider_than_the_object_has_no_admitting_floor():
    found = derive(tolerance="1.2 m", size="0.75 m")
    assert found.admits == 0
    assert found.sentences[0].startswith("No IoU floor admits")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "either"),
        ({"tolerance": "10%", "iou": 0.5}, "either"),
        ({"tolerance": "0.1"}, "no unit"),
        ({"tolerance": "0,3 m", "size": "2 m"}, "point for decimals"),
        ({"tolerance": "3 ft", "size": "2 m"}, "known unit"),
        ({"tolerance": "0.3 m"}, "--size"),
        ({"tolerance": "3 px", "size": "2 m"}, "px cannot"),
        ({"tolerance": "-1 m", "size": "2 m"}, "out of range"),
        ({"tolerance": "1 m", "size": "0 x 2 m"}, "out of range"),
        ({"tolerance": "1 m", "size": "1x2x3x4"}, "2 or 3 sides"),
        ({"iou": 0.5, "size": "1x2 m", "dimensions": 3}, "3 sides"),
        ({"iou": 0.5, "size": "1x2"}, "its unit"),
        ({"iou": 50}, "50%"),
        ({"iou": 0}, "out of range"),
        ({"iou": float("nan")}, "not a number"),
    ],
)
def test_wrong_input_is_refused_with_its_cause(given, message):
    with refused(message):
        derive(**given)


def test_the_command_prints_both_directions_and_json(capsys):
    back = command(capsys, "derive", "--iou", "0.5", "--size", "4.5x1.8m")
    assert back.code == 0
    assert re.search(r"along one axis +33% +1\.5, 0\.6", back.out)
    assert re.search(r"along one axis +0\.818", command(capsys, "derive", "--tolerance", "10%").out)
    printed = json.loads(command(capsys, "derive", "--tolerance", "25%", "--dimensions", "3", "--json").out)
    assert printed["cases"]["one_axis"]["iou"] == pytest.approx(0.6)
    assert printed["guarantees"] == pytest.approx(2 / 3)
    assert "three_axes" in printed["cases"]
