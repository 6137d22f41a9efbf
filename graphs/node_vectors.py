"""The paper's node vectors (DCRN, B.2): the mean of an encoder's states over each node's mentions, or over its name."""

import logging
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from tellapart.graphs.encoder import SentenceEncoder
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking_files import work_folder
from tellapart.modeling.node_table import NODE_TABLE, NodeTable, write_node_table
from tellapart.storage.digests import digest_file, digest_files, digest_value
from tellapart.storage.errors import InputError
from tellapart.storage.folders import folder_kind, link_file, read_manifest
from tellapart.storage.manifests import GraphManifest, NodeVectors
from tellapart.storage.outputs import MANIFEST
from tellapart.storage.progress import progress

logger = logging.getLogger(__name__)

# The paper gives no templates. Any other relation is spelt out: `may_cause` reads "may cause".
_WORDING = {
    "Antonym": "is the opposite of",
    "AtLocation": "is found at",
    "CapableOf": "is capable of",
    "CreatedBy": "is created by",
    "HasContext": "is used in the context of",
    "HasProperty": "has the property",
    "HasSubevent": "involves",
    "MadeOf": "is made of",
    "NotCapableOf": "is not capable of",
    "NotDesires": "does not desire",
    "PartOf": "is part of",
    "ReceivesAction": "can be",
    "RelatedTo": "is related to",
    "UsedFor": "is used for",
}
_BATCH_SIZE = 256
_MOST_TOKENS = 128
_SECONDS_BETWEEN_SAVES = 300


class _Sentence(NamedTuple):
    text: str
    mentions: list[tuple[int, int, int]]  # The table's row, and where its name starts and ends.


class NodeEncoder(SentenceEncoder):
    """Loaded before the graph is compiled, so that a wrong name is reported at once."""

    def __init__(self, method: str, name: str | Path) -> None:
        super().__init__(name, by_mean=True, flag="--encoder")
        self._method = method
        self.identity = digest_files(it for it in Path(name).iterdir() if it.is_file()) if self.is_local else str(name)

    def write(self, graph: KnowledgeGraph, out: Path) -> NodeVectors:
        """Put the table into `graph`'s folder, which is to replace `out`, and return what its manifest says of it."""
        inputs, table = digest_value([graph.digest, self._method, self.identity]), graph.folder / NODE_TABLE
        earlier = read_manifest(out, GraphManifest).node_vectors if folder_kind(out) else None
        kept = out / NODE_TABLE
        if earlier and earlier.inputs == inputs and kept.is_file() and digest_file(kept) == earlier.digest:
            logger.info("The node vectors are already computed.")
            link_file(kept, table)
            return earlier
        sentences = _Sentences(graph, self._method)
        vectors = self.pool(sentences, out, inputs)
        return NodeVectors(
            method=self._method,
            encoder=self.name,
            size=vectors.shape[1],
            inputs=inputs,
            digest=_write_table(graph, sentences.names, vectors),
            identity=self.identity,
        )

    def pool(self, sentences: "_Sentences", out: Path, inputs: str) -> Tensor:
        rows, saved = len(sentences.names), work_folder(out) / f"{inputs}.safetensors"
        state = {"sums": torch.zeros(rows, self.size), "counts": torch.zeros(rows), "done": torch.tensor(0)}
        if saved.is_file():
            state = {name: tensor.clone() for name, tensor in load_file(saved).items()}
            logger.info(f"Going on with the node vectors from sentence {int(state['done']):,}.")
        first, last_save = int(state["done"]), time.monotonic()
        with progress("Node vectors", total=len(sentences), initial=first) as bar:
            for start in range(first, len(sentences), _BATCH_SIZE):
                batch = sentences.part(start, start + _BATCH_SIZE)
                self._add(batch, state["sums"], state["counts"])
                state["done"] += len(batch)
                bar.update(len(batch))
                if time.monotonic() - last_save >= _SECONDS_BETWEEN_SAVES:
                    saved.parent.mkdir(exist_ok=True)
                    save_file(state, partial := saved.with_suffix(".partial"))
                    partial.replace(saved)
                    last_save = time.monotonic()
        return state["sums"].div_(state["counts"].clamp(min=1)[:, None])

    @torch.no_grad()
    def _add(self, batch: Sequence[_Sentence], sums: Tensor, counts: Tensor) -> None:
        inputs = self._tokenizer(
            [sentence.text for sentence in batch],
            padding=True,
            truncation=True,
            max_length=_MOST_TOKENS,
            split_special_tokens=True,
            return_offsets_mapping=True,
            return_tensors="pt",
        )
        offsets = inputs.pop("offset_mapping")
        states = self._model(**inputs.to(self._model.device)).last_hidden_state
        mentions = [(index, *mention) for index, sentence in enumerate(batch) for mention in sentence.mentions]
        owners, rows, starts, ends = torch.tensor(mentions).T
        inside = (offsets[owners, :, 1] > starts[:, None]) & (offsets[owners, :, 0] < ends[:, None])
        sums.index_add_(0, rows, torch.einsum("mt,mtd->md", inside.to(states), states[owners]).cpu())
        counts.index_add_(0, rows, inside.sum(1).float())


