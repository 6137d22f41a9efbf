"""The forms under which names and text are compared. Stored indexes depend on them, so they are part of the format."""

import gzip
import json
from functools import cache
from importlib.resources import files

from tellapart.modeling.english import ARTICLES


def lemma_key(key: str) -> str:
    """A surface key with its words as lemmas and no inner articles: "applying for a job" is "apply for job"."""
    lemmas, words = lemma_table(), key.split()
    if len(words) == 1:
        return lemmas.get(key, key)
    inner = (word for word in words[1:-1] if word not in ARTICLES)
    return " ".join(lemmas.get(word, word) for word in (*words[:1], *inner, *words[-1:]))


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
