"""Questions to dataset rows. Builders and the pipeline both come through here, so they cannot drift apart."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellapart.data_builders.facts import LinkedQuestion, find_facts
from tellapart.data_builders.questions.records import Question
from tellapart.data_builders.row_schema import SCHEMA
from tellapart.graphs.knowledge_graph import Choice, KnowledgeGraph
from tellapart.graphs.linking.links import Mention, nodes_of
from tellapart.graphs.searching.fitting_paths import relation_fits
from tellapart.graphs.searching.settings import RetrievalSettings
from tellapart.graphs.searching.subgraphs import LinkedChoice, SubgraphArrays, find_subgraphs
from tellapart.graphs.senses import likeliest_senses, senses_by_meaning, senses_by_words
from tellapart.graphs.text_vectors import Asked
from tellapart.storage.digests import question_digest

Recognize = Callable[[Sequence[Question]], list[list[str]]]

TOP_CONCEPTS = 3
# A row of a graph with more relations than this names only those that it uses.
_FEW_RELATIONS = 64
_BATCH_SIZE = 512
_MOST_THREADS = 8  # Linking, on one thread, cannot feed more.

_QUESTION_COLUMNS = ["id", "question", "choices", "label", "context", "reference_explanation", "context_digest"]
_QUESTION_COLUMNS += ["also_right"]


def row_batches(
    questions: Sequence[Question],
    graph: KnowledgeGraph,
    settings: RetrievalSettings,
    recognize: Recognize | None = None,
) -> Iterator[pa.Table]:
    """The questions' rows, in order. This thread links the next batch while others retrieve for earlier ones."""
    threads = int(os.environ.get("NUMBA_NUM_THREADS") or min(os.cpu_count() or 1, _MOST_THREADS))
    settings = settings.for_graph(graph.manifest)
    parts = (questions[start : start + _BATCH_SIZE] for start in range(0, len(questions), _BATCH_SIZE))
    batches = ([_with_passages(it, graph, settings.passages) for it in part] for part in parts)
    linked = (_link(batch, graph, settings, recognize) for batch in batches)
    if threads == 1:  # Two threads on one core only empty each other's caches.
        yield from (_retrieve(it, graph, settings) for it in linked)
        return
    pending: deque[Future[pa.Table]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for batch in linked:
            pending.append(pool.submit(_retrieve, batch, graph, settings))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def make_rows(
    questions: Sequence[Question],
    graph: KnowledgeGraph,
    settings: RetrievalSettings,
    recognize: Recognize | None = None,
) -> pa.Table:
    return pa.concat_tables(row_batches(questions, graph, settings, recognize))


class _Linked(NamedTuple):
    """All that needs the linker or the graph's encoder, each of which serves one thread."""

    columns: dict[str, Any]
    for_subgraphs: list[LinkedChoice]
    for_facts: list[LinkedQuestion]


def _with_passages(question: Question, graph: KnowledgeGraph, count: int) -> Question:
    if question.context or not count:
        return question
    return replace(question, context=graph.passages.search(question.question, question.choices, count))


def _link(
    questions: Sequence[Question], graph: KnowledgeGraph, settings: RetrievalSettings, recognize: Recognize | None
) -> _Linked:
    """Sees only a question's text and choices; its label and annotations are only copied."""
    linker, meaning = graph.linker, graph.meaning
    columns = {name: [getattr(question, name) for question in questions] for name in _QUESTION_COLUMNS}
    recognized = recognize(questions) if recognize else [None] * len(questions)
    spelt_out = [linker.spelt_out(it.choices, f"{it.context}\n{it.question}") for it in questions]
    linker.prepare(
        (text for it in questions for text in (it.question, it.context)),
        (text for texts in (*spelt_out, *recognized) for text in texts or ()),
    )
    asked = meaning.of_questions(columns["question"], columns["choices"]) if meaning else []

    def fits(relations: Sequence[str], method: str) -> Any:
        if method != "paths":
            return [None] * len(questions)
        return relation_fits([*map(graph.relation_words, relations)], columns["question"], meaning, asked)

    subgraph_fits, fact_fits = fits(graph.relations, settings.prune), fits(graph.walker.relations, settings.facts)
    for_subgraphs, for_facts, concepts, described = [], [], [], []
    for at, (question, phrases, texts) in enumerate(zip(questions, recognized, spelt_out, strict=True)):
        mentions, vectors = linker.link(question.question), asked[at] if asked else None
        top = phrases if phrases is not None else _distinct(mentions)[:TOP_CONCEPTS]
        in_question = nodes_of(mentions + (linker.link(question.context) if question.context else []))
        top_first = nodes_of([mention for phrase in top if (mention := linker.link_whole(phrase))])
        sources, in_subgraphs = list(dict.fromkeys(top_first + in_question)), graph.in_subgraphs(in_question)
        seed = int(question_digest(question.question, question.choices), 16) if settings.prune == "random" else 0
        choices = [graph.choice(text) for text in texts]
        for_subgraphs += [LinkedChoice(choice.nodes, in_subgraphs, seed, subgraph_fits[at]) for choice in choices]
        linked = [LinkedChoice(choice.fact_nodes, sources, seed, fact_fits[at]) for choice in choices]
        for_facts.append(LinkedQuestion(linked, [] if phrases is None else top_first, vectors))
        concepts.append([*top, *(choice.concept for choice in choices)])
        described.append(choices)
    if settings.choice_passages and graph.manifest.corpus:
        passages = graph.passages.for_each_choice(
            columns["question"], columns["choices"], asked, settings.choice_passages
        )
    else:
        passages = [[""] * len(question.choices) for question in questions]
    definitions = _definitions(graph, described, columns["question"], asked)
    columns |= {"concepts": concepts, "definitions": definitions, "passages": passages}
    return _Linked(columns, for_subgraphs, for_facts)


def _definitions(
    graph: KnowledgeGraph, choices: Sequence[Sequence[Choice]], questions: Sequence[str], asked: Sequence[Asked]
) -> list[list[str]]:
    meaning, are_ranked = graph.meaning, graph.manifest.retrieval_version >= 4
    senses = [
        [likeliest_senses(it.senses, it.leads, question, bool(meaning)) if it.leads else it.senses for it in own]
        for own, question in zip(choices, questions, strict=True)
    ]
    if meaning:
        return senses_by_meaning(senses, questions, [it.question for it in asked], meaning.encode, are_ranked)
    return list(map(senses_by_words, senses, questions))


def _retrieve(linked: _Linked, graph: KnowledgeGraph, settings: RetrievalSettings) -> pa.Table:
    choice_offsets = np.cumsum([0, *map(len, linked.columns["choices"])])
    subgraphs = find_subgraphs(graph.subgraph_walker, linked.for_subgraphs, settings)
    facts, fact_type = find_facts(graph, linked.for_facts, settings), SCHEMA.field("facts").type.value_type
    columns = _subgraph_columns(graph, subgraphs, choice_offsets) | {
        "facts": _lists(choice_offsets, pa.array(facts, fact_type)),
        "triples": _lists(choice_offsets, pa.array(["\n".join(graph.word(**it) for it in own) for own in facts])),
        "explanation": [""] * len(linked.for_facts),
    }
    return pa.table(linked.columns | columns, schema=SCHEMA)


def question_of(row: Mapping[str, Any]) -> Question:
    """The question that a row was made from."""
    fields: dict[str, Any] = {name: row[name] for name in _QUESTION_COLUMNS if name in row}
    fields |= {name: tuple(row.get(name, ())) for name in ("choices", "also_right")}
    return Question(**fields)


def questions_of(rows: pa.Table) -> list[Question]:
    return [question_of(row) for row in rows.select(_QUESTION_COLUMNS).to_pylist()]


def _distinct(mentions: Sequence[Mention]) -> list[str]:
    """The phrases, less any that names only what an earlier one named, as "cat" after "cats"."""
    phrases: dict[frozenset[int], str] = {}
    for mention in mentions:
        phrases.setdefault(frozenset(mention.nodes), mention.text)
    return list(phrases.values())


def _subgraph_columns(graph: KnowledgeGraph, found: SubgraphArrays, choice_offsets: NDArray[Any]) -> dict[str, Any]:
    def per_choice(offsets: NDArray[Any], values: Any) -> pa.Array:
        return _lists(choice_offsets, _lists(offsets, values))

    heads, tails, relations = np.ascontiguousarray(found.edges.T)
    names = [graph.relations] * (len(choice_offsets) - 1)
    if len(graph.relations) > _FEW_RELATIONS:
        bounds = found.edge_offsets[choice_offsets]
        for row, (start, end) in enumerate(pairwise(bounds)):
            used, relations[start:end] = np.unique(relations[start:end], return_inverse=True)
            names[row] = [graph.relations[relation] for relation in used]
    return {
        "nodes": per_choice(found.node_offsets, graph.names.take(found.nodes)),
        "node_types": per_choice(found.node_offsets, found.types),
        "edge_heads": per_choice(found.edge_offsets, heads),
        "edge_tails": per_choice(found.edge_offsets, tails),
        "edge_relations": per_choice(found.edge_offsets, relations),
        "relations": names,
    }


def _lists(offsets: NDArray[Any], values: Any) -> pa.Array:
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), values)
