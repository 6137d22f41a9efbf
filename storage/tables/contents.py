"""A file's bytes and text, gzipped or not, within the limits."""

import codecs
import gzip
import io
import logging
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import cached_property
from pathlib import Path

import chardet
from tqdm import tqdm

from tellapart.storage.errors import InputError
from tellapart.storage.limits import MAX_LINE_BYTES, check_expansion

logger = logging.getLogger(__name__)

_BLOCK_BYTES = 2**20
_HEAD_CHARACTERS = 2**16
_FENCE = "```"
_GZIP = b"\x1f\x8b"
_WORKBOOK = b"PK\x03\x04"
_PARQUET = b"PAR1"
_NOT_READ = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as .xlsx with no password, or as CSV",
    b"%PDF-": "a PDF. Give a table as CSV, xlsx or JSON",
    b"BZh91AY": "packed with bzip2. Unpack it, or pack it with gzip",
    b"\xfd7zXZ": "packed with xz. Unpack it, or pack it with gzip",
    b"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it, or pack it with gzip",
    _GZIP: "gzipped twice. Unpack it once",
}


def read_blocks(path: Path) -> Generator[bytes, None, None]:
    """Stream a file's bytes, unpacked if they are gzipped."""
    size = line_size = 0
    try:
        with path.open("rb") as file:
            packed = file.peek(len(_GZIP)).startswith(_GZIP)
            stream = gzip.GzipFile(fileobj=file) if packed else file
            while block := stream.read(_BLOCK_BYTES):
                size += len(block)
                if packed and file.seekable():
                    check_expansion(str(path), file.tell(), size)
                line_end = max(block.rfind(b"\n"), block.rfind(b"\r"))
                line_size = line_size + len(block) if line_end < 0 else len(block) - line_end
                if line_size > MAX_LINE_BYTES:
                    raise InputError(
                        f"{path} has a line longer than the limit of {MAX_LINE_BYTES // 2**20} MB. "
                        "Write one record a line."
                    )
                yield block
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Check the path.") from error
    except IsADirectoryError as error:
        raise InputError(f"{path} is a folder. Give a file inside it.") from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is cut off or damaged ({error}). Copy or download it again.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the path and its permissions.") from error
    if not size:
        raise InputError(f"{path} is empty. Give a file that holds at least one row.")


def first_block(path: Path) -> bytes:
    """Enough of a file to tell its kind without reading it whole."""
    with closing(read_blocks(path)) as blocks:
        return next(blocks)


def known_encoding(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError as error:
        raise InputError(f"--encoding {encoding} is not known. Try utf-8, utf-16 or cp1252.") from error
    return codecs.lookup(encoding).name


class Contents:
    """A whole file in memory. Its text is decoded as it is read, so that only the bytes are held."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.name = str(path)
        self.suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        buffer = io.BytesIO()
        buffer.writelines(read_blocks(path))
        self.data = buffer.getvalue()
        self._given_encoding = encoding
        for signature, problem in _NOT_READ.items():
            if self.data.startswith(signature):
                raise InputError(f"{path} is {problem}.")
        self.is_workbook = self.data.startswith(_WORKBOOK)
        self.is_parquet = self.data.startswith(_PARQUET)
        self.is_text = not (self.is_workbook or self.is_parquet)

    @cached_property
    def encoding(self) -> str:
        encoding = self._given_encoding or chardet.detect(
            self.data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(self.data), prefer_superset=False
        ).get("encoding")
        if not encoding:
            raise InputError(f"{self.name} does not look like text. If it is, name its encoding with --encoding.")
        encoding = known_encoding(encoding)
        if not self._given_encoding and not encoding.startswith(("ascii", "utf")):
            logger.warning(
                f"{self.name} is not UTF-8, and is read as {encoding}. If accents look wrong, give --encoding."
            )
        return encoding

    @cached_property
    def head(self) -> str:
        """The first whole lines, about 64 KB of them."""
        lines, size = [], 0
        for line in self.lines():
            lines.append(line[:_HEAD_CHARACTERS])
            size += len(line)
            if size > _HEAD_CHARACTERS and not line.isspace():
                break
        return "".join(lines)

    def lines(self) -> Iterator[str]:
        """Lines that end in a line feed, whichever ending the file has."""
        text = io.TextIOWrapper(io.BytesIO(self.data), encoding=self.encoding)
        try:
            first = text.readline().removeprefix("\ufeff")
            if first.startswith(_FENCE):  # Text copied from a chat or a README comes inside a Markdown fence.
                yield "\n"
                yield from ("\n" if line.strip() == _FENCE else line for line in text)
            else:
                yield first
                yield from text
        except UnicodeError as error:
            raise InputError(
                f"{self.name}, line {self._first_undecodable_line()}: this is not {self.encoding} text. "
                "Name the file's encoding with --encoding, or save it as UTF-8."
            ) from error

    def _first_undecodable_line(self) -> int:
        try:
            self.data.decode(self.encoding)
        except UnicodeDecodeError as error:
            return self.data.count(b"\n", 0, error.start) + 1
        return 1


def read_line_runs(path: Path) -> Iterator[tuple[int, bytes]]:
    """Stream runs of whole lines, each with the number of its first."""
    line, rest = 1, bytearray()
    with tqdm(desc=f"Reading {path.name}", unit=" lines", unit_scale=True, delay=3) as progress:
        for block in read_blocks(path):
            end = block.rfind(b"\n") + 1
            if end:
                yield line, bytes(rest) + block[:end]
                rest.clear()
                count = block.count(b"\n")
                line += count
                progress.update(count)
            rest += block[end:]
    if rest.strip():
        yield line, bytes(rest)
