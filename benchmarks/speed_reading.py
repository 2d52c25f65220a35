"""Time reading alone: every kind of input, beside the least that it could cost.

python benchmarks/speed_reading.py [small] [large] [huge]
"""

import gzip
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat

from difkit import OpenedTable
from difkit import analyze as analyze_data
from difkit.data import load_responses, split_columns
from difkit.settings.reading import ReadSettings

from exams import as_frame, exam
from timing import DIFKIT, IMPORTS, Row, best_of, command, main


def labelled_exam(examinees, items):
    scores, group = exam(examinees, items)
    return scores, np.where(group, "focal", "reference")


def loader(data, **options):
    options, columns = split_columns(options)
    settings = ReadSettings.parse(options)
    return lambda: load_responses(data, settings, columns)


def in_memory(examinees, items):
    scores, labels = labelled_exam(examinees, items)
    floor = best_of(scores.sum, budget=0.2)
    blank = np.random.default_rng(1).random(scores.shape, np.float32) < 0.05
    frame = as_frame(scores, labels).cast({pl.Int8: pl.Int64})
    inputs = {
        "int8 array, text labels": lambda: loader(scores, group=labels),
        "int8 array, 0/1 labels": lambda: loader(scores, group=(labels == "focal").astype(int)),
        "float array with 5% blanks": lambda: loader(np.where(blank, np.nan, scores), group=labels),
        "polars frame": lambda: loader(frame, group="group"),
        "polars frame with 5% blanks": lambda: loader(
            frame.with_columns(frame[:, j].set(pl.Series(blank[:, j]), None) for j in range(items)),
            group="group",
        ),
        "pandas frame": lambda: loader(
            pd.DataFrame(scores.astype(np.int64)).add_prefix("Q").assign(group=labels), group="group"
        ),
    }
    for name, prepared in inputs.items():
        seconds = best_of(prepared(), budget=0.4)
        yield Row(f"Read {examinees:,} x {items}, {name}", seconds, "`Y.sum()`", floor)


def analyze(work, path, floor, *options, target="", repeats=1):
    """Return the row of `difkit analyze` beside a script that only calls polars' reader named `floor`."""
    seconds, peak = command(*DIFKIT, "analyze", path, "--group", "group", *options, repeats=repeats)
    script = f"{IMPORTS}; polars.{floor.format(repr(str(path)))}"
    beside, _ = command(sys.executable, "-c", script, repeats=repeats)
    name = f"imports and `polars.{floor.format('')}`"
    return Row(f"`difkit analyze`, {work}", seconds, name, beside, target, peak)


def each_format(folder, examinees, items):
    """Time every file format against polars reading the same data as plain CSV."""
    frame, plain = as_frame(*labelled_exam(examinees, items)), folder / "exam.csv"
    frame.write_csv(plain)
    floor = best_of(lambda: pl.read_csv(plain), budget=0.3)
    scores = pl.exclude("group")
    (folder / "exam.csv.gz").write_bytes(gzip.compress(plain.read_bytes(), 1))
    (folder / "utf16.txt").write_text(frame.write_csv(separator="\t"), "utf-16")
    frame.with_columns(scores.replace_strict({1: "A", 0: "C"})).write_csv(folder / "answers.csv")
    frame.select(pl.col("group").str.pad_end(10) + pl.concat_str(scores)).write_csv(
        folder / "scanner.txt", include_header=False
    )
    frame.with_row_index("id").unpivot(index=["id", "group"]).write_csv(folder / "long.csv")
    frame.write_parquet(folder / "exam.parquet")
    files = {
        "CSV": ("exam.csv", {}),
        "gzip": ("exam.csv.gz", {}),
        "UTF-16 with tabs": ("utf16.txt", {}),
        "raw answers": ("answers.csv", {"key": ["A"] * items}),
        "fixed width": ("scanner.txt", {"fixed": "group=1-10,responses=11-"}),
        "long CSV": ("long.csv", {"long": "id,variable,value"}),
        "Parquet": ("exam.parquet", {}),
    }
    if examinees <= 10_000:
        frame.write_excel(folder / "exam.xlsx")
        pyreadstat.write_sav(frame, folder / "exam.sav")
        files |= {"Excel": ("exam.xlsx", {}), "SPSS": ("exam.sav", {})}
    for name, (file, options) in files.items():
        seconds = best_of(loader(folder / file, group="group", **options), budget=0.3)
        yield Row(f"Read {examinees:,} x {items}, {name}", seconds, "`polars.read_csv` of plain CSV", floor)
    opened, parsed = OpenedTable(plain), pl.read_csv(plain)
    analyze_data(opened, group="group")
    again, beside = (
        best_of(partial(analyze_data, data, group="group"), budget=0.3) for data in (opened, parsed)
    )
    yield Row(f"Analyse {examinees:,} x {items} again, `OpenedTable`", again, "the same on a frame", beside)


def write_exam(folder, millions):
    """Write a CSV and a Parquet file of 100 items, holding only a million examinees at a time."""
    frame = as_frame(*labelled_exam(1_000_000, 100))
    with (folder / "large.csv").open("wb") as file:
        for part in range(millions):
            frame.write_csv(file, include_header=not part)
    pl.concat([frame.lazy()] * millions).sink_parquet(folder / "large.parquet")


def write_bank(path, examinees, items=5_000, taken=40):
    """Write an adaptive test's responses in long form."""
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for start in range(0, examinees, 50_000):
            ability, focal = rng.normal(size=50_000).round(3), rng.random(50_000) < 0.4
            met = (rng.integers(items, size=(50_000, 1)) + 101 * np.arange(taken)).ravel() % items
            person = np.repeat(np.arange(50_000), taken)
            right = rng.logistic(size=len(met)) < ability[person] - (met / items - 0.5)
            columns = {"id": start + person, "item": met, "score": right.astype(np.int8)}
            columns |= {"group": focal[person].astype(np.int8), "theta": ability[person]}
            pl.DataFrame(columns).write_csv(file, include_header=not start)


def at_scale(folder, millions):
    write_exam(folder, millions)
    write_bank(folder / "bank.csv", 100_000 * millions)
    size = f"{millions * 1_000_000:,} x 100"
    if millions == 1:
        yield analyze(f"{size} CSV", folder / "large.csv", "read_csv({})", target="at most 2x", repeats=2)
        yield analyze(f"{size} Parquet", folder / "large.parquet", "read_parquet({})")
    else:
        for kind in ("CSV", "Parquet"):
            floor = f"scan_{kind.lower()}({{}}).max().collect(engine='streaming')"
            target = "at most 3x, under 1 GB" if kind == "Parquet" else "under 1 GB"
            yield analyze(f"{size} {kind}", folder / f"large.{kind.lower()}", floor, target=target)
    work = f"long CSV, 40 of 5,000 items for each of {100_000 * millions:,}"
    options = "--long", "id,item,score", "--match", "theta"
    yield analyze(work, folder / "bank.csv", "read_csv({})", *options, target="under 1 GB")


def rows(sizes: set[str]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "small" in sizes:
            yield from in_memory(400, 75)
            yield from each_format(folder, 2_000, 50)
        if "large" in sizes:
            yield from in_memory(100_000, 100)
            yield from each_format(folder, 100_000, 50)
            yield from at_scale(folder, 1)
        if "huge" in sizes:
            yield from in_memory(1_000_000, 100)
            yield from at_scale(folder, 10)


if __name__ == "__main__":
    main(rows)
