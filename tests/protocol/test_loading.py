import json
import re
from fractions import Fraction

import pytest
from support import clause, protocol, refused

from passline.acceptance.consistency import json_schema, read_protocol
from passline.base.bundled import bundled
from passline.base.errors import Refusal

TEXT = """\
passline: 1
id: T
revision: 1.10
title: Example
method: {toolkit: pycocotools 2.0.11, integration: 101-point}
configuration: {min_score: 1e-3, nms_iou: none, max_detections: 100}
classes:
  person: {iou: 0.5}
operating_points:
  deployed: {score: 0.5}
strata:
  place:
    norway: {frame.country: no}
    late: {frame.start: 22:00}
decision: {rule: observed, independent_unit: frame}
requirements:
  R1: {text: People are detected.}
clauses:
  C1: {verifies: [R1], metric: recall, class: person, at: deployed, at_least: 95%}
"""


def read(text):
    return read_protocol(text.encode(), "p.yaml")


def test_scalars_are_read_as_their_author_meant():
    own = read(TEXT)
    assert own.revision == "1.10"
    assert own.configuration.min_score == 0.001
    assert own.configuration.nms_iou == "none"
    assert own.strata["place"] == {"norway": {"frame.country": ("no",)}, "late": {"frame.start": ("22:00",)}}
    assert own.clauses["C1"].limit.exact == Fraction(19, 20)
    assert own.decision.risk == 0.05


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("95%", "95 %"),
        lambda text: text.replace("recall", "Recall").replace("observed", "OBSERVED").replace("none", "None"),
        lambda text: text.replace("95%", "95\u202f%"),
        lambda text: text.replace("101-point", "101 point").replace(" 2.0.11", " v2.0.11"),
        lambda text: text.replace("detected.}", "detected., source: }"),
        lambda text: text.replace("[R1]", "R1"),
        lambda text: text.replace("{iou: 0.5}", "{<<: {iou: 0.9}, iou: 0.5}"),
        lambda text: text + "exclusions:\n",
    ],
)
def test_other_ways_of_typing_give_the_same_protocol(change):
    assert read(change(TEXT)) == read(TEXT)


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("95%", "95", 19, "write 95%"),
        ("at_least: 95%", "at_most: 1", 19, "Write 1% or 100%"),
        ("95%", '"0,95"', 19, "point for decimals"),
        ("95%", "99,5%", 19, "cut a number in two"),
        ("at_least: 95%", "at_least:95%", 19, "space after the colon"),
        ("at_least: 95%", "at_least: 95%, iou: ", 19, "this is empty"),
        ("metric: recall", "metric: mAP@0.5", 19, "Write metric: map"),
        ("95%}\n", "95%}\n---\n", 20, "three dashes"),
        ("nms_iou: none", "nms_iou: null", 6, "none for a detector without NMS"),
        ("max_detections: 100", "max_detections: all", 6, "whole number"),
        ("{score: 0.5}", "0.5", 10, "{score: ...}"),
        ("{iou: 0.5}", "{IoU: 0.5}", 8, "Did you mean 'iou'"),
        ("frame.country: no", "box.height: {from: 0, below: }", 13, "this is empty"),
        ("frame.country: no", "box.height: [0, 80]", 13, "Write a band"),
        ("frame.country: no", "box.height: <80", 13, "Write a band"),
        ("frame.country: no", "box.height: {below: 80 mm}", 13, "has a unit"),
        ("95%", ".nan", 19, "not a number"),
        ("at_least: 95%", "at_least: 95%, at_least: 5%", 19, "already stands on line 19"),
        ("at_least: 95%", "at_least: 95%, at_most: 99%", 19, "exactly one"),
        ("title: Example", "title: Example\ntitle: Other", 5, "already stands on line 4"),
        ("at_least", "at_lest", 19, "Did you mean 'at_least'"),
        ("class: person, at", "class: persn, at", 19, "Did you mean 'person'"),
        ("at: deployed, ", "", 19, "needs 'at'"),
        ("metric: recall", "metric: ap", 19, "takes no 'at'"),
        ("metric: recall", "metric: recal", 19, "Did you mean 'recall'"),
        ("at_least: 95%", "at_least: 95%, where: {place: sweden}", 19, "not under strata.place"),
        ("2.0.11", "2.0.99", 5, "2.0.11."),
        (" 2.0.11", "", 5, "needs a version"),
        ("101-point", "100-point", 5, "not an integration method"),
        (", integration: 101-point", "", 5, "required"),
        (", max_detections: 100", "", 6, "required"),
        ("{iou: 0.5}", "{iou: 50}", 8, "write 50%"),
        ("{iou: 0.5}", "{iou: 0}", 8, "any box"),
        ("{score: 0.5}", "{score: 0.0001}", 10, "hide false positives"),
        ("{score: 0.5}", "{score: 50}", 10, "outside 0 to 1"),
        ("frame.country: no", "country: no", 13, "not an attribute"),
        ("frame.country: no", "box.hieght: {from: 3}", 13, "Did you mean 'height'"),
        ("frame.country: no", "box.height: {from: 9, below: 3}", 13, "no value lies between"),
        ("frame.country: no", "box.height: {form: 9}", 13, "unknown"),
        ("22:00", "{from: 22:00}", 14, "not a number"),
        ("rule: observed", "rule: observed, confidence: 95", 15, "write 95%"),
        (", independent_unit: frame", "", 15, "required"),
        ("detected.}", "detected, always.}", 17, "put quotes"),
        ("detected.}", "detected., derived_from: R1}", 17, "derived from itself"),
        ("passline: 1", "passline: 2", 1, "later passline"),
        ("  person: {iou", "\tperson: {iou", 8, "There is a tab"),
        ("id: T", "id:\xa0T", 3, "no-break space"),
    ],
)
def test_a_mistake_is_refused_with_its_line(old, new, line, words):
    assert old in TEXT
    with refused(f"p.yaml, line {line}:", words):
        read(TEXT.replace(old, new))


