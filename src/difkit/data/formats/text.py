"""Turn a stream of bytes into blocks of whole lines of UTF-8."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from typing import IO, Any

from difkit import progress
from difkit.data import limits
from difkit.errors import InputError

HEAD_BYTES = 1_000_000
BLOCK_BYTES = 16_000_000
GZIP_SIGNATURE = b"\x1f\x8b"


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
        if encoding is None and (not block.isascii() or b"\0" in block[:4]):
            encoding = _detect(block, source)
        try:
            if encoding and not decoder:
                "".encode(encoding)  # Refuses the codecs that are not for text, such as zip.
                decoder = codecs.getincrementaldecoder(encoding)()
            if decoder:
                block = decoder.decode(block).removeprefix("\ufeff").encode()
        except (LookupError, TypeError):
            raise InputError(f"--encoding cannot be '{encoding}'. Try utf-8, cp1250 or cp1251.") from None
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


def _detect(block: bytes, source: str) -> str:
    from charset_normalizer import from_bytes

    # A table is mostly punctuation, which the detector's default threshold takes for noise.
    sample = block[:-1] if len(block) % 2 and block.endswith(b"\n") else block
    found = [m.encoding for m in from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10)]
    if not found:
        raise not_text(source)
    # Windows text is hardly ever valid UTF-8 too, but the detector can prefer it for a lone symbol.
    return "utf_8" if found[0] == "cp1252" and "utf_8" in found else found[0]


def not_text(source: str) -> InputError:
    """Return the refusal of a file that is neither text nor a known format."""
    return InputError(
        f"'{source}' is not text in a usual encoding, nor an Excel, SPSS, Stata, SAS or Parquet file. "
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
