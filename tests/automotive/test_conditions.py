"""The same set, run again under a disturbance."""

import pytest
from automotive.scenes import car, cuboid, found, rules, run, table
from pyarrow.csv import write_csv
from support import cells, codes, command, refused

from passline import api

HAZE = {"haze": {"levels": [0, 0.25, 0.5], "nominal": 0}}
LABELS = [cuboid(at) for at in range(10)]


def seeing(objects):
    return [found(at, 20.1) for at in range(objects)]


def hazy(terms, **levels):
    return run(terms, LABELS, seeing(10), conditions={"haze": {at: table(own) for at, own in levels.items()}})


@pytest.mark.parametrize("metric", ["recall", "within_tolerance", "ap"])
@pytest.mark.parametrize("toolkit", ["pycocotools", "waymo"])
def test_each_level_is_judged_on_its_own_file(metric, toolkit):
    terms = rules(
        car(metric, for_each=["haze"]), conditions=HAZE, toolkit=toolkit, matching={"iou_3d": 0.5, "tolerance": "1 m"}
    )
    results = hazy(terms, **{"0.25": seeing(8), "0.5": seeing(3)})
    assert [cell.value for cell in cells(results)] == pytest.approx([1, 0.8, 0.3], abs=0.01)
    assert [own.detections for own in results.conditions] == [10, 8, 3]
    assert results.verdict == "FAIL"


@pytest.mark.parametrize("keys", [{"for_each": ["haze"]}, {"where": {"haze": 0.25}}, {}])
def test_a_missing_level_blocks_a_pass_even_if_no_clause_names_it(keys):
    results = hazy(rules(car(**keys), conditions=HAZE), **{"0.25": seeing(8)})
    assert results.verdict == "INCONCLUSIVE"
    assert [own.code for own in results.blockers] == ["condition-missing"]
    assert all(cell.value is None for cell in cells(results) if cell.where == {"haze": "0.5"})
    assert ("condition-not-judged" in codes(results)) == ("for_each" not in keys)


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        ({"0.25": seeing(8), "0.5": seeing(10)[::-1]}, "very same as those of the main run"),
        ({"0.25": seeing(8), "0.5": seeing(8)}, "very same as those of haze 0.25"),
        ({"0.75": seeing(8)}, "no level '0.75'"),
        ({"0": seeing(8)}, "nominal level"),
    ],
)
def test_a_reused_file_or_an_unknown_level_is_refused(levels, message):
    with refused(message):
        hazy(rules(car(for_each=["haze"]), conditions=HAZE), **levels)


def test_a_flood_at_one_level_is_pointed_out_unless_a_clause_limits_it_there():
    recall = car(for_each=["haze"])
    texts = [own.text for own in api.check(rules(recall, car("precision"), conditions=HAZE)).findings]
    assert any("recall of car in haze 0.25 and car in haze 0.5" in text for text in texts)
    assert "recall-alone" not in codes(api.check(rules(recall, car("precision", for_each=["haze"]), conditions=HAZE)))


def test_a_threshold_is_solved_on_the_main_run_and_kept_at_every_level():
    points = {"deployed": {"false_positives_per_frame": 0}}
    faint = [found(at, 20.1, score=0.9 if at < 4 else 0.6) for at in range(10)]
    terms = rules(car(for_each=["haze"]), conditions=HAZE, operating_points=points)
    results = hazy(terms, **{"0.25": faint, "0.5": seeing(7)})
    assert [cell.value for cell in cells(results)] == [1, 0.4, 0.7]


def test_the_command_line_names_each_level(tmp_path, capsys):
    files = {"labels": LABELS, "main": seeing(10), "thin": seeing(8), "thick": seeing(6)}
    for name, rows in files.items():
        write_csv(table(rows), tmp_path / f"{name}.csv")
    (tmp_path / "p.yaml").write_bytes(rules(car(for_each=["haze"]), conditions=HAZE))
    arguments = [
        "run",
        tmp_path / "p.yaml",
        "--test-set",
        tmp_path / "labels.csv",
        "--detections",
        tmp_path / "main.csv",
    ]
    arguments += ["--results-only", "-o", tmp_path / "out", "--condition", f"haze:0.25={tmp_path / 'thin.csv'}"]
    assert "INCONCLUSIVE" in command(capsys, *arguments).out
    assert command(capsys, *arguments, "--condition", f"haze:0.5={tmp_path / 'thick.csv'}").code == 0
    twice = command(capsys, *arguments, "--condition", f"haze:0.25={tmp_path / 'thick.csv'}")
    assert "Refused" in twice.err
