"""A corpus of passages inside a graph folder, searched by words (BM25) and by meaning."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.encoder import Vectors
from tellapart.graphs.linking.english import lemma_key
from tellapart.graphs.text_vectors import Asked, StoredVectors
from tellapart.modeling.english import join_sentences
from tellapart.storage.arrays import Strings, save_strings
from tellapart.storage.errors import InputError
from tellapart.storage.folders import link_file, read_inventory
from tellapart.storage.manifests import Corpus
from tellapart.storage.tables.columns import header_key
from tellapart.storage.tables.contents import Contents
from tellapart.storage.tables.json_rows import is_json
from tellapart.storage.tables.reader import TableOptions, read_table

_INDEX = "bm25"
_TEXT_COLUMN = {"context": ["passage", "text", "fact", "sentence", "contents", "content", "context"]}
_TABLES = (".csv", ".tsv")
_CANDIDATES = 64  # From each kind of search.
# Beside a passage's fit to the question: its fit to the choice, and its BM25 score as a share of the best one.
_CHOICE_WEIGHT, _WORDS_WEIGHT = 0.5, 0.15
_LEAST_FIT = 0.3  # For a passage that shares no word.


def read_corpus(path: Path, options: TableOptions | None) -> list[str]:
    """Plain text with one passage a line, or a table with a passage column. Each passage comes once."""
    contents = Contents(path, options.encoding if options else None)
    if _is_plain_text(contents):
        texts = [_unquoted(line.strip()) for line in contents.lines()]
    else:
        records = read_table(contents, _TEXT_COLUMN, required=["context"], options=options and _for_corpus(options))
        texts = [record.text("context") for record in records]
    passages = list(dict.fromkeys(" ".join(text.split()) for text in texts if text))
    if not any(_terms([passage])[0] for passage in passages):
        raise InputError(f"{path} has no words to search. Give a text file with one passage a line.")
    return passages


def write_corpus(folder: Path, file: Any, new: Sequence[str], stored: Mapping[Path, Corpus | None]) -> Corpus | None:
    """The passages of the `stored` graph folders, and then the `new` ones of `file`."""
    kept = {source: corpus for source, corpus in stored.items() if corpus}
    if len(kept) == 1 and not new:
        source, corpus = kept.popitem()
        (folder / _INDEX).mkdir()
        for name in read_inventory(source, "graph").files:
            if name.startswith((f"{_INDEX}/", "passages.offsets.", "passages.bytes.")):
                link_file(source / name, folder / name)
        return corpus
    if not (passages := list(dict.fromkeys([*(text for it in kept for text in Strings(it, "passages")), *new]))):
        return None
    import bm25s

    terms = _terms(passages)
    # Numbered here, since the library's own order changes from run to run and would change the graph's digest.
    numbers = {term: number for number, term in enumerate(sorted({term for own in terms for term in own}))}
    index = bm25s.BM25()
    index.index(([[numbers[term] for term in own] for own in terms], numbers), show_progress=False)
    index.save(folder / _INDEX, show_progress=False)
    save_strings(folder, "passages", passages)
    files = [name for corpus in kept.values() for name in corpus.file.split(", ")] + ([Path(file).name] if new else [])
    return Corpus(file=", ".join(dict.fromkeys(files)), passages=len(passages))


class Passages:
    """`by_meaning` says whether the folder holds the passages' vectors."""

    def __init__(self, folder: Path, by_meaning: bool) -> None:
        import bm25s

        self._index = bm25s.BM25.load(folder / _INDEX, mmap=True, show_progress=False)
        self._texts = Strings(folder, "passages")
        self._vectors = StoredVectors(folder, "passages") if by_meaning else None

    def search(self, question: str, choices: Sequence[str], count: int) -> str:
        """One text for all the choices. The best passage stands last, since a long input loses its start."""
        (terms,) = _terms([" ".join([question, *choices])])
        return join_sentences([self._texts[position] for position in _best(self._word_scores(terms), count)[::-1]])

    def for_each_choice(
        self, questions: Sequence[str], choices: Sequence[Sequence[str]], asked: Sequence[Asked] | None, count: int
    ) -> list[list[str]]:
        """For each question and choice, the best passages on a line each, the very best first."""
        terms = iter(_terms([text for it, own in zip(questions, choices, strict=True) for text in (it, *own)]))
        meanings = None
        if self._vectors and asked:
            queries = np.concatenate([it.question + _CHOICE_WEIGHT * it.choices for it in asked])
            queries /= np.linalg.norm(queries, axis=1, keepdims=True)
            meanings = zip(queries, self._vectors.nearest(queries, _CANDIDATES).rows, strict=True)
        found = []
        for own in choices:
            in_question = next(terms)
            shared, texts = self._word_scores(in_question), []
            for _ in own:
                scores = shared + self._word_scores(set(next(terms)).difference(in_question))
                best = self._by_both(scores, *next(meanings)) if meanings else _best(scores, count)
                texts.append("\n".join(self._texts[position] for position in best[:count].tolist()))
            found.append(texts)
        return found

    def _word_scores(self, terms: Iterable[str]) -> NDArray[np.float32]:
        known = sorted({term for term in terms if term in self._index.vocab_dict})
        return self._index.get_scores(known) if known else np.zeros(len(self._texts), np.float32)

    def _by_both(self, scores: NDArray[np.float32], query: Vectors, nearest: NDArray[np.int64]) -> NDArray[np.int64]:
        """What either search found, the best first."""
        assert self._vectors
        rows = np.union1d(_best(scores, _CANDIDATES), nearest)
        words, fits = scores[rows], self._vectors.fit(self._vectors.of(rows), query)
        order = np.argsort(-fits - _WORDS_WEIGHT * words / max(words.max(), 1e-6), kind="stable")
        return rows[order][((words > 0) | (fits >= _LEAST_FIT))[order]]


def _best(scores: NDArray[np.float32], count: int) -> NDArray[np.int64]:
    """The positions of the highest scores above 0. Of equal ones, the earlier passage wins."""
    found = np.flatnonzero(scores > 0)
    if len(found) > count:
        found = found[scores[found] >= np.partition(scores[found], -count)[-count]]
    return found[np.argsort(-scores[found], kind="stable")[:count]]


def _terms(texts: Sequence[str]) -> list[list[str]]:
    import bm25s

    words = bm25s.tokenize(list(texts), stopwords="en", return_ids=False, show_progress=False)
    return [[lemma_key(word) for word in own] for own in words]


def _is_plain_text(contents: Contents) -> bool:
    if not contents.is_text or contents.suffix in _TABLES or is_json(contents):
        return False
    header = contents.head.lstrip().partition("\n")[0].split("\t")  # Excel names its tab-separated files .txt.
    return not any(header_key(cell) in _TEXT_COLUMN["context"] for cell in header)


def _unquoted(line: str) -> str:
    """OpenBookQA's book has quotes around every line."""
    return line[1:-1] if line.count('"') == 2 and line[0] == line[-1] == '"' else line


def _for_corpus(options: TableOptions) -> TableOptions:
    """The other flags describe the command's triples."""
    columns = {role: name for role, name in options.columns.items() if role in _TEXT_COLUMN}
    return TableOptions(columns=columns, encoding=options.encoding)
