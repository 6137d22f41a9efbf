"""The words and phrases that a user has blocked."""

from collections.abc import Iterable, Sequence

from tellapart.graphs.linking.words import Word, words_of


class NeverLink:
    """A phrase blocks itself and its inflections, but no longer name that holds it. "pet" and "PET" are two phrases."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._blocked = {(_plain(words), _is_acronym(words)) for words in map(words_of, phrases)}

    def __bool__(self) -> bool:
        return bool(self._blocked)

    def blocks(self, span: Sequence[Word], name: Sequence[Word] = ()) -> bool:
        """Whether these words of a text may not link to that name."""
        if not self._blocked:
            return False
        cases = {_is_acronym(span), _is_acronym(name or span)}
        spellings = (_plain(span), " ".join("".join(word.keys) for word in span))
        return any((spelling, case) in self._blocked for spelling in spellings for case in cases)


def _plain(words: Sequence[Word]) -> str:
    return " ".join(word.plain for word in words)


def _is_acronym(words: Sequence[Word]) -> bool:
    return len(words) == 1 and words[0].is_acronym
