"""Several answers in one cell. A name may itself hold a comma, so the graph decides where they part."""

import re
from collections.abc import Sequence
from dataclasses import replace

from tellapart.data_builders.questions.reader import OpenQuestion
from tellapart.graphs.knowledge_graph import KnowledgeGraph

_DIVIDERS = ("|", "\n", ";", ",")
_NUMBER = re.compile(r"[-+−]?\W?(\d{1,3}(,\d{3})+|\d+)(\.\d+)?%?")
_MOST_PIECES = 12  # Of one name.


def with_answers_apart(graph: KnowledgeGraph, questions: Sequence[OpenQuestion]) -> list[OpenQuestion]:
    """The same questions, where an answer such as `Bolux|Vesk` has become two."""
    return [
        replace(it, answers=_answers_in(graph, it.answers[0])) if it.answers and len(it.answers) == 1 else it
        for it in questions
    ]


def _answers_in(graph: KnowledgeGraph, cell: str) -> tuple[str, ...]:
    dividers = [it for it in _DIVIDERS if it in cell]
    if not dividers or graph.nodes(cell) or _NUMBER.fullmatch(cell):
        return (cell,)
    ways = [(_parted(graph, cell.split(it), it), it) for it in dividers]
    answers, divider = max(ways, key=lambda way: sum(len(it) for it in way[0] if graph.nodes(it)))
    # "Smith, John" and "March 3, 2020" are one answer each, even where the graph lacks them.
    names = [it for it in answers if not _NUMBER.fullmatch(it)]
    is_one = divider == "," and names and not any(map(graph.nodes, names))
    return (cell,) if is_one or not answers else tuple(dict.fromkeys(answers))


def _parted(graph: KnowledgeGraph, pieces: Sequence[str], divider: str) -> list[str]:
    """Neighbouring pieces stay together if they make up a name, the longest first."""
    answers, at = [], 0
    while at < len(pieces):
        ends = range(min(at + _MOST_PIECES, len(pieces)), at + 1, -1)
        end = next((it for it in ends if graph.nodes(divider.join(pieces[at:it]).strip())), at + 1)
        answers.append(divider.join(pieces[at:end]).strip())
        at = end
    return list(filter(None, answers))
