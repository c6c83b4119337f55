"""What the manual shows must work."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
import typer
import yaml
from support import DIGEST, command, save

from passline.acceptance.consistency import read_protocol
from passline.cli.main import app
from passline.protocol.loading import load_build_record

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language=r"\w*"):
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [text for kind, text in found if re.fullmatch(language, kind)]


def commands(text):
    lines = (line.strip().removeprefix("$ ") for line in text.replace("\\\n", " ").splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("passline ")]


@each_page
def test_links_lead_somewhere(page):
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)\s]+)\)", page.read_text())):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w\- ]", "", own.lower()).replace(" ", "-") for own in headings}


@each_page
def test_commands_and_options_exist(page):
    known = typer.main.get_command(app).commands
    for name, *words in (own for text in blocks(page) for own in commands(text)):
        options = {"--help", *(option for own in known[name].params for option in own.opts)}
        assert {word.partition("=")[0] for word in words if re.match(r"--?[a-z]", word)} <= options, name


@each_page
def test_whole_protocols_and_build_records_load(page):
    for text in blocks(page, "yaml"):
        keys = yaml.load(text, yaml.BaseLoader)
        if "passline" in keys:
            assert read_protocol(text.encode(), page.name).clauses
        elif "frames_processed" in keys:
            assert load_build_record(text.encode(), page.name).model.name


def test_the_engineers_guide_and_the_rerun_as_written(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PASSLINE_KEY_PASSWORD", "only for this test")
    labels, detections = runpy.run_path(ROOT / "examples/first/run.py")["synthetic_data"]()
    save(tmp_path, labels=labels, detections=detections, new=detections[100:])
    guide, printed = ROOT / "docs/guide-engineer.md", {}
    steps = [own for text in blocks(guide, "sh") for own in commands(text)]
    for words in steps:
        if words[0] == "agree":
            parties = re.sub(r"sha256:(\w+)", lambda role: printed[f"{role[1].lower()}.p12"], blocks(guide, "yaml")[0])
            draft = (
                Path("protocol.yaml").read_text().replace("draft: true", "").replace("at_least: 80%", "at_least: 70%")
            )
            Path("protocol.yaml").write_text(draft.replace("test_set:\n", "test_set:\n  held_by: oem\n") + parties)
            record = {"model": {"name": "m", "version": "1", "digest": DIGEST}, "frames_processed": 2400}
            save(tmp_path, build=yaml.dump(record | {"configuration": yaml.safe_load(draft)["configuration"]}).encode())
        words = [printed["agreement.pdf"] if word == "sha256:AGREEMENT" else word for word in words]
        done = command(capsys, *words, *["--yes"] * (words[0] == "sign"))
        assert done.code == (4 if words[-1] == "trial" else 0), (words, done.out, done.err)
        printed.setdefault(words[-1], done.out.split()[-1])
    exec(blocks(guide, "python")[0], {})
    assert "PASS" in capsys.readouterr().out

    shutil.copytree("package", "accepted")
    for words in commands(blocks(ROOT / "docs/reruns.md", "sh")[0]):
        done = command(capsys, *words)
        assert (done.code, "Newly missed" in done.out) == (0, True), (words, done.err)
