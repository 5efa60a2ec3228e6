"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gazerig.cli import build_app
from gazerig.cli.demo import SAMPLE

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", page.read_text(), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "bash|sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("gazerig ")]


@pytest.fixture
def in_sample(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLE, tmp_path / "sample"))
    shutil.copytree(ROOT / "recipes", "recipes")


@pytest.mark.parametrize("page", ["README.md", "docs/tracker.md", "docs/track.md"])
def test_python_examples_run(page, in_sample):
    examples = blocks(ROOT / page, "python")
    assert examples
    for example in examples:
        exec(example, {})


def test_the_export_page_makes_a_bundle_that_verifies(in_sample):
    for arguments in commands(ROOT / "docs/export.md"):
        result = CliRunner().invoke(build_app(), arguments, catch_exceptions=False)
    assert "from the golden outputs" in result.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_their_options_exist(page):
    for name, *arguments in commands(page):
        usage = CliRunner().invoke(build_app(), [name, "--help"], env={"COLUMNS": "200"}).output
        assert f"{name} [OPTIONS]" in usage
        assert all(word in usage for word in arguments if word.startswith("--"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert heading in {re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles}
