"""Past each stated limit the command refuses, and it gets there within a cap on memory and processor time."""

import gzip
import io
import json
import struct
import tarfile
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lifecycle.capped import capped, on_linux
from support import clause, coco, detection, label, protocol, save

pytestmark = on_linux

GIB = 1 << 30
CAPS = {"DATA": GIB, "CPU": 60}
"""The time allows for compiling the kernels."""
CHECK, FREEZE = ("check", "FILE"), ("freeze", "-o", "out", "FILE")
RUN = ("run", "rules.yaml", "--test-set", "labels.json", "--results-only", "-o", "out")
DETECTIONS, BUILD = (*RUN, "--detections", "FILE"), (*RUN, "--detections", "found.json", "--build", "FILE")
REQUIREMENTS = ("import-requirements", "FILE")
VOC = "<annotation><filename>a.jpg</filename><object><name>person</name>{}</object></annotation>"


def text(make):
    return lambda path: path.write_text(make())


def huge(start=b""):
    """8 GiB that take no room on the disk."""

    def write(path):
        with path.open("wb") as file:
            file.write(start)
            file.truncate(8 * GIB)

    return write


def doubling_aliases():
    return "a0: &a0 [x, x]\n" + "".join(f"a{at}: &a{at} [*a{at - 1}, *a{at - 1}]\n" for at in range(1, 28))


def doubling_entities(body):
    entities = "".join(f'<!ENTITY e{at} "&e{at - 1};&e{at - 1};">' for at in range(1, 40))
    return f'<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e0 "x">{entities}]>{body}'


def one_long_text_repeated():
    return protocol().decode() + f"scope: [&long {'x ' * 400_000}, {'*long, ' * 50_000}]\n"


def many_cells():
    strata = {group: {str(at): {f"frame.{group}": at} for at in range(100)} for group in "abcde"}
    return protocol(clause(for_each=list(strata)), strata=strata).decode()


def many_requirements():
    chain = {f"R{at}": {"text": "x", "derived_from": f"R{at + 1}"} for at in range(1, 2001)}
    return protocol(requirements=chain | {"R2001": {"text": "x"}}).decode()


def zip_that_states(size, name):
    """The limit is judged by the directory, and zipfile unpacks no more than that states."""

    def write(path):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, "0")
            archive.getinfo(name).file_size = size

    return write


def long_gzip(path):
    path.write_bytes(gzip.compress(bytes(GIB >> 6)) * 3 * 64)


def long_tar(path):
    member = tarfile.TarInfo("labels.json")
    member.size = 3 * GIB
    huge(member.tobuf())(path)


def stray_cell(path):
    book = openpyxl.Workbook()
    book.active.append(["frame", "class", "x1", "y1", "x2", "y2"])
    book.active["XFD1048576"] = "x"
    book.save(path)


def long_parquet(path):
    """One row, under a footer that states 2**31 of them."""
    pq.write_table(pa.table({"frame": [1] * 12_345}), stream := io.BytesIO())
    content = stream.getvalue()
    start = len(content) - 8 - struct.unpack("<I", content[-8:-4])[0]
    footer = content[start:-8].replace(b"\x16\xf2\xc0\x01", b"\x16\x80\x80\x80\x80\x10")
    path.write_bytes(content[:start] + footer + struct.pack("<I", len(footer)) + b"PAR1")


def long_scene():
    return json.dumps({"openlabel": {"frame_intervals": [{"frame_start": 0, "frame_end": 10**12}], "objects": {}}})


def long_video():
    task = "<meta><task><start_frame>0</start_frame><stop_frame>999999999</stop_frame></task></meta>"
    return f'<annotations><version>1.1</version>{task}<track id="1" label="person"></track></annotations>'


