"""Open a file, and hand it to the reader that its first bytes call for."""

import io
import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import polars as pl

from difkit.data.formats import text
from difkit.data.formats.delimited import read_delimited, split_rows
from difkit.data.formats.fixed_width import read_fixed_width
from difkit.data.formats.table import CellTable, RowBatch
from difkit.data.formats.typed import read_package, read_parquet
from difkit.data.limits import MOST_COLUMNS
from difkit.data.values import as_list, as_text
from difkit.errors import InputError
from difkit.settings.reading import STANDARD_INPUT, ReadSettings

_SIGNATURES = {
    text.GZIP_SIGNATURE: "gzip",
    b"PAR1": "Parquet",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"$FL2": "sav",
    b"$FL3": "sav",
    b"<stata_dta>": "dta",
    b"\0" * 12 + b"\xc2\xea\x81\x60": "sas7bdat",
    b"HEADER RECORD*******LIB": "xport",
    b"RDX2\n": "R",
    b"RDX3\n": "R",
    b"RDA2\n": "R",
    b"RDA3\n": "R",
    b"X\n\0\0\0": "R",
    b"A\n3\n": "R",
    b"BZh91AY": "R",
    b"\xfd7zXZ\0": "R",
}
# SPSS's portable files have theirs after a table of characters.
_PORTABLE = re.compile(rb"(?s).{440,480}SPSSPORT")
_PACKAGES = {
    "sav": "SPSS",
    "por": "SPSS portable",
    "dta": "Stata",
    "sas7bdat": "SAS",
    "xport": "SAS transport",
}
_LARGEST_SIDE_TABLE_BYTES = 10_000_000


@dataclass(frozen=True)
class _File:
    stream: io.BufferedReader
    kind: str
    source: str
    # None for a pipe.
    size: int | None

    def text(self, encoding: str | None, quote: bytes | None = b'"') -> Iterator[bytes]:
        blocks = text.byte_blocks(self.stream, self.kind == "gzip", self.size, self.source)
        return text.whole_rows(text.utf8_blocks(blocks, encoding, self.source), self.source, quote)


def read_file(path: Path, settings: ReadSettings, opened: ExitStack) -> CellTable:
    """Return the table in a file, which stays open until `opened` closes or its last row is read."""
    own = opened.enter_context(ExitStack())
    file = _open(path, own)
    with _refusing_damage(file):
        table = _read(file, path, settings)

    def batches(scores: Sequence[int], others: Sequence[int]) -> Iterator[RowBatch]:
        with own, _refusing_damage(file):
            yield from table.batches(scores, others)

    return replace(table, batches=batches)


def read_cells(path: Path, encoding: str | None, sheet: str = "") -> list[list[str]]:
    """Return the rows of a small file as text. Of a workbook, that is the first sheet with `sheet` in its name."""
    with ExitStack() as opened, _refusing_damage(file := _open(path, opened)):
        if file.kind == "workbook":
            from difkit.data.formats.workbook import sheets

            found = {name: cells for name, cells, _ in sheets(file.stream.read(), None, file.source)}
            keys = [cells for name, cells in found.items() if sheet in name.lower()] or list(found.values())
            return [list(row) for row in keys[0].fill_null("").rows()] if keys else []
        if file.kind not in ("text", "gzip"):
            table = _read(file, path, ReadSettings(encoding=encoding))
            batches = table.batches([], range(len(table.names)))
            rows = (row for batch in batches for row in zip(*map(as_list, batch.columns), strict=True))
            return [list(table.names), *(list(map(as_text, row)) for row in islice(rows, MOST_COLUMNS))]
        content = b""
        for block in file.text(encoding):
            if len(content := content + block) > _LARGEST_SIDE_TABLE_BYTES:
                raise InputError(f"'{file.source}' is past the 10 MB limit for a key or a list of items.")
        return split_rows(content, file.source)


def _open(path: Path, opened: ExitStack) -> _File:
    piped = path == STANDARD_INPUT
    source = "standard input" if piped else str(path)
    if piped and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("'-' reads standard input, but nothing is piped in. Name a file instead.")
    try:
        stream = io.BufferedReader(sys.stdin.buffer) if piped else opened.enter_context(path.open("rb"))  # type: ignore[arg-type, type-var]
        if piped:
            opened.callback(stream.detach)
        start = stream.peek(32)
    except OSError as error:
        raise InputError(
            f"'{source}' cannot be read: {error.strerror}. Check its permissions, and close it in other programs."
        ) from None
    size = path.stat().st_size if not piped and path.is_file() else None
    return _File(stream, _kind(start, path.suffix.lower()), source, size)


def _kind(start: bytes, suffix: str) -> str:
    # Stata's older files have no signature.
    by_name = "dta" if suffix == ".dta" else "por" if _PORTABLE.match(start) else "text"
    kind = next((kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), by_name)
    if kind == "gzip":
        with suppress(zlib.error):
            return "R" if _kind(zlib.decompressobj(wbits=31).decompress(start, 8), "") == "R" else kind
    return kind


def _read(file: _File, path: Path, settings: ReadSettings) -> CellTable:
    if file.kind == "workbook":
        from difkit.data.formats.workbook import read_workbook

        return read_workbook(file.stream.read(), settings, file.source)
    if file.kind == "Parquet":
        content = file.stream.read() if file.size is None else b""
        return read_parquet(content or path.resolve(), file.size or len(content), file.source)
    if file.kind == "R":
        from difkit.data.formats.r_data import read_r

        return read_r(file.stream.read(), settings, file.source)
    if file.kind in _PACKAGES:
        return read_package(file.stream.read(), file.kind, settings.encoding, file.source)
    if settings.fixed:
        return read_fixed_width(file.text(settings.encoding, quote=None), settings.fixed, file.source)
    return read_delimited(file.text(settings.encoding), settings, file.source)


@contextmanager
def _refusing_damage(file: _File) -> Iterator[None]:
    """Turn a library's complaint about a binary file into a refusal. They share no type of exception."""
    try:
        yield
    except (Exception, pl.exceptions.PanicException) as error:
        if isinstance(error, InputError | MemoryError) or file.kind in ("text", "gzip"):
            raise
        reason = str(error).strip().partition("\n")[0][:100]
        if isinstance(error, UnicodeError) or re.search("encoding|character set", reason):
            raise InputError(
                f"The text in '{file.source}' cannot be read ({reason}). Name its encoding with --encoding, "
                "such as cp1252 or utf-8."
            ) from None
        raise InputError(
            f"'{file.source}' cannot be read as the {_PACKAGES.get(file.kind, file.kind)} file that it looks like "
            f"({reason}). It may be damaged, cut off or protected by a password. Save it again, or as CSV."
        ) from None
