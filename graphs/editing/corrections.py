"""`--same`, `--remove`, their undoing, and `--nodes` for a graph whose nodes already have names.

Each edit starts from the uncorrected graph, and makes the remembered corrections again before the new ones.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tellapart.graphs.definitions import is_acronym
from tellapart.graphs.editing.joining import counted, without_edges, without_nodes
from tellapart.graphs.editing.stored import Corrections, Fact
from tellapart.graphs.reading.collector import Node, by_kind, is_no_name, spaced
from tellapart.graphs.reading.conceptnet import merged_into
from tellapart.graphs.triples import Triples
from tellapart.modeling.names import surface_key
from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import cell_text, excerpt, is_blank, listed
from tellapart.storage.tables.columns import Schema
from tellapart.storage.tables.reader import TableOptions, open_table
from tellapart.storage.tables.spreadsheets import without_guard

logger = logging.getLogger(__name__)


_PAIR_COLUMNS = {"name": ["name|keep|canonical(name)?"], "other name": ["other(name)?|alias|synonym|sameas|merge"]}
_LINES_IN_FULL = 20
_WORDS_FOR_NOTHING = {"na", "nan", "none", "null", "unknown"}  # Given once, such a word may be a name.


class Pair(NamedTuple):
    place: str
    name: str
    other: str


class Edit(NamedTuple):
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
        logger.info(f"Undid {counted(len(lines), 'row')} of --same.{_indented(lines)}")
        _warn_of_lines([(it.place, "no earlier --same joined these names") for it in split if it not in undone])
    return reduce(Corrections.joined, kept, Corrections())


def corrected(whole: Triples, earlier: Corrections, edit: Edit, known_edges: int) -> tuple[Triples, Corrections]:
    """The graph, and all its corrections. The first `known_edges` of `whole` are from the folder that made them."""
    earlier = earlier.then(_aliases_now_nodes(whole, earlier))
    repeated = {pair.name for pair in edit.same if pair.name == pair.other}
    triples = _merge_names(whole, earlier, repeated)[0]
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
            f"back.{_indented([*map(_shown, facts)])}"
        )
    corrections = earlier
    if edit.same:
        triples, merged = _merge_same(triples, edit.same)
        corrections = corrections.then(merged)
    dropped = _removed_edges(triples, corrections)
    for lines in edit.remove:
        found, unmatched = _find_facts(triples, lines, edit.merges)
        wanted = np.zeros_like(dropped)
        wanted[[edge for edges in found for edge in edges]] = True
        facts = sorted(set(triples.named(wanted & ~dropped)))
        bare = int(_left_bare(triples, dropped | wanted).sum() - _left_bare(triples, dropped).sum())
        logger.info(
            f"Removed {counted(len(facts), 'fact')}"
            + f", and {counted(bare, 'node')} that had no others" * bool(bare)
            + f".{_indented([*map(_shown, facts)])}"
        )
        _warn_of_lines(unmatched)
        # Under the names that the sources give them, they stay removed when a merge is undone.
        as_given = whole.named(_removed_edges(whole, corrections.changed(removed=facts)))
        corrections, dropped = corrections.then(Corrections(removed=list(as_given))), dropped | wanted
    if dropped.any():
        triples = without_nodes(without_edges(triples, dropped), _left_bare(triples, dropped))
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
    for line, (fact, edges) in enumerate(zip(lines.named(), _find_facts(triples, lines, merges)[0], strict=True)):
        back |= (meant := removed & {earlier.fact_now(fact), *triples.named(edges)})
        if not meant:
            unmatched.append((lines.place(line), f"{_shown(fact)} is not among the removed facts"))
    logger.info(f"Restored {counted(len(back), 'fact')}.{_indented([*map(_shown, sorted(back))])}")
    _warn_of_lines(unmatched)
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


def read_pairs(source: Any, options: TableOptions) -> list[Pair]:
    """The table of `--same`, with a header or without."""
    schema = Schema(_PAIR_COLUMNS, {})
    table, pairs = open_table(source, schema, TableOptions(encoding=options.encoding)), []
    for row in table.rows:
        place = table.place(row.number)
        found = schema.positions(row, place)
        cells = [row.cell(found[role][0]) for role in _PAIR_COLUMNS] if len(found) == 2 else row.cells
        names = [spaced(without_guard(cell_text(cell, place))) for cell in cells if not is_blank(cell)]
        if len(names) != 2:
            raise InputError(
                f"{place}: found {counted(len(names), 'name')}. Give --same two a row: the name to keep, and the other "
                "name. Put quotes around a name that holds a comma."
            )
        pairs.append(Pair(place, *names))
    times = Counter(name for pair in pairs for name in pair[1:])
    empty = {it for it in times if is_no_name(it) or (times[it] > 1 and it.lower() in _WORDS_FOR_NOTHING)}
    named = [pair for pair in pairs if empty.isdisjoint(pair[1:])]
    if empty:
        logger.info(f"Skipped {counted(len(pairs) - len(named), 'row')} with {listed(sorted(empty))} for a name.")
    return named


def _merge_same(triples: Triples, pairs: Sequence[Pair]) -> tuple[Triples, Corrections]:
    """Each pair's other name becomes an alias. If it was a node, its facts move to the first name."""
    from networkx import Graph, connected_components

    nodes, links = _Nodes(triples), Graph()
    repeated = {pair.name for pair in pairs if pair.name == pair.other}
    resolved = [_resolved(pair, nodes, repeated) for pair in pairs]
    owners = defaultdict(list)
    for pair in (it for it in resolved if it.name != it.other):
        owners[pair.other].append(pair)
    # Two things that share an alias are still two, so such rows join nothing.
    shared = {other for other, rows in owners.items() if len({it.name for it in rows}) > 1}
    links.add_nodes_from(pair.name for pair in resolved)
    links.add_edges_from((pair.name, pair.other) for pair in resolved if pair.other not in shared)
    # The name that stays is the first that no line gives up, so that a chain ends at its start.
    rank = {pair.name: (pair.name in owners, at) for at, pair in reversed(list(enumerate(resolved)))}
    kept_for: dict[str, str] = {}
    for group in connected_components(links):
        kept_for |= dict.fromkeys(group, min(group & rank.keys(), key=rank.__getitem__))
    for other in sorted(it for it in shared if nodes.named(it) or it in kept_for):
        if len(meant := {kept_for[it.name] for it in owners[other]}) > 1:
            raise InputError(
                f"{owners[other][-1].place}: {excerpt(other)} is the other name of {listed(sorted(meant))}, so it is "
                "unclear which gets its facts. Keep one of those rows. If all are one thing, give one first name."
            )
        own, kept = kept_for.get(other, other), meant.pop()
        kept_for |= {name: kept for name, it in (*kept_for.items(), (other, own)) if it == own}
    known = {kept for name, kept in kept_for.items() if nodes.named(name)}
    rows = {(kept, name) for name, kept in kept_for.items()} | {(kept_for[it.name], it.other) for it in resolved}
    rows = {(kept, name) for kept, name in rows if kept in known and name != kept}
    new = Corrections(
        merged={name: kept for kept, name in rows if nodes.named(name)},
        aliases=[(kept, name) for kept, name in rows if not nodes.named(name)],
        united=[name for name in repeated if len(nodes.named(name)) > 1],
    )
    merged, loops = _merge_names(triples, new)
    logger.info(
        f"Merged {counted(len(triples.names) - len(merged.names), 'node')} into others."
        + f" Dropped {counted(loops, 'fact')} that joined two of them." * bool(loops)
        + _indented([f"{excerpt(name)} is now an alias of {excerpt(kept)}" for kept, name in sorted(rows)])
    )
    for pair in (it for it in resolved if kept_for[it.name] in known):
        if missing := [name for name in (pair.name, pair.other) if not nodes.named(name)]:
            logger.warning(f"{pair.place}: no node is called {listed(missing)}, so that is only a new name for one.")
    unknown = [pair for pair in resolved if kept_for[pair.name] not in known]
    _warn_of_lines([(it.place, f"no node is called {listed(it[1:])}") for it in unknown])
    return merged, new


