"""Small inputs on which evaluators go wrong, in `metrics` and in a run."""

import pytest
from toolkits.scenes import A, B, detection, hard_scene, labels_of, protocol_of

from passline import api
from passline.api.measuring import metrics_by_toolkit, toolkits

COCO, VOC = "pycocotools 2.0.11", "voc 2012"
RAMP, DROP, NEW = (f"ultralytics {version}" for version in ("8.3.200", "8.4.175", "8.4.190"))
EVERY = [own.pinned for own in toolkits() if own.side_by_side]
FAR = [200, 200, 10, 10]


def run(toolkit, labels, detections, integration="all-point", **more):
    protocol = protocol_of(toolkit, [own["name"] for own in labels["categories"]], integration, **more)
    return api.run(protocol, test_set=labels, detections=detections)


def counts(toolkit, labels, detections, **more):
    """Hits, false positives and misses at score 0.5."""
    points = [own.points[0] for own in run(toolkit, labels, detections, **more).classes]
    return tuple(sum(getattr(point, name) for point in points) for name in ("tp", "fp", "fn"))


def map50(toolkit, labels, detections):
    return pytest.approx(api.metrics(labels, detections, toolkit=toolkit).map50, abs=1e-12)


def notes(toolkit, labels, detections):
    return " ".join(api.metrics(labels, detections, toolkit=toolkit).notes)


def test_label_id_0_is_a_label_like_any_other():
    files = labels_of({"id": 0, "bbox": A}, {"id": 1, "bbox": B}), [detection(A, 0.9), detection(B, 0.8)]
    assert map50(COCO, *files) == 1
    assert "id 0" in notes(COCO, *files)
    assert {counts(toolkit, *files) for toolkit in EVERY} == {(2, 0, 0)}


def test_the_first_label_is_lost_in_the_figures_of_supervision_0_26_0():
    files = labels_of(A, B), [detection(A, 0.9), detection(B, 0.8)]
    assert map50("supervision 0.26.0", *files) == 51 / 2 / 101
    assert map50("supervision 0.26.1", *files) == 1


def test_labels_that_share_an_id_both_count():
    files = labels_of({"id": 7, "bbox": A}, {"id": 7, "bbox": B}), [detection(B, 0.9)]
    assert map50(COCO, *files) == 51 / 101
    assert "share an id" in notes(COCO, *files)


def test_info_iscrowd_and_area_may_be_absent():
    figures = api.metrics(labels_of(A), [detection(A, 0.9)], toolkit=COCO)
    assert (figures.stats["AP"], figures.stats["APs"], figures.stats["APm"]) == (1, 1, None)
    assert "1 label had no area" in figures.notes[0]


@pytest.mark.parametrize("toolkit", EVERY)
def test_a_detector_that_found_nothing(toolkit):
    stats = api.metrics(labels_of(A), [], toolkit=toolkit).stats
    assert set(stats.values()) - {None} == {1 if toolkit == "caltech" else 0}
    results = run(toolkit, labels_of(A), [])
    point = results.classes[0].points[0]
    assert (results.verdict, results.classes[0].ap, point.recall, point.precision) == ("FAIL", 0, 0, None)


def test_a_set_without_labels_has_no_figures():
    for figures in metrics_by_toolkit(labels_of(), [detection(A, 0.9)]).values():
        assert set(figures.stats.values()) == {None}


def test_detections_in_frames_without_labels_are_false_positives():
    files = labels_of(A, frames=2), [detection(A, 0.8), detection(A, 0.9, frame=2)]
    assert map50(COCO, *files) == 0.5
    assert {counts(toolkit, *files) for toolkit in EVERY} == {(1, 1, 0)}


def test_skipping_frames_flatters_only_the_figures_of_supervision_0_25():
    files = labels_of(A, frames=2), [detection(A, 0.8), detection(A, 0.9, frame=2)]
    figures = api.metrics(*files, toolkit="supervision 0.25.1")
    assert (figures.map50, figures.counts["in_skipped_frames"], figures.counts["detections"]) == (1, 1, 2)
    assert "hides 1 false positive" in figures.notes[0]
    assert run("supervision 0.25.1", *files, "101-point").summary.map50 == pytest.approx(50 / 101)


