"""No output is written over an input, however that is named."""

import subprocess
import sys

import numpy as np
import pytest

import difkit

from support import as_frame, exam, run

DATA = as_frame(*exam(60, 8), id=np.arange(120))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.write_csv("in.csv")
    DATA.select("id", town=1).write_csv("people.csv")
    (tmp_path / "map.csv").write_text("item\n" + "\n".join(DATA.columns[:8]))
    return tmp_path


@pytest.mark.parametrize(("verb", "piped"), [("analyze", False), ("analyze", True), ("inspect", True)])
def test_standard_input(verb, piped, folder):
    before = (folder / "in.csv").read_bytes()
    (folder / "old.csv").write_text("an earlier result\n")
    for out, status in (("in.csv", 2), ("old.csv", 0)):
        with (folder / "in.csv").open("rb") as file:
            command = [sys.executable, "-m", "difkit", verb, "-", "--group", "group", "--out", out]
            done = subprocess.run(
                command, capture_output=True, **({"input": before} if piped else {"stdin": file})
            )
        assert done.returncode == status, done.stderr
    assert (folder / "in.csv").read_bytes() == before


def test_standard_input_from_python(folder, monkeypatch):
    with (folder / "in.csv").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        with pytest.raises(difkit.InputError, match="is an input"):
            difkit.analyze("-", group="group").save("in.csv")


@pytest.mark.parametrize("name", ["in.csv", "people.csv", "map.csv"])
@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_every_file_that_is_read_even_through_a_link(name, link, folder, capsys):
    getattr(folder / "link.csv", link)(folder / name)
    options = ["--group", "group", "--id", "id", "--join", "peo*.csv", "--item-map", "map.csv"]
    status, _, message = run(capsys, "analyze", "in.csv", *options, "--out", "link.csv")
    assert (status, "is an input" in message) == (2, True)
