"""A polars frame or a number as a field of a record, which pydantic can write to JSON and read back exactly."""

import math
from dataclasses import fields
from typing import Annotated, Any

import polars as pl
from pydantic import GetPydanticSchema
from pydantic_core import core_schema

_TYPES = {"text": pl.String, "number": pl.Float64, "integer": pl.Int64, "boolean": pl.Boolean}
_TYPE_NAMES = {kind: name for name, kind in _TYPES.items()}


def record_fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


def record_tables(record: Any) -> dict[str, pl.DataFrame]:
    return {name: value for name, value in record_fields(record).items() if isinstance(value, pl.DataFrame)}


def or_none(value: float | None) -> float | None:
    """Return a number as a record holds it: a plain float, or None for NaN."""
    return None if value is None or math.isnan(value) else float(value)


def _to_plain(table: pl.DataFrame) -> dict[str, Any]:
    # JSON has no infinity, and an odds ratio can be infinite, so such values are written as text.
    return {
        column.name: {
            "type": _TYPE_NAMES[type(column.dtype)],
            "values": [str(v) if isinstance(v, float) and not math.isfinite(v) else v for v in column],
        }
        for column in table
    }


def _from_plain(plain: dict[str, dict[str, Any]]) -> pl.DataFrame:
    try:
        return pl.DataFrame([_column(name, c["type"], c["values"]) for name, c in plain.items()])
    except (KeyError, TypeError, OverflowError, pl.exceptions.PolarsError) as error:
        raise ValueError("a table is damaged") from error


def _column(name: str, kind: str, values: list[Any]) -> pl.Series:
    if kind == "number":
        values = [None if value is None else float(value) for value in values]
    return pl.Series(name, values, _TYPES[kind])


# Its columns are String, Float64, Int64 or Boolean.
Frame = Annotated[
    pl.DataFrame,
    GetPydanticSchema(
        lambda _, handler: core_schema.no_info_after_validator_function(
            _from_plain,
            handler(dict[str, dict[str, Any]]),
            serialization=core_schema.plain_serializer_function_ser_schema(_to_plain),
        )
    ),
]
