"""Tables of boxes, frames and measurements, as people save them."""

import io
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet
import pytest
from support import coco, label, refused

from passline.formats import sources
from passline.formats.sheets import read_sheet
from passline.tables.columns import attributes_from
from passline.tables.records import Reading

CLEAN = "image,lux,weather\ncafé,1234.5,rain\nb,0.25,light fog\n"
CONTENT = {"image": ["café", "b"], "lux": [1234.5, 0.25], "weather": ["rain", "light fog"]}
PIXELS = Reading(box_units="pixels")
ROW = {"image": "a.jpg", "label": "car", "xmin": 1, "ymin": 2, "xmax": 11, "ymax": 22}


def content_of(sheet):
    return {name: own.to_arrow().to_pylist() for name, own in attributes_from(sheet.columns).items()}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").rstrip(),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("image,lux", " Image , LUX"),
        "Frames of the night drive, March\n\n" + CLEAN,
        "Title,,\nBy,somebody,\n" + CLEAN,
        "# exported, with, commas\n" + CLEAN,
        CLEAN + "\nExported on Monday\n2 rows,,\n",
        CLEAN.replace("b,", "image,lux,weather\nb,"),
        CLEAN.replace("rain\n", "rain,\n").replace("fog\n", "fog,\n"),
        CLEAN.replace("café", ",(lx),-\ncafé"),
        CLEAN.replace("1234.5", '"1,234.5"'),
        CLEAN.replace("1234.5", "１２３４．５"),
        "sep=;\nimage;lux;weather\ncafé;1.234,5;rain\nb;0,25;light fog\n",
        "image;lux;weather\ncafé;1 234,5;rain\nb;0,25;light fog\n",
        'image,lux,weather\ncafé,"1234,5",rain\nb,"0,25",light fog\n',
    ],
)
def test_messy_files_give_the_clean_result(text):
    assert content_of(read_sheet(text.encode(), "t.csv")) == CONTENT


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a;n\nx;1,234\n", "line 2: n is 1,234"),
        ("a;n\nx;7\ny;1.234\n", "line 3: n is 1.234"),
        ('a,n\nx,"12,345"\n', "decimals or thousands"),
        (CLEAN + "Total,1234.75,\n", "line 4: 'Total'"),
        (CLEAN + "c,1", "cut short"),
        (CLEAN + "c,1,5,rain\n", "line 4: there are 4 cells"),
        ("a,A\n1,2\n", "'a' stands twice"),
        ("\n\n", "no header"),
        (CLEAN.encode("cp1252"), "line 2: this is not UTF-8"),
    ],
)
def test_ambiguous_files_name_the_cause(text, cause):
    with refused(cause):
        read_sheet(text if isinstance(text, bytes) else text.encode(), "t.csv")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a;n\n0,5;1,234\n", {"a": [0.5], "n": [1.234]}),
        ("a;n\n0,5;1.234\n", {"a": [0.5], "n": [1234]}),
        ("a\tn\n0,5\t1.234\n", {"a": [0.5], "n": [1234]}),
        ("a,n\nx,1.234\n", {"a": ["x"], "n": [1.234]}),
        ("caught\n1\n\n0\n", {"caught": [1, 0]}),
        ("Trials of Monday\n\ncaught\n1\n0\n", {"caught": [1, 0]}),
        ("lux\n0,5\n1,25\n2\n", {"lux": [0.5, 1.25, 2]}),
        (",a\n0,x\n1,y\n", {"column 1": [0, 1], "a": ["x", "y"]}),
        ("a,n\nx,1\ntrial 2,\n", {"a": ["x", "trial 2"], "n": [1, None]}),
        ("a,b,c,d,e\n1,2,3,4,5\n", dict(zip("abcde", ([n] for n in range(1, 6)), strict=True))),
    ],
)
def test_numbers_and_narrow_tables(text, expected):
    assert content_of(read_sheet(text.encode(), "t.csv")) == expected


