"""The simulated tests in references/core.json, and what R found in them."""

import json
from pathlib import Path

import numpy as np
import pytest
from references.persons import analyze

from support import as_frame

_SAVED = json.loads((Path(__file__).with_name("core.json")).read_text())
GROUP = np.array(["ref" if digit == "1" else "foc" for digit in _SAVED["reference"]])
SCHOOL, WEIGHT = np.array(_SAVED["school"]), np.array(_SAVED["weight"], float)
TESTS = {
    name: np.array([[np.nan if digit == "." else float(digit) for digit in item] for item in items]).T
    for name, items in _SAVED["tests"].items()
}


def design(name):
    """Return the options that describe a sampling design."""
    if name is None:
        return {}
    if name in _SAVED["factors"]:
        replicates = WEIGHT[:, None] * np.array(_SAVED["factors"][name])[SCHOOL - 1]
        return {"weights": WEIGHT, "replicate_weights": replicates, "replicate_method": name}
    return {"weights": WEIGHT, **({"cluster": SCHOOL} if name == "cluster" else {})}


def cases(kind):
    """Parametrize a test by `case`, over R's results of one kind."""
    chosen = [case for case in _SAVED["cases"] if case["kind"] == kind]
    assert chosen
    for case in chosen:
        case["row"] = {name: float(value) for name, value in case["row"].items()}
    names = [
        f"{c['test']}-Q{c['item']}-{c['design'] or 'plain'}{'-anchor' * bool(c['anchor'])}" for c in chosen
    ]
    return pytest.mark.parametrize("case", chosen, ids=names)


def difkit_row(case):
    anchor = [f"Q{item}" for item in case["anchor"] or ()]
    frame = as_frame(TESTS[case["test"]], GROUP)
    items = analyze(frame, "group", items="Q*", anchor=anchor, **design(case["design"])).items
    return items.row(case["item"] - 1, named=True)