def _merge_names(triples: Triples, corrections: Corrections, repeated: Iterable[str] = ()) -> tuple[Triples, int]:
    """The graph with these merges and aliases, and how many facts were dropped because they joined merged nodes."""
    groups: dict[str, list[str]] = {corrections.now(name): [] for name in corrections.united}
    for other, kept in sorted(corrections.merged.items()):
        groups.setdefault(kept, []).append(other)
    if not (groups or corrections.aliases):
        return triples, 0
    nodes, united = _Nodes(triples), {*corrections.united, *repeated}
    names, aliases, into = list(triples.names), list(triples.aliases), np.arange(len(triples.names))
    for kept, others in groups.items():
        if unclear := [name for name in (kept, *others) if len(nodes.named(name)) > 1 and name not in united]:
            raise InputError(
                f"Several nodes are now called {excerpt(unclear[0])}, a name that an earlier --same merged. Undo that "
                "with --split, or merge them all with a row of --same that has this name twice."
            )
        if members := [node for name in (kept, *others) for node in nodes.named(name)]:
            into[members], names[members[0]] = members[0], kept
            aliases += [(members[0], name) for name in others]
    renamed = _Nodes(replace(triples, names=names))
    aliases += [(node, alias) for name, alias in corrections.aliases for node in renamed.named(corrections.now(name))]
    is_loop = (into[triples.heads] == into[triples.tails]) & (triples.heads != triples.tails)
    types = triples.value_types
    if types is not None:  # A value that takes another name is read again from that.
        types = types * np.fromiter(map(str.__eq__, names, triples.names), bool)
    rest = without_edges(replace(triples, names=names, aliases=aliases, value_types=types), is_loop)
    return without_nodes(rest, into != np.arange(len(into)), into), len(triples.distinct(is_loop))


