"""Every example in the docs runs. A block marked `file=NAME` is written out for the later ones."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from benchmarks.browsing import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ softmax-engine ((?!dashboard).*)$", re.MULTILINE)


def blocks(page):
    return BLOCK.findall(page.read_text("utf-8"))


def has_examples(page):
    return any(
        (k == "python" and not file) or COMMAND.search(text) for k, file, text in blocks(page)
    )


@pytest.mark.parametrize(
    "page",
    list(filter(has_examples, PAGES)),
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    names = {}
    for kind, file, text in blocks(page):
        if file:
            (tmp_path / file).write_text(text, "utf-8")
        elif kind == "python":
            exec(text, names)
        elif kind == "console":
            for line in COMMAND.findall(text):
                outcome = command(*shlex.split(line, comments=True))
                assert outcome.status == ("exit status 1" in line), (line, outcome)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_a_rung_and_a_data_set_each_take_one_file(tmp_path):
    shutil.copytree(ROOT / "softmax_engine", tmp_path / "softmax_engine")
    *files, (_, _, line) = blocks(ROOT / "docs" / "contributing.md")[1:]
    for _, file, text in files:
        (tmp_path / file).write_text(text, "utf-8")
    arguments = [sys.executable, "-m", "softmax_engine", *shlex.split(line)[1:]]
    printed = subprocess.run(arguments, cwd=tmp_path, capture_output=True, check=True).stdout
    assert b"Einsum took the cost" in printed
