"""Reference explanations: reading them, and finding the questions that they belong to."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, NamedTuple

from tellapart.data_builders.explanations.public_sets import Fields, open_sources, read_fields
from tellapart.data_builders.questions.reader import question_from_dict, read_questions
from tellapart.data_builders.questions.records import Question, share_most_choices
from tellapart.modeling.english import join_sentences
from tellapart.storage.digests import normalise_text, question_digest
from tellapart.storage.errors import ColumnsError, InputError
from tellapart.storage.tables.reader import TableOptions, read_table

logger = logging.getLogger(__name__)

Splits = Mapping[str, Sequence[Question]]

_NAMED_SETS = ("ecqa", "esnli", "qasc")
_OWN_COLUMNS = {
    "id": ["id", "questionid", "qid"],
    "question": ["question", "stem"],
    "explanation": ["referenceexplanation", "explanation", "rationale", "text"],
}


class Matches(NamedTuple):
    """`unmatched` are references that bring a whole question of their own."""

    splits: dict[str, list[Question]]
    unmatched: list[Question]


def fill_references(splits: Splits, sources: Sequence[str | Path], options: TableOptions | None) -> Matches:
    """Give questions their references, matched by id and then by text. An earlier source wins over a later one."""
    questions = [question for split in splits.values() for question in split]
    finder, found, unmatched = _Finder(questions), dict[int, str](), []
    for source in sources:
        references = [it for it in read_references(source, options) if it.reference_explanation]
        if not references:
            raise InputError(f"{source} holds no explanation. Name their column with --columns explanation=NAME.")
        owners = [finder.owners(reference, source) for reference in references]
        own_text = [it for it, positions in zip(references, owners, strict=True) if not positions and it.choices]
        if not any(owners) and not own_text:
            raise InputError(
                f'{source} has no whole questions of its own, and its ids (such as "{references[0].id}") match no '
                f'question (such as "{questions[0].id}"). Give it the questions\' ids, or their text and choices.'
            )
        for reference, positions in zip(references, owners, strict=True):
            for position in positions:
                found.setdefault(position, reference.reference_explanation)
        unmatched += own_text
        logger.info(
            f"{Path(source).name}: {sum(map(bool, owners)):,} of {len(references):,} explanations match a question."
        )
    filled = (
        replace(question, reference_explanation=found.get(position, question.reference_explanation))
        for position, question in enumerate(questions)
    )
    return Matches({name: [next(filled) for _ in split] for name, split in splits.items()}, unmatched)


def read_references(source: str | Path, options: TableOptions | None) -> Iterator[Question]:
    """Each reference as a question, whose text and choices are empty where the file gives none."""
    for opened in open_sources(source, _NAMED_SETS):
        rows = read_fields(opened, options)
        first = rows[0]
        if options and "explanation" in options.columns:
            yield from _own(opened, options)
        elif "positives" in first.values or "taskapos" in first.values:
            yield from map(_ecqa, rows)
        elif first.text("premise", "sentence1"):
            yield from map(_esnli, rows)
        elif "fact2" in first.values or _chains(first):
            yield from map(_qasc, rows)
        else:
            yield from _own(opened, options)


def _ecqa(row: Fields) -> Question:
    """The positives, then the negatives (CPACE, 4.1)."""
    parts = [*row.texts("positives", "taskapos"), *row.texts("negatives", "taskaneg")]
    choices = tuple(row.text(name) for name in sorted(row.values) if re.fullmatch(r"qop\d", name))
    return Question(row.text("id", "qno"), row.text("qtext"), choices, reference_explanation=_sentences(parts))


def _esnli(row: Fields) -> Question:
    """The premise takes the place of the question, and the hypothesis that of the choices."""
    nested = [it.get("text_explanation", "") for it in row.values.get("explanations") or ()]
    explanation = row.text("explanation1", "explanation") or next(iter(nested), "")
    premise, hypothesis = row.text("premise", "sentence1"), row.text("hypothesis", "sentence2")
    return Question("", premise, (hypothesis,), reference_explanation=_sentences([explanation] if hypothesis else []))


def _qasc(row: Fields) -> Question:
    """eQASC's first chain that its labellers accepted, or else QASC's own two facts."""
    accepted = [
        chain[:2] for chain in _chains(row) if any(it.get("turk_label", {}).get("label") == "yes" for it in chain)
    ]
    facts = [it["text"] for it in accepted[0]] if accepted else [row.text("fact1"), row.text("fact2")]
    return replace(question_from_dict(row.values, row.place), reference_explanation=_sentences(facts))


def _chains(row: Fields) -> list[list[dict[str, Any]]]:
    nested = row.values.get("question")
    choices = nested.get("choices", ()) if isinstance(nested, Mapping) else ()
    right = [it for it in choices if isinstance(it, Mapping) and it.get("label") == row.text("answerkey")]
    return [chain for choice in right for chain in choice.get("chains", ())]


def _own(source: Any, options: TableOptions | None) -> list[Question]:
    with suppress(ColumnsError):  # Any other fault is that of a whole question.
        return read_questions(source, options)
    records = read_table(source, _OWN_COLUMNS, required=["explanation"], options=options)
    return [
        Question(it.text("id"), it.text("question"), (), reference_explanation=it.text("explanation")) for it in records
    ]


def _sentences(parts: Sequence[str]) -> str:
    return join_sentences(" ".join(part.split()) for part in parts)


class _Finder:
    def __init__(self, questions: Sequence[Question]) -> None:
        self._questions = questions
        self._by_id, self._by_text = defaultdict(list), defaultdict(list)
        for position, question in enumerate(questions):
            self._by_id[question.id].append(position)
            self._by_text[normalise_text(question.question)].append(position)

    def owners(self, reference: Question, source: str | Path) -> list[int]:
        text = normalise_text(reference.question)
        # Ids such as 1, 2, 3 recur in unrelated files, so what else a reference says must bear its id out.
        owners = [
            it for it in self._by_id.get(reference.id, ()) if self._reads_like(it, text) and self._fits(it, reference)
        ]
        if not owners or (text and len(owners) > 1):
            owners = [it for it in self._by_text.get(text, ()) if self._fits(it, reference)]
        if len(self._distinct(owners)) > 1 and reference.choices:
            digest = question_digest(reference.question, reference.choices)
            owners = [it for it in owners if question_digest(text, self._questions[it].choices) == digest]
        if (count := len(self._distinct(owners))) > 1:
            raise InputError(
                f'{source}: "{reference.id or reference.question}" fits {count} different questions. Give each '
                "question an id that no other split uses, or add the choices and passages to this file."
            )
        return owners

    def _reads_like(self, position: int, text: str) -> bool:
        own = normalise_text(self._questions[position].question)
        return text in ("", own) or (text not in self._by_text and SequenceMatcher(None, own, text).ratio() > 0.9)

    def _fits(self, position: int, reference: Question) -> bool:
        question = self._questions[position]
        same_passage = normalise_text(reference.context) in ("", normalise_text(question.context))
        return same_passage and share_most_choices(reference.choices, question.choices)

    def _distinct(self, positions: Sequence[int]) -> set[str]:
        questions = (self._questions[position] for position in positions)
        return {question_digest(it.context + it.question, it.choices) for it in questions}


def warn_of_blank_references(references: Sequence[str], split: str) -> None:
    if blank := sum(not text for text in references):
        logger.warning(
            f"{blank:,} of the {len(references):,} questions of {split} have no reference explanation, so for them the "
            "oracle reads nothing. Build the dataset from the questions that have one."
        )
