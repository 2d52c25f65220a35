"""Which files are read, and which keywords hold data."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from difkit.data import input_paths, split_columns
from difkit.settings.reading import ReadSettings


def test_a_series_in_another_order_is_refused(read, refusal, scores, group):
    data = pd.DataFrame(scores).assign(sex=group)
    read(data, group=data["sex"]).holds(scores, group)
    assert "index" in refusal(data.sort_values(0), group=data["sex"])


def test_arrays_are_taken_out_of_keywords():
    labels, replicates = np.array([0, 1, 1]), np.ones((3, 2))
    given = {
        "group": ["sex", labels],
        "weights": pl.Series("w", labels),
        "replicate_weights": replicates,
        "form": "f",
    }
    options, columns = split_columns(given | {"key": {"Q1": "A"}})
    settings = ReadSettings.parse(options)
    assert (settings.group, settings.weights, settings.form) == (("sex", "group2"), "w", "f")
    assert set(columns) == {"group2", "w", settings.key, *settings.replicate_weights}
    assert input_paths(labels, settings) == []


def test_every_file_that_is_read_is_listed(save, tmp_path):
    paths = [save("", name) for name in ("a1.csv", "a2.csv", "key.csv")]
    assert input_paths(tmp_path / "a*.csv", ReadSettings(key=paths[2])) == paths
    assert input_paths("-", ReadSettings(key="KEY")) == [Path("-")]
