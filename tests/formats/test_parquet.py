"""A Parquet file is read in batches, and only as far as needed. The same table in memory is read whole."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import refused

from passline.formats import sources, table_files
from passline.tables.records import Reading

BOXES = [[at, 2.0, 3.0, 4.0] for at in range(5)]
COCO = {"image_id": [7, 7, 3, 7, 5], "category_id": [1, 2, 1, 1, 2], "bbox": BOXES, "score": [0.5] * 5}
SPARE = {"Depth": [1.0, float("nan"), 3.0, None, 5.0], "note": list("abcde"), "mask": [[1], [], [2, 3], None, [4]]}
CORNERS = {"Label": ["car"] * 5, "Conf": [0.5] * 5, "X min": [1] * 5, "y1": [1] * 5, "xbr": [4] * 5, "Bottom": [4] * 5}


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setattr(table_files, "LISTS_AT_ONCE", 2)

    def save(table, name="t.parquet"):
        pq.write_table(pa.table(table), tmp_path / name, row_group_size=3)
        return tmp_path / name

    return save


def content_of(records):
    attributes = records.attributes | {f"frame.{name}": own for name, own in records.listing.attributes.items()}
    columns = {name: own.to_arrow() for name, own in attributes.items()}
    columns |= {"frame": records.frame, "class": records.category, "listed": records.listing.frames}
    return {name: own.to_pylist() for name, own in columns.items()}, records.box.tolist(), records.score.tolist()


@pytest.mark.parametrize("wanted", [(), ("depth", "track_id", "more.wet")])
@pytest.mark.parametrize(
    ("table", "columns"),
    [
        (COCO | SPARE, None),
        (COCO | {"bbox": pa.array(BOXES, pa.list_(pa.float32(), 4)), "Clip Name": list("aabac")}, None),
        (COCO | {"bbox": list(map(str, BOXES)), "frame.lux": [1, 1, 2, 1, 3], "img_width": [9] * 5}, None),
        (COCO | {"more": [{"wet": at} for at in range(5)], "more.dry": [1] * 5}, None),
        (CORNERS | {"context_name": list("aabbb"), "frame_timestamp_micros": [1] * 5, "id": list("vwxyz")}, None),
        (CORNERS | {"name": list("aabbb"), "timestamp": [1] * 5, "category": ["car"] * 5}, None),
        (CORNERS | SPARE, "frame=note"),
    ],
)
def test_a_file_gives_what_the_table_in_memory_gives(saved, table, columns, wanted):
    reading = Reading(box_units="pixels", columns=columns)
    from_file, from_memory = (sources.read_detections(own, reading, wanted) for own in (saved(table), pa.table(table)))
    assert content_of(from_file) == content_of(from_memory)


def test_frames_are_listed_where_they_first_stand(saved):
    records = sources.read_detections(saved(COCO), Reading())
    assert (records.listing.frames.to_pylist(), records.box.tolist()) == ([7, 3, 5], BOXES)
    assert records.listing.locate(2).endswith("row 5")


@pytest.mark.parametrize("box", [None, [1.0, None, 3.0, 4.0]])
def test_a_gap_in_a_late_batch_is_located(saved, box):
    with refused("row 4", "missing"):
        sources.read_detections(saved(COCO | {"bbox": [*BOXES[:3], box, BOXES[4]]}), Reading())


@pytest.mark.parametrize("more", [{}, {"mask": SPARE["mask"]}])
def test_a_refusal_names_columns_that_were_not_read(saved, more):
    with refused("no column is known", "picture"):
        sources.read_detections(saved({"picture": list("abcde")} | more), Reading())


def test_shards_may_be_empty_and_a_fault_names_its_own(saved, tmp_path):
    whole = pa.table(COCO | SPARE)
    saved(whole, "a.parquet")
    assert not len(sources.read_detections(saved(whole[:0], "b.parquet"), Reading()).frame)
    saved(whole[:2], "c.parquet")
    assert sources.read_detections(tmp_path, Reading()).box.tolist() == BOXES + BOXES[:2]
    saved(COCO | SPARE | {"score": [0.5, None, 0.5, 0.5, 0.5]}, "d.parquet")
    with refused("d.parquet, row 2", "score"):
        sources.read_detections(tmp_path, Reading())
