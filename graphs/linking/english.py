"""What the linker knows of ordinary English. Stored indexes depend on its lemmas, so they are part of the format."""

import gzip
import json
import re
import runpy
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from tellapart.modeling.english import ARTICLES

_INNER_ARTICLE = re.compile(f" (?:{'|'.join(ARTICLES)})(?= )")


def zipf(word: str) -> float:
    """How common a lower-case word is: 7.7 for "the", 5.7 for "show", 4.0 for "mercury" and 0 for an unknown one."""
    return _frequencies().get(word, 0.0)


def is_ordinary(word: str) -> bool:
    """Whether it is a word of its own, as "aids" is, and not only an acronym typed in lower case, as "hiv" is."""
    return word in stop_words() or zipf(word) >= 4.6 or (zipf(word) >= 2.5 and word in _dictionary())


@cache
def stop_words() -> frozenset[str]:
    # Running spaCy's one file takes 2 ms. Importing it takes 2.3 s and 250 MB, since spaCy imports torch.
    spec = find_spec("spacy")
    assert spec and spec.origin
    words = runpy.run_path(str(Path(spec.origin).parent / "lang" / "en" / "stop_words.py"))["STOP_WORDS"]
    return frozenset({*words, "cannot"})


@cache
def _frequencies() -> dict[str, float]:
    from wordfreq import get_frequency_list

    return {word: 9 - rank / 100 for rank, words in enumerate(get_frequency_list("en")) for word in words}


@cache
def _dictionary() -> frozenset[str]:
    return frozenset({*lemma_table(), *lemma_table().values()})


def lemma_key(key: str) -> str:
    """A surface key with its words as lemmas and no inner articles: "applying for a job" is "apply for job"."""
    lemmas, words = lemma_table(), key.split()
    if len(words) == 1:
        return lemmas.get(key, key)
    if not ARTICLES.isdisjoint(words):
        words[1:-1] = [word for word in words[1:-1] if word not in ARTICLES]
    return " ".join(map(lemmas.get, words, words))


def lemma_keys(keys: Sequence[str]) -> list[str]:
    """`lemma_key` of each, in a third of the time, since they are read as one text."""
    words = _INNER_ARTICLE.sub("", "\n".join(keys)).replace("\n", " \n ").split(" ")
    return " ".join(map(lemma_table().get, words, words)).split(" \n ")[: len(keys)]


def singular_key(key: str) -> str:
    """A surface key with only its -s forms undone, which unlike other lemmas (ground, grind) keeps the meaning."""
    return " ".join(_lookup().get(word, word) if word.endswith("s") else word for word in key.split())


@cache
def _lookup() -> dict[str, str]:
    # Read directly, because importing spaCy for it would take longer than compiling most graphs.
    table = json.loads(
        gzip.decompress(files("spacy_lookups_data").joinpath("data/en_lemma_lookup.json.gz").read_bytes())
    )
    return {form: lemma.lower() for form, lemma in table.items() if form.islower()}


@cache
def lemma_table() -> dict[str, str]:
    # Two steps, so that "buildings" (to "building") and "building" (to "build") meet.
    lookup = _lookup()
    return {form: lookup.get(lemma, lemma) for form, lemma in lookup.items()}