CASES = {
    "aliases.yaml": (text(doubling_aliases), CHECK, "100,000"),
    "padded-aliases.yaml": (text(lambda: doubling_aliases() + "#" * (30 << 20)), BUILD, "100,000"),
    "long-alias.yaml": (text(one_long_text_repeated), CHECK, "line"),
    "nested.yaml": (text(lambda: "a: " + "[" * 1_000_000), CHECK, "30 levels"),
    "cells.yaml": (text(many_cells), CHECK, "the limit is 10,000"),
    "requirements.yaml": (text(many_requirements), CHECK, "over 2,000"),
    "protocol.yaml": (huge(), CHECK, "over 2 MB"),
    "agreement.pdf": (huge(b"%PDF-1.7\n"), CHECK, "over 128 MB"),
    "build.yaml": (huge(), BUILD, "over 64 MB"),
    "report.pdf": (huge(b"%PDF-1.7\n"), ("verify", "FILE"), "over 128 MB"),
    "attempts.log": (huge(), (*RUN, "--detections", "found.json", "--log", "FILE"), "over 16 MB"),
    "classes.txt": (huge(), ("freeze", "labels.json", "-o", "out", "--labels-class-names", "FILE"), "over 4 MiB"),
    "labels.zip": (zip_that_states(3 * GIB, "labels.json"), FREEZE, "over 2 GiB"),
    "labels.json.gz": (long_gzip, FREEZE, "over 2 GiB"),
    "labels.tar": (long_tar, FREEZE, "over 2 GiB"),
    "entities.xml": (text(lambda: doubling_entities(VOC.format("&e39;"))), FREEZE, "DOCTYPE"),
    "entities.reqif": (text(lambda: doubling_entities("<REQ-IF>&e39;</REQ-IF>")), REQUIREMENTS, "entity"),
    "export.reqifz": (zip_that_states(GIB, "a.reqif"), REQUIREMENTS, "over 100 MB"),
    "long.xml": (huge(VOC.format("").encode()), FREEZE, "over 2 GiB"),
    "tags.xml": (text(lambda: VOC.format("".join(f"<t{at}/>" for at in range(200_000)))), FREEZE, "over 1,000"),
    "video.xml": (text(long_video), FREEZE, "the limit is 5,000,000"),
    "scene.json": (text(long_scene), FREEZE, "over 1,000,000"),
    "nested.json": (text(lambda: '[{"image_id": 1, "a": ' + "[" * 1_000_000), DETECTIONS, "nest"),
    "fields.json": (
        text(lambda: json.dumps(coco(1, [label(1, **{f"f{at}": 1}) for at in range(20_000)]))),
        FREEZE,
        "over 1,000",
    ),
    "crowded.json": (text(lambda: json.dumps(coco(1, [label(1)] * 50_001))), FREEZE, "the limit is 50,000"),
    "wide.csv": (text(lambda: ",".join(f"c{at}" for at in range(5_000)) + "\n"), FREEZE, "over 1,000 columns"),
    "packed.xlsx": (zip_that_states(2 * GIB, "xl/worksheets/sheet1.xml"), FREEZE, "over 1 GiB"),
    "stray.xlsx": (stray_cell, FREEZE, "over 50,000,000 cells"),
    "long.parquet": (long_parquet, FREEZE, "over 2,000,000,000 cells"),
}


@pytest.mark.parametrize("name", CASES)
def test_a_file_past_a_limit(tmp_path, name):
    write, arguments, limit = CASES[name]
    save(tmp_path, rules=protocol(), labels=coco(1, [label(1)]), found=[detection(1)])
    write(tmp_path / name)
    # What unpacks from a gzip file is held in memory, up to the limit.
    caps = CAPS | {"DATA": 3 * GIB} if name.endswith(".gz") else CAPS
    done = capped(tmp_path, caps, *(name if own == "FILE" else own for own in arguments))
    (tmp_path / name).unlink()
    assert (done.code, name in done.err, limit in done.err) == (2, True, True), done.err
    assert not (tmp_path / "out").exists()


def test_boxes_that_all_touch(tmp_path):
    rules = protocol(configuration={"min_score": 0, "nms_iou": 0.5, "max_detections": 50_000})
    save(tmp_path, rules=rules, labels=coco(1, [label(1)] * 20_000), found=[detection(1)] * 20_000)
    done = capped(tmp_path, CAPS, *RUN, "--detections", "found.json")
    assert (done.code, "Over 50,000,000 pairs" in done.err) == (2, True), done.err
