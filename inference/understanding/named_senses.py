"""The nodes that a question names."""

from collections import defaultdict
from collections.abc import Sequence

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.english import is_ordinary
from tellapart.graphs.linking.links import Link
from tellapart.graphs.linking.topics import information, is_exact
from tellapart.graphs.linking.words import without_possessive
from tellapart.inference.understanding.english import Sentence, roles_of
from tellapart.inference.understanding.senses import Sense, Senses
from tellapart.inference.understanding.sorts import Sorts
from tellapart.inference.understanding.vocabulary import content

_TELLING = 5.0  # Words with less information, in Zipf units, may well be a name by chance.


def name_senses(graph: KnowledgeGraph, sorts: Sorts, sentence: Sentence, links: Sequence[Link]) -> Senses:
    """`links` come surest first. A sense whose role is "sure" is hardly anything but a name."""
    by_span = defaultdict(list)
    for link in links:
        by_span[sentence.span(link.start, link.start + len(without_possessive(link.span)))].append(link)
    for span, own in by_span.items():
        by_sort: dict[int, list[Link]] = defaultdict(list)
        for link in own:
            for sort in sorts.of_node(link.number) if span[1] else ():
                if not by_sort[sort] or _doubt(sentence, span, link) <= _doubt(sentence, span, by_sort[sort][0]):
                    by_sort[sort].append(link)
        for sort, (link, *others) in by_sort.items():
            doubt, type_ = _doubt(sentence, span, link), "value" if sort & sorts.values else "name"
            is_kind = link.node in graph.kinds.names[:1000] and sorts.is_plain(sort)
            if type_ == "value" and any(
                _is_name_of(graph, link.number, it.number)
                for it in own
                if it is not link and _doubt(sentence, span, it) <= doubt + 0.2
            ):
                continue
            features = (("doubtful name", doubt), (type_, 1.0), ("kind as a name", float(is_kind)))
            features += (("further word of a name", min(len(content(link.span)) - 1, 2) * (doubt < 1.3)),)
            is_sure = doubt < 0.5 and not link.span.islower() and not is_kind
            is_sure = is_sure and not (sentence.opens(span[0]) and link.span[1:].islower())
            guess = link.node * (not is_exact(link) and link.match not in ("as written", "lemma"))
            nodes = tuple(it.number for it in (link, *others))
            yield Sense(*span, type_, features, sort, role="sure" * is_sure, nodes=nodes, guess=guess)


def _is_name_of(graph: KnowledgeGraph, cell: int, row: int) -> bool:
    return bool(graph.walker.between(row, cell))


def _doubt(sentence: Sentence, span: tuple[int, int], link: Link) -> float:
    doubt = (
        0.0 if is_exact(link) or is_exact(link._replace(node=link.node.partition(" (")[0])) else 3 * (1 - link.score)
    )
    is_unmarked = link.span.islower() or (sentence.opens(span[0]) and link.span[1:].islower())
    if is_unmarked and all(roles_of(it) for it in sentence.words[slice(*span)]):
        return doubt + 3
    if is_unmarked and information(link.span) < _TELLING and all(map(is_ordinary, sentence.words[slice(*span)])):
        return doubt + (0.5 if link.node.islower() or link.span[0] == link.node[0] else 1.0)
    return doubt + 0.1 * (link.span.removesuffix("s") != link.node.removesuffix("s"))
