import csv
import io
import random
from collections import Counter

from diagnosis.looking import BOX, each_cause, look, outcome_rows, two_classes
from support import clause, coco, detection, label, protocol, random_scene


def csv_rows(files):
    return list(csv.DictReader(io.StringIO(files["failures.csv"].decode("utf-8-sig"), newline="")))


def test_the_rows_of_the_labels():
    rows = [own for own in outcome_rows(look(two_classes(), *each_cause())[1].files) if own["kind"] == "label"]
    assert [tuple(map(own.get, ("row", "frame", "label_id", "class", "status", "cause", "score"))) for own in rows] == [
        (0, "1", "1", "person", "missed", "score below the threshold", None),
        (1, "2", "2", "person", "missed", "loose box", None),
        (2, "3", "3", "person", "missed", "wrong class", None),
        (3, "4", "4", "person", "found", None, 0.9),
        (4, "6", "5", "person", "missed", "nothing there", None),
        (5, "7", "6", "car", "found", None, 0.9),
    ]


def test_the_table_accounts_for_everything_as_the_results_do():
    exclusions = [{"where": {"object.hard": "yes"}, "because": "Hard."}]
    exclusions += [{"where": {"box.left": {"above": 30}}, "because": "At the edge.", "detections": True}]
    rules = two_classes(other_classes="out-of-scope", exclusions=exclusions)
    results, why = look(rules, *random_scene(random.Random(1), 200, 3))
    rows, labels, (found,) = outcome_rows(why.files), results.reconciliation.labels, results.reconciliation.detections
    assert Counter((own["kind"], own["status"]) for own in rows) == {
        ("label", "found"): found.true_positives,
        ("label", "missed"): labels.counted - found.true_positives,
        ("label", "excluded"): labels.excluded,
        ("label", "crowd"): labels.crowd,
        ("label", "out of scope"): labels.out_of_scope,
        ("detection", "true positive"): found.true_positives,
        ("detection", "false positive"): found.false_positives,
        ("detection", "below the threshold"): found.below_score,
        ("detection", "excluded"): found.excluded,
        ("detection", "crowd"): found.on_crowd,
        ("detection", "out of scope"): found.out_of_scope,
    }
    failed = [own for own in rows if own["status"] in ("missed", "false positive")]
    assert failed == [own for own in rows if own["cause"]]
    assert [(own["kind"], int(own["row"]), own["cause"]) for own in csv_rows(why.files)] == [
        (own["kind"], own["row"], own["cause"]) for own in failed
    ]


def test_the_csv_names_strata_and_what_lies_beside():
    frames = [{"lux": lux} for lux in (1, 5, 9, 9, 9, 9, 9)]
    strata = {"light": {"dark": {"frame.lux": {"to": 5}}, "lit": {"frame.lux": {"from": 5}}}}
    rows = csv_rows(look(two_classes(clause(for_each=["light"]), strata=strata), *each_cause(frames))[1].files)
    assert [(own["where.light"], own["beside_class"], own["beside_score"]) for own in rows[:4]] == [
        ("dark", "person", "0.3"),
        ("dark; lit", "person", "0.8"),
        ("lit", "car", "0.7"),
        ("lit", "", ""),
    ]


def test_users_text_stays_text():
    names = ["=1+1", "+a", '@b,"c"', "-d", "ä\u202ee", "007"]
    labels = coco([{"id": name} for name in names], [label(name, BOX, id=name) for name in names], ("=person",))
    rules = protocol(clause(**{"class": "=person"}), classes={"=person": {"iou": 0.5}})
    files = look(rules, labels, [detection("007", BOX, 0.1)])[1].files
    rows, expected = csv_rows(files), {"'=1+1", "'+a", '\'@b,"c"', "'-d", "ä[U+202E]e", "007"}
    assert {own["frame"] for own in rows} == {own["label_id"] for own in rows} == expected
    assert {own[name] for own in rows for name in ("class", "data_class")} == {"'=person"}
    assert {own["frame"] for own in outcome_rows(files)} == set(names)


def test_no_detections_no_failures_and_no_operating_point():
    labels = coco(1, [label(1, BOX)])
    assert [own["cause"] for own in csv_rows(look(protocol(), labels, [])[1].files)] == ["nothing there"]
    why = look(protocol(clause("ap"), operating_points=None), labels, [detection(1, [21, 20, 40, 40], 0.01)])[1]
    assert not csv_rows(why.files)
    assert not why.lists
    assert {own["point"] for own in outcome_rows(why.files)} == {"any score"}


def test_long_lists_are_cut_and_keep_each_cause():
    labels = coco(1, [label(1, [20 + 50 * at, 20, 40, 40]) for at in reversed(range(700))])
    lists = look(protocol(clause(), clause(iou=0.9)), labels, [detection(1, [21, 20, 40, 40], 0.1)])[1].lists
    assert lists["C1", ()].totals == {"miss": 700}
    assert Counter(own.cause for own in lists["C1", ()].failures) == {
        "nothing there": 499,
        "score below the threshold": 1,
    }
    assert [own.is_in_the_csv for own in lists.values()] == [True, False]
