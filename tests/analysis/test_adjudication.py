import csv
import random
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import openpyxl
import pytest
from pycocotools import mask
from support import A, B, C, cells, coco, command, counts, detection, label, protocol, random_scene, refused, run

from passline import api
from passline.api.adjudicating import borderline, revise
from passline.api.diffing import diff
from passline.api.inputs import open_labels
from passline.testset.digest import digest_of
from passline.testset.frozen import pack

LABELS = coco(
    6,
    [
        label(frame, box, area=50, occlusion=0.5, pose="=upright")
        for frame, box in ((1, A), (2, A), (3, A), (4, B), (5, A), (6, A))
    ],
    ("person", "@bike"),
)
DETECTIONS = [
    detection(1, [0, 0, 10, 5.5]),  # just matched
    detection(2, [0, 0, 10, 4.5]),  # just missed
    detection(3, A),
    detection(3, [0, 0, 10, 9], 0.8),  # a second box on a label
    detection(3, C, 0.7),  # no label
    detection(3, B, 0.2),  # not confident
    detection(4, B, 0.3),  # so that label is never found
    detection(5, A),
    detection(6, A),
]
ATTRIBUTES = {"object.occlusion": "0,25", "object.pose": "=UPRIGHT"}
RULINGS = {
    "just matched": ("change class", {"Corrected class": "@BIKE"}),
    "just missed": ("correct box", {"Corrected box": "0; 0; 10; 7,5"}),
    "no label": ("add", ATTRIBUTES),
    "never found": ("remove", {}),
}


def make_cases(folder, labels=LABELS, builds=(DETECTIONS,), rules=None, name="cases.xlsx", **options):
    rules = rules or protocol(other_classes="out-of-scope")
    listing = borderline(rules, test_set=labels, detections=builds, output=folder / name, **options)
    header, *rows = openpyxl.load_workbook(folder / name)["Cases"].values
    return listing, [dict(zip(header, row, strict=True)) for row in rows]


def ruled(rows, rulings):
    def one(row):
        choice, further = rulings.get(row["Kind"], (None, {}))
        sides = {name: choice for name in row if name.startswith("Ruling")}
        return row | sides | {"Reason": choice and "=Seen in the image"} | further

    return [one(row) for row in rows]


