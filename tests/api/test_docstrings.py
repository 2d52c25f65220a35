"""The examples in the source's docstrings run, and print what they show."""

import doctest
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import difkit

PACKAGE = Path(difkit.__file__).parent
# The examples in signatures.py are copies, which run with the functions that they describe.
MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text("utf-8") and path.name != "signatures.py"
]


@pytest.mark.parametrize("name", MODULES)
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = import_module(name)
    failed, attempted = doctest.testmod(module, extraglobs={"difkit": difkit, "np": np, "pl": pl})
    source = Path(module.__file__).read_text("utf-8")
    assert "+SKIP" not in source
    # The count also catches an example that stands where doctest does not look.
    assert (failed, attempted) == (0, source.count(">>> "))
