"""Reading dictionaries: WordNet, kaikki.org's Wiktionary export, or a table of terms and definitions."""

import json
import re
import tarfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tellapart.graphs.definitions import is_acronym
from tellapart.storage.downloads import download
from tellapart.storage.errors import InputError
from tellapart.storage.tables.contents import first_block, read_line_runs
from tellapart.storage.tables.reader import TableOptions, read_table

WORDNET_URL = "https://wordnetcode.princeton.edu/3.0/WNdb-3.0.tar.gz"
_WORDNET_CREDIT = "Definitions from WordNet, copyright Princeton University, under the WordNet licence."
_WIKTIONARY_CREDIT = "Definitions by Wiktionary's contributors, extracted by wiktextract (kaikki.org), CC BY-SA 4.0."
_PARTS_OF_SPEECH = ("noun", "verb", "adj", "adv")
_COLUMNS = {
    "term": ["term", "word", "name", "concept", "headword"],
    "definition": ["definition", "meaning", "description", "gloss"],
}


@dataclass(frozen=True)
class Dictionary:
    """(term, definition) pairs. Where a term has several, the commonest stands first."""

    entries: Sequence[tuple[str, str]] = ()
    credit: str = ""


def read_dictionary(source: str | Path, options: TableOptions | None = None) -> Dictionary:
    path = download(WORDNET_URL) if source == "wordnet" else Path(source)
    if path.is_dir():
        folder = path / "dict" if (path / "dict").is_dir() else path
        dictionary = Dictionary(_wordnet(path, lambda name: (folder / name).read_bytes()), _WORDNET_CREDIT)
    elif path.name.endswith(".tar.gz"):
        dictionary = Dictionary(_wordnet(path, lambda name: _archived(path, f"dict/{name}")), _WORDNET_CREDIT)
    elif re.match(rb'(\xef\xbb\xbf)?\s*\{[^\n]*"senses"\s*:', first_block(path)):
        dictionary = Dictionary(_wiktionary(path), _WIKTIONARY_CREDIT)
    else:
        records = read_table(path, _COLUMNS, required=list(_COLUMNS), options=options)
        dictionary = Dictionary([(record.text("term"), record.text("definition")) for record in records])
    if not any(definition for _, definition in dictionary.entries):
        raise InputError(
            f"{path} holds no definition (of Wiktionary's, only English ones are read). Give another file."
        )
    return dictionary


def _archived(path: Path, name: str) -> bytes:
    with tarfile.open(path) as archive:
        file = archive.extractfile(name)
        return file.read() if file else b""


def _wordnet(path: Path, read: Callable[[str], bytes]) -> list[tuple[str, str]]:
    """Each word's first senses before its second ones, led by the part of speech that has the most tagged senses."""
    ranked = []
    for rank, part in enumerate(_PARTS_OF_SPEECH):
        try:
            # Offsets are used as ids, so that a copy with Windows line ends reads the same.
            synsets = {line[:8]: line.partition("|")[::2] for line in read(f"data.{part}").decode().splitlines()}
            for line in read(f"index.{part}").decode().splitlines():
                if line[:1].strip():  # The licence at the top is indented.
                    fields = line.split()
                    senses = int(fields[2])
                    for place, offset in enumerate(fields[-senses:]):
                        words, gloss = synsets[offset]
                        term, definition = _spelled(fields[0], words), gloss.partition('; "')[0].strip()
                        ranked.append((place, -int(fields[-senses - 1]), rank, term, definition))
        except (OSError, LookupError, ValueError, EOFError, tarfile.TarError) as error:
            raise InputError(
                f"{path}: WordNet's index.{part} or data.{part} is missing or damaged ({error}). Give a whole copy of "
                "its `dict` folder, or the word wordnet to download one."
            ) from error
    return [(term, definition) for *_, term, definition in sorted(ranked)]


def _spelled(term: str, synset: str) -> str:
    """WordNet's index is in lower case, and only the synset tells "PET" from "pet"."""
    capitals = term.upper()
    return capitals if f" {capitals} " in synset and f" {term} " not in synset and is_acronym(capitals) else term


def _wiktionary(path: Path) -> list[tuple[str, str]]:
    ranked, runs = [], read_line_runs(path)  # Streamed, since the export of English alone is gigabytes.
    for number, line in (it for first, run in runs for it in enumerate(run.split(b"\n"), first) if it[1].strip()):
        try:
            entry = json.loads(line)
            if entry.get("lang_code", "en") != "en":
                continue
            # "plural of cat" defines nothing, and would hide the lemma's definition.
            senses = [sense for sense in entry.get("senses", ()) if sense.get("glosses") and "form_of" not in sense]
            word = entry["word"] if senses else ""
            for place, sense in enumerate(senses):
                term = word if is_acronym(word) else word.lower()
                ranked.append((place, not word.islower(), number, term, sense["glosses"][-1]))
        except (ValueError, LookupError, AttributeError) as error:
            raise InputError(
                f"{path}, line {number} is not a kaikki.org entry ({error}). Download it again."
            ) from error
    # A capital may only start a choice, and "turkey" is asked about more than "Turkey".
    return [(term, definition) for *_, term, definition in sorted(ranked)]
