"""Folders, globs, archives and data in memory, and their digests."""

import gzip
import hashlib
import json
import shutil
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from support import coco, detection, label, protocol, refused

from passline.cli.main import main
from passline.formats import archives, sources
from passline.tables.building import build_detections
from passline.tables.records import Reading

TEXT = Reading(columns="class,score,left,top,right,bottom", box_units="pixels")
FILES = {"b.txt": "car 0.5 1 2 11 22\n", "a.txt": ""}
SET = coco(
    [{"file_name": name, "width": 64, "height": 48} for name in ("a.jpg", "b.jpg")], [label(1)], ("person", "car")
)
ROW = np.array([[1, 2, 11, 22, 0.5, 1]], np.float32)


def detect(source, reading=None, wanted=()):
    reading = reading or Reading()
    return build_detections(
        sources.read_detections(source, reading, wanted), sources.read_labels(SET, Reading()), reading
    )


def assert_one_car_in_b(found):
    assert (found.frame.tolist(), found.box.tolist(), found.score.tolist()) == ([1], [[1, 2, 10, 20]], [0.5])
    assert found.classes[found.category[0]] == "car"


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_archives_read_like_their_folder(write, tmp_path, kind):
    write(FILES | {"._b.txt": b"\xff", "__MACOSX/b.txt": b"\xff"}, "in/run")
    path = tmp_path / shutil.make_archive(tmp_path / "run", kind, tmp_path / "in")
    assert_one_car_in_b(detect(path, TEXT))
    path.write_bytes(path.read_bytes()[:100])
    with refused("damaged"):
        detect(path, TEXT)


