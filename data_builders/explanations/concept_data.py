"""Texts with their concepts marked, for the recognizer: CommonsenseQA, inverted CommonGen and e-SNLI's highlights."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tellapart.data_builders.explanations.public_sets import Fields, open_sources, read_fields
from tellapart.data_builders.questions.reader import read_questions
from tellapart.graphs.linking.english import lemma_key
from tellapart.modeling.english import ARTICLES
from tellapart.storage.errors import InputError
from tellapart.storage.tables.contents import Contents
from tellapart.storage.tables.reader import TableOptions

_NAMED_SETS = ("csqa", "commongen", "esnli")
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class MarkedText:
    """`spans` are the [start, end) of each concept in `question`; none if its concepts do not stand in it."""

    question: str
    spans: list[list[int]]
    concepts: list[str]
    choices: tuple[str, ...] = ()
    id: str = ""


def mark_concepts(text: str, concepts: Sequence[str], choices: Sequence[str] = (), id: str = "") -> MarkedText:
    """Find each concept wherever it stands, by lemma and past articles."""
    words = [word for word in _WORD.finditer(text) if word[0].lower() not in ARTICLES]
    lemmas, spans = [lemma_key(word[0].lower()) for word in words], []
    for concept in concepts:
        wanted = [lemma_key(word) for word in _WORD.findall(concept.replace("_", " ").lower()) if word not in ARTICLES]
        starts = [start for start in range(len(words)) if wanted and lemmas[start : start + len(wanted)] == wanted]
        spans += [[words[start].start(), words[start + len(wanted) - 1].end()] for start in starts]
    return MarkedText(text, spans, list(concepts), tuple(choices), id)


def read_concept_data(source: str | Path, options: TableOptions | None) -> list[MarkedText]:
    marked = [text for opened in open_sources(source, _NAMED_SETS) for text in _read(opened, options) if text.spans]
    if not marked:
        raise InputError(
            f"{source} marks no concept in any text. Give questions with a `question_concept`, CommonGen, or e-SNLI "
            "with its highlights."
        )
    return marked


def _read(source: Any, options: TableOptions | None) -> Iterable[MarkedText]:
    if isinstance(source, Path) and re.search(r"_(src|trg)\.txt", source.name):
        return _parallel_lines(source)
    rows = read_fields(source, options)
    if {"conceptset", "concepts"} & rows[0].values.keys():
        return (text for row in rows for text in _commongen(row))
    if rows[0].text("premise", "sentence1"):
        return (text for row in rows for text in _esnli(row))
    questions = read_questions(source, options)
    return (
        mark_concepts(it.question, [it.annotations.get("question_concept", "")], it.choices, it.id) for it in questions
    )


def _parallel_lines(path: Path) -> Iterator[MarkedText]:
    """CommonGen as two files, `*_src.txt` of concepts and `*_trg.txt` of sentences. Either names the pair."""
    paths = [path.with_name(re.sub(r"_(src|trg)\.txt", f"_{side}.txt", path.name)) for side in ("src", "trg")]
    concepts, sentences = (list(Contents(side, None).lines()) for side in paths)
    if len(concepts) != len(sentences):
        raise InputError(f"{paths[0]} has {len(concepts):,} lines and {paths[1]} {len(sentences):,}. Copy both again.")
    return (mark_concepts(text.strip(), words.split()) for words, text in zip(concepts, sentences, strict=True))


def _commongen(row: Fields) -> Iterator[MarkedText]:
    tagged = [concept.rpartition("_")[0] or concept for concept in row.text("conceptset").split("#") if concept]
    return (mark_concepts(text, tagged or row.texts("concepts")) for text in row.texts("scene", "target"))


def _esnli(row: Fields) -> Iterator[MarkedText]:
    for number, side in enumerate(("premise", "hypothesis"), 1):
        if starred := row.text(f"sentence{number}marked1"):
            text, spans = starred.replace("*", ""), []
            for earlier, match in enumerate(re.finditer(r"\*([^*]*)\*", starred)):
                spans.append([match.start() - 2 * earlier, match.end() - 2 * earlier - 2])
        else:
            first: dict[str, Any] = next(iter(row.values.get("explanations") or ()), {})
            text = row.values.get(side) or ""
            spans = [[start, start + len(word)] for word, start in first.get(f"{side}_expl_tokens") or ()]
        spans = [[start, start + len(text[start:end].rstrip(".,!?"))] for start, end in spans]
        yield MarkedText(text, spans, [text[start:end] for start, end in spans])
