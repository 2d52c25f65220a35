"""Read a data frame or matrix from R's .rda, .RData and .rds files."""

import bz2
import gzip
import io
import lzma
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from difkit.data import limits
from difkit.data.formats.table import CellTable, RowBatch, column_names, table_of_data
from difkit.data.names import tidy
from difkit.data.values import as_text
from difkit.errors import InputError
from difkit.settings.reading import ReadSettings

_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ\0": lzma}
# The flag of a string that R has marked as Latin-1.
_LATIN_1 = 4


def read_r(content: bytes, settings: ReadSettings, source: str) -> CellTable:
    """Return the table that --sheet names, or else the only one that holds the data."""
    try:
        from rdata.parser import parse_data
    except ImportError:
        raise InputError(
            f"'{source}' is an R data file. To read those, install the extra: pip install \"difkit[r]\". "
            "Or save the data from R with write.csv."
        ) from None
    with warnings.catch_warnings(action="ignore"):
        parsed = parse_data(_unpacked(content, source))
    # rdata's own conversion fails on a function in the workspace, and drops the labels.
    reader = _Reader(settings.encoding or parsed.extra.encoding or "utf-8", source)
    tables = dict(reader.tables(parsed.object, ""))
    if not tables:
        raise InputError(f"'{source}' holds no data frame or matrix. Save the responses as one.")
    return table_of_data(tables, settings, source, "table")


def _unpacked(content: bytes, source: str) -> bytes:
    for signature, library in _UNPACKERS.items():
        if content.startswith(signature):
            most = max(limits.FREE_EXPANSION_BYTES, limits.MOST_CELLS_PER_BYTE * len(content))
            most = min(most, limits.MOST_R_BYTES)
            content = library.open(io.BytesIO(content)).read(most + 1)
            if len(content) > most or content.startswith(tuple(_UNPACKERS)):
                raise limits.too_expansive(source)
            break
    return content


class _Reader:
    """Walks rdata's tree of R objects."""

    def __init__(self, encoding: str, source: str) -> None:
        self.encoding, self.source = encoding, source

    def tables(self, node: Any, name: str) -> Iterator[tuple[str, CellTable]]:
        """Yield the data frames and matrices in a workspace or a plain list, by the names that R would use."""
        kind, about = node.info.type.name, self.pairs(node.attributes)
        if kind == "LIST":
            for own, member in self.pairs(node).items():
                yield from self.tables(member, own)
        elif "data.frame" in self.texts(about.get("class")):
            yield name, self.frame(self.texts(about.get("names")), node.value)
        elif kind == "VEC" and "class" not in about:
            for tag, member in zip(self.texts(about.get("names")), node.value, strict=False):
                yield from self.tables(member, f"{name}${tag}" if name else str(tag))
        elif "dim" in about and len(about["dim"].value) == 2 and kind != "VEC":
            yield name, self.frame([""], [node])

    def frame(self, names: list[str | None], members: list[Any]) -> CellTable:
        columns: list[tuple[str, pl.Series]] = []
        labels, wording = {}, {}
        for name, member in zip(names, members, strict=True):
            about = self.pairs(member.attributes)
            if (values := self.vector(member)) is None:
                continue
            if "dim" in about:
                columns += self.matrix(name or "", values, about)
                continue
            if "label" in about and (label := self.texts(about["label"])[:1]) and label[0]:
                wording[len(columns)] = tidy(label[0])
            if "labels" in about and (codes := self.vector(about["labels"])) is not None:
                named = self.texts(self.pairs(about["labels"].attributes).get("names"))
                labels[len(columns)] = {
                    as_text(code): text or "" for code, text in zip(codes, named, strict=False)
                }
            columns.append((name or "", values))
        limits.check_columns(len(columns))
        rows = RowBatch(
            [values for _, values in columns], range(1, len(columns[0][1]) + 1 if columns else 1), self.source
        )
        return CellTable.whole(
            column_names([name for name, _ in columns]), rows, value_labels=labels, wording=wording
        )

    def matrix(self, name: str, values: pl.Series, about: dict[str, Any]) -> list[tuple[str, pl.Series]]:
        height = int(about["dim"].value[0])
        width = len(values) // max(height, 1)
        limits.check_columns(width)
        own = self.texts(about["dimnames"].value[1]) if "dimnames" in about else []
        names = own or [f"{name or 'Q'}{j + 1}" for j in range(width)]
        return [(str(names[j]), values.slice(j * height, height)) for j in range(width)]

    def vector(self, node: Any) -> pl.Series | None:
        """Return a vector's values, with null for NA and a factor's levels as text. A list has none."""
        kind, about = node.info.type.name, self.pairs(node.attributes)
        if kind == "STR":
            return pl.Series(self.texts(node), dtype=pl.String)
        if kind not in ("LGL", "INT", "REAL"):
            return None
        values = pl.Series(
            np.ma.getdata(node.value).astype(float if kind == "REAL" else np.int32), nan_to_null=True
        )
        values = values.set(pl.Series(np.ma.getmaskarray(node.value)), None)
        if "levels" in about:
            return pl.Series([None, *self.texts(about["levels"])], dtype=pl.String).gather(values)
        if "Date" in self.texts(about.get("class")):
            return values.cast(pl.Int32).cast(pl.Date)
        # Values that SPSS declared missing, as haven keeps them.
        if "na_values" in about:
            values = values.set(values.is_in(about["na_values"].value.tolist()).fill_null(False), None)
        if "na_range" in about:
            values = values.set(values.is_between(*about["na_range"].value.tolist()).fill_null(False), None)
        return values

    def pairs(self, node: Any) -> dict[str, Any]:
        """Return a pairlist, such as an object's attributes, by its tags."""
        found = {}
        while node is not None and node.info.type.name == "LIST":
            if node.tag is not None:
                found[str(self.text((node.tag.referenced_object or node.tag).value))] = node.value[0]
            node = node.value[1]
        return found

    def texts(self, node: Any) -> list[str | None]:
        return list(map(self.text, node.value)) if node is not None and node.info.type.name == "STR" else []

    def text(self, node: Any) -> str | None:
        if node.value is None:
            return None
        return node.value.decode(
            "cp1252" if node.info.gp & _LATIN_1 else "utf-8" if node.info.gp else self.encoding
        )
