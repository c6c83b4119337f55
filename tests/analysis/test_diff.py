import copy
import json
import random
from pathlib import Path

import pytest
import yaml
from support import DIGEST, A, B, clause, coco, command, label, protocol, random_scene, refused, save

from passline.acceptance.consistency import read_protocol
from passline.analysis.protocol_changes import protocol_changes
from passline.api.diffing import diff
from passline.protocol.schema import Protocol

STORED = Path(__file__).parents[1] / "stored" / "package"
BASE = yaml.safe_load(
    protocol(
        clause(for_each=["size"], at_least="90%", **{"class": ["person", "car"]}),
        clause("false_positives_per_frame", at_most="0.5", burst=20),
        clause("ap", iou=0.7),
        clause("precision", informative=True),
        classes={"person": {"iou": 0.5}, "car": {"iou": 0.7}, "bike": {"iou": 0.5}},
        strata={"size": {"short": {"box.height": {"below": 80}}, "tall": {"box.height": {"from": 80}}}},
        exclusions=[{"where": {"box.height": {"below": 10}}, "because": "Too small."}],
        test_set={"coverage": [{"for_each": ["size"], "objects": 50}]},
        decision={"rule": "confidence-bound", "confidence": "95%", "independent_unit": "frame.clip", "attempts": 2},
    )
)
RAIN = {"where": {"frame.weather": "rain"}, "because": "Later."}


def edited(key, value, base=BASE):
    content = part = copy.deepcopy(base)
    *path, last = (int(step) if step.isdigit() else step for step in key.split("/"))
    for step in path:
        part = part[step]
    if value is None:
        del part[last]
    else:
        part[last] = value
    return content


def changes(old, new):
    return diff(*(yaml.safe_dump(own).encode() for own in (old, new))).changes


@pytest.mark.parametrize(
    ("key", "value", "effect", "back"),
    [
        ("clauses/C1/at_least", "89.9%", "loosens", "tightens"),
        ("clauses/C2/at_most", "0.6", "loosens", "tightens"),
        ("clauses/C2/burst", 10, "loosens", "tightens"),
        ("clauses/C2", None, "loosens", "tightens"),
        ("clauses/C2/informative", True, "loosens", "tightens"),
        ("clauses/C2/independent_unit", "frame", "loosens", "may loosen"),
        ("clauses/C1/where", {"size": "tall"}, "loosens", "tightens"),
        ("clauses/C1/for_each", None, "loosens", "may loosen"),
        ("clauses/C1/class", "person", "loosens", "may loosen"),
        ("clauses/C1/mean", "macro", "may loosen", "may loosen"),
        ("clauses/C1/metric", "precision", "may loosen", "may loosen"),
        ("clauses/C3/iou", 0.6, "loosens", "tightens"),
        ("clauses/C3/iou", None, "loosens", "may loosen"),
        ("clauses/C4/at_least", "10%", "no effect", "no effect"),
        ("classes/car/iou", 0.6, "loosens", "tightens"),
        ("classes/bike", None, "loosens", "may loosen"),
        ("classes/car/labels", ["car", "van"], "may loosen", "may loosen"),
        ("other_classes", "out-of-scope", "loosens", "tightens"),
        ("test_set/coverage", None, "loosens", "tightens"),
        ("test_set/coverage/0/objects", 40, "loosens", "tightens"),
        ("test_set/coverage/0/where", {"size": "tall"}, "loosens", "tightens"),
        ("test_set/coverage/0/independent_unit", "frame", "loosens", "may loosen"),
        ("baseline", DIGEST, "tightens", "loosens"),
        ("test_set/digest", DIGEST, "may loosen", "loosens"),
        ("exclusions", [RAIN, *BASE["exclusions"]], "loosens", "may loosen"),
        ("exclusions/0/where/box.height", {"to": 10}, "loosens", "may loosen"),
        ("exclusions/0/detections", True, "loosens", "tightens"),
        ("strata/size/short/box.height/below", 90, "may loosen", "may loosen"),
        ("decision/rule", "observed", "loosens", "tightens"),
        ("decision/confidence", "90%", "loosens", "tightens"),
        ("decision/independent_unit", "frame", "loosens", "may loosen"),
        ("decision/attempts", 3, "loosens", "may loosen"),
        ("decision/attempts", None, "loosens", "tightens"),
        ("operating_points/deployed/score", 0.4, "may loosen", "may loosen"),
        ("method/integration", "11-point", "may loosen", "may loosen"),
        ("method/toolkit", "ultralytics 8.3.200", "may loosen", "may loosen"),
        ("configuration/min_score", 0.2, "may loosen", "may loosen"),
        ("requirements/R1/text", "Most people are detected.", "may loosen", "may loosen"),
        ("requirements/R1/evidence", {"file": "e.pdf", "digest": DIGEST}, "loosens", "may loosen"),
        ("draft", True, "tightens", "loosens"),
        ("title", "Another", "no effect", "no effect"),
    ],
)
def test_each_change_is_marked_in_both_directions(key, value, effect, back):
    assert [own.effect for own in changes(BASE, edited(key, value))] == [effect]
    assert [own.effect for own in changes(edited(key, value), BASE)] == [back]


def test_a_change_reads_as_a_sentence():
    (change,) = changes(BASE, edited("clauses/C1/at_least", "85%"))
    assert (change.where, change.sentence) == ("clauses.C1.at_least", "Clause C1: the minimum went from 90% to 85%.")


def test_spelling_and_order_are_no_change():
    other = edited("clauses/C1/class", ["car", "person"], edited("clauses/C1/at_least", 0.9))
    assert changes(BASE, edited("decision/confidence", None, other)) == ()


