"""The manual's examples run, its links lead somewhere, and it names every option and column."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

import difkit

from support import exam, run

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for info, body in re.findall(r"^```(.*?)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        if named := re.search(r"file=(\S+)", info):
            Path(named[1]).write_text(body, "utf-8")
        elif info == "python":
            exec(body, namespace)
        elif info == "sh":
            for line in body.replace("\\\n", " ").splitlines():
                command, _, target = line.partition(" > ")
                if command.startswith("difkit "):
                    status, out, err = run(capsys, *shlex.split(command, comments=True)[1:])
                    assert status == 0, f"{line}\n{err}"
                    if target:
                        Path(target.split()[0]).write_text(out, "utf-8")


@each_page
def test_links_lead_somewhere(page):
    for path, fragment in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if fragment:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert fragment in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], (
                fragment
            )


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text("utf-8")))
    assert listed == {page.name for page in PAGES[1:]}


def test_the_options_page_and_the_signatures_are_current(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs")
    for path, text in runpy.run_path(str(ROOT / "docs" / "make_options.py"))["generated"]().items():
        assert path.read_text("utf-8") == text, "run: python docs/make_options.py"


def test_every_column_is_described():
    scores, group = exam()
    result = difkit.analyze(scores, group=group, methods="std,bd,sibtest,exact,eb,irt")
    suffix = re.compile("_(se|low|high|chi2|p|df|reference|focal)$")
    words = set(re.findall(r"`(\w+)`", "".join(page.read_text("utf-8") for page in PAGES)))
    stems = {suffix.sub("", word) for word in words} | words
    assert [name for name in result.items.columns if suffix.sub("", name) not in stems] == []


def test_the_columns_page_is_current():
    maker = runpy.run_path(str(ROOT / "docs" / "make_columns.py"))
    assert maker["PAGE"].read_text("utf-8") == maker["page"](), "run: python docs/make_columns.py"
