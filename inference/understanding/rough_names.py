"""Names that a question gives only roughly: in the plural, by a synonym or an adjective, or by some of their words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from os.path import commonprefix

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.links import LEAST_SCORE, Link, Match
from tellapart.graphs.querying.predicates import singular
from tellapart.inference.understanding.english import Sentence, is_small, roles_of
from tellapart.inference.understanding.sorts import MOST_IN_A_CATEGORY, Sorts, bits
from tellapart.inference.understanding.synonyms import value_lines
from tellapart.inference.understanding.vocabulary import content, keys_of

_MOST_WITH_ADJECTIVES = 300
_LONGEST_NAME = 5
_ADJECTIVE_ENDINGS = ("an", "ese", "ish", "ic", "i", "ent", "al")
_PLURAL, _SYNONYM, _ADJECTIVE, _SOME_WORDS = 0.9, 0.85, 0.7, 0.6


class RoughNames:
    """Only sorts with few names take part, as among many some would fit by chance."""

    def __init__(self, graph: KnowledgeGraph, sorts: Sorts) -> None:
        self._graph = graph
        self._by_start: dict[str, set[tuple[int, tuple[str, ...]]]] = defaultdict(set)
        self._by_synonym: dict[str, set[int]] = defaultdict(set)
        for sort in bits(sorts.values | sorts.stated | sorts.inferred):
            nodes = sorts.members(sort)
            for node in nodes.tolist() if len(nodes) <= _MOST_WITH_ADJECTIVES else ():
                name = graph.names[node][:100].lower()
                if len(name) > 1 or not {"gender", "sex"}.isdisjoint(sorts.nouns(sort) if sort & sorts.values else ()):
                    for synonym in value_lines().get(name, ()):
                        self._by_synonym[synonym].add(node)
                words = content(name)
                if len(words) == 1 or (len(nodes) <= MOST_IN_A_CATEGORY and sorts.is_plain(sort)):
                    for word in filter(str.isalpha, words):
                        self._by_start[word[:3]].add((node, words))

    def links(self, sentence: Sentence, found: Sequence[Link]) -> list[Link]:
        """For the spans that `found` does not cover."""
        sure = [sentence.span(it.start, it.end) for it in found if it.score >= LEAST_SCORE]
        links = []
        ways = (self._codes, self._plurals, self._synonyms, self._worded)
        for (start, end), node, score in (it for way in ways for it in way(sentence)):
            if not any(first <= start and end <= last for first, last in sure):
                first, last, name = sentence.tokens[start].start, sentence.tokens[end - 1].end, self._graph.names[node]
                match: Match = "lemma" if score >= _SYNONYM else "short name"
                links.append(Link(sentence.text[first:last], name, score, match, False, first, last, node))
        return sorted(links, key=lambda it: -it.score)

    def _codes(self, sentence: Sentence) -> Iterator[tuple[tuple[int, int], int, float]]:
        """The linker passes over the "A" of "grade A"."""
        for at, token in enumerate(sentence.tokens):
            if is_small(token.word) and sentence.is_code(at):
                yield from (((at, at + 1), it, _PLURAL) for it in self._graph.called(token.text))

    def _plurals(self, sentence: Sentence) -> Iterator[tuple[tuple[int, int], int, float]]:
        for start, end in sentence.phrases:
            if (
                sentence.tokens[start].text[0].isupper()
                and sentence.word(end - 1).endswith("s")
                and not sentence.opens(start)
            ):
                yield from (((start, end), it, _PLURAL) for it in self._graph.called(sentence.typed(start, end)[:-1]))

    def _synonyms(self, sentence: Sentence) -> Iterator[tuple[tuple[int, int], int, float]]:
        for span, phrase in sentence.phrases.items():
            if len(phrase) > 1 and (not roles_of(phrase) or sentence.typed(*span).isupper()):  # "US" is not "us".
                nodes = self._by_synonym.get(phrase) or self._by_synonym.get(phrase.removesuffix("s"), set())
                yield from ((span, it, _SYNONYM) for it in nodes)

    def _worded(self, sentence: Sentence) -> Iterator[tuple[tuple[int, int], int, float]]:
        """Words of a name in their order, from its first word on or up to its last."""
        for start, word in enumerate(sentence.words):
            for node, own in self._by_start.get(word[:3], ()) if not roles_of(word) else ():
                at, said = start, []
                for number, it in enumerate(own):
                    if _is_form_of(sentence.word(at), it):
                        said.append(number)
                        end = at = at + 1
                        while is_small(sentence.word(at)) and not sentence.opens(at + 1):
                            at += 1
                if len(said) == len(own):
                    is_plural = singular(sentence.word(end - 1)) == singular(own[-1])
                    yield (start, end), node, _PLURAL if is_plural else _ADJECTIVE
                elif said and said[0] == 0 and (len(said) > 1 or len(own) == 2):
                    yield (start, end), node, _SOME_WORDS - 0.2 * (len(said) == 1)


def _is_form_of(word: str, own: str) -> bool:
    """As "Brazilian" is of "Brazil"."""
    shared = len(commonprefix([word, own]))
    is_adjective = word.endswith(_ADJECTIVE_ENDINGS) and shared >= max(4, len(own) - 2, len(word) - 4)
    return is_adjective or (bool(word) and not keys_of(word).isdisjoint(keys_of(own)))