def apply(folder, rows, labels=LABELS, separator=",", name="new.set"):
    with (folder / "ruled.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([rows[0], *(row.values() for row in rows)])
    return revise(labels, folder / "ruled.csv", output=folder / name)


@pytest.fixture
def rows(tmp_path):
    return make_cases(tmp_path)[1]


def test_each_kind_is_listed_and_nothing_else(rows):
    assert [(row["Kind"], row["Frame"], row["Closeness"], row["Score"]) for row in rows] == [
        ("just matched", "1", "IoU 0.550 (limit 0.5)", 0.9),
        ("just missed", "2", "IoU 0.450 (limit 0.5)", 0.9),
        ("no label", "3", None, 0.7),
        ("never found", "4", "IoU 1.000", 0.3),
    ]


@pytest.mark.parametrize("seed", range(4))
def test_near_cases_have_the_overlap_that_pycocotools_gives(tmp_path, seed):
    labels, detections = random_scene(random.Random(seed), classes=1)
    listing, rows = make_cases(tmp_path, labels, [detections])
    near = [row for row in rows if row["Kind"].startswith("just")]
    assert near
    for row in near:
        boxes = [
            [list(map(float, row[side].split("[")[1].split("]")[0].split(",")))] for side in ("Label", "Detection")
        ]
        overlap = mask.iou(*boxes, [0])[0, 0]
        assert 0.4 - 1e-9 <= overlap <= 0.6 + 1e-9 and (overlap >= 0.5) == (row["Kind"] == "just matched")
    missed = counts(cells(run(protocol(), labels, detections))[0])[1]
    assert listing.listed["just missed"] + listing.listed["never found"] == missed


def test_several_builds_share_their_cases(tmp_path):
    other = [detection(1, B, 0.1), detection(4, B), detection(3, [101, 100, 10, 10], 0.95), *DETECTIONS[-2:]]
    _, rows = make_cases(tmp_path, builds=[DETECTIONS, other])
    assert [(row["Kind"], row["Build"]) for row in rows] == [
        ("just matched", "build 1"),
        ("just missed", "build 1"),
        ("no label", "build 2"),
    ]
    assert apply(tmp_path, ruled(rows, {"just matched": ("remove", {})})).favouring == 1, "Build 2 misses that label."


def test_the_cap_holds_for_each_kind_and_counts_the_rest(tmp_path):
    heights = [5.9, 5.1, 5.5, 4.2, 4.9, 4.5, 4.6]
    labels = coco(7, [label(frame) for frame in range(1, 8)])
    listing, rows = make_cases(
        tmp_path, labels, [[detection(at, [0, 0, 10, own]) for at, own in enumerate(heights, 1)]], most_cases=2
    )
    assert [row["Frame"] for row in rows] == ["2", "3", "5", "7"]
    assert listing.left_out == {"just matched": 1, "just missed": 2, "no label": 0, "never found": 0}


def test_the_sheet_has_a_drop_down_for_each_party_and_no_formula(tmp_path):
    labels = coco([{"file_name": "=a.jpg"}], [label(1)], ["-x"])
    parties = {"maker": {"name": "M"}, "buyer": {"name": "B"}}
    rules = protocol(classes={"person": {"iou": 0.5, "labels": ["-x"]}}, parties=parties)
    _, (row,) = make_cases(tmp_path, labels, [[]], rules)
    sheet = openpyxl.load_workbook(tmp_path / "cases.xlsx")["Cases"]
    assert (row["Image"], row["Label"][:2]) == ("=a.jpg", "-x")
    assert {cell.data_type for cell in sheet[2] if cell.value} == {"s"}
    lists = {sheet[str(own.sqref)].offset(-1).value: own.formula1 for own in sheet.data_validations.dataValidation}
    assert lists == dict.fromkeys(("Ruling: maker", "Ruling: buyer"), '"keep,remove,add,correct box,change class"')
    with refused("may hold rulings"):
        make_cases(tmp_path, labels, [[]], rules)
    borderline(rules, test_set=labels, detections=[[]], output=tmp_path / "cases.csv")
    (row,) = csv.DictReader((tmp_path / "cases.csv").read_text("utf-8-sig").splitlines())
    assert (row["Image"], row["Label"][:3]) == ("'=a.jpg", "'-x")
    assert apply(tmp_path, ruled([row], {"never found": ("remove", {})}), labels).changes == 1


def test_rulings_make_a_revision_with_parent_and_reasons(tmp_path, rows):
    parent = api.freeze(LABELS, output=tmp_path / "old.set").digest
    result = apply(tmp_path, ruled(rows, RULINGS), tmp_path / "old.set")
    opened = open_labels(tmp_path / "new.set", None, None)
    objects, (revision,) = opened.labels.objects, opened.labels.revisions
    assert (opened.digest, revision.parent, result.changes, result.favouring) == (result.digest, parent, 4, 3)
    assert objects.box.tolist() == [A, [0, 0, 10, 7.5], A, C, A, A]
    assert objects.category.tolist() == [1, 0, 0, 0, 0, 0]
    added = {name: column.text_at(3) for name, column in objects.attributes.items()}
    assert added == {"id": "7", "area": "100", "occlusion": "0.25", "pose": "=upright"}
    assert objects.attributes["area"].text_at(1) == "37.5"
    assert [own.reason for own in revision.rulings] == ["=Seen in the image"] * 4
    results = run(protocol(other_classes="out-of-scope"), tmp_path / "new.set", DETECTIONS)
    assert counts(cells(results)[0]) == (5, 0, 2)
    difference = diff(tmp_path / "old.set", tmp_path / "new.set")
    assert difference.revisions == (revision,)
    assert {own.where for own in difference.changes} == {
        *("labels.removed", "labels.added", "labels.class", "labels.box", "object.area")
    }


def test_diff_shows_a_change_that_hides_behind_rulings(tmp_path, rows):
    apply(tmp_path, ruled(rows, {"never found": ("remove", {})}))
    labels = open_labels(tmp_path / "new.set", None, None).labels
    labels = replace(labels, objects=replace(labels.objects, crowd=labels.objects.frame == 1))
    (tmp_path / "other.set").write_bytes(pack(labels, digest_of(labels)))
    assert "do not account for" in diff(LABELS, tmp_path / "other.set").changes[-1].sentence


def test_a_label_of_the_wrong_class_is_changed_and_not_doubled(tmp_path):
    labels = coco(1, [label(1, A, 2), label(1, B)], ("person", "statue"))
    _, rows = make_cases(tmp_path, labels, [[detection(1, A), detection(1, B)]])
    with refused("two labels", "statue"):
        apply(tmp_path, ruled(rows, {"no label": ("add", {})}), labels)
    apply(tmp_path, ruled(rows, {"no label": ("change class", {"Corrected class": "person"})}), labels)
    assert open_labels(tmp_path / "new.set", None, None).labels.objects.category.tolist() == [0, 0]


def test_a_second_revision_keeps_the_first(tmp_path, rows):
    first = apply(tmp_path, ruled(rows, {"never found": ("remove", {})}))
    assert (first.unruled, first.absent) == (3, 0)
    _, again = make_cases(tmp_path, tmp_path / "new.set", name="again.xlsx")
    second = apply(tmp_path, ruled(again[:1], RULINGS), tmp_path / "new.set", name="third.set")
    revisions = open_labels(tmp_path / "third.set", None, None).labels.revisions
    assert ([own.parent for own in revisions], second.absent) == ([first.parent, first.digest], 2)
    with refused("exists"):
        apply(tmp_path, ruled(again, RULINGS), tmp_path / "new.set")


def test_order_case_and_separator_do_not_matter(tmp_path, rows):
    plain = apply(tmp_path, ruled(rows, RULINGS))
    messy = [dict(reversed(row.items())) | {"My notes": "x"} for row in reversed(ruled(rows, RULINGS))]
    messy = [row | {"Ruling: supplier": f" {row['Ruling: supplier'].upper()}", "Frame": "1E+3"} for row in messy]
    assert apply(tmp_path, messy, separator=";", name="messy.set").digest == plain.digest


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_a_sheet_saved_by_libreoffice_gives_the_same_set(tmp_path, rows):
    book = openpyxl.load_workbook(tmp_path / "cases.xlsx")
    for line, row in zip(list(book["Cases"].rows)[1:], ruled(rows, RULINGS), strict=True):
        for cell, value in zip(line, row.values(), strict=True):
            cell.value = value
            cell.data_type = "s" if isinstance(value, str) else cell.data_type
    book["Cases"].row_dimensions[3].hidden = True
    book.save(tmp_path / "cases.xlsx")
    expected = apply(tmp_path, ruled(rows, RULINGS)).digest
    for ending in ("xlsx", "csv"):
        office = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
        subprocess.run([*office, "--convert-to", ending, "--outdir", "saved", "cases.xlsx"], cwd=tmp_path, check=True)
        assert revise(LABELS, tmp_path / "saved" / f"cases.{ending}", output=tmp_path / "new.set").digest == expected


@pytest.mark.parametrize(
    ("kind", "choice", "further", "fragment"),
    [
        ("never found", "remove", {"Ruling: customer": "keep"}, "disagree (supplier: remove, customer: keep)"),
        ("never found", "remove", {"Ruling: customer": None}, "customer: no ruling"),
        ("never found", "remove", {"Reason": " - "}, "no reason"),
        ("never found", "delete", {}, "Choose one of"),
        ("never found", "keep", {}, "nothing to revise"),
        ("never found", "add", ATTRIBUTES, "already has a label"),
        ("never found", "remove", {"Label": "person at [0, 0, 10, 10] (id 1)"}, "only some columns were sorted"),
        ("never found", "remove", {"Reference": None}, "no valid Reference"),
        ("never found", "keep", {"Corrected box": "[50, 50, 9, 9]"}, "would be ignored"),
        ("never found", None, {"Corrected box": "[50, 50, 9, 9]"}, "there is no ruling"),
        ("never found", "correct box", {}, "no corrected box"),
        ("never found", "correct box", {"Corrected box": "[50, 50, 60, 61]"}, "two corners"),
        ("never found", "correct box", {"Corrected box": "[0.1, 0.1, 0.2, 0.2]"}, "does not touch"),
        ("never found", "correct box", {"Corrected box": "[50, 50, nan, 5]"}, "sizes above 0"),
        ("never found", "correct box", {"Corrected box": "[50, 50, 10, 10]"}, "as it stands"),
        ("never found", "change class", {"Corrected class": "persn"}, "Did you mean 'person'"),
        ("no label", "remove", {}, "has no label"),
        ("no label", "add", {"object.pose": "upright"}, "lacks object.occlusion"),
        ("no label", "add", ATTRIBUTES | {"object.occlusion": "some"}, "Write a number"),
        ("no label", "add", ATTRIBUTES | {"Detection": "person at [1, 1, 10, 10]"}, "was changed"),
    ],
)
def test_a_faulty_ruling_is_refused(tmp_path, rows, kind, choice, further, fragment):
    with refused(fragment):
        apply(tmp_path, ruled(rows, {kind: (choice, further)}))
    assert not (tmp_path / "new.set").exists()


def test_another_set_a_lost_party_and_a_repeated_row_are_refused(tmp_path, rows):
    rows = ruled(rows, RULINGS)
    with refused("made for another set"):
        apply(tmp_path, rows, LABELS | {"annotations": LABELS["annotations"][1:]})
    with refused("each of 2 parties"):
        apply(tmp_path, [{key: own for key, own in row.items() if key != "Ruling: customer"} for row in rows])
    with refused("also stands in"):
        apply(tmp_path, [*rows, rows[2]])


def test_one_object_gets_neither_two_labels_nor_two_rulings(tmp_path):
    labels = coco(3, [label(frame) for frame in (1, 2, 3)])
    _, rows = make_cases(tmp_path, labels, [[detection(1, [0, 0, 10, 3]), detection(2), detection(3)]])
    corrected = {"Corrected box": "[0, 0, 10, 6]"}
    with refused("two labels"):
        apply(tmp_path, ruled(rows, {"no label": ("add", corrected)}), labels)
    with refused("in another way"):
        apply(tmp_path, ruled(rows, {"no label": ("correct box", corrected), "never found": ("remove", {})}), labels)


@pytest.mark.parametrize(("height", "favouring"), [(7, 1), (12, 0)])
def test_a_corrected_match_favours_the_detector_if_it_moves_towards_it(tmp_path, rows, height, favouring):
    ruling = {"just matched": ("correct box", {"Corrected box": f"0 0 10 {height}"})}
    assert apply(tmp_path, ruled(rows, ruling)).favouring == favouring


def test_cases_in_3d(tmp_path):
    def table(name, places, score=""):
        lines = [f"{frame},person,{x},{y},0,1,1,2,0{score and ',0.9'}" for frame, x, y in places]
        (tmp_path / name).write_text(
            "\n".join([f"frame,class,x_m,y_m,z_m,length_m,width_m,height_m,yaw{score}", *lines])
        )
        return tmp_path / name

    labels = table("labels.csv", [(frame, 10, 0) for frame in (1, 2, 3, 4)])
    found = table("found.csv", [(1, 11.9, 0), (2, 10, 2.2), (3, 10, 0), (3, 30, 5), (4, 50, 0)], ",score")
    _, rows = make_cases(tmp_path, labels, [found], protocol(classes={"person": {"centre_distance": 2}}))
    assert [(row["Kind"], row["Closeness"]) for row in rows] == [
        ("just matched", "centre distance 1.900 m (limit 2 m)"),
        ("just missed", "centre distance 2.200 m (limit 2 m)"),
        ("no label", None),
        ("no label", None),
        ("never found", None),
    ]
    rulings = {"just missed": ("correct box", {"Corrected 3D box": "10, 1, 0, 1, 1, 2, -0.5"}), "no label": ("add", {})}
    apply(tmp_path, ruled(rows, rulings), labels)
    cuboids = open_labels(tmp_path / "new.set", None, None).labels.objects.cuboid
    np.testing.assert_equal(cuboids[[1, 3]], [[10, 1, 0, 1, 1, 2, -0.5], [30, 5, 0, 1, 1, 2, 0]])


def test_the_commands_on_public_data(tmp_path, capsys, shared_data):
    data, rules = shared_data / "coco-val2017-200-a", shared_data.parent / "protocols" / "coco-people.yaml"
    old, new, sheet = tmp_path / "old.set", tmp_path / "new.set", tmp_path / "cases.csv"
    api.freeze(data / "instances.json", output=old)
    given = ("--test-set", old, "--detections", data / "detections.json")
    assert command(capsys, "borderline", rules, *given, "-o", sheet).code == 0
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    missed = sum(row["Kind"] in ("just missed", "never found") for row in rows)
    assert missed == (208 - 158) + (32 - 13)
    apply(tmp_path, ruled(rows, {"never found": ("remove", {}), "just missed": ("remove", {})}), old)
    done = command(capsys, "revise", old, tmp_path / "ruled.csv", "-o", new)
    assert f"favour the detector: {missed} of {missed}." in done.out
    assert {own.cells[0].value for own in run(rules, new, data / "detections.json").clauses[:3]} == {1}
    done = command(capsys, "diff", old, new)
    assert (done.code, done.out.count("Reason: =Seen in the image")) == (0, missed)
    assert done.out.startswith(f"LOOSENS     {missed} labels removed")
