"""`read_records` against the standard json module, in blocks so small that every kind of cut happens."""

import gzip
import io
import json
import math
import os
import random
import subprocess
import sys
from typing import Any

import msgspec
import numpy as np
import pytest

from passline.base.compiled import side_by_side
from passline.base.errors import Refusal
from passline.formats import json_blocks, json_helpers, json_records
from passline.formats.json_documents import Document
from passline.formats.json_records import Box, Shape, read_records

SHAPE = Shape({"id": Any, "bbox": Box, "score": float}, "Mend it.", skipped=("outline",))
TEXTS = ("plain", 'a}, {"id": 3}, {b', "}  ,{", "é漢😀", 'quote " and \\', "]")


def locate(row):
    return f"record {row + 1}"


def make_records(seed, count=300):
    """Each oddity starts at a row of its own, so that it comes late, after blocks that did not have it."""
    rng = random.Random(seed)
    begins = {name: rng.randrange(2 * count) for name in ("huge", "text", "gaps", "nan", "nested", "late", "outline")}
    records = []
    for row in range(count):
        odd = {name for name, first in begins.items() if row >= first and rng.random() < 0.1}
        record = {
            "id": 2**53 + 2 * row + 1 if "huge" in odd else row,
            "bbox": [rng.choice((rng.randrange(99), rng.uniform(-9, 2000), 1e-7)) for _ in range(4)],
            "score": rng.random(),
            "name": rng.choice(("", "a\0b")) if "text" in odd else rng.choice(TEXTS),
            "range": math.nan if "nan" in odd else row + 0.5,
        }
        if "gaps" in odd:
            del record["range"]
        extras = {
            "text": rng.choice(TEXTS),
            "nested": {"depth": row, "word": rng.choice(TEXTS)},
            "late": row,
            "outline": [{"id": 1}, {"id": 2}, {"x": [{}, {}]}],
        }
        record |= {name: value for name, value in extras.items() if name in odd}
        records.append(dict(rng.sample(list(record.items()), len(record))))
    return records


def spell(records, seed):
    style = random.Random(seed).choice(({}, {"indent": 2}, {"separators": (",", ":")}, {"ensure_ascii": False}))
    return json.dumps(records, **style).encode()


def expected_columns(content):
    records = json.loads(content, parse_constant=lambda name: None)
    for record in records:
        record.pop("outline", None)
        if "nested" in record:
            record |= {f"nested.{name}": value for name, value in record.pop("nested").items()}
    return {name: [own.get(name) for own in records] for name in {name for own in records for name in own}}


def plain(columns):
    lists = {name: own.tolist() if isinstance(own, np.ndarray) else own.to_pylist() for name, own in columns.items()}
    return {name: own for name, own in lists.items() if any(value is not None for value in own)}


def outcome(stream, shape=SHAPE):
    try:
        return plain(read_records(stream, shape, locate))
    except Refusal as refusal:
        return str(refusal)


@pytest.fixture
def helpers(monkeypatch):
    """Two helpers even for a small file. Gives the blocks that they offered."""
    monkeypatch.setenv("PASSLINE_THREADS", "2")
    monkeypatch.setattr(json_records, "BLOCK_BYTES", 1500)
    monkeypatch.setattr(json_helpers, "LEAST_BYTES_EACH", 1)
    offered, offers = [], json_helpers.Helpers.offers

    def watched(*arguments):
        for offer in offers(*arguments):
            offered.extend([offer] if offer else [])
            yield offer

    monkeypatch.setattr(json_helpers.Helpers, "offers", watched)
    return offered


@pytest.fixture
def on_disk(tmp_path):
    def read(content):
        (tmp_path / "records.json").write_bytes(content)
        with (tmp_path / "records.json").open("rb") as stream:
            return outcome(stream)

    return read


@pytest.mark.parametrize("block_bytes", [7, 150, 1000, 1 << 20])
@pytest.mark.parametrize("seed", range(12))
def test_columns_are_those_of_the_json_module(monkeypatch, seed, block_bytes):
    monkeypatch.setattr(json_records, "BLOCK_BYTES", block_bytes)
    content = spell(make_records(seed), seed)
    assert outcome(io.BytesIO(content)) == expected_columns(content)


