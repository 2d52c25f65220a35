"""What the printed link leads to."""

import subprocess
import sys

from support import as_frame, exam


def test_without_a_file_the_link_leads_to_the_page_for_opening_one(server):
    assert server.ask("GET", "")[2]["Location"].endswith("/0/open")


def test_a_named_file_is_open_at_once(start_server, tmp_path):
    as_frame(*exam(50, 6)).write_csv(file := tmp_path / "spring exam.csv")
    with start_server(file) as server:
        page = server.ask("GET", "")[2]["Location"]
        while "ended" not in server.ask("GET", f"{page}/progress")[1]:
            pass
        text = server.ask("GET", page)[1]
    assert page.endswith("/data")
    assert "spring exam.csv" in text and "Q6" in text
    assert file.exists()


def test_a_file_that_cannot_be_read_is_refused_before_the_app_starts(tmp_path):
    command = [sys.executable, "-m", "difkit", "app", tmp_path / "none.csv", "--no-browser"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stdout) == (2, "")
    assert "Cannot read" in ended.stderr
