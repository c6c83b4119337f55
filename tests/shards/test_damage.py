"""A folder of Parquet parts with a slip in one: shards refuse it where one table does, or give the same results."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from shards.splitting import SPLITS, STRATA, in_shards, scene, write_parts
from support import clause, protocol, run

from passline import api

RULES = protocol(
    clause(for_each="light"),
    clause("precision", for_each="lane"),
    strata=STRATA,
    unit="frame.clip",
    other_classes="out-of-scope",
)
NUMBERS = [None, -1, 0, 2, 99, 1.5, 2**52, 1e300, float("nan"), float("inf")]
BOXES = [None, [], [1, 2, 3], [1, 2, 3, 4, 5], [0, 0, -1, 1], [0, None, 1, 1], [0, 0, 1e300, 1], [0, 0, 0, 0]]
OTHER_TYPES = [None, "", "x", "1", True, b"\xff", 1, 0.5, [1], ["a"] * 4, {"a": 1}]
TRIES = 25


def damage_bytes(path, chance):
    content = path.read_bytes()
    start, end = sorted(chance.choices(range(len(content)), k=2))
    changed = content[:start] + chance.randbytes(1) + content[start + 1 :]
    path.write_bytes(chance.choice([*[changed] * 4, content[:start] + content[end:], content[:end], b""]))


def damage_a_value(path, chance):
    columns = pq.read_table(path).to_pydict()
    name = chance.choice(["image_id", "category_id", "score", "bbox"])
    columns[name][chance.randrange(len(columns[name]))] = chance.choice(BOXES if name == "bbox" else NUMBERS)
    pq.write_table(pa.table(columns), path)


def damage_a_column(path, chance):
    table = pq.read_table(path)
    name = chance.choice(table.column_names)
    rest, other = table.drop_columns(name), pa.array([chance.choice(OTHER_TYPES)] * len(table))
    tables = [rest, rest.append_column(name.upper(), table[name]), table.append_column(name, other), table[:0]]
    pq.write_table(chance.choice([*tables, *[rest.append_column(name, other)] * 5]), path)


def outcome(labels, folder):
    try:
        return run(RULES, labels, folder).to_json()
    except api.Refusal as refusal:
        assert str(folder) in str(refusal)
        return None


@pytest.mark.parametrize("damage", [damage_bytes, damage_a_value, damage_a_column])
def test_a_slip_in_one_part(monkeypatch, tmp_path, damage):
    chance = random.Random(damage.__name__)
    labels, detections = scene(chance, 12)
    folder = write_parts(tmp_path / "parts", detections, SPLITS["a frame to each in turn"])
    were_read = set()
    for attempt in range(TRIES):
        path = chance.choice(sorted(folder.iterdir()))
        whole = path.read_bytes()
        damage(path, chance)
        with in_shards(monkeypatch, 15) as shards:
            found = outcome(labels, folder)
        assert found == outcome(labels, folder), attempt
        assert found is None or shards[0] > 1
        were_read.add(found is not None)
        path.write_bytes(whole)
    assert were_read == {True, False}
