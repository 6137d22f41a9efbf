"""Each edit starts from the uncorrected graph, and makes the remembered corrections again before the new ones."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.editing.corrections import (
    Pair,
    find_facts,
    indented,
    left_bare,
    merge_names,
    merge_same,
    shown,
    warn_of_lines,
)
from tellapart.graphs.editing.joining import counted, without_edges, without_nodes
from tellapart.graphs.editing.record import Corrections, Fact
from tellapart.graphs.triples import Triples
from tellapart.modeling.names import surface_key
from tellapart.storage.tables.cells import excerpt

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Edit:
    """`merges` says that answers show ConceptNet's relations merged, so that a line may give one of those."""

    same: Sequence[Pair]
    remove: Sequence[Triples]
    restore: Sequence[Triples]
    merges: bool


def remembered(records: Sequence[Corrections], split: Sequence[Pair]) -> Corrections:
    """The corrections of several folders as one, without the rows of --same that `split` undoes."""
    undone, kept = set(), []
    for record in records:
        rows = {*((name, other) for other, name in record.merged.items()), *record.aliases}
        rows |= {(name, name) for name in record.united}
        by_other, gone = defaultdict(list), set()
        for row in rows:
            by_other[_key(row[1])].append(row)
        for pair in split:
            for name, other in (pair[1:], pair[:0:-1]):
                found = [it for it in by_other[_key(other)] if _key(record.now(it[0])) == _key(record.now(name))]
                if found := [it for it in found if it[1] == other] or found:
                    found = [it for it in found if (it[0] == it[1]) == (name == other)]
                    gone.update(found)
                    undone |= {pair} if found else set()
                    break
        kept.append(
            record.changed(
                merged={other: name for other, name in record.merged.items() if (name, other) not in gone},
                aliases=[row for row in record.aliases if row not in gone],
                united=[name for name in record.united if (name, name) not in gone],
            )
        )
    if split:
        lines = [f"{excerpt(it.other)} is apart from {excerpt(it.name)} again" for it in split if it in undone]
        logger.info(f"Undid {counted(len(lines), 'row')} of --same.{indented(lines)}")
        warn_of_lines([(it.place, "no earlier --same joined these names") for it in split if it not in undone])
    return reduce(Corrections.joined, kept, Corrections())


def corrected(whole: Triples, earlier: Corrections, edit: Edit, known_edges: int) -> tuple[Triples, Corrections]:
    """The graph, and all its corrections. The first `known_edges` of `whole` are from the folder that made them."""
    earlier = earlier.then(_aliases_now_nodes(whole, earlier))
    repeated = {pair.name for pair in edit.same if pair.name == pair.other}
    triples = merge_names(whole, earlier, repeated)[0]
    for lines in edit.restore:
        earlier = _restored(triples, earlier, lines, edit.merges)
    if earlier:
        removed = len({*map(earlier.fact_now, earlier.removed)})
        names = len({*earlier.merged, *earlier.united, *(alias for _, alias in earlier.aliases)})
        logger.info(
            f"Kept the earlier corrections: {counted(removed, 'removed fact')} and {counted(names, 'name')} of --same."
        )
    again = _removed_edges(whole, earlier)
    again[:known_edges] = False
    if facts := sorted(set(whole.named(again))):
        logger.warning(
            f"Left out {counted(len(facts), 'fact')} that an earlier edit removed. Give --restore those that you want "
            f"back.{indented([*map(shown, facts)])}"
        )
    corrections = earlier
    if edit.same:
        triples, merged = merge_same(triples, edit.same)
        corrections = corrections.then(merged)
    dropped = _removed_edges(triples, corrections)
    for lines in edit.remove:
        found, unmatched = find_facts(triples, lines, edit.merges)
        wanted = np.zeros_like(dropped)
        wanted[[edge for edges in found for edge in edges]] = True
        facts = sorted(set(triples.named(wanted & ~dropped)))
        bare = int(left_bare(triples, dropped | wanted).sum() - left_bare(triples, dropped).sum())
        logger.info(
            f"Removed {counted(len(facts), 'fact')}"
            + f", and {counted(bare, 'node')} that had no others" * bool(bare)
            + f".{indented([*map(shown, facts)])}"
        )
        warn_of_lines(unmatched)
        # Under the names that the sources give them, they stay removed when a merge is undone.
        as_given = whole.named(_removed_edges(whole, corrections.changed(removed=facts)))
        corrections, dropped = corrections.then(Corrections(removed=list(as_given))), dropped | wanted
    if dropped.any():
        triples = without_nodes(without_edges(triples, dropped), left_bare(triples, dropped))
    return triples, corrections


def _aliases_now_nodes(whole: Triples, earlier: Corrections) -> Corrections:
    """A later source may have a node of a name that --same gave as an alias. It is merged, unless that is shared."""
    owners = defaultdict(set)
    for name, alias in earlier.aliases:
        owners[alias].add(earlier.now(name))
    taken = {*earlier.merged, *earlier.merged.values(), *(name for name, _ in earlier.aliases)}
    nodes = (owners.keys() - taken).intersection(whole.names) if owners else ()
    return Corrections(merged={alias: min(owners[alias]) for alias in nodes if len(owners[alias]) == 1})


def _restored(triples: Triples, earlier: Corrections, lines: Triples, merges: bool) -> Corrections:
    removed, back, unmatched = set(map(earlier.fact_now, earlier.removed)), set[Fact](), []
    for line, (fact, edges) in enumerate(zip(lines.named(), find_facts(triples, lines, merges)[0], strict=True)):
        back |= (meant := removed & {earlier.fact_now(fact), *triples.named(edges)})
        if not meant:
            unmatched.append((lines.place(line), f"{shown(fact)} is not among the removed facts"))
    logger.info(f"Restored {counted(len(back), 'fact')}.{indented([*map(shown, sorted(back))])}")
    warn_of_lines(unmatched)
    return earlier.changed(removed=[fact for fact in earlier.removed if earlier.fact_now(fact) not in back])


def _removed_edges(triples: Triples, corrections: Corrections) -> NDArray[np.bool_]:
    removed, found = set(map(corrections.fact_now, corrections.removed)), np.zeros(len(triples.heads), bool)
    if ends := {name for fact in removed for name in fact[::2]}:
        is_end = np.array([corrections.now(name) in ends for name in triples.names])
        near = np.flatnonzero(is_end[triples.heads] & is_end[triples.tails])
        found[near] = [corrections.fact_now(fact) in removed for fact in triples.named(near)]
    return found


def _key(name: str) -> str:
    return surface_key(name) or name