def test_the_extra_pixel_is_not_added_to_shares_of_the_image():
    # Boxes that reach past the image's edge get by the readers, which refuse a file with no coordinate above 1.
    past_edge = [0, 0.9, 1.02, 0.1]
    files = (
        labels_of([0, 0, 0.1, 0.1], past_edge),
        [detection([0.2, 0.2, 0.1, 0.1], 0.9), detection([0, 0.5, 1.02, 0.1], 0.8)],
    )
    assert map50(COCO, *files) == 0
    with pytest.raises(api.Refusal, match="shares of the image"):
        api.metrics(*files, toolkit=VOC)
    with pytest.raises(api.Refusal, match="shares of the image"):
        run(VOC, *files)


def test_relative_boxes_become_pixels_before_the_extra_pixel():
    found = [detection([0.2, 0.2, 0.1, 0.1], 0.9), detection([0, 0, 0.1, 0.1], 0.8)]
    reading = api.Reading(box_units="relative")
    assert api.metrics(labels_of([0, 0, 100, 100]), found, toolkit=VOC, detections_as=reading).map50 == 0.5


def test_the_extra_pixel_counts_under_voc_alone():
    files = labels_of(A), [detection([0, 0, 10, 4.5], 0.9)]
    assert {toolkit for toolkit in EVERY if counts(toolkit, *files) == (1, 0, 0)} == {"voc 2007", VOC}


@pytest.mark.parametrize("toolkit", [own for own in EVERY if not own.startswith("voc")])
def test_boxes_without_area_never_match(toolkit):
    assert counts(toolkit, labels_of([5, 5, 0, 0]), [detection([5, 5, 0, 0], 0.9)]) == (0, 1, 1)


def test_tied_scores_move_ap_but_no_count():
    found = [detection(A, 1.0), detection(B, 1.0)]
    assert (map50(COCO, labels_of(A), found), map50(COCO, labels_of(A), found[::-1])) == (1, 0.5)
    assert "equal scores" in notes(COCO, labels_of(A), found)
    assert "equal scores" not in notes(COCO, labels_of(A), found[:1])
    assert counts(COCO, labels_of(A), found) == counts(COCO, labels_of(A), found[::-1]) == (1, 1, 0)


@pytest.mark.parametrize("toolkit", EVERY)
def test_no_count_depends_on_the_order_of_rows(toolkit):
    labels, detections = hard_scene(3, frames=30)
    assert counts(toolkit, labels, detections) == counts(toolkit, labels, detections[::-1])


def test_voc_orders_tied_scores_by_row_and_the_others_by_frame():
    files = labels_of(A, frames=2), [detection(A, 0.9, frame=2), detection(A, 0.9)]
    assert (map50(VOC, *files), run(VOC, *files).summary.map50) == (0.5, 0.5)
    assert (map50(COCO, *files), run(COCO, *files).summary.map50) == (1, 1)


@pytest.mark.parametrize(
    ("flag", "honoured_by"), [("ignore", {"caltech", "supervision 0.34.4"}), ("difficult", {"voc 2007", VOC})]
)
def test_a_flag_is_honoured_or_else_reported(flag, honoured_by):
    files = labels_of(A, {"bbox": B, flag: 1}), [detection(A, 0.9)]
    assert map50(COCO, *files) == 51 / 101
    for toolkit in EVERY:
        assert counts(toolkit, *files) == (1, 0, int(toolkit not in honoured_by))
        assert (f"1 label flagged {flag}" in notes(toolkit, *files)) == (toolkit not in honoured_by)


def test_false_alarms_with_low_scores_leave_ap_at_1():
    files = labels_of(A), [detection(A, 0.9), *(detection([100 + at, 100, 10, 10], 0.5) for at in range(50))]
    assert map50(COCO, *files) == 1
    assert counts(COCO, *files) == (1, 50, 0)