def test_a_key_without_a_rule_may_loosen():
    class Later(Protocol):
        leniency: int = 0

    old = Later.model_construct(**dict(read_protocol(protocol(), "p")))
    (change,) = protocol_changes(old, old.model_copy(update={"leniency": 1}))
    assert (change.effect, change.sentence) == ("may loosen", "leniency went from 0 to 1.")


def test_what_moves_a_solved_score_is_never_harmless():
    base = edited("operating_points/deployed", {"false_reject_rate": "1%"})
    assert [own.effect for own in changes(base, edited("classes/car/iou", 0.8, base))] == ["may loosen"]
    found = changes(base, edited("clauses/C4/class", "bike", base))
    assert (found[0].effect, found[0].where) == ("may loosen", "operating_points.deployed.class")


def test_a_longer_distance_loosens():
    old, new = (protocol(classes={"person": {"centre_distance": metres}}) for metres in (1, 2))
    assert [own.effect for own in diff(old, new).changes] == ["loosens"]


def test_a_repeated_distance_is_a_change():
    classes = {"person": {"centre_distance": 2}}
    old, new = (protocol(clause("ap", centre_distance=own), classes=classes) for own in ([1, 4], [1, 4, 4, 4]))
    assert [own.effect for own in diff(old, new).changes] == ["loosens"]


def test_an_informative_clause_can_ease_the_coverage_of_its_table():
    rate = {"verifies": ["R1"], "metric": "rate", "table": "picks", "at_least": "90%"}
    old = BASE | {
        "measurements": {"picks": {"count": "held"}},
        "test_set": {"coverage": [{"table": "picks", "units": 10}]},
        "clauses": {"C1": rate, "C2": rate | {"informative": True, "independent_unit": "frame.site"}},
    }
    assert [own.effect for own in changes(old, edited("clauses/C2", None, old))] == ["may loosen", "no effect"]


def test_a_package_folder_is_compared_by_its_protocol():
    later = (STORED / "protocol.yaml").read_bytes().replace(b"attempts: 2", b"attempts: 5")
    assert diff(STORED, later) == diff(STORED / "protocol.yaml", later)


def test_an_agreement_is_compared_by_its_protocol(tmp_path, capsys):
    (later,) = save(tmp_path, later=(STORED / "protocol.yaml").read_bytes().replace(b"attempts: 2", b"attempts: 5"))
    done = command(capsys, "diff", STORED / "agreement.pdf", later, "--json")
    answer = json.loads(done.out)
    assert (done.code, answer["loosenings"], answer["changes"][0]["where"]) == (0, 1, "decision.attempts")
    with refused("two protocols, or two test sets"):
        diff(later, *save(tmp_path, labels=SET))


SET = coco(
    [{"clip": "a"}, {"clip": "a"}, {"clip": "b"}],
    [label(1, A, hard="no"), label(1, B, hard="yes"), label(2, A, hard="no"), label(3, A, hard="no")],
    ("person", "car"),
)


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("annotations/1", None, {"labels.removed": "loosens"}),
        ("annotations/1/iscrowd", 1, {"labels.made_crowd": "loosens"}),
        ("annotations/1/bbox", [50, 50, 10, 10.001], {"labels.box": "may loosen"}),
        ("annotations/1/category_id", 2, {"labels.class": "may loosen"}),
        ("annotations/1/image_id", 2, {"labels.removed": "loosens", "labels.added": "may loosen"}),
        ("annotations/1/hard", "no", {"object.hard": "may loosen"}),
        ("annotations/1/tiny", 1, {"object.tiny": "may loosen"}),
        ("annotations", SET["annotations"][::-1], {"labels.order": "may loosen"}),
        ("annotations", [*SET["annotations"], SET["annotations"][0]], {"labels.added": "may loosen"}),
        ("images/1/clip", "c", {"frame.clip": "may loosen", "frame.clip.split": "loosens"}),
        ("images", [*SET["images"], {"id": 0, "clip": "a"}], {"frames.added": "may loosen"}),
        ("images", SET["images"][::-1], {}),
        ("categories/1/id", 5, {"classes": "may loosen"}),
    ],
)
def test_each_change_to_a_set_is_marked(key, value, expected):
    assert {own.where: own.effect for own in diff(SET, edited(key, value, SET)).changes} == expected


def test_a_removed_frame_takes_its_labels_with_it():
    (change,) = diff(SET, edited("images/2", None, edited("annotations/3", None, SET))).changes
    assert (change.effect, change.sentence) == ("loosens", "1 frame removed, with 1 label: 3.")


def test_a_set_without_labels():
    assert diff(SET, edited("annotations", [], SET)).changes[0].count == 4
    assert diff(edited("annotations", [], SET), SET).changes[0].count == 4


@pytest.mark.parametrize("with_ids", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_planted_changes_are_counted_exactly(seed, with_ids):
    chance = random.Random(seed)
    old, _ = random_scene(chance, frames=60)
    for at, own in enumerate(old["annotations"]):
        own |= {"iscrowd": 0, "bbox": [at, *own["bbox"][1:]]}
        if not with_ids:
            del own["id"]
    new = copy.deepcopy(old)
    chosen = chance.sample(new["annotations"], 12)
    for own in chosen[:3]:
        own["iscrowd"] = 1
    for own in chosen[3:7]:
        own["category_id"] = 3 - own["category_id"]
    new["annotations"] = [own for own in new["annotations"] if own not in chosen[7:]]
    counted = {own.where: own.count for own in diff(old, new).changes}
    assert counted == {"labels.made_crowd": 3, "labels.class": 4, "labels.removed": 5}
