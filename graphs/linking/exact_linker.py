"""The linker of graphs and models that were stored before links had scores. Its links must never change."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

from tellapart.graphs.arrays import Strings
from tellapart.graphs.linking.keys import lemma_key
from tellapart.graphs.linking.linker import Linker, Mention
from tellapart.graphs.linking.links import LEAST_SCORE, Link
from tellapart.graphs.linking.name_index import LONGEST_MENTION, NameIndex
from tellapart.graphs.linking.never_link import NeverLink
from tellapart.graphs.linking.sentences import Denials
from tellapart.graphs.linking.words import CACHE_SIZE, words_of
from tellapart.modeling.names import normalise, surface_key

_LONG_RULE = re.compile(r"\W{100,}")  # spaCy peels marks off one by one, in quadratic time.

_Token = tuple[int, int, bool]  # Its start, its end, and whether it is neither a stop word nor punctuation.


class ExactLinker(Linker):
    """Looks up, whatever its case, every run of spaCy tokens that is not made of stop words and punctuation alone."""

    def __init__(self, index: NameIndex, names: Strings, never: NeverLink) -> None:
        def nodes(key: str) -> tuple[int, ...]:
            found = index.nodes(key)
            if found and never:
                return tuple(it for it in found if not never.blocks(words_of(key), words_of(names[it])))
            return found

        self._names = names
        self._nodes: Callable[[str], tuple[int, ...]] = lru_cache(CACHE_SIZE)(nodes)
        self._continues: Callable[[str], bool] = lru_cache(CACHE_SIZE)(index.continues)

    def find(self, texts: Sequence[str], least: float = LEAST_SCORE, meaning: bool = True) -> list[list[Link]]:
        return [list(self._links(text)) for text in texts]

    def _links(self, text: str) -> Iterator[Link]:
        denials = Denials(text)
        for mention in self.link_choice(text):
            pattern = r"[\s_‐‑–-]+".join(map(re.escape, mention.text.split())).replace("'", "['’]")
            found = re.search(rf"(?<![^\W_]){pattern}(?![^\W_])", text, re.IGNORECASE)
            start, end = found.span() if found else (0, len(text))
            for node in mention.nodes:
                name = self._names[node]
                is_lemma = surface_key(name) != mention.text and lemma_key(surface_key(name)) == lemma_key(mention.text)
                negated = denials.covers(start, end)
                yield Link(text[start:end], name, 1.0, "lemma" if is_lemma else "as written", negated, start, end, node)

    def link(self, text: str) -> list[Mention]:
        text = normalise(text)
        tokens = _tokens(text)
        found: dict[str, tuple[int, ...]] = {}
        for first, (start, _, _) in enumerate(tokens):
            linkable = False
            for _, end, has_content in tokens[first : first + LONGEST_MENTION]:
                span = text[start:end]
                linkable = linkable or has_content
                if linkable and (nodes := self._nodes(key := span.rstrip(". "))):
                    found[key] = nodes
                if text[end : end + 1] == " " and not self._continues(span):
                    break
        ranked = sorted(found, key=lambda key: (-key.count(" "), max(found[key]), key))
        return [Mention(key, found[key]) for key in ranked]

    def link_whole(self, text: str) -> Mention | None:
        key = normalise(text).rstrip(". ")
        return Mention(key, nodes) if (nodes := self._nodes(key)) else None

    def link_choice(self, text: str) -> list[Mention]:
        whole = self.link_whole(text)
        return [*([whole] if whole else []), *(mention for mention in self.link(text) if mention != whole)]


def _tokens(text: str) -> list[_Token]:
    """spaCy's tokens of each word of normalised text. Word by word, they can be kept for the next text."""
    tokens, offset = [], 0
    for word in text.split(" "):
        for start, end, has_content in _tokens_of_word(word):
            tokens.append((offset + start, offset + end, has_content))
        offset += len(word) + 1
    return tokens


@lru_cache(CACHE_SIZE)
def _tokens_of_word(word: str) -> list[_Token]:
    tokenizer, stop_words = _english().tokenizer, _english().Defaults.stop_words
    if word.isascii() and word.isalpha() and word not in tokenizer.rules:  # Only a rule, as for "cannot", splits these.
        return [(0, len(word), word not in stop_words)]
    word = _LONG_RULE.sub(lambda it: " " * len(it[0]), word)
    return [
        (token.idx, token.idx + len(token), token.text not in stop_words and any(map(str.isalnum, token.text)))
        for token in tokenizer(word)
    ]


@cache
def _english() -> Any:
    import spacy  # Slow to import, and compiling a graph does without it.

    return spacy.blank("en")
