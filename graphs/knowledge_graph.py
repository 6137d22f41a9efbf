"""A compiled graph, opened."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, cast

from tellapart.graphs.adjacency import Adjacency, EdgesByRelation
from tellapart.graphs.annotations import Citations, Sentences
from tellapart.graphs.definitions import Definitions
from tellapart.graphs.encoder import Encode, stored_encoder
from tellapart.graphs.kinds import Kinds, read_labels
from tellapart.graphs.linking.form_index import FormIndex, NameIndex, write_form_index
from tellapart.graphs.linking.links import NeverLink, nodes_of
from tellapart.graphs.linking.meaning import Meanings
from tellapart.graphs.linking.scored_linker import ScoredLinker
from tellapart.graphs.linking.words import CACHE_SIZE
from tellapart.graphs.reading.conceptnet import merged_into
from tellapart.graphs.schema import GraphSchema
from tellapart.graphs.searching.fitting_paths import relation_fits
from tellapart.graphs.searching.passages import Passages
from tellapart.graphs.searching.settings import RetrievalSettings
from tellapart.graphs.senses import sense_leads
from tellapart.graphs.text_vectors import Meaning, StoredVectors
from tellapart.graphs.values import Values
from tellapart.graphs.walking import CitedFact, Edge, Walk, Walker
from tellapart.modeling.names import surface_key, word_relation
from tellapart.storage.arrays import Strings, load_array
from tellapart.storage.digests import digest_value, question_digest
from tellapart.storage.errors import InputError
from tellapart.storage.folders import check_whole, read_manifest
from tellapart.storage.manifests import FactEdges, GraphManifest, Linking
from tellapart.storage.migrations import migrated_graph

ENCODER_FOLDER = "link_encoder"


@dataclass(frozen=True)
class Subgraph:
    """Names, their types (0 question concept, 1 answer concept, 2 bridge) and the (head, relation, tail) among them."""

    nodes: list[str]
    node_types: list[int]
    triples: list[tuple[str, str, str]]


class Choice(NamedTuple):
    """What a choice's text decides by itself. Facts start at the whole choice, where that links."""

    nodes: Sequence[int]
    fact_nodes: Sequence[int]
    concept: str
    senses: Sequence[str]
    leads: Sequence[float]  # Of the senses, from `retrieval_version` 4 on.


