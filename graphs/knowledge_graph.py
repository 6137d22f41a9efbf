"""A compiled graph, opened."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, cast

from tellapart.data_builders.questions.records import question_digest
from tellapart.graphs.adjacency import Adjacency, Edges
from tellapart.graphs.arrays import Strings, load_array
from tellapart.graphs.citations import Citations
from tellapart.graphs.definitions import Definitions
from tellapart.graphs.encoder import Encode, stored_encoder
from tellapart.graphs.finding import Finder
from tellapart.graphs.linking.exact_linker import ExactLinker
from tellapart.graphs.linking.form_index import FormIndex
from tellapart.graphs.linking.linker import Linker, nodes_of
from tellapart.graphs.linking.meaning import Meanings
from tellapart.graphs.linking.name_index import NameIndex
from tellapart.graphs.linking.never_link import NeverLink
from tellapart.graphs.linking.scored_linker import ScoredLinker
from tellapart.graphs.linking.words import CACHE_SIZE
from tellapart.graphs.searching.fit import Meaning
from tellapart.graphs.searching.passages import Passages
from tellapart.graphs.searching.settings import RetrievalSettings
from tellapart.graphs.sentences import Sentences
from tellapart.graphs.text_vectors import StoredVectors
from tellapart.modeling.names import surface_key
from tellapart.storage.digests import digest_value
from tellapart.storage.errors import InputError
from tellapart.storage.folders import check_whole, read_manifest
from tellapart.storage.manifests import GraphManifest, Linking

ENCODER_FOLDER = "link_encoder"


@dataclass(frozen=True)
class Subgraph:
    """Names, their types (0 question concept, 1 answer concept, 2 bridge) and the (head, relation, tail) among them."""

    nodes: list[str]
    node_types: list[int]
    triples: list[tuple[str, str, str]]


class _Choice(NamedTuple):
    """What a choice's text decides by itself. Facts start at the whole choice, where that links."""

    nodes: Sequence[int]
    fact_nodes: Sequence[int]
    concept: str
    senses: Sequence[str]


