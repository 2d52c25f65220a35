"""Turn a stream of bytes into blocks of whole lines of UTF-8."""

import codecs
import gzip
import math
import re
import zlib
from collections.abc import Iterator
from itertools import pairwise
from typing import IO, Any

from difkit import progress
from difkit.data import limits
from difkit.errors import InputError, Remedy

HEAD_BYTES = 1_000_000
BLOCK_BYTES = 16_000_000
GZIP_SIGNATURE = b"\x1f\x8b"
# A letter beyond ASCII within a word. One on its own could be of any alphabet.
_LETTER = re.compile(rb"[\xc0-\xff](?:[A-Za-z\x80-\xff]|(?<=[A-Za-z\x80-\xff].))", re.DOTALL)
# A cell of one letter beyond ASCII, or of several such bytes alone.
_BARE = re.compile(rb'(?<![^,;\t\r\n"])(?:[\xc0-\xd6\xd8-\xf6\xf8-\xff]|[\x80-\xff]{2,})(?![^,;\t\r\n"])')
_BETWEEN_CELLS = re.compile(rb'[,;\t\r\n"]')
_SAMPLED_BYTES = 50_000
# The detector's measure of nonsense. Western words stay under this, and other alphabets read as Western do not.
_MOST_CHAOS = 0.7
_CODE_PAGES = {
    "cp1251": "Cyrillic",
    "cp1256": "Arabic or Persian",
    "cp1253": "Greek",
    "cp1255": "Hebrew",
    "cp1252": "Western",
    "gbk": "Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
    "cp874": "Thai",
}


class _Metered:
    """Counts the packed bytes that are read, which a pipe cannot tell."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream, self.done = stream, 0

    def read(self, size: int) -> bytes:
        block = self.stream.read(size)
        self.done += len(block)
        return block


def byte_blocks(stream: IO[bytes], packed: bool, size: int | None, source: str) -> Iterator[bytes]:
    """Yield a small block and then large ones, unpacking gzip. They end at a line feed where one is near."""
    metered: Any = _Metered(stream)
    reader = gzip.GzipFile(fileobj=metered, mode="rb") if packed else stream
    unpacked = 0
    try:
        while block := reader.read(BLOCK_BYTES if unpacked else HEAD_BYTES) + reader.readline(HEAD_BYTES):
            unpacked += len(block)
            done = metered.done if packed else unpacked
            if unpacked > max(limits.FREE_EXPANSION_BYTES, limits.MOST_EXPANSION * done):
                raise limits.too_expansive(source)
            yield block
            progress.advance(f"Reading {source}", done, size)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"'{source}' is damaged or cut off ({error}). Copy or save it again.") from None


def utf8_blocks(blocks: Iterator[bytes], encoding: str | None, source: str) -> Iterator[bytes]:
    """Yield the text as UTF-8 with Unix line ends. The first block that is not ASCII settles the encoding."""
    decoder, held = None, b""
    for block in blocks:
        if decoder is None and block.startswith(codecs.BOM_UTF8):
            encoding = "utf-8"
        if encoding is None and (not block.isascii() or b"\0" in block[:4]):
            encoding = _detect(block, source)
        if encoding and not decoder:
            decoder = codecs.getincrementaldecoder(codec_name(encoding))()
        try:
            if decoder:
                block = decoder.decode(block).removeprefix("\ufeff").encode()
        except ValueError:
            raise InputError(
                f"'{source}' is not {encoding} text throughout. Name its encoding with --encoding, "
                "or save it as CSV UTF-8."
            ) from None
        # A block may end between the two characters of a Windows line end.
        block, held = (held + block[:-1], b"\r") if block.endswith(b"\r") else (held + block, b"")
        yield block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block
    if held:
        yield b"\n"


def codec_name(encoding: str) -> str:
    """Return Python's own name for the encoding that --encoding gives."""
    try:
        "".encode(encoding)  # Refuses the codecs that are not for text, such as zip.
        return codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise InputError(f"--encoding cannot be '{encoding}'. Try utf-8, cp1250 or cp1251.") from None