def _resolved(pair: Pair, nodes: "_Nodes", repeated: set[str]) -> Pair:
    """The pair under the graph's own names, where it gives an alias or another case.

    A new alias must not pull in a node that only happens to resemble it, as "pet" does "PET", or to share it.
    """
    found: list[str] = []
    for name in (pair.name, pair.other):
        by_alias = [node for node in nodes.by_alias.get(name, ()) if not found or nodes.names[node] == found[0]]
        meant = nodes.named(name) or by_alias or nodes.in_another_case(name)
        own = {nodes.names[node] for node in meant}
        if len(own) > 1:
            raise InputError(f"{pair.place}: {excerpt(name)} could be {listed(sorted(own))}. Give one of those names.")
        if len(meant) > 1 and not own <= repeated:
            raise InputError(
                f"{pair.place}: {len(meant)} nodes are called {excerpt(name)}. To merge them all, add a row that has "
                "this name twice."
            )
        found.append(own.pop() if own else name)
    # A node's alias followed by its name asks for that alias as the name.
    return Pair(pair.place, pair.name if found[0] == pair.other else found[0], found[1])


def _find_facts(triples: Triples, unwanted: Triples, merges: bool) -> tuple[list[list[int]], list[tuple[str, str]]]:
    """The edges that each line means, and the place of each line that means none, with the reason."""
    nodes = _Nodes(triples)
    meant = {name: nodes.meant(name) or nodes.meant(without_guard(name)) for name in unwanted.names}
    ends = np.array([node for own in meant.values() for node in own], np.int32)
    between: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for edge in np.flatnonzero(np.isin(triples.heads, ends) & np.isin(triples.tails, ends)).tolist():
        between[triples.heads[edge], triples.tails[edge]].append(edge)
    found, unmatched = [], []
    for line, fact in enumerate(unwanted.named()):
        pairs = [(head, tail) for head in meant[fact[0]] for tail in meant[fact[2]]]
        forward, backward = ([it for pair in pairs for it in between.get(pair[::step], ())] for step in (1, -1))
        found.append(_matching(triples, fact[1], forward, backward, merges))
        if found[-1]:
            continue
        if missing := [name for name in fact[::2] if not meant[name]]:
            reason = f"no node is called {listed(dict.fromkeys(missing))}"
        elif others := sorted(set(triples.named(forward + backward))):
            reason = f"the graph has {'; '.join(map(_shown, others[:3]))}"
        else:
            reason = "no fact joins these nodes"
        unmatched.append((unwanted.place(line), f"{_shown(fact)}, but {reason}"))
    return found, unmatched