@pytest.mark.parametrize(
    ("toolkit", "half", "perfect"),
    [(COCO, 51 / 101, 1), (RAMP, 0.75, 0.995), (DROP, 0.495, 0.995), (NEW, 0.495, 0.995)],
)
def test_the_end_of_the_curve(toolkit, half, perfect):
    assert map50(toolkit, labels_of(A, B), [detection(A, 0.9)]) == half
    assert map50(toolkit, labels_of(A), [detection(A, 0.9)]) == perfect
    assert counts(toolkit, labels_of(A, B), [detection(A, 0.9)]) == (1, 0, 1)


def test_the_ramp_belongs_to_the_trapezoid_alone():
    assert api.metrics(labels_of(A, B), [detection(A, 0.9)], toolkit=RAMP, integration="all-point").map50 == 0.5


def test_which_toolkits_fall_back_to_the_second_best_label():
    files = labels_of(A, [3, 0, 10, 10]), [detection(A, 0.9), detection([1, 0, 10, 10], 0.8)]
    without = {"voc 2007", VOC, "ultralytics 8.4.36", DROP, "supervision 0.25.1"}
    assert {own: counts(own, *files) for own in EVERY} == {
        own: (1, 1, 1) if own in without else (2, 0, 0) for own in EVERY
    }


def test_the_best_f1_of_ultralytics_moves_no_count():
    files = labels_of(A, B), [detection(A, 0.9), detection(B, 0.2)]
    assert api.metrics(*files, toolkit=NEW).stats["recall"] == 1
    assert "best F1" in notes(NEW, *files)
    assert counts(NEW, *files) == (1, 0, 1)


@pytest.mark.parametrize(
    ("toolkit", "false"),
    [(COCO, 0), ("caltech", 0), ("supervision 0.34.4", 0), (VOC, 1), (NEW, 3), ("supervision 0.25.1", 3)],
)
def test_detections_on_a_crowd(toolkit, false):
    crowd = [100, 100, 80, 80]
    found = [detection(A, 0.9), detection(crowd, 0.9), detection(crowd, 0.8), detection([110, 110, 10, 10], 0.7)]
    assert counts(toolkit, labels_of(A, {"bbox": crowd, "iscrowd": 1}), found) == (1, false, 0)


@pytest.mark.parametrize(("toolkit", "false"), [(COCO, 2), ("caltech", 0), (VOC, 1), (RAMP, 2), (NEW, 2)])
def test_detections_on_an_excluded_label(toolkit, false):
    hidden = [100, 100, 80, 80]
    found = [detection(A, 0.9), detection(hidden, 0.9), detection(hidden, 0.8), detection([110, 110, 10, 10], 0.7)]
    labels = labels_of({"bbox": A, "occluded": 0}, {"bbox": hidden, "occluded": 1})
    exclusions = [{"where": {"object.occluded": 1}, "because": "It is hidden."}]
    assert counts(toolkit, labels, found, exclusions=exclusions) == (1, false, 0)


def test_the_cap_hides_no_false_positive_in_a_run():
    files = labels_of(A), [detection(A, 0.9), *(detection(FAR, 0.6) for _ in range(150))]
    assert api.metrics(*files, toolkit=COCO).counts["cut_by_cap"] == 51
    assert {counts(toolkit, *files) for toolkit in EVERY} == {(1, 150, 0)}


@pytest.mark.parametrize("toolkit", [own for own in EVERY if own not in ("caltech", "supervision 0.26.0")])
def test_a_run_gives_the_ap_of_metrics(toolkit):
    labels, detections = hard_scene(5, frames=30, flood=20)
    labelled = {own["image_id"] for own in labels["annotations"] if not own["iscrowd"]}
    detections = [own for own in detections if own["image_id"] in labelled]
    figures = api.metrics(labels, detections, toolkit=toolkit)
    classes = [own for own in run(toolkit, labels, detections, figures.integration).classes if own.objects]
    assert sum(own.ap50 for own in classes) / len(classes) == pytest.approx(figures.map50, abs=1e-9)
    if figures.map50_95 is not None:
        assert sum(own.ap50_95 for own in classes) / len(classes) == pytest.approx(figures.map50_95, abs=1e-9)
