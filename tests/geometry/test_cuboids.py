"""Cuboid measures, against shapely and worked cases."""

import numpy as np
import pytest
import shapely

from passline.geometry.cuboids import BEV_IOU, IOU_3D, centre_distance, let_iou, overlaps
from passline.matching.candidates import Contest, find_candidates


def random_cuboids(rng, size, spread=3.0):
    centres, sizes = rng.uniform(-spread, spread, (size, 3)), rng.uniform(0.3, 6, (size, 3))
    return np.column_stack([centres, sizes, rng.uniform(-7, 7, size)])


def shapely_iou(first, second, with_height):
    def footprints(cuboids):
        signs = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]) / 2
        corners = (signs.real * cuboids[:, 3:4] + 1j * signs.imag * cuboids[:, 4:5]) * np.exp(1j * cuboids[:, 6:])
        return shapely.polygons(np.stack([corners.real + cuboids[:, :1], corners.imag + cuboids[:, 1:2]], axis=-1))

    # On a grid, its overlay is robust to edges that coincide up to rounding.
    shared = shapely.area(shapely.intersection(footprints(first), footprints(second), grid_size=1e-12))
    own, other = shapely.area(footprints(first)), shapely.area(footprints(second))
    if with_height:
        top = np.minimum(first[:, 2] + first[:, 5] / 2, second[:, 2] + second[:, 5] / 2)
        bottom = np.maximum(first[:, 2] - first[:, 5] / 2, second[:, 2] - second[:, 5] / 2)
        shared, own, other = shared * np.maximum(top - bottom, 0), own * first[:, 5], other * second[:, 5]
    return shared / (own + other - shared)


def closeness(measure, detection, label, is_region=False):
    first = np.zeros(1, np.int32)
    boxes = np.array([detection], float), np.array([label], float)
    return measure.between(*boxes, first, first, np.array([is_region]))[0]


@pytest.mark.parametrize("with_height", [False, True])
def test_random_pairs_agree_with_shapely(with_height):
    rng = np.random.default_rng(1)
    first, second = random_cuboids(rng, 4000), random_cuboids(rng, 4000)
    expected = shapely_iou(first, second, with_height)
    assert (expected > 0).sum() > 1000
    assert overlaps(first, second, with_height=with_height) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("turn", [0, np.pi, -np.pi, np.pi / 2, 2 * np.pi, 1e-12, np.pi - 1e-8])
@pytest.mark.parametrize("slide", [0, 0.25, 1])
def test_coincident_edges_agree_with_shapely(turn, slide):
    first = random_cuboids(np.random.default_rng(2), 300, spread=80)
    first[:8, 6] = np.arange(8) * np.pi / 4
    second = first.copy()
    second[:, 0] += slide * first[:, 3] * np.cos(first[:, 6])
    second[:, 1] += slide * first[:, 3] * np.sin(first[:, 6])
    second[:, 6] += turn
    found = overlaps(first, second, with_height=False)
    assert found == pytest.approx(shapely_iou(first, second, False), abs=1e-9)
    if turn in (0, np.pi):
        assert found == pytest.approx((1 - slide) / (1 + slide), abs=1e-12)


def test_a_turned_box_overlaps_itself_wholly():
    box = [-49.3915, 17.5002, 0, 6.41644, 2.78625, 1, 3.13511]
    assert closeness(BEV_IOU, box, box) == pytest.approx(1, abs=1e-14)


def test_a_box_without_extent_overlaps_nothing():
    point, flat = [1, 1, 0, 0, 0, 0, 0], [1, 1, 0, 2, 2, 0, 0]
    assert closeness(BEV_IOU, point, point) == closeness(IOU_3D, flat, flat) == 0


def test_against_a_region_only_the_share_inside_counts():
    assert closeness(IOU_3D, [5, 0, 0, 2, 1, 1, 0], [0, 0, 0, 10, 10, 10, 0], is_region=True) == pytest.approx(0.5)


def test_let_iou_forgives_depth_up_to_the_tolerance():
    def shifted(x, y=0.0, **settings):
        return closeness(let_iou(**settings), [40 + x, y, 0, 1, 1, 2, 0], [40, 0, 0, 1, 1, 2, 0])

    assert [shifted(3.9), shifted(-3.9), shifted(4), shifted(0, 1.1)] == pytest.approx([1, 1, 0, 0])
    assert shifted(3.9, tolerance_share=0.05) == shifted(3.9, sensor=(30, 0, 0)) == 0
    assert shifted(3.9, tolerance_share=0, least_tolerance_m=5) == pytest.approx(1)


@pytest.mark.parametrize(
    ("measure", "lowest"), [(BEV_IOU, 1e-6), (IOU_3D, 1e-6), (centre_distance(4), -4), (let_iou(0.3), 1e-6)]
)
def test_envelopes_lose_no_pair_and_nan_matches_nothing(measure, lowest):
    rng, size = np.random.default_rng(3), 120
    found, true = random_cuboids(rng, size, 12), random_cuboids(rng, size, 12)
    detection, label = (own.ravel().astype(np.int32) for own in np.indices((size, size)))
    zeros, regions = np.zeros(size, np.int32), np.zeros(size, bool)
    close = (measure.between(found, true, detection, label, regions) >= lowest) & (detection > 9) & (label > 9)
    found[:10] = true[:10] = np.nan
    sides = {"object_frame": zeros, "object_class": zeros, "detection_frame": zeros, "detection_class": zeros}
    contest = Contest(
        frames=1, classes=1, object_box=true, is_region=regions, detection_box=found, score=np.ones(size), **sides
    )
    (batch,) = find_candidates(contest, measure, lowest, False)
    pairs = zip(np.repeat(batch.detections, np.diff(batch.starts)), batch.label, strict=True)
    assert close.sum() > 20
    assert set(pairs) == set(zip(detection[close], label[close], strict=True))
