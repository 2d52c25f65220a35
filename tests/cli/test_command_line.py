"""The command line as a user meets it."""

import signal
import subprocess
import sys

import polars as pl
import pytest

import difkit
from difkit.cli.main import SUMMARIES
from difkit.errors import respelled

from support import as_frame, exam, run


@pytest.fixture
def exam_file(tmp_path):
    as_frame(*exam(600, harder=[1.2])).write_csv(tmp_path / "exam.csv")
    return tmp_path / "exam.csv"


def test_the_finding_comes_first_and_fits_80_columns(capsys, exam_file):
    status, out, err = run(capsys, "analyze", exam_file, "--group", "group", "--reference", "ref")
    assert (status, err) == (0, "")
    assert out.startswith("1 of 12 items shows large DIF")
    assert "Q1 is harder for the foc group" in " ".join(out.split())
    assert "reliability (alpha) is 0.7" in " ".join(out.split())
    assert max(map(len, out.splitlines())) <= 80
    assert "\nQ12 " not in out
    assert "\nQ12 " in run(capsys, "analyze", exam_file, "--group", "group", "--all")[1]


def test_the_command_and_python_agree(capsys, exam_file, tmp_path):
    outputs = [part for name in ("r.csv", "r.parquet", "r.json") for part in ("--out", tmp_path / name)]
    options = ["--group", "GROUP", "--purify", "Iterative", "--alpha", "0.1", "--adjust", "bh"]
    assert run(capsys, "analyze", exam_file, *options, *outputs)[0] == 0
    expected = difkit.analyze(exam_file, group="group", purify="iterative", alpha=0.1, adjust="bh").items
    assert pl.read_csv(tmp_path / "r.csv", schema=expected.schema).equals(expected)
    assert pl.read_parquet(tmp_path / "r.parquet").equals(expected)
    assert difkit.load(tmp_path / "r.json").items.equals(expected)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ([], "--group"),
        (["--group", "grop"], "'group'"),
        (["--group", "group", "--reference", "reff"], "'ref'"),
        (["--group", "group", "--purfy", "none"], "'--purify'"),
        (["--group", "group", "--purify", "twice"], "'two-stage'"),
        (["--group", "group", "--alpha", "5"], "--alpha"),
        (["--group", "group", "--alpha", "nan"], "--alpha"),
        (["--group", "group", "--methods", "sibtst"], "'sibtest'"),
        (["--group", "group", "--anchor", "Q99"], "Q99"),
        (["--group", "group", "--anchor", "Q1"], "--anchor"),
        (["--group", "group", "--items", "Q1"], "--items"),
        (["--group", "group", "--items", "Q1", "Q2"], "quotes"),
        (["--group", "group", "--item-cluster", "Q1:Q6"], "--screen"),
        (["--group", "group", "--irt-lrt"], "--methods irt"),
        (["--group"], "--group"),
    ],
)
def test_bad_input_names_the_remedy_and_writes_nothing(capsys, exam_file, options, said):
    status, out, err = run(capsys, "analyze", exam_file, "--out", exam_file.with_name("r.csv"), *options)
    assert (status, out) == (2, "")
    assert said in err
    assert list(exam_file.parent.iterdir()) == [exam_file]


def test_an_output_never_replaces_the_input(capsys, exam_file):
    before = exam_file.read_bytes()
    assert run(capsys, "analyze", exam_file, "--group", "group", "--out", exam_file)[0] == 2
    assert exam_file.read_bytes() == before


def test_a_mistyped_command_or_keyword_gets_the_nearest(capsys):
    assert "'analyze'" in run(capsys, "analyse")[2]
    with pytest.raises(difkit.InputError, match="'purify_on'"):
        difkit.analyze("exam.csv", group="group", purifyon="effect")


def test_a_message_cannot_steer_the_terminal(capsys, exam_file):
    assert "\x1b" not in run(capsys, "analyze", exam_file, "--group", "\x1b[2J")[2]


@pytest.mark.parametrize("command", SUMMARIES)
def test_help_loads_no_heavy_library(command):
    script = (
        "import sys; from difkit.cli.main import main\n"
        f"try: main([{command!r}, '--help'])\n"
        "finally: print(sorted({'numpy', 'polars', 'scipy'} & set(sys.modules)))"
    )
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert out.startswith(f"usage: difkit {command}")
    assert out.endswith("[]\n")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGINT between processes")
def test_ctrl_c_stops_the_command_and_leaves_no_file(tmp_path):
    arguments = [
        sys.executable,
        "-m",
        "difkit",
        "analyze",
        "-",
        "--group",
        "group",
        "--out",
        tmp_path / "r.csv",
    ]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        # More than a pipe holds, so the command is reading once this returns.
        process.stdin.write(as_frame(*exam(20_000)).write_csv().encode())
        process.send_signal(signal.SIGINT)
        # A shell interrupts the whole pipeline, so the pipe closes too.
        process.stdin.close()
        assert process.wait(timeout=30) == 130
        assert process.stderr.read() == b"difkit: interrupted\n"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("command", ["analyze", "screen"])
def test_a_command_names_the_files_that_it_wrote(capsys, exam_file, tmp_path, command):
    status, out, _ = run(capsys, command, exam_file, "--group", "group", "--out", tmp_path / "result.json")
    assert (status, out.splitlines()[-1]) == (0, f"Wrote {tmp_path / 'result.json'}")


def test_each_front_end_words_a_refusal_its_own_way(capsys, tmp_path):
    frame = as_frame(*exam(60), **{"a": 1, "--Q x": 1, "Q$": 1})
    frame.write_csv(path := tmp_path / "exam.csv")
    cause = "{} also picks --Q x, Q$, named unlike the other items."
    err = run(capsys, "analyze", path, "--group", "group", "--items", "*Q*", "--exclude", "a")[2]
    assert err.startswith(f"difkit: {cause.format('--items')}\n")
    assert "leave them out:\n  remove --exclude\n  add --exclude 'a,--Q x,Q$'\n" in err
    with pytest.raises(difkit.InputError) as refused:
        difkit.analyze(path, group="group", items="*Q*", exclude="a")
    assert str(refused.value).startswith(cause.format("`items`"))
    assert "leave them out: exclude='a,--Q x,Q$'\n" in str(refused.value)


def test_the_users_own_text_is_not_respelled():
    cause = "The key's '--x' in the items' rows needs --missing-codes or --key."
    assert respelled(cause, str.upper) == "The key's '--x' in the items' rows needs MISSING_CODES or KEY."
