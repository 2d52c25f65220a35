"""Output that cannot be written, and the order of --help."""

import errno
import io
import re
import subprocess
import sys
from pathlib import Path

import pytest

from difkit.cli.main import main


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
@pytest.mark.parametrize("arguments", [["--version"], ["power", "--help"]], ids=str)
def test_a_full_disk_is_named(arguments):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "difkit", *arguments], stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 2
    assert done.stderr.startswith(b"difkit: Standard output cannot be written: No space")
    assert done.stderr.count(b"\n") == 1


@pytest.mark.parametrize("number", [errno.EPIPE, errno.EINVAL], ids=["POSIX", "Windows"])
def test_a_closed_pipe_ends_quietly(number, tmp_path, capsys, monkeypatch):
    class Closed(io.TextIOWrapper):
        def write(self, text):
            raise OSError(number, "closed")

    with Closed((tmp_path / "pipe").open("wb")) as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        assert main(["--version"]) == 0
    assert not capsys.readouterr().err


def test_help_leads_with_the_main_options_and_no_topic_is_long(capsys):
    with pytest.raises(SystemExit):
        main(["analyze", "--help"])
    topics = [
        re.findall(r"^  (--[\w-]+)", part, re.MULTILINE) for part in capsys.readouterr().out.split("\n\n")
    ]
    general, first, *others = filter(None, topics)
    assert "--out" in general and first[:3] == ["--group", "--reference", "--items"]
    assert len(first) <= 6 and all(3 <= len(options) <= 10 for options in others)
