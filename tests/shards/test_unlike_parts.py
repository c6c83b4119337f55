"""Files that differ from each other. What one of them means can depend on the rest."""

import csv
import json

import pyarrow.parquet as pq
import pytest
from automotive import scenes
from shards.splitting import in_shards
from support import B, clause, coco, detection, label, protocol, refused, run

from passline import api

FRAMES, EARLY, LATE = range(1, 61), range(1, 31), range(31, 61)
LABELS = coco(60, [label(at, kind="adult") for at in FRAMES])
PIXELS = {"detections_as": api.Reading(box_units="pixels")}


def plain(frames, left=0, **more):
    box = {"left": left, "top": 0, "right": left + 10, "bottom": 10}
    return [{"frame": at, "class": "person", **box, "score": 0.9} | more for at in frames]


def folder_of(tmp_path, ending, *parts):
    """A part is its rows, or its text."""
    (folder := tmp_path / "détections du jour").mkdir()
    for number, rows in enumerate(parts):
        path = folder / f"part-{number}.{ending}"
        if isinstance(rows, str):
            path.write_text(rows)
        elif ending == "parquet":
            pq.write_table(scenes.table(rows), path)
        elif ending == "csv":
            with path.open("w", newline="") as file:
                csv.writer(file).writerows([rows[0].keys(), *(own.values() for own in rows)])
        else:
            path.write_text(json.dumps(rows) if ending == "json" else "\n".join(map(json.dumps, rows)))
    return folder


@pytest.fixture
def alike(monkeypatch):
    """Gives the first cell."""

    def evaluate(rules, labels, folder, **options):
        whole = run(rules, labels, folder, **options)
        with in_shards(monkeypatch) as shards:
            assert run(rules, labels, folder, **options).to_json() == whole.to_json()
        assert shards[0] > 1
        return whole.clauses[0].cells[0]

    return evaluate


@pytest.fixture
def refused_alike(monkeypatch):
    def evaluate(words, *inputs, **options):
        with refused(words):
            run(*inputs, **options)
        with in_shards(monkeypatch), refused(words):
            run(*inputs, **options)

    return evaluate


def precision_without(kind):
    exclusion = {"where": {"object.kind": kind}, "detections": True, "because": "Out of scope."}
    return protocol(clause("precision", at_least="90%"), exclusions=[exclusion])


@pytest.mark.parametrize("ending", ["csv", "parquet", "jsonl"])
@pytest.mark.parametrize("other", ["1.1", "adult"])
def test_text_that_one_file_alone_would_take_for_a_number(alike, tmp_path, ending, other):
    folder = folder_of(
        tmp_path, ending, plain(EARLY, kind=other), plain(LATE, kind="1.10"), plain(LATE, 50, kind="1.10")
    )
    cell = alike(precision_without("1.1"), LABELS, folder, **PIXELS)
    assert (cell.verdict, cell.ratio) == ("FAIL", (60, 90))


def test_numbers_in_one_file_show_that_another_has_no_flags(alike, tmp_path):
    early = [detection(at) for at in EARLY] + [detection(at, B, kind=True) for at in EARLY]
    folder = folder_of(tmp_path, "json", early, [detection(at, kind=2) for at in LATE])
    assert alike(precision_without("yes"), LABELS, folder).ratio == (60, 90)


def test_numbers_in_every_file_stay_numbers(alike, tmp_path):
    folder = folder_of(tmp_path, "csv", plain(EARLY, kind="2"), plain(LATE, kind="2") + plain(LATE, 50, kind="1.10"))
    assert alike(precision_without("1.1"), LABELS, folder, **PIXELS).ratio == (60, 60)


def test_recordings_whose_names_are_one_number(refused_alike, tmp_path):
    folder = folder_of(tmp_path, "csv", plain(FRAMES, video="1.1"), plain(FRAMES, video="1.10"))
    refused_alike("frame.video is '1.10' here", protocol(), LABELS, folder, **PIXELS)