@pytest.mark.parametrize("piece_bytes", [30, 400])
@pytest.mark.parametrize("seed", range(12))
def test_a_block_is_the_same_in_pieces(monkeypatch, seed, piece_bytes):
    monkeypatch.setattr(json_records, "BLOCK_BYTES", 3000)
    monkeypatch.setattr(json_blocks, "PIECE_BYTES", piece_bytes)
    numbers = [{"id": at, "bbox": [at, 2, 3, 4], "score": at / 7} for at in range(300)]
    for content in (spell(make_records(seed), seed), spell(numbers, seed)):
        assert outcome(io.BytesIO(content)) == expected_columns(content)


@pytest.mark.parametrize("seed", range(6))
def test_helpers_change_no_column(helpers, on_disk, seed):
    content = spell(make_records(seed), seed)
    assert on_disk(content) == expected_columns(content)
    assert helpers


@pytest.mark.parametrize("row", [0, 14, 15, 170, 299])
@pytest.mark.parametrize(
    "fault", [{"score": math.nan}, {"score": "high"}, {"bbox": [1, 2, 3]}, {"bbox": [1, 2, 3, math.inf]}]
)
def test_a_bad_record_is_refused_by_number_with_or_without_helpers(helpers, on_disk, row, fault):
    records = [{"id": at, "bbox": [1, 2, 3, 4], "score": 0.5} for at in range(300)]
    records[row] |= fault
    content = json.dumps(records).encode()
    message = on_disk(content)
    assert message.startswith(f"record {row + 1}: {next(iter(fault))}")
    assert message == outcome(io.BytesIO(content))


@pytest.mark.parametrize("block_bytes", [40, 1 << 20])
def test_a_file_cut_short_anywhere_is_refused(monkeypatch, block_bytes):
    monkeypatch.setattr(json_records, "BLOCK_BYTES", block_bytes)
    records = [{"id": at, "score": 1, "text": text, "bbox": [1, 2, 3, 4]} for at, text in enumerate(TEXTS)]
    content = json.dumps(records, ensure_ascii=False).encode()
    for length in range(len(content)):
        assert "not whole, valid JSON" in outcome(io.BytesIO(content[:length])), length


@pytest.mark.parametrize("block_bytes", [40, 1 << 20])
@pytest.mark.parametrize("damage", [(b"}, {", b"} {"), (b"}, {", b"},, {"), (b"}, {", b"}][{"), (b"plain", b"\xff")])
def test_damage_in_the_middle_is_refused(monkeypatch, block_bytes, damage):
    monkeypatch.setattr(json_blocks, "PIECE_BYTES", 150)
    monkeypatch.setattr(json_records, "_FIRST_BLOCK_BYTES", 100)
    monkeypatch.setattr(json_records, "BLOCK_BYTES", block_bytes)
    half = json.dumps([{"id": 1, "score": 1, "bbox": [1, 2, 3, 4], "text": "plain"}] * 9).encode()
    assert "not whole, valid JSON" in outcome(io.BytesIO(half[:-1] + b", " + half[1:].replace(*damage, 1)))


def test_an_empty_array_has_empty_columns():
    columns = read_records(io.BytesIO(b"\xef\xbb\xbf [ ]\n"), SHAPE, locate)
    assert (len(columns["id"]), columns["bbox"].shape, columns["score"].shape) == (0, (0, 4), (0,))


@pytest.mark.parametrize("count", [15, 16, 65_535, 65_536])
def test_blocks_of_every_length_class_are_read_in_place(monkeypatch, count):
    monkeypatch.setattr(json_records, "BLOCK_BYTES", 1 << 24)
    monkeypatch.setattr(json_records, "_FIRST_BLOCK_BYTES", 1 << 24)
    content = msgspec.json.encode([{"score": at} for at in range(count)])
    assert outcome(io.BytesIO(content), Shape({"score": float}, "")) == {"score": list(range(count))}


def test_only_wanted_fields_are_kept_in_any_letter_case():
    content = json.dumps([{"id": 1, "Light": "day", "other": 2}]).encode()
    assert outcome(io.BytesIO(content), Shape({"id": Any}, "", ["light"])) == {"id": [1], "Light": ["day"]}


