"""Read the files that declare their columns: Parquet, SPSS, Stata and SAS."""

import io
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import polars as pl

from difkit import progress
from difkit.data import limits
from difkit.data.formats.table import CellTable, RowBatch, column_names
from difkit.data.formats.text import codec_name
from difkit.data.names import tidy
from difkit.data.scoring.labelled import label_scores
from difkit.data.values import as_text, plain
from difkit.errors import InputError

BATCH_CELLS = 12_000_000
_HEAD_CELLS = 200_000
_BYTES = (pl.Int8, pl.UInt8, pl.Boolean)


def read_parquet(file: Path | bytes, size: int, source: str) -> CellTable:
    """Read a batch of rows at a time, and only the columns that are needed."""
    scan = pl.scan_parquet(file, glob=False, hive_partitioning=False)
    schema = scan.collect_schema()
    stored, kinds = schema.names(), schema.dtypes()
    limits.check_columns(len(stored))
    height = scan.select(pl.len()).collect().item()
    if height * len(stored) > max(limits.FREE_EXPANSION_BYTES, limits.MOST_CELLS_PER_BYTE * size):
        raise limits.too_expansive(source)

    def rows(wanted: Sequence[int], start: int, count: int) -> RowBatch:
        frame = scan.select(pl.nth(wanted)).slice(start, count).collect()
        read = dict(zip(wanted, frame.get_columns(), strict=True))
        return RowBatch(
            [read.get(i) for i in range(len(stored))], range(start + 1, start + frame.height + 1), source
        )

    def batches(scores: Sequence[int], others: Sequence[int]) -> Iterator[RowBatch]:
        wanted = sorted({*scores, *others})
        # A row group that two batches share is decoded twice, so batches are longer where they take little room.
        step = int(BATCH_CELLS / (sum(0.4 if kinds[i] in _BYTES else 1 for i in wanted) + 8))
        # The next batch is read while this one is scored.
        with ThreadPoolExecutor(1) as reader:
            coming = reader.submit(rows, wanted, 0, step)
            for end in range(step, height + step, step):
                batch = coming.result()
                if end < height:
                    coming = reader.submit(rows, wanted, end, step)
                yield batch
                progress.advance(f"Reading {source}", min(end, height), height)

    head = rows(range(len(stored)), 0, _HEAD_CELLS // len(stored) + 100)
    return CellTable(column_names(stored), head, batches)


def read_package(content: bytes, kind: str, encoding: str | None, source: str) -> CellTable:
    """Read an SPSS (`kind` "sav", "por"), Stata ("dta") or SAS ("sas7bdat", "xport") file."""
    import pyreadstat

    # The library knows encodings by iconv's names, and portable files declare their own characters.
    spelled = {} if encoding is None or kind == "por" else {"encoding": _for_iconv(encoding)}

    def read(**options: Any) -> Any:
        reader = getattr(pyreadstat, f"read_{kind}")
        return reader(io.BytesIO(content), output_format="polars", **spelled, **options)

    _, meta = read(metadataonly=True)
    limits.check_columns(meta.number_columns)
    if (meta.number_rows or 0) * meta.number_columns > limits.MOST_PACKAGE_CELLS:
        raise InputError(
            f"'{source}' has more than {limits.MOST_PACKAGE_CELLS:,} cells, the limit for SPSS, Stata and SAS "
            "files. Export it as CSV or Parquet."
        )
    # Stata's and SAS's missing values arrive as nulls. SPSS declares ordinary values to be missing.
    frame, meta = read(disable_datetime_conversion=True, **({"user_missing": True} if kind == "sav" else {}))
    labels = {
        i: {as_text(code).strip(): str(label) for code, label in meta.variable_value_labels[name].items()}
        for i, name in enumerate(frame.columns)
        if name in meta.variable_value_labels
    }
    columns = [
        _without(column, meta.missing_ranges.get(column.name, ()), label_scores(labels.get(i, {})))
        for i, column in enumerate(frame)
    ]
    rows = RowBatch(columns, range(1, frame.height + 1), source)
    wording = {i: tidy(label) for i, label in enumerate(meta.column_labels) if label and label.strip()}
    return CellTable.whole(column_names(frame.columns), rows, value_labels=labels, wording=wording)


def _for_iconv(encoding: str) -> str:
    return codec_name(encoding).upper().replace("_", "-").replace("ISO8859", "ISO-8859").removesuffix("-SIG")


def _without(column: pl.Series, ranges: Sequence[dict[str, Any]], scored: Collection[str]) -> pl.Series:
    """Blank the declared missing values, but for those whose labels say what they score, such as "Omitted"."""
    for declared in ranges if column.dtype != pl.Null else ():
        missing = (column >= declared["lo"]) & (column <= declared["hi"])
        if scored:
            missing &= ~column.is_in([code for code in column.unique() if plain(code) in scored])
        column = column.set(missing.fill_null(False), None)
    return column
