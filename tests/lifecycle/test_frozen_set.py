import io
import json
import random
import zipfile
from copy import deepcopy

import pytest
from support import B, coco, detection, label, protocol, random_scene, refused, run, save

from passline import api

LABELS = coco(
    [{"file_name": "a.jpg", "light": "day"}, {"file_name": "b.jpg", "light": "night", "speed": 12.5}],
    [label(1, occluded=True), label(1, B, 2), label(2, note="ü")],
    ("person", "car"),
)


@pytest.fixture
def digest_of(tmp_path):
    names = iter(range(100))
    return lambda labels, **options: api.freeze(labels, output=tmp_path / f"set{next(names)}", **options).digest


def test_the_digest_never_changes_between_releases(digest_of):
    assert digest_of(LABELS) == "sha256:dc20d51c04b193ae53722f212e7bd944427e032564765a1925a6e50491e0b07f"


def test_the_digest_is_of_content(digest_of, tmp_path):
    other = {key: [dict(reversed(own.items())) for own in reversed(rows)] for key, rows in reversed(LABELS.items())}
    other["annotations"].sort(key=lambda own: (-own["image_id"], own["id"]))
    other["annotations"][0]["bbox"] = [0.0, -0.0, 10.0, 1e1]
    (tmp_path / "other.json").write_text(json.dumps(other | {"info": {"year": 1}}, indent=4))
    assert digest_of(tmp_path / "other.json") == digest_of(LABELS) == digest_of(tmp_path / "set0")


def test_attributes_from_a_table_are_the_same_content(digest_of, tmp_path):
    bare = LABELS | {"images": [{"id": 1, "file_name": "a.jpg"}, {"id": 2, "file_name": "b.jpg"}]}
    (tmp_path / "frames.csv").write_text("Conditions\n\nFile_Name;Light;Speed\nb.jpg;night;12,5\n\na.jpg;day;\n")
    assert digest_of(bare, frames=tmp_path / "frames.csv") == digest_of(LABELS)


@pytest.mark.parametrize(
    "change",
    [
        lambda own: own["images"][0].update(light="dusk"),
        lambda own: own["images"][0].update(speed=0),
        lambda own: own["images"].append({"id": 3}),
        lambda own: own["annotations"].pop(),
        lambda own: own["annotations"].insert(0, own["annotations"].pop(1)),
        lambda own: own["annotations"][0].update(bbox=[0, 0, 10, 10.000001]),
        lambda own: own["annotations"][0].update(iscrowd=1),
        lambda own: own["annotations"][0].update(occluded=False),
        lambda own: own["annotations"][0].update(category_id=2),
        lambda own: own["annotations"][2].update(image_id=1),
        lambda own: own["categories"][1].update(name="van"),
    ],
)
def test_any_change_of_content_changes_the_digest(digest_of, change):
    changed = deepcopy(LABELS)
    change(changed)
    assert digest_of(changed) != digest_of(LABELS)


def test_the_digest_covers_frozen_images(digest_of, tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"one")
    with refused("no image", "b.jpg"):
        digest_of(LABELS, images=tmp_path)
    (tmp_path / "b.jpg").write_bytes(b"two")
    before = digest_of(LABELS, images=tmp_path)
    (tmp_path / "b.jpg").write_bytes(b"three")
    assert len({before, digest_of(LABELS, images=tmp_path), digest_of(LABELS)}) == 3


def test_a_frozen_set_gives_the_same_results(tmp_path):
    labels, detections = random_scene(random.Random(1))
    api.freeze(labels, output=tmp_path / "set")
    rules = protocol(other_classes="out-of-scope", unit="frame.clip")
    assert run(rules, tmp_path / "set", detections).to_json() == run(rules, labels, detections).to_json()


def test_a_set_with_no_labels_can_be_frozen(tmp_path):
    api.freeze(coco(2, []), output=tmp_path / "set")
    assert run(protocol(), tmp_path / "set", [detection(1)]).verdict == "INCONCLUSIVE"


def test_opening_a_set_checks_it(tmp_path):
    api.freeze(LABELS, output=tmp_path / "set")
    api.freeze(LABELS | {"annotations": LABELS["annotations"][:1]}, output=tmp_path / "easier")
    forged = io.BytesIO()
    with zipfile.ZipFile(forged, "w") as archive:
        for name, source in (("manifest.json", "set"), ("frames.parquet", "set"), ("objects.parquet", "easier")):
            archive.writestr(name, zipfile.ZipFile(tmp_path / source).read(name))
    (tmp_path / "forged").write_bytes(forged.getvalue())
    with refused("changed after it was frozen"):
        api.init(tmp_path / "forged")


def test_a_damaged_set_is_refused_or_whole(tmp_path):
    digest = api.freeze(LABELS, output=tmp_path / "set").digest
    content, chance, refusals = (tmp_path / "set").read_bytes(), random.Random(0), 0
    for trial in range(150):
        damaged = bytearray(content if trial % 5 else content[: chance.randrange(1, len(content))])
        damaged[chance.randrange(len(damaged))] ^= 1 << chance.randrange(8)
        (tmp_path / "damaged").write_bytes(damaged)
        try:
            assert api.check(protocol(other_classes="out-of-scope"), tmp_path / "damaged").test_set.digest == digest
        except api.Refusal:
            refusals += 1
    assert refusals > 100


def test_freeze_replaces_no_other_file(tmp_path):
    (labels,) = save(tmp_path, labels=LABELS)
    with refused("also an input"):
        api.freeze(labels, output=labels)
    api.freeze(labels, output=tmp_path / "set")
    api.freeze(labels, output=tmp_path / "set")
    with refused("is not this set"):
        api.freeze(coco(1, [label(1)]), output=tmp_path / "set")


def test_a_label_with_no_area_is_flagged(tmp_path):
    assert "1 label with no area" in api.freeze(coco(1, [label(1, [5, 5, 0, 0])]), output=tmp_path / "set").notes[0]


def test_the_images_give_yolo_labels_their_sizes_and_background_frames(tmp_path):
    from PIL import Image

    for folder in ("boxes", "pictures"):
        (tmp_path / folder).mkdir()
    (tmp_path / "boxes" / "classes.txt").write_text("person\n")
    for shade, name in enumerate("abc"):
        Image.new("L", (40, 20), shade).save(tmp_path / "pictures" / f"{name}.png")
    for name in "ab":
        (tmp_path / "boxes" / f"{name}.txt").write_text("0 0.5 0.5 0.25 0.5\n")
    assert api.freeze(tmp_path / "boxes", images=tmp_path / "pictures", output=tmp_path / "set").frames == 3
    assert run(protocol(), tmp_path / "set", [detection("a", [15, 5, 10, 10], category="person")]).verdict == "PASS"