def workbook(**sheets):
    """The least that makes an Excel file."""
    main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

    def cell(value):
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>' if isinstance(value, str) else f"<c><v>{value}</v></c>"

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as book:
        listed = "".join(f'<sheet name="{n}" sheetId="{at}" r:id="{n}"/>' for at, n in enumerate(sheets, 1))
        book.writestr("xl/workbook.xml", f'<workbook {main} xmlns:r="{links}"><sheets>{listed}</sheets></workbook>')
        listed = "".join(
            f'<Relationship Id="{n}" Type="{links}/worksheet" Target="worksheets/{n}.xml"/>' for n in sheets
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{listed}</Relationships>")
        top = f'<Relationship Id="b" Type="{links}/officeDocument" Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{top}</Relationships>")
        for name, rows in sheets.items():
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            book.writestr(f"xl/worksheets/{name}.xml", f"<worksheet {main}><sheetData>{data}</sheetData></worksheet>")
    return content.getvalue()


def test_excel_and_data_frames(write):
    rows = [["Night drive"], [], list(CONTENT), *zip(*CONTENT.values(), strict=True)]
    folder = write({"one.xlsx": workbook(Frames=rows, Empty=[]), "two.xlsx": workbook(Notes=[["x"]], Frames=rows)})
    for source in (
        folder / "one.xlsx",
        folder / "two.xlsx#frames",
        pa.table(CONTENT),
        CONTENT,
        pa.table(CONTENT).to_pylist(),
    ):
        assert content_of(sources.read_table(source)) == CONTENT
    assert sources.read_table(folder / "one.xlsx").locate(0).endswith("one.xlsx, row 4")
    assert sources.digest_of(folder / "two.xlsx#frames") == sources.digest_of(folder / "two.xlsx")
    with refused("two.xlsx#Notes"):
        sources.read_table(folder / "two.xlsx")
    with refused("cannot be read"):
        sources.read_table(write({"cut.xlsx": workbook(Frames=rows)[:200]}) / "cut.xlsx")


def test_a_frame_table_joins_by_the_column_that_fits():
    labels = coco([{"file_name": "x/café.jpg"}, {"file_name": "x/b.jpg"}], [label(1)])
    table = {"id": [8, 7], "File_Name": ["B.JPG", "café.jpg"], "lux": [2, 1]}
    assert sources.read_labels(labels, Reading(), frames=table).frames.attributes["lux"].numbers().tolist() == [1, 2]


def test_every_kind_of_table_gives_the_same_boxes(write, tmp_path):
    other = ROW | {"image": "b.jpg", "xmin": 1.5}
    header, *lines = (",".join(map(str, own)) + "\n" for own in (ROW, ROW.values(), other.values()))
    files = {
        "t.csv": header + "".join(lines),
        "t.jsonl": f"{json.dumps(ROW)}\n\n{json.dumps(other)}\n",
        "t.json": [ROW, other],
    }
    write(files | {f"parts/part-{at}.csv": header + line for at, line in enumerate([*lines, ""])})
    pyarrow.parquet.write_table(pa.Table.from_pylist([other, ROW]), tmp_path / "t.parquet")
    for name in (*files, "t.parquet", "parts", "parts/part-*.csv"):
        labels = sources.read_labels(tmp_path / name, PIXELS)
        assert (labels.classes, labels.objects.box.tolist()) == (("car",), [[1, 2, 10, 20], [1.5, 2, 9.5, 20]])


def test_a_column_mapping(write):
    text = "Clip,N,Defect,L,T,W,H,Shift,Group,depth\nx,1,dent,1,2,3,4,late,1,0.5\nx,2,,,,,,early,,\n"
    path = write({"t.csv": text}) / "t.csv"
    with refused("--labels-columns frame=HEADING,class=HEADING"):
        sources.read_labels(path, PIXELS)
    columns = "frame=Clip+N,class=defect,left=L,top=T,frame.shift=Shift,crowd=Group"
    with refused("--labels-box-units pixels or --labels-box-units relative"):
        sources.read_labels(path, Reading(columns=columns))
    labels = sources.read_labels(path, Reading(columns=columns, box_units="pixels"))
    assert (labels.frames.ids.to_pylist(), set(labels.frames.attributes)) == (["x/1", "x/2"], {"clip", "n", "shift"})
    assert (labels.objects.box.tolist(), labels.objects.crowd.tolist()) == ([[1, 2, 3, 4]], [True])
    assert set(labels.objects.attributes) == {"depth"}


def test_x_and_y_do_not_say_which_point_they_are():
    table = [{"frame": 1, "class": "car", "x": 5, "y": 5, "w": 2, "h": 2}]
    for source in (table, [{"frame": 1, "class": "car", "bbox": [5, 5, 2, 2]}]):
        with refused("--labels-box-layout cxcywh (centre x"):
            sources.read_labels(source, PIXELS)
        labels = sources.read_labels(source, Reading(box_layout="cxcywh", box_units="pixels"))
        assert labels.objects.box.tolist() == [[4, 4, 2, 2]]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"xmax": None}, "record 2: right is missing"),
        ({"xmax": "wide"}, "right is 'wide'"),
        ({"xmax": 0}, "negative width"),
        ({"image": " "}, "the frame is missing"),
        ({"label": None}, "the class is missing"),
        ({"image_width": 5}, "frame.width"),
        ({"iscrowd": "maybe"}, "Write 0 or 1"),
    ],
)
def test_a_bad_row_is_named(change, cause):
    with refused(cause):
        sources.read_labels([ROW, ROW | change], PIXELS)


def test_3d_columns():
    row = {
        "frame": 1,
        "class": "car",
        "center_x": 10,
        "center_y": 0,
        "center_z": 1,
        "length": 4,
        "width": 2,
        "height": 1.5,
    }
    assert sources.read_labels([row | {"heading": 0.5}], Reading()).objects.cuboid.tolist() == [
        [10, 0, 1, 4, 2, 1.5, 0.5]
    ]
    pose = [{"frame": 1, "ego_x": 7, "ego_y": 0, "ego_z": 0, "ego_yaw": 0}]
    moved = sources.read_labels([row | {"yaw": 0}], Reading(cuboid_frame="world"), frames=pose)
    assert moved.objects.cuboid[0, 0] == 3
    with refused("degrees"):
        sources.read_labels([row | {"heading": 90}], Reading())
    with refused("yaw=HEADING"):
        sources.read_labels([row], PIXELS)


def test_frames_of_two_recordings_are_not_merged():
    rows = [ROW | {"image": 1, "video": name} for name in "ab"]
    with refused("record 2", "--labels-columns frame=video+HEADING"):
        sources.read_labels(rows, PIXELS)
    assert len(sources.read_labels(rows, Reading(columns="frame=video+image", box_units="pixels")).frames) == 2


def test_two_key_columns_that_disagree():
    labels = coco([{"file_name": "a.jpg"}, {"file_name": "b.jpg"}], [label(1)])
    with refused("id and image mean different frames"):
        sources.read_labels(labels, Reading(), frames={"id": [1, 2], "image": ["b", "a"], "lux": [2, 1]})
