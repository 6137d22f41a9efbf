"""Content digests, which key caches, tell whether two inputs are the same, and show that a stored file is intact."""

import ast
import hashlib
import json
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from xxhash import xxh3_64

DIGEST_LENGTH = 16


def digest_value(value: Any) -> str:
    """Digest anything that JSON can hold, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:DIGEST_LENGTH]


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_LENGTH]


def digest_files(paths: Iterable[Path]) -> str:
    return digest_value({path.name: digest_file(path) for path in paths})


def normalise_text(text: str) -> str:
    """Text without the differences of case, spacing and Unicode form that copies of one question pick up."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def question_digest(question: str, choices: Sequence[str], context_digest: str | None = None) -> str:
    """Names a question by its content, whatever its id, case, spacing or order of choices."""
    wording = digest_value([normalise_text(question), sorted(map(normalise_text, choices))])
    return f"{wording}-{context_digest}" if context_digest else wording


_SMALL_BYTES = 2**22
_SAMPLES, _SAMPLE_BYTES = 64, 2**12
# These are memory-mapped, so no command reads them whole. A large one is sampled.
_MAPPED = ("*.npy", "node_vectors.safetensors")


def checksum(content: Path | bytes, sampled: bool = False) -> str:
    if isinstance(content, bytes):
        return xxh3_64(content).hexdigest()
    status = content.stat()
    if status.st_size <= _SMALL_BYTES:
        return checksum(content.read_bytes())
    version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return _large_checksum(content.absolute(), sampled or any(map(content.match, _MAPPED)), version)


def difference(path: Path, size: int, recorded: str | None, sampled: bool = False) -> str | None:
    """How the file differs from one of this size and checksum, if it does."""
    if not path.is_file():
        return "is missing"
    if (found := path.stat().st_size) != size:
        return f"has {found:,} bytes in place of {size:,}"
    if recorded:
        return None if checksum(path, sampled) == recorded else "is damaged: its content has changed"
    with path.open("rb") as file:  # No file that tellapart writes starts with zeros.
        return "is damaged: it holds zeros" if file.read(8) == bytes(8) else None


def is_sound_text(path: Path) -> bool:
    """Whether settings or code that differ from what was written can pass for a user's edit."""
    try:
        if path.suffix == ".json":
            return isinstance(value := json.loads(path.read_bytes()), dict) and bool(value)
        return path.suffix == ".py" and bool(ast.parse(path.read_bytes()).body)
    except (OSError, ValueError, SyntaxError):
        return False


def is_inside(name: str) -> bool:
    """A manifest may come from a stranger, and must not lead to files outside its folder."""
    return not PurePosixPath(name).is_absolute() and ".." not in PurePosixPath(name.replace("\\", "/")).parts


@lru_cache(256)  # A command may open one folder several times.
def _large_checksum(path: Path, sampled: bool, version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        if not sampled:
            return hashlib.file_digest(file, xxh3_64).hexdigest()
        digest, last = xxh3_64(), path.stat().st_size - _SAMPLE_BYTES
        for sample in range(_SAMPLES):
            file.seek(last * sample // (_SAMPLES - 1))
            digest.update(file.read(_SAMPLE_BYTES))
        return digest.hexdigest()