class KeptVectors:
    """For a graph that is made of others. Their vectors stay as they are, and only new names are encoded."""

    def __init__(self, stored: Sequence[KnowledgeGraph], encoder: str | Path | None) -> None:
        self._tables = {graph.folder / NODE_TABLE: it for graph in stored if (it := graph.manifest.node_vectors)}
        self._record, self._given = next(iter(self._tables.values())), encoder
        if len({(it.method, it.encoder, it.size) for it in self._tables.values()}) > 1:
            raise InputError(
                "The graphs' node vectors were made in different ways. Give --node-vectors and --encoder to make them "
                "all again."
            )

    def write(self, graph: KnowledgeGraph, out: Path) -> NodeVectors:
        record, sentences = self._record, _Sentences(graph, self._record.method)
        inputs = digest_value([graph.digest, [it.digest for it in self._tables.values()]])
        vectors = torch.zeros(len(sentences.names), record.size, dtype=torch.float16)
        new = list(range(len(sentences.names)))
        for table in map(NodeTable, self._tables):
            rows = table.rows([sentences.names[row] for row in new])
            waiting = torch.tensor(new, dtype=torch.int64)
            vectors[waiting[rows >= 0]], new = table.vectors[rows[rows >= 0]], waiting[rows < 0].tolist()
        if new:
            logger.info(f"Encoding the node vectors of {len(new):,} new names. The others keep theirs.")
            sentences.keep_those_of(new)
            vectors[new] = self._encoder().pool(sentences, out, inputs)[new].half()
        digest = _write_table(graph, sentences.names, vectors)
        return record.changed(inputs=inputs, digest=digest, kept_from=record.first_table)

    def _encoder(self) -> NodeEncoder:
        record = self._record
        # The graph knows a local encoder only by its folder's name, which could be that of another model on the Hub.
        if not self._given and record.identity != record.encoder and "/" not in record.encoder:
            raise InputError(f"The new names need node vectors from {record.encoder}. Give that model with --encoder.")
        encoder = NodeEncoder(record.method, self._given or record.encoder)
        if record.identity not in (None, encoder.identity) or encoder.size != record.size:
            raise InputError(
                f"{self._given} is not the encoder that made the graph's node vectors, {record.encoder}. Give that "
                "one, or add --node-vectors to make them all again."
            )
        return encoder


class _Sentences:
    """A sentence for each triple, if mentions are wanted, and the bare name of each node that stands in none.

    Rows know nodes by name, so two nodes of one name share a vector.
    """

    def __init__(self, graph: KnowledgeGraph, method: str) -> None:
        row_of: dict[str, int] = {}
        rows = np.array([row_of.setdefault(graph.names[node], len(row_of)) for node in range(len(graph.names))])
        self.names = list(row_of)
        self._wordings = [_WORDING.get(name) or graph.relation_words(name) for name in graph.relations]
        edges = graph.subgraph_walker.exits(np.arange(len(rows) if method == "mentions" else 0))
        own = edges.steps % 2 == 0
        heads, tails = rows[edges.nodes[own]], rows[edges.neighbours[own]]
        alone = np.setdiff1d(rows, np.concatenate([heads, tails]))
        bare = np.pad(alone[:, None], ((0, 0), (0, 2)), constant_values=-1)
        triples = np.concatenate([np.stack([heads, edges.steps[own] // 2, tails], 1), bare])
        lengths = np.array([*map(len, self.names), 0])
        # Sentences of like length need little padding.
        self._triples = triples[np.argsort(lengths[triples[:, 0]] + lengths[triples[:, 2]], kind="stable")]

    def __len__(self) -> int:
        return len(self._triples)

    def keep_those_of(self, rows: Sequence[int]) -> None:
        self._triples = self._triples[np.isin(self._triples[:, ::2], rows).any(1)]

    def part(self, start: int, end: int) -> list[_Sentence]:
        return [self._sentence(*triple) for triple in self._triples[start:end].tolist()]

    def _sentence(self, head: int, relation: int, tail: int) -> _Sentence:
        first = (head, 0, len(self.names[head]))
        if relation < 0:
            return _Sentence(self.names[head], [first])
        opening = f"{self.names[head]} {self._wordings[relation]} "
        text = opening + self.names[tail]
        return _Sentence(text, [first, (tail, len(opening), len(text))])


def _write_table(graph: KnowledgeGraph, names: Sequence[str], vectors: Tensor) -> str:
    write_node_table(table := graph.folder / NODE_TABLE, names, vectors)
    shutil.copymode(graph.folder / MANIFEST, table)
    return digest_file(table)
