import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer

from feeddock.cli import app
from scripts.write_reference import PAGES

ROOT = Path(__file__).parents[1]
DOCS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_reference_is_what_the_code_says(path):
    assert path.read_text() == PAGES[path](), "run `make docs`"


@pytest.mark.parametrize("page", DOCS, ids=lambda path: path.name)
def test_links_lead_somewhere_and_settings_are_toml(page):
    for target, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text())
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    for block in blocks(page, "toml"):
        tomllib.loads(block)


@pytest.mark.parametrize("page", DOCS, ids=lambda path: path.name)
def test_commands_and_options_in_examples_exist(page):
    for line in re.findall(r"^feeddock ([^&|>#\n]*)", "\n".join(blocks(page, "sh")), re.MULTILINE):
        command, words = typer.main.get_command(app), shlex.split(line)
        while words and words[0] in getattr(command, "commands", {}):
            command = command.commands[words.pop(0)]
        known = {name for one in command.params for name in (*one.opts, *one.secondary_opts)}
        assert command.name, line
        assert {word for word in words if word.startswith("--")} <= known, line


def test_the_readme_lists_every_page():
    assert [page.name for page in DOCS[1:] if f"(docs/{page.name})" not in DOCS[0].read_text()] == []


def test_the_tutorial_works_as_written(tmp_path):
    script = "\n".join(block for block in blocks(ROOT / "docs/tutorial.md", "sh") if "pip install" not in block)
    environment = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    for shown in blocks(ROOT / "docs/tutorial.md", "text"):
        assert shown in done.stdout
