import csv
import io
import json
import zipfile
from pathlib import Path

import openpyxl
import pytest
import reqif
import xmlschema
import yaml
from signing.ceremony import Acceptance, Report, make_key
from support import DIGEST, clause, coco, command, detection, label, protocol, refused, run

from passline.acceptance.consistency import read_protocol
from passline.api.requirements import export_trace, import_requirements
from passline.base import digests
from passline.formats import reqif_files

AWKWARD = {
    "=1+1": {"text": '=HYPERLINK("x") & <b>', "source": "-3 dB", "rationale": "<r>a & b</r>"},
    "007": {"text": "@home: naïve 品質, #1", "derived_from": ["=1+1"]},
    "1.10": {"text": "+5% is met", "derived_from": ["=1+1", "007"]},
    "A, B": {"text": "no", "derived_from": ["1.10"]},
    "R1": {"text": "People are detected.", "derived_from": ["A, B", "007"]},
}


def xhtml(name, markup):
    return (
        f"<ATTRIBUTE-VALUE-XHTML><DEFINITION><ATTRIBUTE-DEFINITION-XHTML-REF>{name}</ATTRIBUTE-DEFINITION-XHTML-REF>"
        f'</DEFINITION><THE-VALUE><div xmlns="http://www.w3.org/1999/xhtml">{markup}</div></THE-VALUE>'
        "</ATTRIBUTE-VALUE-XHTML>"
    )


def reqif_text(objects, relations=(), prefix=""):
    """Synthetic. Each object is (key, type, values by attribute), each relation (source, type, target)."""

    def values(named):
        return "<VALUES>" + "".join(xhtml(f"ReqIF.{name}", text) for name, text in named.items()) + "</VALUES>"

    kinds = "".join(
        f'<SPEC-OBJECT-TYPE IDENTIFIER="{kind}" LONG-NAME="{kind}"/>' for kind in {own[1] for own in objects}
    )
    items = "".join(
        f'<SPEC-OBJECT IDENTIFIER="{key}">{values(named)}'
        f"<TYPE><SPEC-OBJECT-TYPE-REF>{kind}</SPEC-OBJECT-TYPE-REF></TYPE></SPEC-OBJECT><!-- a remark -->"
        for key, kind, named in reversed(objects)
    )
    links = "".join(
        f'<SPEC-RELATION IDENTIFIER="r{at}"><TYPE><SPEC-RELATION-TYPE-REF>{kind}</SPEC-RELATION-TYPE-REF></TYPE>'
        f"<SOURCE><SPEC-OBJECT-REF>{source}</SPEC-OBJECT-REF></SOURCE>"
        f"<TARGET><SPEC-OBJECT-REF>{target}</SPEC-OBJECT-REF></TARGET></SPEC-RELATION>"
        for at, (source, kind, target) in enumerate(relations)
    )
    order = "".join(
        f'<SPEC-HIERARCHY IDENTIFIER="h{key}"><OBJECT><SPEC-OBJECT-REF>{key}</SPEC-OBJECT-REF></OBJECT>'
        "</SPEC-HIERARCHY>"
        for key, _, _ in objects
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<REQ-IF xmlns="http://www.omg.org/spec/ReqIF/20110401/reqif.xsd">'
        f"<CORE-CONTENT><REQ-IF-CONTENT><SPEC-TYPES>{kinds}</SPEC-TYPES><SPEC-OBJECTS>{items}</SPEC-OBJECTS>"
        f'<SPEC-RELATIONS>{links}</SPEC-RELATIONS><SPECIFICATIONS><SPECIFICATION IDENTIFIER="module">'
        f"{values({'Prefix': prefix})}<CHILDREN>{order}</CHILDREN></SPECIFICATION></SPECIFICATIONS>"
        "</REQ-IF-CONTENT></CORE-CONTENT></REQ-IF>"
    )


def imported(folder, name, text, **options):
    (folder / name).write_text(text, encoding="utf-8")
    result = import_requirements(folder / name, **options)
    return yaml.load(result.yaml, yaml.BaseLoader)["requirements"], " ".join(result.notes)


