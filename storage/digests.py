"""Content digests, which key caches and tell whether two inputs are the same."""

import hashlib
import json
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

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