def test_shards_and_compressed_results(write):
    found = [detection(2, [1, 2, 10, 20], 0.5, 2)]
    folder = write({"p/0.json": [], "p/1.json": found, "r.json.gz": gzip.compress(json.dumps(found).encode())})
    for name in ("p", "p/*.json", "r.json.gz"):
        assert_one_car_in_b(detect(folder / name))
    write({"p/2.json": [*found, detection(9)]})
    with refused("2.json, record 2"):
        detect(folder / "p")
    with refused("no files"):
        detect(folder / "p/*.csv")


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_past_the_limit_is_refused(write, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(archives, "MOST_UNPACKED_BYTES", 10)
    with refused("Unpack it"):
        detect(shutil.make_archive(tmp_path / "run", kind, write(FILES, "in")), TEXT)


def test_a_name_twice_in_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        archive.writestr("b.txt", "")
        archive.writestr("./b.txt", "")
    with refused("twice"):
        detect(tmp_path / "run.zip", TEXT)


def test_a_folders_digest_is_that_of_its_sha256sum_listing(write):
    listing = "".join(f"{hashlib.sha256(FILES[name].encode()).hexdigest()}  {name}\n" for name in sorted(FILES))
    expected = ("sha256:" + hashlib.sha256(listing.encode()).hexdigest(), len(FILES["b.txt"]))
    assert sources.digest_of(write(FILES, "here")) == expected
    assert sources.digest_of(write(FILES | {".DS_Store": "x"}, "there") / "*.txt") == expected
    assert sources.digest_of(write({"b.txt": "", "a.txt": FILES["b.txt"]}, "swapped")) != expected


def test_the_digest_of_data_in_memory_follows_its_values():
    table = pa.table({"n": [1.0, 2.0], "t": ["a", "b"]})
    cut = pa.concat_tables([table[:1], table[1:]]).cast(pa.schema({"n": pa.float32(), "t": pa.large_string()}))
    assert sources.digest_of(cut) == sources.digest_of(table) == sources.digest_of(table.to_pydict())
    others = [table, table[:1], ROW, ROW + 1, {"a": ROW}, {"b": ROW}, [result("a.jpg", ROW)], [result("b.jpg", ROW)]]
    assert len({sources.digest_of(own) for own in others}) == len(others)


def test_arrays():
    reading = Reading(columns="left,top,right,bottom,score,class", box_units="pixels", first_class_id=0)
    assert_one_car_in_b(detect({"a.jpg": np.empty(0), "b.jpg": ROW}, reading))
    assert_one_car_in_b(detect({1: ROW[:0], 2: ROW}, reading))
    assert_one_car_in_b(detect([ROW[:0], ROW], Reading(**vars(reading) | {"frame_key": "position"})))
    whole = Reading(**vars(reading) | {"columns": f"frame,{reading.columns}"})
    assert_one_car_in_b(detect(np.hstack([[[2]], ROW]), whole))
    with refused("Reading(columns="):
        detect(ROW)
    with refused("missing (1)"):
        detect({2: ROW}, reading)
    with refused("list(...)"):
        detect(iter([ROW]))
    with refused("cannot be read"):
        detect(object())


class Tensor:
    def __init__(self, values):
        self.values = values

    def detach(self):
        return self

    cpu = detach

    def numpy(self):
        return self.values


def result(path, rows):
    """The fields of an Ultralytics `Results`."""
    return SimpleNamespace(
        path=path, orig_shape=(48, 64), names={0: "x", 1: "car"}, boxes=SimpleNamespace(data=Tensor(rows))
    )


def test_ultralytics_results():
    found = detect([result("/d/b.jpg", np.insert(ROW, 4, 9, axis=1)), result("/d/a.jpg", ROW[:0])], wanted=["track_id"])
    assert_one_car_in_b(found)
    assert found.attributes["track_id"].numbers().tolist() == [9]
    video = [result("clip.mp4", ROW[:0]), result("clip.mp4", ROW)]
    with refused("--detections-frame-key position"):
        detect(video)
    assert_one_car_in_b(detect(dict(enumerate(video, 1))))


def test_supervision_detections():
    sv = pytest.importorskip("supervision")
    plain = {"xyxy": ROW[:, :4], "confidence": ROW[:, 4], "class_id": np.array([1])}
    rich = sv.Detections(**plain, tracker_id=np.array([3]), data={"class_name": np.array(["car"]), "range": np.ones(1)})
    found = detect({"a.jpg": sv.Detections.empty(), "b.jpg": rich}, wanted=["track_id", "range"])
    assert_one_car_in_b(found)
    assert set(found.attributes) == {"track_id", "range"}
    numbered = {"a": sv.Detections.empty(), "b": sv.Detections(**plain)}
    with refused("--detections-first-class-id 0"):
        detect(numbered)
    assert_one_car_in_b(detect(numbered, Reading(first_class_id=0)))
    assert not len(detect(dict.fromkeys("ab", sv.Detections.empty())))
    labels = sources.read_labels(numbered, Reading(class_names=["person", "car"], first_class_id=0))
    assert (len(labels.frames), labels.objects.category.tolist()) == (2, [1])


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_data_frames(library):
    module = pytest.importorskip(library)
    columns = {"image_id": [2], "category_id": [2], "bbox": [[1, 2, 10, 20]], "score": [0.5]}
    assert_one_car_in_b(detect(getattr(module, "DataFrame", pa.table)(columns)))


def test_a_package_records_the_class_names_and_no_path(write):
    files = {"p.yaml": protocol(other_classes="out-of-scope"), "set.json": SET, "run/a.txt": "0 0.9 0 0 10 10"}
    folder = write(files | {"model.names": "person\ncar\n"})
    paths = {"test-set": "set.json", "detections": "run", "detections-class-names": "model.names", "output": "out"}
    declared = ["--detections-columns", TEXT.columns, "--detections-box-units", "pixels", "--results-only"]
    with pytest.raises(SystemExit) as end:
        main(["run", str(folder / "p.yaml"), *declared, *(f"--{key}={folder / name}" for key, name in paths.items())])
    text = (folder / "out/results.json").read_text()
    assert not end.value.code
    assert json.loads(text)["detections"]["declared"]["detections.class_names"] == '["person","car"]'
    assert str(folder) not in text


def test_coco_json_imports_no_other_reader(write):
    folder = write({"l.json": SET, "d.json": [detection(1)]})
    script = (
        "import sys; from passline.formats.sources import *; read_labels('l.json', Reading()); "
        "read_detections('d.json', Reading()); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], cwd=folder, capture_output=True, text=True, check=True
    ).stdout
    heavy = {"PIL", "yaml", "numba", "python_calamine", "pyarrow.parquet", "xml.etree", "passline.formats.table"}
    assert not heavy & set(loaded.split())