def package(folder, **sections):
    run(protocol(**sections), coco(1, [label(1)]), [detection(1)], output=folder / "package", results_only=True)
    return folder / "package"


def trace_rows(source, folder, **options):
    (folder / "trace.csv").unlink(missing_ok=True)
    export_trace(source, output=folder / "trace.csv", **options)
    return list(csv.DictReader(io.StringIO((folder / "trace.csv").read_text("utf-8-sig"))))


def test_a_doors_module_keeps_its_ids_and_loses_its_headings(tmp_path):
    text = "<p>Fewer than 10<sup>-3</sup> an <b>hour</b>.</p><ul><li>day</li><li><del>night</del></li></ul>"
    objects = [
        ("a", "Object", {"ForeignID": "1", "ChapterName": "Perception"}),
        ("b", "Object", {"ForeignID": "2", "Text": "People are seen."}),
        ("c", "Object", {"ForeignID": "17", "Text": text}),
        ("d", "Object", {"ForeignID": "18", "Text": "Old.", "ForeignDeleted": "true"}),
    ]
    links = [("c", "DOORS Links", "b"), ("c", "DOORS Links", "elsewhere")]
    found, notes = imported(tmp_path, "m.reqif", reqif_text(objects, links, "SYS-"))
    assert list(found.items()) == [
        ("SYS-2", {"text": "People are seen."}),
        ("SYS-17", {"text": "Fewer than 10^-3 an hour. day [struck out: night]", "derived_from": ["SYS-2"]}),
    ]
    assert all(part in notes for part in ("only a heading: SYS-1", "deleted: SYS-18", "SYS-17 to elsewhere"))


def test_polarion_types_and_link_roles_are_respected(tmp_path):
    objects = [
        ("h", "Heading", {"ForeignID": "P-1", "ChapterName": "Scope", "Text": "About this."}),
        ("a", "System Requirement", {"ForeignID": "P-2", "ChapterName": "Only a title"}),
        ("b", "Software Requirement", {"ForeignID": "P-3", "ChapterName": "Title", "Text": "B."}),
        ("c", "Software Requirement", {"ForeignID": "P-4", "Text": "C."}),
    ]
    xml = reqif_text(objects, [("a", "is refined by", "b"), ("c", "relates to", "a"), ("a", "parent", "h")])
    found, notes = imported(tmp_path, "p.reqif", xml)
    assert found == {
        "P-2": {"text": "Only a title"},
        "P-3": {"text": "B.", "derived_from": ["P-2"]},
        "P-4": {"text": "C."},
    }
    assert "Left out 1 link 'relates to'" in notes
    assert imported(tmp_path, "p.reqif", xml, relations=["Relates To"])[0]["P-4"]["derived_from"] == ["P-2"]
    assert list(imported(tmp_path, "p.reqif", xml, types=["software requirement"])[0]) == ["P-3", "P-4"]


def test_links_reach_across_the_files_of_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "two.reqifz", "w") as archive:
        archive.writestr("a.reqif", reqif_text([("a", "T", {"ForeignID": "1", "Text": "A."})], prefix="SG"))
        child = reqif_text([("b", "T", {"ForeignID": "1", "Text": "Bé."})], [("b", "satisfies", "a")], "SR")
        archive.writestr("in/b.reqif", child.replace("UTF-8", "ISO-8859-1").encode("latin-1"))
        archive.writestr("picture.xml", "<svg/>")
    found = import_requirements(tmp_path / "two.reqifz").requirements
    assert [(name, own.text, own.derived_from) for name, own in found.items()] == [
        ("SG1", "A.", ()),
        ("SR1", "Bé.", ("SG1",)),
    ]


