"""The nodes that a question names."""

from collections import defaultdict
from collections.abc import Sequence

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.english import is_ordinary
from tellapart.graphs.linking.links import Link
from tellapart.graphs.linking.topics import information, is_exact
from tellapart.graphs.linking.words import without_possessive
from tellapart.graphs.querying.predicates import is_a, singular
from tellapart.inference.understanding.english import Sentence, roles_of
from tellapart.inference.understanding.senses import Sense, Senses
from tellapart.inference.understanding.sorts import MOST_IN_A_CATEGORY, Sorts
from tellapart.inference.understanding.vocabulary import content

_AS_SURE, _OTHER_NUMBER, _MANY = 0.2, 0.45, 500
_TELLING = 5.0  # Words with less information, in Zipf units, may well be a name by chance.


def name_senses(graph: KnowledgeGraph, sorts: Sorts, sentence: Sentence, links: Sequence[Link]) -> Senses:
    """A sense whose role is "sure" is hardly anything but a name."""
    by_span = defaultdict(list)
    for link in links:
        by_span[sentence.span(link.start, link.start + len(without_possessive(link.span)))].append(link)
    for span, own in by_span.items():
        doubts = {it: _doubt(sentence, span, it) for it in own if span[1]}
        by_sort: dict[int, list[Link]] = defaultdict(list)
        for link in sorted(doubts, key=doubts.__getitem__):
            for sort in sorts.of_node(link.number):
                by_sort[sort].append(link)
        for sort, (link, *others) in by_sort.items():
            alike = [it.number for it in doubts if doubts[it] <= doubts[link] + _AS_SURE]
            if not sort & sorts.values:
                nodes = [link.number, *(it.number for it in others if it.number in alike)]
            elif any(graph.walker.between(link.number, it) for it in alike):
                continue  # It is the cell that holds the name of one of these rows.
            else:  # People type one value in several cases.
                nodes = [it for it in graph.called(link.node) if sort in sorts.of_node(it)] or [link.number]
            sense = _sense(
                graph, sorts, sentence, link, Sense(*span, "name", (), sort, nodes=tuple(nodes)), doubts[link]
            )
            yield from (sense, *_excepted(sentence, sense))


def _sense(graph: KnowledgeGraph, sorts: Sorts, sentence: Sentence, link: Link, bare: Sense, doubt: float) -> Sense:
    type_ = "value" if bare.sorts & sorts.values else "name"
    if type_ == "value" and sorts.size(bare.sorts) <= MOST_IN_A_CATEGORY and link.span.islower() and doubt >= 1:
        # People type a category in lower case, however their table has it.
        doubt = doubt - 0.5 if doubt < 3 else doubt - 2.5 * (" " in link.span)
    is_kind = sorts.is_plain(bare.sorts) and link.node in sorts.kind_names
    further = min(len(content(link.span)) - 1, 2) * (doubt < 1.3)
    # Among thousands of keywords, any word is one.
    is_chance = (
        sorts.is_plain(bare.sorts)
        and link.span.isalpha()
        and link.span.islower()
        and link.node.islower()
        and sorts.size(bare.sorts) > _MANY
    )
    features = (
        ("doubtful name", doubt),
        (type_, 1),
        ("kind as a name", is_kind),
        ("further word of a name", further),
        ("name among many", is_chance),
    )
    is_sure = doubt < 0.5 and not is_kind and not _is_unmarked(sentence, bare.start, link)
    guess = link.node * (not is_exact(link) and link.match not in ("as written", "lemma"))
    return bare._replace(type=type_, features=features, role="sure" * is_sure, guess=guess)


def _excepted(sentence: Sentence, name: Sense) -> Senses:
    """As in "cats other than Tom"."""
    for start in (name.start - 2, name.start - 1):
        if name.type == "name" and "except" in roles_of(sentence.phrases.get((start, name.start), "")):
            yield name._replace(start=start, type="kind", role="except", nodes=(), excluded=name.nodes)


def _is_unmarked(sentence: Sentence, start: int, link: Link) -> bool:
    return link.span.islower() or (sentence.opens(start) and link.span[1:].islower())


def _ends_a_question_with_do(sentence: Sentence, span: tuple[int, int]) -> bool:
    """As "open" does in "Which cases did Ann open?", where it is no status."""
    start, end = span
    is_last = not sentence.word(end).isalnum() and any(sentence.has(at, "do") for at in range(start))
    return is_last and sentence.tokens[start - 1].text.istitle() and is_a(sentence.word(start), "VERB")


def _doubt(sentence: Sentence, span: tuple[int, int], link: Link) -> float:
    is_plain_name = is_exact(link) or is_exact(link._replace(node=link.node.partition(" (")[0]))
    doubt, words = 0.0 if is_plain_name else 3 * (1 - link.score), sentence.words[slice(*span)]
    if singular(link.span.lower()) == singular(link.node.lower()):
        doubt = min(doubt, _OTHER_NUMBER)
    if _is_unmarked(sentence, span[0], link):
        is_verb = doubt and link.match == "lemma" and not link.node.islower() and link.span.endswith(("ed", "ing"))
        if _ends_a_question_with_do(sentence, span):
            return doubt + 6
        if is_verb or all(map(roles_of, words)):
            return doubt + 3
        if information(link.span) < _TELLING and all(map(is_ordinary, words)):
            return doubt + (0.5 if link.node.islower() or link.span[0] == link.node[0] else 1.0)
    return doubt + 0.1 * (link.span.removesuffix("s") != link.node.removesuffix("s"))