def test_an_endless_record_is_refused(monkeypatch):
    monkeypatch.setattr(json_records, "BLOCK_BYTES", 100)
    monkeypatch.setattr(json_records, "LARGEST_RECORD_BYTES", 10_000)
    stream = io.BytesIO(b'[{"id": "' + b"x" * 100_000)
    assert "not whole, valid JSON" in outcome(stream)
    assert stream.tell() < 11_000


@pytest.mark.parametrize("program", ["pass", "import sys; sys.stdout.write('Welcome to this Python!')"])
def test_helpers_that_fail_cost_only_time(helpers, on_disk, monkeypatch, program):
    monkeypatch.setattr(json_helpers, "_PROGRAM", program)
    content = spell(make_records(1), 1)
    assert on_disk(content) == expected_columns(content)
    assert not helpers


def test_two_files_share_helpers_that_end_even_after_a_refusal(helpers, tmp_path, monkeypatch):
    started, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1])
    good, bad = spell(make_records(4), 4), spell(make_records(5), 5).replace(b'"id": 150', b'"id": ?')[:-9]
    (tmp_path / "good").write_bytes(good)
    (tmp_path / "bad").write_bytes(bad)
    with (tmp_path / "good").open("rb") as one, (tmp_path / "bad").open("rb") as other, json_helpers.sharing_helpers():
        both = side_by_side(lambda: outcome(one), lambda: outcome(other))
    assert both == (expected_columns(good), outcome(io.BytesIO(bad)))
    assert helpers
    assert [own.returncode is not None for own in started] == [True, True]


@pytest.mark.skipif(os.name == "nt", reason="An open file cannot be replaced there.")
@pytest.mark.parametrize("is_replaced", [True, False])
def test_helpers_read_nothing_but_the_file_that_was_opened(helpers, tmp_path, is_replaced):
    content, path = json.dumps([{"id": 1, "bbox": [1, 2, 3, 4], "score": 0.5}] * 300).encode(), tmp_path / "records"
    path.write_bytes(content)
    with path.open("rb") as stream:
        path.unlink()
        if is_replaced:
            path.write_bytes(content.replace(b"0.5", b"0.9"))
        assert outcome(stream) == expected_columns(content)


def test_a_compressed_stream_is_not_taken_for_its_file(helpers, tmp_path):
    content = spell(make_records(2), 2)
    (tmp_path / "records.gz").write_bytes(gzip.compress(content))
    with gzip.open(tmp_path / "records.gz") as stream:
        assert outcome(stream) == expected_columns(content)


@pytest.mark.parametrize("is_file", [True, False])
def test_the_arrays_of_a_document_are_read_where_they_lie(helpers, tmp_path, is_file):
    first, second = spell(make_records(3), 3), spell([{"id": 1, "bbox": [0] * 4, "score": 0}] * 200, 4)
    first = first.replace(b"NaN", b"null")
    content = b'\xef\xbb\xbf{"first": ' + first + b', "second": ' + second + b"}"
    (tmp_path / "document.json").write_bytes(content)
    with (tmp_path / "document.json").open("rb") if is_file else io.BytesIO(content) as stream:
        document = Document(stream)
        members = msgspec.json.decode(document.content, type=dict[str, msgspec.Raw])
        assert outcome(document.stretch(members["second"])) == expected_columns(second)
        assert outcome(document.stretch(members["first"])) == expected_columns(first)
    assert bool(helpers) == is_file


def test_a_script_with_no_main_guard_runs_once(tmp_path):
    (tmp_path / "records.json").write_text(json.dumps([{"score": 0.5}] * 200_000))
    (tmp_path / "script.py").write_text(
        "import os\n"
        "from passline.formats import json_helpers, json_records as records\n"
        "os.environ['PASSLINE_THREADS'], json_helpers.LEAST_BYTES_EACH = '2', 1\n"
        "shape = records.Shape({'score': float}, '')\n"
        "print(records.read_records(open('records.json', 'rb'), shape, str)['score'].sum())"
    )
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("100000.0\n", "")