class KnowledgeGraph:
    """A graph folder. Its arrays are memory-mapped, so opening it costs the same at any size.

    A node is a number, and `names[node]` is its name. `relations` are those that subgraphs use.

    >>> graph = KnowledgeGraph("runs/conceptnet")
    >>> graph.between(graph.nodes("fish")[0], graph.nodes("river")[0])
    >>> graph.subgraphs("Where do fish live?", ["desert", "river"])[1].triples
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        check_whole(self.folder, "graph")
        self._files = migrated_graph(self.folder, write_form_index)
        self.manifest = read_manifest(self._files, GraphManifest)
        self.relations: list[str] = self.manifest.relations
        self.digest: str = self.manifest.digest
        self.names = Strings(self.folder, "names")
        self._index = NameIndex(self.folder)
        self._sentences = Sentences(self.folder)
        self.sentence, self.word = self._sentences.of, self._sentences.word
        self._definitions = Definitions(self._files)
        self._citations = Citations(self.folder, self.manifest)
        # `walker` has every edge, under its own relation's name. ConceptNet's subgraphs use fewer, and merge some.
        edges = self.manifest.fact_edges
        self.walker = self._walker("facts." if edges else "", edges or self.manifest, self._citations)
        self.subgraph_walker = self._walker("", self.manifest, None) if edges else self.walker
        # Links and definitions stay the same in a graph that has lost edges.
        self._as_stored, self._all_as_stored = self.subgraph_walker, self.walker
        # So do these, which are worked out when first asked for. Their relations are those of `walker`.
        by_relation, labels = EdgesByRelation(self.walker._arrays, self.walker.relations), read_labels(self.folder)
        self.values = Values(self.folder, self.names, by_relation, labels)
        self.kinds = Kinds(labels, self.names, by_relation, self.values)
        self.schema = GraphSchema(by_relation, self.kinds, self.values)

    def _walker(self, prefix: str, edges: FactEdges | GraphManifest, citations: Citations | None) -> Walker:
        arrays = Adjacency(*(load_array(self.folder, prefix + name) for name in Adjacency._fields))
        return Walker(self.names, edges.relations, edges.relation_counts, arrays, citations)

    def nodes(self, name: str) -> list[int]:
        """The nodes with this name, the best connected first. If there is none, case is ignored and aliases count."""
        called = self.called(name)
        return [node for node in called if self.names[node] == name] or called

    def called(self, name: str) -> list[int]:
        """Every node that has this name or alias, in any case."""
        return sorted(self._index.keyed(surface_key(name)), reverse=True)

    def facts(self, node: int) -> list[CitedFact]:
        """The facts that have this node as head or tail, sorted by relation."""
        steps, neighbours, _ = self.walker.around(self._numbered(node))
        edges = [Edge.of_step(node, *it) for it in zip(steps.tolist(), neighbours.tolist(), strict=True)]
        names, relations = self.names, self.walker.relations
        edges.sort(key=lambda it: (relations[it.relation], it.head != node, names[it.tail], names[it.head]))
        return list(map(self.walker.fact, edges))

    def between(self, node: int, other: int) -> list[CitedFact]:
        """The facts that join two nodes, in either direction."""
        return list(map(self.walker.fact, self.walker.between(self._numbered(node), self._numbered(other))))

    def walk(self, nodes: Sequence[int], relations: Sequence[str]) -> Walk:
        """Follow these relations in turn; "^lives in" goes from tail to head. It ends at the result's `nodes`."""
        relations = [relations] if isinstance(relations, str) else relations
        steps = {"^" + name: 2 * at + 1 for at, name in enumerate(self.walker.relations)}
        steps |= {name: 2 * at for at, name in enumerate(self.walker.relations)}
        if unknown := [name for name in relations if name not in steps]:
            raise InputError(f'The graph has no relation "{unknown[0]}". `graph.walker.relations` lists those it has.')
        return self.walker.along([*map(self._numbered, nodes)], tuple(steps[name] for name in relations))

    def _numbered(self, node: int) -> int:
        if isinstance(node, str) or not 0 <= node < len(self.names):
            raise InputError(f"{node!r} is not the number of a node. `graph.nodes(name)` gives the numbers of a name.")
        return node

    def edges(self, head: str, relation: str, tail: str) -> list[Edge]:
        """The stored edges behind a fact that an answer shows. A subgraph may show one merged, or turned round."""
        heads, tails = ([node for node in self.nodes(name) if self.names[node] == name] for name in (head, tail))
        relations = self.walker.relations
        joining = [(it, it.head != one) for one in heads for other in tails for it in self.walker.between(one, other)]
        found = [it for it, is_turned in joining if (relations[it.relation], is_turned) == (relation, False)]
        if found or not self.manifest.fact_edges:
            return found
        return [it for it, is_turned in joining if merged_into(relations[it.relation]) == (relation, is_turned)]

    def source(self, head: str, relation: str, tail: str) -> str:
        """The file or citation that a fact came from, or empty."""
        edges = self.edges(head, relation, tail)
        return self._citations.of(at for it in edges for at in self.walker._entries(it.head, it.tail, 2 * it.relation))

    def without(self, facts: Iterable[tuple[str, str, str] | CitedFact]) -> "KnowledgeGraph":
        """This graph without these (head, relation, tail). Like the next two, it changes no link and no folder."""
        triples = ((it["head"], it["relation"], it["tail"]) if isinstance(it, dict) else it for it in facts)
        gone = {edge for triple in triples for edge in self.edges(*triple)}
        shown = gone if not self.manifest.fact_edges else [it for edge in gone for it in self._in_merged(edge)]
        return self._changed(sorted(gone), lambda it: it.without(gone if it is self.walker else shown))

    def without_edges(self) -> "KnowledgeGraph":
        """The same nodes, and no fact."""
        return self._changed("no edges", Walker.without_edges)

    def with_shuffled_relations(self) -> "KnowledgeGraph":
        """The same edges, each with the relation of another."""
        return self._changed("shuffled relations", Walker.with_shuffled_relations)

    def _changed(self, how: object, change: Callable[[Walker], Walker]) -> "KnowledgeGraph":
        other = copy(self)
        other.digest, other.walker = digest_value([self.digest, how]), change(self.walker)
        other.subgraph_walker = change(self.subgraph_walker) if self.manifest.fact_edges else other.walker
        return other

    @property
    def _is_changed(self) -> bool:
        return self.subgraph_walker is not self._as_stored

    def _with_own_changes(self, reopened: "KnowledgeGraph") -> "KnowledgeGraph":
        if self._is_changed:
            reopened.walker, reopened.subgraph_walker = self.walker, self.subgraph_walker
        return reopened

    def require_stored(self) -> None:
        """For whatever copies its folder, which must then hold the very facts that it has."""
        if self._is_changed:
            raise InputError(
                "This graph was changed only in memory, so it cannot be stored. To remove facts for good, give the "
                "whole graph to `compile_graph` with `remove`."
            )

    def _in_merged(self, edge: Edge) -> list[Edge]:
        relation, is_turned = merged_into(self.walker.relations[edge.relation])
        head, tail = (edge.tail, edge.head) if is_turned else (edge.head, edge.tail)
        return [Edge(head, at, tail) for at, name in enumerate(self.relations) if name == relation]

    def _unchanged(self) -> Path:
        """The folder, for reading more of it. The files of another graph would not fit the arrays that are open."""
        if read_manifest(self.folder, GraphManifest).digest != self.manifest.digest:
            raise InputError(f"{self.folder} has been changed since it was opened. Open it again.")
        return self._files

    def __repr__(self) -> str:
        return f"KnowledgeGraph({self.manifest.nodes:,} nodes, {self.manifest.triples:,} triples)"

    def _under(self, linking: Linking) -> "KnowledgeGraph":
        """The same folder with another linker, for which it must hold the files."""
        if linking.model_dump() == self.manifest.linker.model_dump():
            return self
        other = KnowledgeGraph(self._unchanged())
        other.manifest = self.manifest.changed(linker=linking)
        other.digest = digest_value([self.digest, linking.as_json()])
        return self._with_own_changes(other)

    @cached_property
    def linker(self) -> ScoredLinker:
        linking, meanings = self.manifest.linker, None
        index, never = FormIndex(self._unchanged()), NeverLink(linking.never_link)
        if linking.encoder:
            meanings = Meanings(index, self._name_vectors, never, lambda texts: cast(Encode, self.encode)(texts))
        return ScoredLinker(index, self._as_stored, never, meanings)

    @cached_property
    def encode(self) -> Encode | None:
        """The encoder of `--link-encoder`, if the graph has one."""
        record = self.manifest.linker.encoder
        return stored_encoder(record, self.folder / ENCODER_FOLDER) if record else None

    @cached_property
    def _name_vectors(self) -> StoredVectors:
        """A row for each node and then for each alias, if the graph has an encoder."""
        return StoredVectors(self._unchanged(), "names")

    def _aliases(self) -> list[tuple[int, str]]:
        """Each alias with its node."""
        nodes = load_array(self._unchanged(), "aliases.nodes").tolist()
        return list(zip(nodes, Strings(self._files, "aliases"), strict=True))

    @cached_property
    def _descriptions(self) -> dict[int, str]:
        """What the graph's own files say of its nodes."""
        if not self.manifest.described:
            return {}
        nodes = load_array(self._unchanged(), "descriptions.nodes").tolist()
        return dict(zip(nodes, Strings(self._files, "descriptions"), strict=True))

    @cached_property
    def _described_as(self) -> set[str]:
        return set(self._descriptions.values())

    def _definition(self, node: int) -> str:
        """Its description, or else the dictionary's entry for its name. That may not be another node's description."""
        if node in self._descriptions:
            return self._descriptions[node]
        text = self._definitions.of(self.names[node]) if self.manifest.definitions else ""
        return "" if text in self._described_as else text

    @cached_property
    def choice(self) -> Callable[[str], Choice]:
        linker = self.linker

        @lru_cache(CACHE_SIZE)  # A benchmark's choices recur.
        def describe(text: str) -> Choice:
            mentions, whole = linker.link_choice(text), linker.link_whole(text)
            nodes, concept = nodes_of(mentions), mentions[0].text if mentions else text
            name = self.names[nodes[0]] if nodes else ""
            senses = self._senses(whole.nodes if whole else (), text, name if whole else "", concept, name)
            return Choice(self.in_subgraphs(nodes), whole.nodes if whole else nodes, concept, *senses)

        return describe

    def _senses(self, nodes: Sequence[int], choice: str, *phrases: str) -> tuple[list[str], list[float]]:
        if self.manifest.retrieval_version < 4:
            return self._definitions.senses(choice, *phrases), []
        if not (by_term := self._definitions.senses_by_term(choice, *phrases)):
            return [], []
        term, _, text = by_term[0][0].partition(": ")
        if len(by_term) > 1 and text in self._described_as:  # A description of "glasses" yields to no sense of "glass".
            del by_term[1]
        mention = self.linker.link_whole(term)
        leads = sense_leads(by_term, choice, [*nodes, *(mention.nodes if mention else ())], self._all_as_stored)
        return [line for lines in by_term for line in lines], leads

    def in_subgraphs(self, nodes: list[int]) -> list[int]:
        """Without those, such as ConceptNet's "person", that are there only for facts in text."""
        if not self.manifest.fact_edges:
            return nodes
        offsets = self._as_stored._offsets
        return [node for node in nodes if offsets[node] < offsets[node + 1]]

    def relation_words(self, relation: str) -> str:
        """As retrieval and node vectors read it. A stored graph keeps its way, so its models get the same facts."""
        return word_relation(relation, with_prefix=self.manifest.retrieval_version < 3)

    @cached_property
    def meaning(self) -> Meaning | None:
        words = list(map(self.relation_words, self.walker.relations))
        return Meaning(self.encode, self._name_vectors, words) if self.encode else None

    @cached_property
    def passages(self) -> Passages:
        self.require_corpus()
        return Passages(self._unchanged(), by_meaning=bool(self.encode))

    def require_corpus(self) -> None:
        if not self.manifest.corpus:
            raise InputError(f"{self.folder} has no passages to search. Make it with `tellapart graph --corpus FILE`.")

    def subgraphs(
        self, text: str, choices: Sequence[str] = (), settings: RetrievalSettings | None = None
    ) -> list[Subgraph]:
        """One subgraph for each choice; with no choices, the one subgraph of `text`."""
        # numba is slow to import, and compiling a graph does without it.
        from tellapart.graphs.searching.subgraphs import LinkedChoice, find_subgraphs

        if isinstance(choices, str):
            raise InputError(f'The choices are the one string "{choices}". Give a list of strings.')
        question, seed = self.in_subgraphs(nodes_of(self.linker.link(text))), int(question_digest(text, choices), 16)
        settings, fits = settings or RetrievalSettings(), None
        if settings.prune == "paths":
            asked = self.meaning.of_questions([text], [choices]) if self.meaning else []
            (fits,) = relation_fits([*map(self.relation_words, self.relations)], [text], self.meaning, asked)
        spelt_out = self.linker.spelt_out(choices, text) or [""]
        linked = [LinkedChoice(self.choice(choice).nodes, question, seed, fits) for choice in spelt_out]
        found = find_subgraphs(self.subgraph_walker, linked, settings)
        subgraphs = []
        for index in range(len(linked)):
            nodes = slice(*found.node_offsets[index : index + 2])
            names = [self.names[node] for node in found.nodes[nodes]]
            edges = found.edges[slice(*found.edge_offsets[index : index + 2])]
            triples = [(names[head], self.relations[relation], names[tail]) for head, tail, relation in edges]
            subgraphs.append(Subgraph(names, found.types[nodes].tolist(), triples))
        return subgraphs
