"""Text as words, each with the key under which it is looked up. Stored indexes depend on the keys."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex
from xxhash import xxh3_64_intdigest

from tellapart.graphs.linking.english import lemma_table, stop_words, zipf
from tellapart.modeling.english import ARTICLES

CACHE_SIZE = 2**17
HASH_LIMIT = 2**64
FILLERS = ARTICLES | {"of"}

WORD = regex.compile(
    r"\d+(?:[.,]\d+)+"
    r"|\p{L}(?:\.\p{L})+\b"  # U.S
    r"|[\p{L}\p{M}\p{N}]+(?:['’][\p{L}\p{M}]+)*"
    r"|[\p{S}#%&@]|(?<=\b\w{1,3})-(?![\w-])"  # The signs that tell names apart, as in "C++" and "A-".
)
# What opens "-5", ".5", ".NET" and "-OH". It is no part of a word's key, so it counts only once a name is found.
SIGN = regex.compile(
    r"""(?=[-−–.])(?<=(?:^|[\s(\[{:,;/^\p{Sm}\p{Sc}])["'“‘«`]*)(?:[-−–]\p{Sc}?\.?(?=\d)|\.(?=\w)|--?(?=\p{L}))"""
)
_SIGNED = regex.compile(rf"({SIGN.pattern})(\d+|\p{{L}}+)")
_PART = regex.compile(r"[\d.,]+|[^\d.,]+")
_LONE_GREEK = regex.compile(r"(?<!\p{Greek})\p{Greek}(?!\p{Greek})")
_ACCENT = regex.compile("[\u0300-\u036f]")
_CLITIC = regex.compile(r"(?<=.)(?:'s|n't|'re|'ve|'ll|'d|'m)$")
_POSSESSIVE = regex.compile(r"(?<=\w)['’][sS]$")
_ENDINGS = {"n't": ("not",), "'re": ("be",), "'m": ("be",), "'ve": ("have",), "'ll": ("will",), "'d": ("would",)}
_BRITISH = regex.compile(r"[ao](?=e..)|(?<=..o)u(?=r$)")  # anaemia, oedema, tumour
BARE_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "ı": "i", "’": "'"})
_NUMERALS = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii")
_ROMAN = {text: str(value) for value, text in enumerate(_NUMERALS, 1)}


class Word(NamedTuple):
    text: str
    plain: str  # Without case, accents and a possessive ending, and with Greek letters spelt out.
    keys: tuple[str, ...]  # Lemmas. "B12" has two, so that it meets "B-12".
    hash: int
    is_filler: bool  # Inside a name it does not count: "cancer of the lung" is "lung cancer".
    has_content: bool  # It is neither a stop word nor a sign.

    @property
    def is_acronym(self) -> bool:
        """Whether it has full stops, or capitals that neither a sentence's start nor a title explains."""
        rest = self.text[1:]
        return len(self.plain) <= 6 and (rest != rest.lower() or (rest[:1] == "." and self.text[0].isalpha()))


@lru_cache(CACHE_SIZE)
def word_of(text: str) -> Word:
    plain, ending = text.lower(), ""
    if plain.isascii() and plain.isalpha():
        parts = [plain]
    elif text.isascii() and plain.isalnum():  # A table has many ids, which need none of the steps below.
        parts = [plain] if plain.isdigit() else _PART.findall(plain)
    else:
        plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(BARE_LETTERS)
        if clitic := _CLITIC.search(plain):
            plain, ending = plain[: clitic.start()], clitic[0]
            ending = "'re" if ending == "'s" and plain in stop_words() else ending  # "What's" is no possessive.
        plain = _LONE_GREEK.sub(_spelt_out, plain).replace("'", "")
        plain = plain if plain[:1].isdigit() else plain.replace(".", "")
        parts = [part for piece in plain.split() for part in _PART.findall(piece)] or [text]
        plain = "".join(parts)
    keys = (*map(key_of, parts), *_ENDINGS.get(ending, ()))
    is_stop = (plain in stop_words() and "." not in text) or ending == "n't"
    has_content = not is_stop and any(map(str.isalnum, plain))
    total = sum(xxh3_64_intdigest(key.encode()) for key in keys) % HASH_LIMIT
    return Word(text, plain, keys, total, plain in FILLERS, has_content)


def words_of(text: str) -> list[Word]:
    is_simple = text.isascii() and text.replace(" ", "").isalnum()
    return list(map(word_of, text.split() if is_simple else WORD.findall(text)))


def without_possessive(text: str) -> str:
    return _POSSESSIVE.sub("", text)


def signed(text: str, dashes: bool = False) -> list[str]:
    """The words that have a sign, with it. A hyphen before a letter may be a dash, and counts only with `dashes`."""
    found = (sign.replace("−", "-").replace("–", "-") + word.lower() for sign, word in _SIGNED.findall(text))
    return sorted(it for it in found if dashes or not it.lstrip("-").isalpha())


def counted(words: Sequence[Word]) -> Sequence[Word]:
    """The words less any fillers between the first and the last."""
    return words if len(words) < 3 else [words[0], *(it for it in words[1:-1] if not it.is_filler), words[-1]]


def bag_hash(words: Iterable[Word]) -> int:
    """A sum, so it is the same in any order of the words, and a running total gives it for every span of a text."""
    return sum(word.hash for word in words) % HASH_LIMIT


def commonness(words: Sequence[Word]) -> float:
    """A phrase's `zipf`, roughly: that of its rarest word, and ten times less for each further one."""
    frequencies = [zipf(word.plain) for word in words if word.has_content]
    return min(frequencies) + 1 - len(frequencies) if frequencies else 7.0


def key_of(part: str) -> str:
    if part in _ROMAN:
        return _ROMAN[part]
    lemma = lemma_table().get(part, part) if len(part) > 1 else part
    return _BRITISH.sub("", lemma) if len(lemma) > 5 and ("ae" in lemma or "oe" in lemma or "our" in lemma) else lemma


def _spelt_out(letter: regex.Match[str]) -> str:
    return f" {unicodedata.name(letter[0], letter[0]).rpartition(' ')[2].lower().replace('lamda', 'lambda')} "
