"""What a graph's manifest says of its sources: their names, licences and credit."""

from collections.abc import Iterable
from typing import Any

from tellapart.graphs.editing.gathering import Source
from tellapart.graphs.reading.sources import PRESETS
from tellapart.storage.manifests import GraphOrigin

_TITLES_SHOWN = 4


def origin_fields(sources: list[Source], license: str | None) -> dict[str, Any]:
    """`license` is that of the user's own files. Where there are none, it is that of the whole graph."""
    own = [it for it in sources if not (it.stored or it.preset)] or sources
    found = [
        origin.changed(license=license) if license and any(source is it for it in own) else origin
        for source in sources
        for origin in _origins(source)
    ]
    # A file that is added again, with no licence given, keeps the one that it had.
    known = {it.source for it in found if it.license != "other"}
    distinct = {repr(it): it for it in found if it.license != "other" or it.source not in known}
    origins = sorted(distinct.values(), key=lambda it: (it.preset is None, it.source, repr(it)))
    if len(origins) == 1:
        return origins[0].as_json()
    titles, licenses = list(dict.fromkeys(it.source for it in origins)), {it.license for it in origins} - {"other"}
    more = f" and {len(titles) - _TITLES_SHOWN:,} more" if len(titles) > _TITLES_SHOWN else ""
    return {
        "source": ", ".join(titles[:_TITLES_SHOWN]) + more,
        "file": None,
        "preset": min((it.preset for it in origins if it.preset), key=list(PRESETS).index, default=None),
        "license": licenses.pop() if len(licenses) == 1 else "other",
        "credit": joined_credit(it.credit for it in origins),
        "redistributable": all(it.redistributable for it in origins),
        "origins": origins,
    }


def joined_credit(credits: Iterable[str]) -> str:
    distinct = set(filter(None, credits))
    return " ".join(sorted(it for it in distinct if not any(it in other for other in distinct - {it})))


def _origins(source: Source) -> list[GraphOrigin]:
    if source.stored:
        return source.stored.manifest.parts
    preset = PRESETS.get(source.preset or "")
    origin = GraphOrigin(
        source=preset.title if preset else source.file or "triples given in Python",
        file=source.file,
        preset=source.preset,
        license=preset.license if preset else "other",
        credit=preset.credit if preset else "",
        redistributable=preset.redistributable if preset else True,
    )
    return [origin]
