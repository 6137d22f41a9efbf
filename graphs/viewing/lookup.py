"""`tellapart facts` and `tellapart link`: what a graph says about a name, and the nodes that texts link to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.links import Link
from tellapart.graphs.linking_files import LinkEncoderLike, NeverLinkLike, with_link_flags
from tellapart.graphs.literals import ValueType
from tellapart.graphs.opening import GraphLike, open_graph
from tellapart.graphs.walking import CitedFact
from tellapart.modeling.names import surface_key
from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import cell_text, excerpt
from tellapart.storage.tables.reader import TableOptions

_SUGGESTIONS = 10
_LEAST_LIKENESS = 70  # of 100
_LONGEST_COMPARED = 200  # characters


@dataclass(frozen=True)
class NodeEntry:
    """A node and its facts, sorted by relation. `sentences` has each fact's own sentence, or an empty one.

    `kinds` are those that the graph states, or one marked "(inferred)". A value has its type there, such as "number".
    """

    name: str
    aliases: list[str]
    definition: str
    facts: list[CitedFact]
    sentences: list[str]
    kinds: list[str] = field(default_factory=list)


class UnknownName(InputError):
    """No node has this name or alias. `suggestions` holds the nearest names."""

    suggestions: list[str]


def look_up(graph: GraphLike, name: str, options: TableOptions | None = None) -> list[NodeEntry]:
    """The kinds, aliases, definition and facts of the node that has this name. Nodes that share it each get an entry.

    If no node has exactly this name, case is ignored and aliases count. So does a part of a name that only one
    node fits. If that finds none either, the `InputError` has the nearest names in its `suggestions`.

    >>> look_up([("fish", "lives in", "river")], "Fish")[0].facts
    [{'head': 'fish', 'relation': 'lives in', 'tail': 'river', 'source': ''}]
    """
    opened, name = open_graph(graph, options, for_questions=False), " ".join(cell_text(name, "The name").split())
    nodes = opened.nodes(name)
    if (types := opened.values.stated_types) is not None and types[nodes].all():
        nodes = opened.called(name)  # Only a cell has it, and rows that share it have it as an alias.
    if not nodes and len(fitting := opened.linker.parts.named(name[:_LONGEST_COMPARED])) == 1:
        nodes = fitting
    if not nodes:
        near = _near_names(opened, name)
        hint = f"Did you mean {', '.join(excerpt(it, 80) for it in near)}?" if near else "No name is close to it."
        error = UnknownName(f"The graph has no node called {excerpt(name, 80)}. {hint}")
        error.suggestions = near
        raise error
    aliases = opened._aliases()
    entries = []
    for node in nodes:
        facts, own = opened.facts(node), [alias for owner, alias in aliases if owner == node]
        sentences = [opened.sentence(it["head"], it["relation"], it["tail"]) for it in facts]
        type_ = ValueType(opened.values.types[node])
        is_value = type_ != ValueType.THING and bool((opened.walker.around(node).steps % 2).all())
        if is_value and facts and len(nodes) > 1 and {*opened.walker.neighbours(node).tolist()} <= {*nodes} - {node}:
            continue  # A row's own name is among that row's facts.
        kinds = opened.kinds.stated_names(node) or [type_.name.lower()] * is_value
        kinds += [f"{likely} (inferred)"] if not kinds and (likely := opened.kinds.likely_name(node)) else []
        entries.append(NodeEntry(opened.names[node], own, opened._definition(node), facts, sentences, kinds))
    return entries


def _near_names(graph: KnowledgeGraph, name: str) -> list[str]:
    """The names that it is a part of or, if there is none, those that are spelt alike."""
    from rapidfuzz import fuzz, process

    parts, part = graph.linker.parts, name[:_LONGEST_COMPARED]
    if holding := [*parts.fitting(part)[:_SUGGESTIONS], *parts.nodes(part)[:_SUGGESTIONS]]:
        return list(dict.fromkeys(graph.names[it] for it in holding))[:_SUGGESTIONS]
    key, forms = surface_key(name)[:_LONGEST_COMPARED], [*enumerate(graph.names), *graph._aliases()]
    keys = [text[:_LONGEST_COMPARED].lower() for _, text in forms]
    found = process.extract(key, keys, scorer=fuzz.ratio, score_cutoff=_LEAST_LIKENESS, limit=None)
    likeness = {position: score for _, score, position in found}
    ranked = sorted(likeness, key=lambda position: (-likeness[position], -forms[position][0]))
    return list(dict.fromkeys(graph.names[forms[position][0]] for position in ranked))[:_SUGGESTIONS]


def link(
    graph: GraphLike,
    texts: str | Sequence[str],
    *,
    link_encoder: LinkEncoderLike = None,
    never_link: NeverLinkLike = None,
    options: TableOptions | None = None,
) -> list[Any]:
    """Each `Link` of one text, the surest first, or a list of them for each of several texts.

    A link whose `match` is "part of a name" serves only open questions. Under 0.5, it is one of several candidates.

    Args:
        graph: A graph, dataset or model folder, a file of triples, or tables. A model links as it did in training.
        texts: Sentences, or short phrases, which are linked as choices are.
        link_encoder: Try another encoder than the graph's own, as for `compile_graph`.
        never_link: Try blocking these words too.
        options: How to read the graph's files.

    >>> [(it.span, it.node) for it in link("runs/graph", "Is type 2 diabetes curable?")]
    [('type 2 diabetes', 'Diabetes mellitus type 2')]
    """
    listed = [texts] if isinstance(texts, str) else list(texts)
    for number, text in enumerate(listed, 1):
        if not isinstance(text, str):
            raise InputError(f"Text {number} is {type(text).__name__}. Give a string, or a list of strings.")
    opened = open_graph(graph, options, for_questions=False)
    linker = with_link_flags(opened, link_encoder, never_link).linker
    found = [
        sorted(_each_name_once(opened, links, linker.parts.links(text, links)), key=lambda it: -it.score)
        for text, links in zip(listed, linker.find(listed), strict=True)
    ]
    return found[0] if isinstance(texts, str) else found


def _each_name_once(graph: KnowledgeGraph, links: list[Link], parts: list[Link]) -> list[Link]:
    """Without a table's cell that repeats the name of another link, or is only the name of the rows beside it."""
    whole = {(it.start, it.end, it.number) for it in links}
    parts = [it for it in parts if (it.start, it.end, it.number) not in whole]
    if (types := graph.values.stated_types) is None:
        return links + parts
    kept = [it for it in links if not types[it.number]]
    for cell in (it for it in links if types[it.number]):
        beside = {it.number: it.node for it in kept if (it.start, it.end) == (cell.start, cell.end)}
        is_their_name = beside and beside.keys() >= {*graph.walker.neighbours(cell.number).tolist()}
        kept += [cell] * (not is_their_name and cell.node not in beside.values())
    rows = {(it.start, it.node) for it in parts if not types[it.number]}
    parts = [it for it in parts if not (types[it.number] and (it.start, it.node) in rows)]
    return [it for it in links if it in kept] + parts