def _detect(block: bytes, source: str) -> str:
    from charset_normalizer import from_bytes

    # A table is mostly digits and punctuation, so the detector is shown the cells with letters beyond ASCII.
    cells = [] if b"\0" in block else _lettered_cells(block)
    whole = block[:-1] if len(block) % 2 and block.endswith(b"\n") else block
    matches = from_bytes(
        b" ".join(cells * 5) or whole, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10
    )
    chaos = {match.encoding: match.chaos for match in matches}
    # Windows text is hardly ever valid UTF-8 too, but the detector can prefer it for a lone symbol.
    if "utf_8" in chaos and b"\0" not in block:
        return "utf_8"
    if cells and chaos.get("cp1252", math.inf) > _MOST_CHAOS:
        raise _unknown_alphabet(cells, source)
    # Labels of one letter each give the detector nothing to judge, and are hardly ever Western.
    if not cells and b"\0" not in block and len(bare := list(dict.fromkeys(_BARE.findall(block)))) > 1:
        raise _unknown_alphabet(bare, source)
    if not chaos:
        raise not_text(source)
    return "cp1252" if cells else next(iter(chaos))


def _lettered_cells(block: bytes) -> list[bytes]:
    first = _LETTER.search(block)
    start = block.rfind(b"\n", 0, first.start()) + 1 if first else len(block)
    cells = _BETWEEN_CELLS.split(block[start : block.find(b"\n", start + _SAMPLED_BYTES) + 1 or None])
    return list(filter(_LETTER.search, dict.fromkeys(cells)))[:50]


def _unknown_alphabet(cells: list[bytes], source: str) -> InputError:
    """Return the refusal that shows how some cells read in each likely encoding."""
    readings = {
        name: ", ".join(cell[:24].decode(name, "replace") for cell in cells[:2]) for name in _CODE_PAGES
    }
    # A wrong code page scatters capitals inside words.
    scattered = {
        name: any(a.islower() and b.isupper() for a, b in pairwise(text)) for name, text in readings.items()
    }
    return InputError(
        f"'{source}' is not UTF-8, and its letters make no sense as Western ones. Name its encoding with --encoding, "
        "or save it as CSV UTF-8.",
        *(
            Remedy(f"If it holds '{text}', read it as {_CODE_PAGES[name]}", {"encoding": name})
            for name, text in sorted(
                readings.items(), key=lambda pair: (scattered[pair[0]], pair[1].isupper())
            )
            if "\ufffd" not in text and text.isprintable()
        ),
    )


def not_text(source: str) -> InputError:
    """Return the refusal of a file that is neither text nor a known format."""
    return InputError(
        f"'{source}' is not text in a usual encoding, nor an Excel, SPSS, Stata, SAS, R or Parquet file. "
        "Save it as CSV UTF-8, or name its encoding with --encoding."
    )


def whole_rows(blocks: Iterator[bytes], source: str, quote: bytes | None = b'"') -> Iterator[bytes]:
    """Yield the text cut only at the ends of rows, so never inside quotation marks."""
    held = b""
    for block in blocks:
        if len(held) > limits.LONGEST_ROW_BYTES:
            raise InputError(
                f"A row of '{source}' is longer than the limit of {limits.LONGEST_ROW_BYTES // 10**6} MB. "
                "Look for a quotation mark that is never closed, or for missing line ends."
            )
        held += block
        if len(block) < HEAD_BYTES // 4:
            continue
        end = held.rfind(b"\n") + 1
        open_quotes = held.count(quote, 0, end) % 2 if quote and quote in held else 0
        while quote and open_quotes and end:
            start = held.rfind(b"\n", 0, held.rfind(quote, 0, end)) + 1
            open_quotes, end = (open_quotes + held.count(quote, start, end)) % 2, start
        if end:
            yield held[:end]
            held = held[end:]
    if held:
        yield held