def test_a_band_may_name_its_own_unit():
    with_unit, plain = (read(TEXT.replace("frame.country: no", f"box.height: {{to: {end}}}")) for end in ("8 px", "8"))
    assert with_unit == plain


@pytest.mark.parametrize(
    "typed", ["AB" * 32, f"SHA-256:{'ab' * 32}", f"{'ab' * 32}  set.zip", "sha256 Fingerprint=" + ":".join(["AB"] * 32)]
)
def test_a_digest_as_other_tools_print_it(typed):
    assert read(f"{TEXT}baseline: {typed}\n").baseline == "sha256:" + "ab" * 32


def test_all_problems_are_listed_at_once_and_none_is_an_echo():
    text = TEXT.replace("{iou: 0.5}", "{iou: 7}").replace("101-point", "x").replace("at: deployed", "at: shipped")
    with pytest.raises(Refusal) as caught:
        read(text)
    assert re.findall(r"line (\d+)", str(caught.value)) == ["5", "8", "19"]


@pytest.mark.parametrize("section", ["method", "configuration", "classes", "decision", "requirements", "clauses"])
def test_nothing_that_fixes_the_result_has_a_default(section):
    with refused(f"{section}: this is required"):
        read_protocol(protocol(**{section: None}), "p.yaml")


def test_a_protocol_must_decide_something():
    with refused("clauses", "empty"):
        read_protocol(protocol(clauses={}), "p.yaml")
    with refused("nothing decides"):
        read_protocol(protocol(clause(informative=True)), "p.yaml")


def test_every_requirement_is_reached_by_a_deciding_clause_or_evidence():
    requirements = {"G": {"text": "Goal"}, "R1": {"text": "One", "derived_from": "G"}, "R2": {"text": "Two"}}
    clauses = clause(), clause(verifies="R2", informative=True)
    with refused("requirements.R2", "no deciding clause reaches it"):
        read_protocol(protocol(*clauses, requirements=requirements), "p.yaml")
    requirements["R2"]["evidence"] = {"file": "review.pdf", "digest": "AB" * 32}
    own = read_protocol(protocol(*clauses, requirements=requirements), "p.yaml")
    assert own.requirements["R2"].evidence.digest == "sha256:" + "ab" * 32


def test_only_a_deciding_count_under_confidence_bound_needs_a_burst():
    count = clause("false_positives_per_frame", at_most=2)
    read_protocol(protocol(count), "p.yaml")
    read_protocol(protocol(clause(), count | {"informative": True}, rule="confidence-bound"), "p.yaml")
    with refused("needs burst"):
        read_protocol(protocol(count, rule="confidence-bound"), "p.yaml")


@pytest.mark.parametrize("iou", ["0.5:0.95", "0.5:0.05:0.95", "0.50-0.95", {"from": 0.5, "to": 0.95}])
def test_an_iou_range(iou):
    own = read_protocol(protocol(clause("map", iou=iou)), "p.yaml")
    assert own.clauses["C1"].iou == (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)


def test_two_distant_ious_are_ambiguous():
    with refused("two values or a range"):
        read_protocol(protocol(clause("map", iou=[0.5, 0.95])), "p.yaml")


def test_limits_of_size_and_nesting():
    laughs = "a0: &a0 [x, x]\n" + "".join(f"a{at}: &a{at} [*a{at - 1}, *a{at - 1}]\n" for at in range(1, 28))
    with refused("aliases repeat"):
        read(laughs)
    with refused("line 1", "nest"):
        read("a: " + "[" * 100_000)
    with refused("nested over"):
        read("a: &a [*a]")
    with refused("over 2 MB"):
        read(TEXT + "#" * (2 << 20))
    strata = {group: {str(at): {"frame.x": at} for at in range(30)} for group in "abc"}
    with refused("27,000 cells"):
        read_protocol(protocol(clause(for_each=list(strata)), strata=strata), "p.yaml")


def test_the_published_schema_is_current():
    published = bundled("protocols").parent / "docs" / "protocol.schema.json"
    assert json.loads(published.read_text()) == json_schema(), "run: passline schema > docs/protocol.schema.json"


@pytest.mark.parametrize("path", sorted(bundled("protocols").glob("*.yaml")), ids=lambda path: path.stem)
def test_starters_are_valid_drafts(path):
    assert read_protocol(path.read_bytes(), path.name).draft
