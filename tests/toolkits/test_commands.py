"""Naming a toolkit, listing them, and printing their figures."""

import json
from dataclasses import replace

import pytest
from toolkits.scenes import A, B, detection, labels_of

from passline import api
from passline.api.measuring import metrics_by_toolkit, toolkits
from passline.cli.main import main
from passline.formats import sources
from passline.toolkits import caltech
from passline.toolkits.registry import find_toolkit
from passline.toolkits.toolkit import Figures


@pytest.fixture
def files(tmp_path):
    (tmp_path / "labels.json").write_text(json.dumps(labels_of(A, B)))
    (tmp_path / "detections.json").write_text(json.dumps([detection(A, 0.9)]))
    return str(tmp_path / "labels.json"), str(tmp_path / "detections.json")


@pytest.fixture
def command(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(arguments))
        return stop.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def metrics(files, command):
    return lambda *options: command("metrics", *files, *options)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("  VOC   2007 ", "voc 2007"),
        ("pycocotools==2.0.11", "pycocotools 2.0.11"),
        ("faster_coco_eval 1.8.1", "faster-coco-eval 1.8.1"),
        ("Caltech", "caltech"),
    ],
)
def test_names_as_people_type_them(typed, name):
    assert find_toolkit(typed).name == name


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (
            "ultralytics 8.4.191",
            "Known: ultralytics 8.0.0 to 8.4.36; ultralytics 8.4.37 to 8.4.175; ultralytics 8.4.176",
        ),
        ("ultralytics 7.9.9", "7.9.9 is not a release"),
        ("ultralytics 8.4", "8.4 is not a release"),
        ("ultralytics latest", "latest is not a release"),
        ("ultralytics", "needs a version"),
        ("supervision 0.30.0", "supervision 0.26.1"),
        ("voc 2005", "voc 2007; voc 2012"),
        ("caltech 3.0.0", "takes no version"),
        ("pycoco 2.0.11", "Did you mean 'pycocotools'"),
        ("", "not a toolkit"),
    ],
)
def test_an_unknown_toolkit_is_refused_with_the_known_ones(typed, message):
    with pytest.raises(api.Refusal, match=message):
        find_toolkit(typed)


@pytest.mark.parametrize(
    ("version", "ramp", "second_choice"),
    [
        ("8.0.0", 1, 0),
        ("8.3.200", 1, 0),
        ("8.4.9", 1, 0),
        ("8.4.36", 1, 0),
        ("8.4.37", 0, 0),
        ("8.4.175", 0, 0),
        ("8.4.176", 0, 1),
        ("8.4.190", 0, 1),
    ],
)
def test_ultralytics_by_version(version, ramp, second_choice):
    name = f"ultralytics {version}"
    assert api.metrics(labels_of(A, B), [detection(A, 0.9)], toolkit=name).map50 == pytest.approx(
        0.75 if ramp else 0.495
    )
    assert find_toolkit(name).greedy.second_choice == second_choice


def test_every_listed_behaviour_can_be_pinned(command):
    text = "".join(command("toolkits")[1].split())
    assert [own["name"] for own in json.loads(command("toolkits", "--json")[1])] == [own.name for own in toolkits()]
    for own in toolkits():
        assert find_toolkit(own.pinned).name == own.pinned
        assert own.rules
        assert all("".join(rule.split()) in text for rule in own.rules.values())


def test_side_by_side(metrics):
    code, text = metrics("--all-toolkits")
    rows = {" ".join(line.split()) for line in text.splitlines()}
    assert code == 0
    assert {"ultralytics 8.4.36 trapezoid 0.7500 0.7500", "voc 2012 all-point 0.5000"} <= rows
    assert "caltech: log_average_miss_rate 0.5000" in rows
    every = json.loads(metrics("--all-toolkits", "--json")[1])
    assert list(every) == [own.pinned for own in toolkits() if own.side_by_side]
    for name in ("voc 2007", "ultralytics 8.4.190"):
        assert every[name] == json.loads(metrics("--toolkit", name, "--json")[1])


def test_side_by_side_reads_the_files_once(files, monkeypatch):
    read = []
    for name in ("read_labels", "read_detections"):
        reader = getattr(sources, name)
        monkeypatch.setattr(
            sources, name, lambda source, *rest, reader=reader: read.append(source) or reader(source, *rest)
        )
    assert len(metrics_by_toolkit(*files)) > 10
    assert sorted(read) == sorted(files)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--all-toolkits", "--toolkit", "voc 2007"), "are for one toolkit"),
        (("--setting", "tolerance=0.1"), "'tolerance' is not a setting of pycocotools"),
        (("--setting", "tolerance"), "NAME=VALUE"),
        (("--setting", "a=1", "--setting", "a=2"), "once for each name"),
        (("--integration", "101"), "not an integration method"),
    ],
)
def test_wrong_options(metrics, options, message):
    code, text = metrics(*options)
    assert code == 2
    assert message in text


def test_a_toolkit_gets_its_settings_and_attributes_and_shows_many_statistics(files, metrics, monkeypatch, tmp_path):
    plain, seen = caltech.release("caltech", "", {}), {}
    many = {f"LEVEL_2 statistic number {at}": at / 100 for at in range(40)}

    def summarise(toolkit, labels, detections, integration):
        seen.update(
            points=labels.objects.attributes["points"].text_at(0), speed=detections.attributes["speed"].text_at(0)
        )
        return Figures(toolkit="caltech", integration="own", stats=many, per_class={"car": many}, counts={})

    def release(name, version, settings):
        seen.update(settings)
        return replace(plain, summarise=summarise, label_attributes=("points",), detection_attributes=("speed",))

    monkeypatch.setattr(caltech, "release", release)
    monkeypatch.setattr(caltech, "BEHAVIOURS", [replace(caltech.BEHAVIOURS[0], settings={"tolerance": "A share."})])
    (tmp_path / "labels.json").write_text(json.dumps(labels_of({"bbox": A, "points": 5})))
    (tmp_path / "detections.json").write_text(json.dumps([{**detection(A, 0.9), "speed": 3}]))
    code, text = metrics("--toolkit", "caltech", "--setting", "Tolerance=0.1")
    assert (code, seen) == (0, {"tolerance": "0.1", "points": "5", "speed": "3"})
    assert "car LEVEL_2 statistic number 39 0.3900" in " ".join(text.split())
    assert max(map(len, text.splitlines())) <= 80


def test_python_has_the_commands_default_toolkit(files, metrics):
    assert api.metrics(*files).toolkit == json.loads(metrics("--json")[1])["toolkit"] == "pycocotools 2.0.11"
