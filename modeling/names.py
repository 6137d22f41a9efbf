"""How names are compared and facts are worded. Stored indexes and models depend on both."""

import re
import unicodedata
from functools import cache

# Only a hyphen inside a word is a separator: the blood group "A-" is not "A".
_SEPARATOR = re.compile(r"_|(?<=\w)[-‐‑–](?=\w)")
# What comes before a relation's own name. One slash or full stop makes no path: "input/output", "no.of_rooms".
_PREFIX = re.compile(r"^(?:.*[:#](?!/)(?:.*/)?|.*/.*/|/)?(?:(?:[a-z_]+\.){2,}(?=[a-z]))?")
_WORD_BREAK = re.compile(r"_|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def normalise(text: str) -> str:
    """Text without differences of case, spacing, hyphens, underscores, apostrophes and Unicode form."""
    text = text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    return " ".join((text if text.replace(" ", "").isalnum() else _SEPARATOR.sub(" ", text)).split())


def surface_key(text: str) -> str:
    return normalise(text).rstrip(". ")


def word_fact(head: str, relation: str, tail: str, with_prefix: bool = False) -> str:
    """A fact on one line, such as "magazine at location bookstore"."""
    return " ".join(f"{head} {word_relation(relation, with_prefix)} {tail}".split())


@cache
def word_relation(relation: str, with_prefix: bool = False) -> str:
    """`birthPlace`, `BIRTH_PLACE`, `dbo:birthPlace` and `/people/person/birth_place` all read "birth place".

    `with_prefix` gives "dbo:birth place", which is what models read up to `input_version` 3.
    """
    if with_prefix:
        return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", relation).lower().split())
    name = relation.strip()
    if len(typed := name.split("::")) == 3:  # With the types of its ends: `Compound::treats::Disease`.
        name = typed[1]
    elif " " not in name:
        name = _PREFIX.sub("", re.sub(r"^<(.+)>$", r"\1", name).rstrip("/")) or name
    return " ".join(_WORD_BREAK.sub(" ", name).lower().split())
