"""A result as data: its main table as CSV or Parquet, and all of it as versioned JSON."""

import io
import json
from typing import Any

import polars as pl
from pydantic import TypeAdapter

# Raised, with a step in `migrations`, when an older file lacks what is now needed or would mean something else.
FORMAT_VERSION = 2


def as_csv(frame: pl.DataFrame) -> bytes:
    """Return the table at full precision. Text that a spreadsheet would run gets an apostrophe before it."""

    def inert(text: pl.Expr) -> pl.Expr:
        formula = text.str.contains(r"^\s*[=+\-@]") & ~text.str.contains(r"^[+-]\d+(\.\d+)?$")
        return pl.when(formula).then("'" + text).otherwise(text)

    names = pl.DataFrame({"name": frame.columns}).select(inert(pl.col("name"))).to_series()
    safe = frame.with_columns(inert(pl.col(pl.String)).name.keep())
    safe.columns = names.to_list()
    return safe.write_csv().encode()


def as_parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


TABLE_WRITERS = {".csv": as_csv, ".parquet": as_parquet}


def record_type(result_type: type) -> type:
    """Return the plain record that a result's class is built on."""
    return next(base for base in result_type.__mro__ if "__dataclass_fields__" in vars(base))


def as_json(record: Any, kind: str) -> bytes:
    plain = TypeAdapter(record_type(type(record))).dump_python(record, mode="json")
    saved = {"format": "difkit", "format_version": FORMAT_VERSION, "kind": kind, "result": plain}
    return json.dumps(saved, allow_nan=False, separators=(",", ":")).encode() + b"\n"
