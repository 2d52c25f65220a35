"""The public functions show their keywords to `help`, `inspect.signature` and mypy."""

import inspect
import pydoc
import re
import subprocess
import sys
from pathlib import Path

import pytest

import difkit
from difkit.settings.analysis import AnalyzeSettings
from difkit.settings.power import PowerSettings
from difkit.settings.reporting import ReportSettings
from difkit.settings.screening import ScreenCommandSettings
from difkit.settings.simulation import SimulateSettings
from difkit.settings.study import StudySettings

ROOT = Path(__file__).resolve().parents[2]

# mypy must complain of each line that ends in an error code, with that code, and of no other.
CALLS = """
from pathlib import Path
from typing import assert_type

import numpy as np
import polars as pl

import difkit

scores, frame = np.zeros((9, 4)), pl.DataFrame()
result = difkit.analyze("a.csv", group="g", reference=1, items="Q*", methods="std,bd", purify="none")
assert_type(result, difkit.Analysis)
difkit.analyze([Path("a.csv"), "b.csv"], group=["g", "h"], focal=("a", "b"), methods=["std"], sheet=2)
difkit.analyze(Path("a.csv"), group="g", key=Path("key.csv"), missing_codes=9, missing="wrong", correct=2)
difkit.analyze(scores, group=np.zeros(9), weights=np.ones(9), match=[1.5, None], replicate_weights=scores)
difkit.analyze(frame, group=frame["g"], form=frame["f"], cluster=frame["c"], replicate_weights=frame)
difkit.analyze(frame.lazy(), group={"sex": ["f", "m"]}, key={"Q1": "A", "Q2": ["B", "D"]}, cut_score=12)
difkit.analyze([[1, 0], [0, None]], group=[0, 1], key=["A", "B"], missing_codes=[9, 99], levels=range(4))
difkit.analyze({"Q1": [1, 0]}, group="g", anchor=frame["item"], adjust=None, alpha=np.float64(0.01))
assert_type(difkit.screen(frame, item_cluster=["Q1:Q5", "Q6:Q9"], seed=2), difkit.Screening)
assert_type(difkit.simulate(a=1, b="normal(0,1)", dif="uniform", item_file=Path("i.csv")), difkit.Simulation)
difkit.simulate(dif={"type": "uniform", "count": 2}).save("a.csv", Path("a.parquet"))
difkit.simulate(dif=["mixed", {"type": "uniform", "count": 2}])
assert_type(difkit.study({"seed": 1}, workers=1, checkpoint=Path("c")), difkit.Study)
assert_type(difkit.power(shift=1, test="mh", model="3pl"), difkit.Power)
difkit.load(Path("r.json")).save("r.html", Path("r.png"), title="June", item_texts=Path("t.csv"), plot="Q1")

difkit.analyze("x", grup="g")  # call-arg
difkit.analyze("x", group="g", purify=3)  # arg-type
difkit.analyze("x", group="g", purify="twice")  # arg-type
difkit.analyze("x", group="g", weights=2.5)  # arg-type
difkit.analyze(3, group="g")  # arg-type
difkit.screen("x", purify="none")  # call-arg
difkit.simulate(items="Q*")  # arg-type
difkit.study("verdict", workers="two")  # arg-type
difkit.power(shfit=0.5)  # call-arg
difkit.load(3)  # arg-type
result.save("r.html", titel="June")  # call-arg
difkit.analyse("x")  # attr-defined
"""

each_function = pytest.mark.parametrize(
    ("function", "settings"),
    [
        (difkit.analyze, AnalyzeSettings),
        (difkit.screen, ScreenCommandSettings),
        (difkit.simulate, SimulateSettings),
        (difkit.study, StudySettings),
        (difkit.power, PowerSettings),
        (difkit.Analysis.save, ReportSettings),
    ],
)


def shown_defaults(function):
    parameters = inspect.signature(function).parameters.values()
    return {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}


@each_function
def test_help_describes_every_setting_as_a_keyword(function, settings):
    assert list(shown_defaults(function)) == list(settings.model_fields)
    text = pydoc.render_doc(function, renderer=pydoc.plaintext)
    assert "**options" not in text
    for name, field in settings.model_fields.items():
        assert f"  {name}: {field.description.split()[0]}" in text


def test_passing_the_shown_defaults_changes_nothing():
    defaults = {name: value for name, value in shown_defaults(difkit.simulate).items() if value is not ...}
    exam = difkit.simulate()
    assert difkit.simulate(**defaults).responses.equals(exam.responses)
    spelt_out = difkit.analyze(exam.responses, **shown_defaults(difkit.analyze) | {"group": "group"})
    assert spelt_out.items.equals(difkit.analyze(exam.responses, group="group").items)


@pytest.mark.parametrize(("options", "planted"), [({}, 3), ({"dif": ()}, 0), ({"dif": None}, 0)])
def test_simulate_tells_no_dif_from_dif_not_given(options, planted):
    assert (difkit.simulate(group_size=5, **options).parameters["dif_type"] != "none").sum() == planted


def test_the_package_and_its_help_load_nothing_heavy():
    program = "import sys, difkit.cli.main as cli; cli.main(['--help']); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert not {"numpy", "polars", "pydantic", "difkit.api"} & set(printed.stdout.split())


def test_mypy_accepts_the_manual_and_rejects_mistakes(tmp_path):
    (tmp_path / "calls.py").write_text(CALLS, "utf-8")
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        blocks = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
        if any("import difkit" in block for block in blocks):
            (tmp_path / f"page_{page.stem.replace('-', '_')}.py").write_text("".join(blocks), "utf-8")
    # In the project's folder, mypy has the project's strict rules and its cache.
    command = [sys.executable, "-m", "mypy", "--no-error-summary", *tmp_path.glob("*.py")]
    checked = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=False)
    errors = re.findall(r"(\w+)\.py:(\d+): error: .*\[([\w-]+)\]$", checked.stdout, re.M)
    expected = [
        ("calls", str(number), line.partition("  # ")[2])
        for number, line in enumerate(CALLS.splitlines(), 1)
        if "  # " in line
    ]
    assert [error for error in errors if error[0] == "calls"] == expected, checked.stdout + checked.stderr
    # An example may use a part of a result without first checking that it is not None.
    in_pages = {code for file, _, code in errors if file != "calls"}
    assert in_pages <= {"union-attr", "index"}, checked.stdout
