"""What the linker knows of ordinary English."""

import runpy
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from tellapart.graphs.linking.keys import lemma_table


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