class KnowledgeGraph:
    """A graph folder. Its arrays are memory-mapped, so opening it costs the same at any size.

    >>> KnowledgeGraph("runs/conceptnet").subgraphs("Where do fish live?", ["desert", "river"])[1].triples
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.manifest = read_manifest(self.folder, GraphManifest)
        check_whole(self.folder, "graph")
        self.relations: list[str] = self.manifest.relations
        self.digest: str = self.manifest.digest
        self._adjacency = Adjacency(*(load_array(self.folder, name) for name in Adjacency._fields))
        # Every edge, under the graph's own relation names. ConceptNet's subgraphs use fewer, and merge relations.
        self._facts = Edges(self._adjacency, self.relations, self.manifest.relation_counts)
        if edges := self.manifest.fact_edges:
            arrays = (load_array(self.folder, f"facts.{name}") for name in Adjacency._fields)
            self._facts = Edges(Adjacency(*arrays), edges.relations, edges.relation_counts)
        self.names = Strings(self.folder, "names")
        self._sentences = Sentences(self.folder)
        self.word = self._sentences.word
        self._definitions = Definitions(self.folder)
        self._citations = Citations(self.folder, self.manifest)
        self._finder = Finder(self.folder, self.names, self._facts, merges=bool(edges))

    def source(self, head: str, relation: str, tail: str) -> str:
        """The file or citation that a fact came from, or empty."""
        return self._citations.of(fact.entry for fact in self._finder.facts(head, relation, tail))

    def _unchanged(self) -> Path:
        """The folder, for reading more of it. The files of another graph would not fit the arrays that are open."""
        if read_manifest(self.folder, GraphManifest).digest != self.manifest.digest:
            raise InputError(f"{self.folder} has been changed since it was opened. Open it again.")
        return self.folder

    def __repr__(self) -> str:
        return f"KnowledgeGraph({self.manifest.nodes:,} nodes, {self.manifest.triples:,} triples)"

    def _under(self, linking: Linking) -> "KnowledgeGraph":
        """The same folder with another linker, for which it must hold the files."""
        if linking.model_dump() == self.manifest.linker.model_dump():
            return self
        other = KnowledgeGraph(self._unchanged())
        other.manifest = self.manifest.changed(linker=linking)
        other.digest = digest_value([self.digest, linking.as_json()])
        return other

    @cached_property
    def linker(self) -> Linker:
        linking = self.manifest.linker
        never = NeverLink(linking.never_link)
        if linking.version == 1:
            return ExactLinker(NameIndex(self._unchanged()), self.names, never)
        index = FormIndex(self._unchanged())
        if not linking.encoder:
            return ScoredLinker(index, self._adjacency, never, None)
        meanings = Meanings(index, self._name_vectors, never, lambda: cast(Encode, self.encode))
        return ScoredLinker(index, self._adjacency, never, meanings)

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
        """Each alias with its node. A graph from before links had scores kept them only in lower case."""
        if not (self._unchanged() / "aliases.nodes.npy").is_file():
            index = NameIndex(self.folder)
            entries = index.entries() if len(index) > len(self.names) else ()
            return sorted({(node, key) for node, key in entries if key != surface_key(self.names[node])})
        return list(
            zip(load_array(self.folder, "aliases.nodes").tolist(), Strings(self.folder, "aliases"), strict=True)
        )

    @cached_property
    def _descriptions(self) -> dict[int, str]:
        """What the graph's own files say of its nodes."""
        if not self.manifest.described:
            return {}
        nodes = load_array(self._unchanged(), "descriptions.nodes").tolist()
        return dict(zip(nodes, Strings(self.folder, "descriptions"), strict=True))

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
    def _choice(self) -> Callable[[str], _Choice]:
        linker = self.linker

        @lru_cache(CACHE_SIZE)  # A benchmark's choices recur.
        def describe(text: str) -> _Choice:
            mentions, whole = linker.link_choice(text), linker.link_whole(text)
            nodes, concept = nodes_of(mentions), mentions[0].text if mentions else text
            name = self.names[nodes[0]] if nodes else ""
            senses = self._definitions.senses(text, name if whole else "", concept, name)
            return _Choice(self._in_subgraphs(nodes), whole.nodes if whole else nodes, concept, senses)

        return describe

    def _in_subgraphs(self, nodes: list[int]) -> list[int]:
        """Without those, such as ConceptNet's "person", that are there only for facts in text."""
        if not self.manifest.fact_edges:
            return nodes
        offsets = self._adjacency.offsets.data
        return [node for node in nodes if offsets[node] < offsets[node + 1]]

    @cached_property
    def meaning(self) -> Meaning | None:
        return Meaning(self.encode, self._name_vectors, self._facts.relations) if self.encode else None

    @cached_property
    def passages(self) -> Passages:
        self._require_corpus()
        return Passages(self._unchanged(), by_meaning=bool(self.encode))

    def _require_corpus(self) -> None:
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
        question, seed = self._in_subgraphs(nodes_of(self.linker.link(text))), int(question_digest(text, choices), 16)
        spelt_out = self.linker.spelt_out(choices, text) or [""]
        linked = [LinkedChoice(self._choice(choice).nodes, question, seed) for choice in spelt_out]
        found = find_subgraphs(self._adjacency, linked, settings or RetrievalSettings())
        subgraphs = []
        for index in range(len(linked)):
            nodes = slice(*found.node_offsets[index : index + 2])
            names = [self.names[node] for node in found.nodes[nodes]]
            edges = found.edges[slice(*found.edge_offsets[index : index + 2])]
            triples = [(names[head], self.relations[relation], names[tail]) for head, tail, relation in edges]
            subgraphs.append(Subgraph(names, found.types[nodes].tolist(), triples))
        return subgraphs