def test_entities_damage_and_oversized_archives_are_refused(tmp_path, monkeypatch):
    xml = reqif_text([("a", "T", {"ForeignID": "1", "Text": "&e;"})])
    with refused("DOCTYPE"):
        imported(tmp_path, "e.reqif", xml.replace("\n", '<!DOCTYPE REQ-IF [<!ENTITY e "text">]>'))
    with refused("not valid XML"):
        imported(tmp_path, "e.reqif", xml[:200])
    with refused("not complete ReqIF"):
        imported(tmp_path, "e.reqif", xml.replace("&e;", "").replace("<TYPE>", "<X>").replace("</TYPE>", "</X>"))
    with refused("damaged"):
        imported(tmp_path, "e.reqifz", "no archive")
    with zipfile.ZipFile(tmp_path / "big.reqifz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.reqif", " " * (2 << 20))
    monkeypatch.setattr(reqif_files, "MOST_BYTES", 1 << 20)
    with refused("over 1 MB"):
        import_requirements(tmp_path / "big.reqifz")


def test_a_workbook_with_a_title_headings_and_linked_items(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Front camera"],
        [],
        ["ID", "Type", "Title", "Description", "Linked Work Items"],
        ["P-1", "Heading", "Scope", None, None],
        [2, "Requirement", "Goal", "Two\nlines.", "has parent: P-1 - Scope"],
        ["P-3", "Requirement", "Only a title", None, "refines: 2 - Goal, relates to: P-1"],
    ):
        book.active.append(row)
    book.save(tmp_path / "p.xlsx")
    found = import_requirements(tmp_path / "p.xlsx").requirements
    assert {name: (own.text, own.derived_from) for name, own in found.items()} == {
        "2": ("Two lines.", ()),
        "P-3": ("Only a title", ("2",)),
    }


def test_unusual_columns_are_asked_for(tmp_path):
    table = "Nr;Wortlaut;Oben\nG1;Ziel.;\nG2;Noch eins.;\nA1;Anforderung.;G1, G2\n"
    with refused("--id-column", "nr, wortlaut, oben"):
        imported(tmp_path, "r.csv", table)
    with refused("Did you mean 'wortlaut'"):
        imported(tmp_path, "r.csv", table, id_column="Nr", text_column="Wortlaud")
    found, _ = imported(tmp_path, "r.csv", table, id_column="Nr", text_column="Wortlaut", parent_column="Oben")
    assert found["A1"] == {"text": "Anforderung.", "derived_from": ["G1", "G2"]}


@pytest.mark.parametrize(
    ("rows", "fragment"),
    [
        ("A,One.\nA,Two.\n", "line 3: the id A is also"),
        (",One.\nA,Two.\n", "line 2"),
        (f"{'A' * 201},One.\n", "Shorten"),
    ],
)
def test_ids_must_be_usable(tmp_path, rows, fragment):
    with refused(fragment):
        imported(tmp_path, "r.csv", "ID,Text\n" + rows)


def test_the_printed_block_fits_a_protocol_and_no_file_is_replaced(tmp_path, capsys):
    (tmp_path / "r.csv").write_text("ID,Object Heading,Object Text\nH,Scope,\nR1,,'=a: b # c\n")
    done = command(capsys, "import-requirements", tmp_path / "r.csv")
    rules = read_protocol(protocol(requirements=None) + done.out.encode(), "p")
    assert (done.code, rules.requirements["R1"].text) == (0, "=a: b # c")
    assert "only a heading: H" in done.err
    (tmp_path / "p.yaml").write_text("mine")
    assert command(capsys, "import-requirements", tmp_path / "r.csv", "-o", tmp_path / "p.yaml").code == 2
    assert (tmp_path / "p.yaml").read_text() == "mine"


@pytest.mark.parametrize("ending", ["reqif", "reqifz", "xlsx", "csv"])
def test_the_trace_imports_again(tmp_path, ending):
    export_trace(package(tmp_path, requirements=AWKWARD), output=tmp_path / f"trace.{ending}")
    assert yaml.load(import_requirements(tmp_path / f"trace.{ending}").yaml, yaml.BaseLoader)["requirements"] == AWKWARD


def test_the_reqif_validates_and_keeps_its_identifiers(tmp_path):
    source = package(tmp_path, requirements=AWKWARD, title='A "<title>" & more')
    export_trace(source, output=tmp_path / "a.reqif")
    schema = Path(reqif.__file__).parent / "reqif_schema" / "reqif.xsd"
    xmlschema.XMLSchema(str(schema), allow="local").validate(str(tmp_path / "a.reqif"))
    export_trace(package(tmp_path, requirements=AWKWARD, revision="B"), output=tmp_path / "b.reqif")
    first, second = (reqif_files.read_items(tmp_path / name) for name in ("a.reqif", "b.reqif"))
    assert [own.key for own in first] == [own.key for own in second]
    assert (first[0].fields["verdict"], first[0].fields["standing"][:5]) == ("PASS", "TRIAL")


