"""What the manual shows must work. Each page is followed from top to bottom, in an empty folder.

| On a page | What happens |
|---|---|
| ```sh, or `passline ...` in a sentence | It is run, and must exit 0 or as a comment says: `# exits 3` |
| ```console | The same after `$ `, and the other lines must be printed |
| ```python, or `api....` in a sentence | It is run |
| ```yaml | A protocol, or a piece that is added to the page's protocol.yaml. That is then run |
| ```yaml NAME, ```json NAME | It is saved as that file, which a later command must read |
| `key: value` or `--option` in a sentence | Some part of a protocol, or some command, must take it |

A new page needs nothing here. The files that commands may name are in `manual_files.MAKERS`, and the lines that cannot
be run are in `manual_reader.NOT_RUN`.
"""

import re

import pytest
from lifecycle.manual_files import PASSWORD
from lifecycle.manual_pages import PAGES, ROOT, anchors_in, links_in
from lifecycle.manual_reader import COMMANDS, Reader
from signing.conftest import render_each_document_once  # noqa: F401

from passline import api

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def reader(tmp_path, monkeypatch, capsys):
    (tmp_path / "Prüfung été").mkdir()
    monkeypatch.chdir(tmp_path / "Prüfung été")
    monkeypatch.setenv("PASSLINE_KEY_PASSWORD", PASSWORD)
    return Reader(capsys, monkeypatch)


@each_page
def test_the_page_works_as_written(page, reader):
    reader.follow(page.read_text())


@pytest.mark.parametrize(
    "mistake",
    [
        "```sh\npassline derive --iuo 0.5\n```",
        "```sh\npassline derive --iou 0.5  # exits 3\n```",
        "```\npassline metrics labels.json unknown.json\n```",
        "```sh\nmake report\n```",
        "```sh\nsh scripts/example unknown\n```",
        "```console\n$ passline derive --iou 0.5\nNot printed\n```",
        "```toml\nunknown = 1\n```",
        "```python\nfrom passline import api\napi.derive(iuo=0.5)\n```",
        "```yaml\ndecision: {rule: hopeful}\n```",
        "```yaml\nstrata:\n  weather: {dry: {frame.weather: dry}}\n```",
        "```yaml build.yaml\nmodel: never read\n```",
        "`passline compar a b`",
        "`passline derive --iou 2`",
        "`run --no-such-option`",
        "`--no-such-option`",
        "`api.unknown`",
        "`disclose: everything`",
        "`dicslose: boxes`",
    ],
)
def test_a_mistake_on_a_page_is_found(mistake, reader):
    with pytest.raises((AssertionError, api.Refusal, AttributeError, TypeError)):
        reader.follow(mistake)


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in links_in(page.read_text()):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        assert not anchor or anchor in anchors_in(path.read_text()), anchor


def test_the_readme_lists_every_page():
    listed = {ROOT / target for target, _ in links_in((ROOT / "README.md").read_text())}
    assert set(ROOT.glob("docs/**/*.md")) <= listed


def test_the_manual_shows_every_command():
    manual = "".join(page.read_text() for page in PAGES)
    assert COMMANDS.keys() <= set(re.findall(r"passline ([a-z-]+)", manual))


def test_the_pages_that_starters_and_source_name_exist():
    for path in (*ROOT.glob("protocols/*.yaml"), *ROOT.glob("src/**/*.py"), *ROOT.glob("scripts/*")):
        for page in re.findall(r"docs/[\w/-]+\.md", path.read_text()):
            assert (ROOT / page).is_file(), path
