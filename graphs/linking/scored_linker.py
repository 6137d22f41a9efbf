"""Links with scores: from how a span matches a name, how common it is, and what its sentence says."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import regex

from tellapart.graphs.linking.form_index import FormIndex
from tellapart.graphs.linking.links import LEAST_SCORE, Link, Mention, NeverLink
from tellapart.graphs.linking.matching import Needs, Place, candidates
from tellapart.graphs.linking.meaning import MOST_WORDS_IN_NAME, Meanings
from tellapart.graphs.linking.name_parts import NameParts
from tellapart.graphs.linking.negation import Denials
from tellapart.graphs.linking.readings import UNSUPPORTED, Hit, Reading, Text, definitions
from tellapart.graphs.linking.words import CACHE_SIZE, words_of
from tellapart.graphs.walking import Walker
from tellapart.modeling.names import surface_key

_TEXTS_AT_A_TIME = 512
# A bracket may define an abbreviation, and a sign or "non" may take the link from the word beside it.
_NEEDS_CONTEXT = regex.compile(r"[(#%&@\p{S}]|-(?!\w)|[Nn][Oo][Nn]\b")


class _Mentions(NamedTuple):
    whole: Mention | None
    ranked: list[Mention]


class ScoredLinker:
    def __init__(self, index: FormIndex, walker: Walker, never: NeverLink, meanings: Meanings | None) -> None:
        self._index, self._walker, self._never, self._meanings = index, walker, never, meanings
        self.parts = NameParts(index, never, walker)
        self._candidates = lru_cache(CACHE_SIZE)(partial(candidates, index, never))
        self._label = lru_cache(CACHE_SIZE)(self._label_of)
        self._choice = lru_cache(CACHE_SIZE)(partial(self._mentions, is_name=True))
        self._plain = lru_cache(CACHE_SIZE)(self._plain_mention)
        self._prepared: dict[tuple[str, bool], Reading] = {}

    def find(self, texts: Sequence[str], least: float = LEAST_SCORE, meaning: bool = True) -> list[list[Link]]:
        """Each text's links of at least that score, the surest first."""
        found = []
        for start in range(0, len(texts), _TEXTS_AT_A_TIME):
            wanted = [(text, _may_be_a_name(text)) for text in texts[start : start + _TEXTS_AT_A_TIME]]
            found += [self._links(reading, least) for reading in self._read(wanted, meaning)]
        return found

    def prepare(self, texts: Iterable[str], choices: Iterable[str]) -> None:
        """Do in one batch what linking these would do one by one. It changes no link."""
        if self._meanings:
            wanted = list(dict.fromkeys([*((it, False) for it in texts), *((it, True) for it in choices)]))
            self._prepared = dict(zip(wanted, self._read(wanted), strict=True))

    def link(self, text: str) -> list[Mention]:
        """The mentions in running text, the most specific first: more words, then fewer edges."""
        return self._mentions(text, False).ranked

    def link_whole(self, text: str) -> Mention | None:
        """The mention that `text` is as a whole, stop words or not."""
        mention = self._plain(text, Place.WHOLE) if text.islower() and text.isalpha() else None
        return mention if mention and mention.nodes else self._choice(text).whole

    def link_choice(self, text: str) -> list[Mention]:
        """`link_whole`, and then the mentions inside the text."""
        return list(self._choice(text).ranked)

    def spelt_out(self, choices: Sequence[str], question: str) -> Sequence[str]:
        """The choices, with the abbreviations that the question defines replaced by what they stand for."""
        for short, start, end in definitions(question):
            if self._candidates(long := question[start:end], Place.WHOLE) or not self._candidates(short, Place.WHOLE):
                pattern = regex.compile(rf"(?<![\w(]){regex.escape(short)}\b")
                choices = [long.join(pattern.split(choice)) for choice in choices]
        return choices

    def _read(self, texts: Sequence[tuple[str, bool]], meaning: bool = True) -> list[Reading]:
        readings = [self._looked_up(Text(text, self._index.read), is_name) for text, is_name in texts]
        if meaning and self._meanings:
            self._meanings.add_links(readings)
        for reading in readings:
            reading.settle()
        return readings

    def _looked_up(self, text: Text, is_name: bool) -> Reading:
        spans = self._spans(text, is_name)
        hits = [Hit(first, last, *it) for first, last, span, place in spans for it in self._candidates(span, place)]
        if "(" in text.text:
            hits = self._with_abbreviations(text, hits)
        if doubtful := [hit for hit in hits if hit.needs or hit.match == "short name"]:
            sure = [hit for hit in hits if hit.is_sure]
            for hit in doubtful:
                self._weigh_support(text, hit, sure)
        return Reading(text, is_name, hits)

    def _spans(self, text: Text, is_name: bool) -> Iterator[tuple[int, int, str, Place]]:
        """The first and last word, the text and the place of each span that may be a name."""
        last_word = len(text.words) - 1
        if is_name:
            yield 0, last_word, text.whole, Place.WHOLE
        for first, last in self._index.spans(text.words) if last_word > 0 or not is_name else ():
            if not (is_name and last - first == last_word):
                yield first, last, text.span(*text.bounds(first, last)), text.place(first)

    def _with_abbreviations(self, text: Text, hits: list[Hit]) -> list[Hit]:
        """What the text says that an abbreviation means counts for more than any alias in the graph."""
        for short, start, end in definitions(text.text):
            first, last = bisect_left(text.starts, start), bisect_left(text.ends, end)
            meant = [hit for hit in hits if (hit.first, hit.last) == (first, last) and hit.score >= LEAST_SCORE]
            long = {word.hash for word in text.words[first : last + 1] if word.has_content}
            for found in regex.finditer(rf"\b{regex.escape(short.removesuffix('s'))}s?\b", text.text):
                place = bisect_left(text.starts, found.start()), bisect_left(text.ends, found.end())
                own = [hit for hit in hits if (hit.first, hit.last) == place]
                for hit in own:
                    if not hit.is_own_name and long.isdisjoint(it.hash for it in words_of(self._index.names[hit.node])):
                        hit.score *= UNSUPPORTED
                if place[1] < len(text.words) and not self._never.blocks(text.words[place[0] : place[1] + 1]):
                    hits += [Hit(*place, hit.node, 0.95 * hit.score, "abbreviation") for hit in meant]
        return hits

    def _weigh_support(self, text: Text, hit: Hit, sure: Sequence[Hit]) -> None:
        """A sentence supports a node if it holds another word of its name, or names one of its neighbours."""
        sentence = text.sentence(hit.first)
        around = {text.words[at].hash for at in sentence if not hit.first <= at <= hit.last}
        own = {word.hash for word in text.words[hit.first : hit.last + 1]}
        name = [word.hash for word in words_of(self._index.names[hit.node]) if word.has_content]
        others = [it.node for it in sure if it.first in sentence and (it.last < hit.first or it.first > hit.last)]
        is_named = hit.match != "abbreviation" and not (around - own).isdisjoint(name)
        if is_named or any(self._walker.between(hit.node, other) for other in others):
            hit.support()
        elif hit.needs == Needs.A_NOUN and text.reads_as_noun(hit.first):
            hit.support()
            hit.is_supported = False  # That it is a noun does not say which of its senses is meant.

    def _links(self, reading: Reading, least: float) -> list[Link]:
        text, denials, links = reading.text, Denials(reading.text.text), dict[tuple[int, int, int], Link]()
        for hit in sorted(reading.hits, key=lambda it: (-round(it.score, 3), it.first)):
            if hit.score >= least:
                start, end = text.bounds(hit.first, hit.last)
                name, negated = self._index.names[hit.node], denials.covers(start, end)
                link = Link(text.text[start:end], name, round(hit.score, 3), hit.match, negated, start, end, hit.node)
                links.setdefault((start, end, hit.node), link)
        return list(links.values())

    def _mentions(self, text: str, is_name: bool) -> _Mentions:
        if reading := self._prepared.get((text, is_name)):
            return self._mentions_of(reading)
        plain = None if self._meanings or _NEEDS_CONTEXT.search(text) else self._plain_mentions(text, is_name)
        return plain or self._mentions_of(self._read([(text, is_name)])[0])

    def _mentions_of(self, reading: Reading) -> _Mentions:
        text, nodes, whole = reading.text, dict[str, dict[int, None]](), None
        for hit in reading.hits:
            if hit.score >= LEAST_SCORE:
                is_whole = reading.is_whole(hit.first, hit.last)
                span = text.whole if is_whole else text.span(*text.bounds(hit.first, hit.last))
                label = span if hit.match == "meaning" else self._label(span)
                whole = label if is_whole else whole
                nodes.setdefault(label, {})[hit.node] = None
        return _ranked({label: Mention(label, tuple(own)) for label, own in nodes.items()}, whole)

    def _plain_mentions(self, source: str, is_name: bool) -> _Mentions | None:
        """`_mentions_of` in half the time, where every span is a node's own name and so needs no weighing."""
        text, found, whole = Text(source, self._index.read), dict[str, Mention](), None
        for first, last, span, place in self._spans(text, is_name):
            if (mention := self._plain(span, place)) is None:
                return None
            if mention.nodes:
                if found.setdefault(mention.text, mention) != mention:
                    return None
                whole = mention.text if is_name and last - first == len(text.words) - 1 else whole
        return _ranked(found, whole)

    def _plain_mention(self, span: str, place: Place) -> Mention | None:
        linked = [it for it in self._candidates(span, place) if it.score >= LEAST_SCORE]
        is_plain = all(it.is_own_name and not it.needs for it in linked)
        return Mention(self._label(span), tuple(it.node for it in linked)) if is_plain else None

    def _label_of(self, span: str) -> str:
        key = surface_key(span)
        if span == span.lower():
            return key
        linked = [
            [it.node for it in self._candidates(own, Place.WHOLE) if it.score >= LEAST_SCORE] for own in (span, key)
        ]
        return key if linked[0] == linked[1] else " ".join(span.split())


def _may_be_a_name(text: str) -> bool:
    """Whether to take a text for a choice, as against a sentence."""
    words = len(text.split())
    return "?" not in text and words <= (3 if text.rstrip().endswith((".", "!")) else MOST_WORDS_IN_NAME)


def _ranked(mentions: dict[str, Mention], whole: str | None) -> _Mentions:
    ranked = sorted(mentions.values(), key=lambda it: (it.text != whole, -it.text.count(" "), max(it.nodes), it.text))
    return _Mentions(mentions[whole] if whole is not None else None, ranked)
