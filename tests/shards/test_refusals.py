"""What is refused in one table is refused in shards, though no single file shows it."""

import pytest
from shards.splitting import in_shards, write_part, write_parts
from support import build_record, clause, coco, detection, label, protocol, refused, run

from passline import api
from passline.base import progress

FRAMES = range(1, 61)
LABELS = coco(60, [label(at) for at in FRAMES], ("person", "car"))
FOUND = [detection(at) for at in FRAMES]
RULES = protocol(other_classes="out-of-scope")
PLAIN = api.Reading(box_units="pixels")


def by_twenty(at, row):
    return at // 20


def plain(frame, name="person", **more):
    return {"frame": frame, "class": name, "left": 0, "top": 0, "right": 10, "bottom": 10, "score": 0.9} | more


def assert_refused_alike(monkeypatch, folder, *fragments, rules=RULES, labels=LABELS, **options):
    with refused(*fragments):
        run(rules, labels, folder, **options)
    with in_shards(monkeypatch), refused(*fragments):
        run(rules, labels, folder, **options)


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"image_id": 99}, "frame 99 is not in the test set"),
        ({"category_id": 7}, "class id 7 is not declared"),
        ({"score": 55.0}, "outside 0 to 1"),
        ({"score": float("inf")}, "not a finite number"),
        ({"bbox": [0, 0, -1, 5]}, "negative"),
    ],
)
def test_a_bad_row_is_named_by_its_file_and_number(monkeypatch, tmp_path, wrong, words):
    rows = [own | wrong if at == 46 else own for at, own in enumerate(FOUND)]
    assert_refused_alike(monkeypatch, write_parts(tmp_path / "d", rows, by_twenty), "part-2.parquet, row 7", words)


def test_too_many_in_a_frame_over_several_files(monkeypatch, tmp_path):
    folder = write_parts(tmp_path / "d", FOUND + [detection(5)] * 300, lambda at, row: at // 100)
    assert_refused_alike(monkeypatch, folder, "frame 5 has 301 detections")


def test_frame_numbers_that_start_again_in_each_file(monkeypatch, tmp_path):
    rows = [plain(at, video=video) for video in "ab" for at in FRAMES]
    folder = write_parts(tmp_path / "d", rows, lambda at, row: row["video"])
    assert_refused_alike(monkeypatch, folder, "part-b.parquet, row 1", "frame.video is 'b' here", detections_as=PLAIN)


def test_a_file_with_other_columns(monkeypatch, tmp_path):
    folder = write_parts(tmp_path / "d", FOUND, by_twenty)
    write_part(folder / "part-9.parquet", [detection(1, model="other")])
    assert_refused_alike(monkeypatch, folder, "part-9.parquet: its columns differ", "model")


def test_class_numbers_are_settled_by_all_files_together(monkeypatch, tmp_path):
    """A file with only class 1 could count from 0 or from 1."""
    unclear = write_parts(tmp_path / "d", [plain(at, 1) for at in FRAMES], by_twenty)
    assert_refused_alike(monkeypatch, unclear, "could count from 0 or from 1", detections_as=PLAIN)
    write_part(unclear / "part-3.parquet", [plain(1, 2)])
    with in_shards(monkeypatch):
        assert run(RULES, LABELS, unclear, detections_as=PLAIN).clauses[0].cells[0].ratio == (60, 60)


def test_boxes_that_fit_only_in_another_layout(monkeypatch, tmp_path):
    labels = coco(60, [label(at, [300, 300, 40, 40]) for at in FRAMES])
    folder = write_parts(tmp_path / "d", [detection(at, [300, 300, 340, 340]) for at in FRAMES], by_twenty)
    assert_refused_alike(monkeypatch, folder, f"{folder}: ", "--detections-box-layout xyxy", labels=labels)


def test_a_frame_that_the_build_record_does_not_list(monkeypatch, tmp_path):
    folder, record = write_parts(tmp_path / "d", FOUND, by_twenty), build_record(list(map(str, FRAMES[:-1])))
    assert_refused_alike(monkeypatch, folder, "frames_processed lacks 1 frame", build=record)


def test_the_main_run_handed_in_again_in_other_files(monkeypatch, tmp_path):
    rules = protocol(clause(for_each=["haze"]), conditions={"haze": {"levels": ["0", "0.5"], "nominal": "0"}})
    rows = [own | {"score": 0.5 + at / 200} for at, own in enumerate(FOUND)]
    folder, again = (
        write_parts(tmp_path / "d", rows, by_twenty),
        write_parts(tmp_path / "e", rows, lambda at, _: at % 2),
    )
    assert_refused_alike(monkeypatch, folder, "the very same", rules=rules, conditions={"haze": {"0.5": again}})


def test_an_attribute_that_only_some_files_have_is_not_lacking(monkeypatch, tmp_path):
    labels = coco(60, [label(at, kind="adult") for at in FRAMES])
    rules = protocol(clause("precision", for_each=["kind"]), strata={"kind": {"adult": {"object.kind": "adult"}}})
    strays = [detection(at, [50, 50, 9, 9], **{"kind": "child"} if at <= 20 else {}) for at in FRAMES]
    with in_shards(monkeypatch):
        results = run(rules, labels, write_parts(tmp_path / "d", strays + FOUND, lambda at, _: at % 60 // 20, "json"))
    assert results.clauses[0].cells[0].counts["unplaced"] == 60
    assert_refused_alike(
        monkeypatch, write_parts(tmp_path / "e", FOUND, by_twenty), "have no object.kind", rules=rules, labels=labels
    )


def test_empty_files_and_a_success_marker_change_no_count(monkeypatch, tmp_path):
    folder = write_parts(tmp_path / "d", FOUND[:45], by_twenty, "json")
    write_part(folder / "part-00.json", [])
    (folder / "_SUCCESS").touch()
    whole = run(RULES, LABELS, folder)
    with in_shards(monkeypatch):
        assert run(RULES, LABELS, folder) == whole
    assert whole.clauses[0].cells[0].ratio == (45, 60)


def test_the_output_of_a_job_that_has_not_finished(monkeypatch, tmp_path):
    folder = write_parts(tmp_path / "d", FOUND[:40], by_twenty)
    write_parts(folder / "_temporary" / "0", FOUND[40:50], by_twenty)
    assert_refused_alike(monkeypatch, folder, "_temporary/0/part-0.parquet is from a Spark or Hadoop job")


def test_no_detections_at_all(monkeypatch, tmp_path):
    for name in "ab":
        write_part(tmp_path / f"{name}.json", [])
    with in_shards(monkeypatch):
        assert run(RULES, LABELS, tmp_path).clauses[0].cells[0].ratio == (0, 60)


def test_a_file_that_changes_after_its_digest_was_taken(monkeypatch, tmp_path):
    folder = write_parts(tmp_path / "d", [own | {"score": 0.1} for own in FOUND], by_twenty)

    class Swapping(progress.Listener):
        def step(self, name, total):
            if name == "Evaluating shards":
                write_part(folder / "part-1.parquet", FOUND[20:40])
            return super().step(name, total)

    with in_shards(monkeypatch), progress.listening(Swapping()), refused("part-1.parquet: this changed during the run"):
        run(RULES, LABELS, folder, output=tmp_path / "new" / "out")
    assert [own.name for own in tmp_path.iterdir()] == ["d"]
