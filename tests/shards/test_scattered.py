"""Files that each have rows of nearly every shard."""

import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import pytest
from shards.splitting import in_shards, write_parts
from support import clause, coco, detection, label, protocol, refused, run

from passline.formats.parts import Part

FRAMES = range(1, 121)
LABELS = coco(120, [label(at) for at in FRAMES])
FOUND = [detection(at, score=0.9 - turn / 20) for turn in range(6) for at in FRAMES]
RULES = protocol(clause("precision", at_least="90%"))


def scattered(tmp_path, rows=FOUND):
    return write_parts(tmp_path / "d", rows, lambda at, row: at % 29)


def test_a_file_is_read_twice_however_many_shards_and_passes_there_are(monkeypatch, tmp_path):
    folder = scattered(tmp_path)
    whole, reads, read = run(RULES, LABELS, folder), Counter(), Part.read
    monkeypatch.setattr(Part, "read", lambda part, **how: reads.update([part.name]) or read(part, **how))
    with in_shards(monkeypatch) as shards:
        assert run(RULES, LABELS, folder, output=tmp_path / "package").to_json() == whole.to_json()
    assert whole.clauses[0].cells[0].ratio == (120, 720)
    assert len(shards) > 1 and shards[0] > 10 and set(reads.values()) == {2}


@pytest.mark.parametrize(
    ("wrong", "words"), [({"score": 55.0}, "outside 0 to 1"), ({"bbox": [0, 0, -1, 5]}, "negative")]
)
def test_a_bad_row_is_named_by_its_file_and_number(monkeypatch, tmp_path, wrong, words):
    rows = [own | wrong if at == 29 * 20 + 7 else own for at, own in enumerate(FOUND)]
    with in_shards(monkeypatch), refused("part-7.parquet, row 21", words):
        run(RULES, LABELS, scattered(tmp_path, rows))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no device that is always full")
def test_no_room_for_them_in_the_temporary_folder(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "TemporaryFile", partial(Path("/dev/full").open, "w+b"))
    with in_shards(monkeypatch), refused(tempfile.gettempdir(), "No space left", "TMPDIR"):
        run(RULES, LABELS, scattered(tmp_path), output=tmp_path / "out")
    assert [own.name for own in tmp_path.iterdir()] == ["d"]


def test_files_in_frame_order_need_no_temporary_file(monkeypatch, tmp_path):
    monkeypatch.delattr(tempfile, "TemporaryFile")
    folder = write_parts(tmp_path / "d", sorted(FOUND, key=lambda row: row["image_id"]), lambda at, row: at // 25)
    with in_shards(monkeypatch):
        assert run(RULES, LABELS, folder).clauses[0].cells[0].ratio == (120, 720)