def test_text_stays_text(tmp_path):
    source = package(tmp_path, requirements=AWKWARD)
    export_trace(source, output=tmp_path / "t.xlsx")
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert {cell.data_type for sheet in book for row in sheet.rows for cell in row} == {"s", "n"}
    assert [cell.value for cell in book["Requirements"]["A"]][1:] == list(AWKWARD)
    assert dict(zip(*book["Cells"].values, strict=True))["Value"] == 1
    assert not [cell for row in trace_rows(source, tmp_path) for cell in row.values() if cell[:1] in tuple("=+-@")]


def test_no_requirement_reads_pass_where_something_stands_against_it(tmp_path):
    assert [row["Verdict"] for row in trace_rows(package(tmp_path, draft=True), tmp_path)] == ["INCONCLUSIVE"]
    outside = {"text": "Shown elsewhere.", "derived_from": ["G"], "evidence": {"file": "e.pdf", "digest": DIGEST}}
    requirements = {"G": {"text": "Goal."}, "R1": {"text": "One.", "derived_from": ["G"]}, "R2": outside}
    rows = trace_rows(package(tmp_path, requirements=requirements), tmp_path)
    assert [row["Verdict"] for row in rows] == ["PARTLY JUDGED", "PASS", "NOT JUDGED"]
    failing = {"C1": clause("precision", at_most="50%")}
    (row,) = trace_rows(package(tmp_path, clauses=failing), tmp_path)
    assert (row["Verdict"], "1 of 1" in row["Cells and figures"]) == ("FAIL", True)


def test_a_signed_package_says_who_signed_and_is_refused_once_altered(tmp_path):
    acceptance = Acceptance(tmp_path, {role: [make_key(f"Example {role}")] for role in ("supplier", "oem")})
    report = Report.of(acceptance, "1.1")
    standing = trace_rows(report.folder, tmp_path)[0]["Standing"]
    assert standing.startswith("SIGNED by Example supplier (supplier, accepted)") and "NOT checked" in standing
    assert "NOT" not in trace_rows(report.folder, tmp_path, agreement_id=acceptance.id)[0]["Standing"]
    (tmp_path / "half.pdf").write_bytes(report.half_signed)
    assert trace_rows(tmp_path / "half.pdf", tmp_path)[0]["Standing"].startswith("NOT SIGNED")
    with refused("not trusted"):
        trace_rows(report.folder, tmp_path, agreement_id=DIGEST)
    with refused("makes it count as altered"):
        export_trace(report.folder, output=report.folder / "trace.csv")
    (report.folder / "clauses.csv").write_text("other")
    with refused("altered", "clauses.csv"):
        trace_rows(report.folder, tmp_path)


def test_altered_results_are_refused(tmp_path):
    trial = package(tmp_path, clauses={"C1": clause("precision", at_most="50%")})
    (trial / "results.json").write_bytes((trial / "results.json").read_bytes().replace(b'"FAIL"', b'"PASS"'))
    with refused("altered", "results.json"):
        trace_rows(trial, tmp_path)
    manifest = json.loads((trial / "manifest.json").read_text())
    manifest["files"]["results.json"]["digest"] = digests.of_file(trial / "results.json")
    (trial / "manifest.json").write_text(json.dumps(manifest))
    with refused("does not follow"):
        trace_rows(trial, tmp_path)
    assert not (tmp_path / "trace.csv").exists()


def test_an_export_never_replaces_the_file_that_the_requirements_came_from(tmp_path):
    (tmp_path / "module.csv").write_text("ID,Text\nR1,People are seen.\n")
    with refused("would be lost"):
        export_trace(package(tmp_path), output=tmp_path / "module.csv")
    assert (tmp_path / "module.csv").read_text() == "ID,Text\nR1,People are seen.\n"