def _left_bare(triples: Triples, dropped: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A node goes with its last fact, unless it has an alias, a description or a label."""
    bare = np.zeros(len(triples.names), bool)
    bare[triples.heads[dropped]] = bare[triples.tails[dropped]] = True
    bare[triples.heads[~dropped]] = bare[triples.tails[~dropped]] = False
    bare[[*triples.descriptions, *(node for node, _ in triples.aliases)]] = False
    for nodes in triples.kinds.values():
        bare[nodes] = False
    return bare


def _matching(triples: Triples, relation: str, forward: list[int], backward: list[int], merges: bool) -> list[int]:
    """The edges with this relation, or else with it spelt otherwise. None of them, if they are different facts."""

    def own(edge: int) -> str:
        return triples.relation_names[triples.relations[edge]]

    key = _relation_key(relation)
    found = [it for it in forward if own(it) == relation] or [it for it in forward if _relation_key(own(it)) == key]
    if found or not merges:
        return found if len(set(triples.named(found))) == 1 else []
    ways = [(edge, *merged_into(own(edge)), is_back) for is_back, it in enumerate((forward, backward)) for edge in it]
    return [edge for edge, merged, turns, is_back in ways if _relation_key(merged) == key and turns == is_back]


def describe_nodes(triples: Triples, table: Mapping[str, Node], by_id: bool) -> tuple[Triples, set[str]]:
    """The graph with the table's names, aliases, descriptions and kinds, and the ids of the rows that found a node.

    A row finds its node by name. With `by_id`, its id may also be the node's id or present name.
    """
    nodes, names, used = _Nodes(triples), list(triples.names), set()
    of_id = {key: [node] for node, key in enumerate(triples.ids or ())}
    aliases, descriptions, described = list(triples.aliases), dict(triples.descriptions), []
    for key, row in sorted(table.items()):
        name = spaced(row.name)
        found = (by_id and (of_id.get(key) or nodes.named(spaced(key.removeprefix("/c/en/"))))) or nodes.named(name)
        if len(found) > 1:
            logger.warning(f"{len(found)} nodes are called {excerpt(name)}, so its row in --nodes changes none.")
        used |= {key} if found else set()
        for node in found if len(found) == 1 else ():
            names[node] = names[node] if row.name == key else name
            aliases += [(node, triples.names[node]), *((node, spaced(it)) for it in row.aliases if not is_no_name(it))]
            descriptions |= {node: row.description} if row.description else {}
            described.append((node, row))
    kinds = {kind: np.union1d(own, triples.kinds.get(kind, own)) for kind, own in by_kind(described).items()}
    aliases = [(node, alias) for node, alias in aliases if alias != names[node]]
    return replace(triples, names=names, aliases=aliases, descriptions=descriptions, kinds=triples.kinds | kinds), used


class _Nodes:
    def __init__(self, triples: Triples) -> None:
        self.names, self._aliases = triples.names, triples.aliases
        self._by_name, self._types = _grouped(enumerate(self.names)), triples.value_types

    def named(self, name: str) -> list[int]:
        """Without the cell that only spells a row's name."""
        nodes = self._by_name.get(name, [])
        return [node for node in nodes if self._types is None or not self._types[node]] or nodes

    def meant(self, name: str) -> list[int]:
        """By name or else by alias, as written or else in any case."""
        return self._by_name.get(name) or self.by_alias.get(name) or self._by_key.get(_key(name), [])

    def in_another_case(self, name: str) -> list[int]:
        key = surface_key(name)
        own = {node: self.names[node] for node in self._by_key.get(key, ()) if key}
        own = {node: it for node, it in own.items() if node in self.named(it)}
        return [node for node, it in own.items() if surface_key(it) == key and is_acronym(it) == is_acronym(name)]

    @cached_property
    def by_alias(self) -> dict[str, list[int]]:
        return _grouped(set(self._aliases))

    @cached_property
    def _by_key(self) -> dict[str, list[int]]:
        by_alias = _grouped({(node, surface_key(alias)) for node, alias in self._aliases})
        return by_alias | _grouped(enumerate(map(surface_key, self.names)))


def _grouped(texts: Iterable[tuple[int, str]]) -> dict[str, list[int]]:
    nodes: dict[str, list[int]] = {}
    for node, text in texts:
        nodes.setdefault(text, []).append(node)
    return nodes


def _relation_key(relation: str) -> str:
    return surface_key(without_guard(relation)).replace(" ", "") or relation


def _shown(fact: Fact) -> str:
    return excerpt(", ".join(fact), 200)


def _indented(lines: Sequence[str]) -> str:
    more = [f"and {len(lines) - _LINES_IN_FULL:,} more"] * (len(lines) > _LINES_IN_FULL)
    return "".join(f"\n  {line}" for line in (*lines[:_LINES_IN_FULL], *more))


def _warn_of_lines(unmatched: Sequence[tuple[str, str]]) -> None:
    for place, reason in unmatched[:_LINES_IN_FULL]:
        logger.warning(f"{place} matched nothing: {reason}.")
    if rest := [place for place, _ in unmatched[_LINES_IN_FULL:]]:
        numbers = [rest[0], *(place.rpartition(" ")[2] for place in rest[1:])]
        logger.warning(f"{len(rest):,} more matched nothing: {', '.join(numbers)}.")
