"""The tables and folders of published graphs and of graph tools, where the usual headers do not describe them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tellapart.storage.tables.columns import KnownTable


@dataclass(frozen=True)
class KnownEdges(KnownTable):
    """`relations` spells out the table's abbreviations."""

    relations: Mapping[str, str] = field(default_factory=dict)


_METAEDGES = {
    "associates": "DaG",
    "binds": "CbG",
    "causes": "CcSE",
    "covaries": "GcG",
    "downregulates": "AdG CdG DdG",
    "expresses": "AeG",
    "includes": "PCiC",
    "interacts": "GiG",
    "localizes": "DlA",
    "palliates": "CpD",
    "participates": "GpBP GpCC GpMF GpPW",
    "presents": "DpS",
    "regulates": "Gr>G",
    "resembles": "CrC DrD",
    "treats": "CtD",
    "upregulates": "AuG CuG DuG",
}
KGTK = KnownEdges(
    "KGTK",
    marks=("node1", "node2", "label|(node[12]|relation)label"),
    columns={"head": ["node1"], "tail": ["node2"], "relation": ["relation|predicate|relationship", "label"]},
)
EXPORTED_HEADER = ("head", "relation", "tail", "weight", "source")
# Where nodes share a name, these columns number all but the first of them.
EXPORTED_NAMESAKES = {"head": "head_number", "tail": "tail_number"}
EXPORTED_STARTS = (",".join(EXPORTED_HEADER).encode(), b"@prefix node: <urn:tellapart:")
EXPORTED = KnownEdges(
    "tellapart export",
    marks=EXPORTED_HEADER,
    columns={"head": ["head"], "tail": ["tail"], "sentence": ["wording", "sentence"]},
)
KNOWN_EDGES = (
    EXPORTED,
    KnownEdges(
        "Hetionet",
        marks=("source", "metaedge", "target"),
        columns={"relation": ["metaedge"]},
        relations={code: words for words, codes in _METAEDGES.items() for code in codes.split()},
    ),
    KnownEdges(
        "PrimeKG",
        marks=("relation", "xname|xindex", "yname|yindex"),
        columns={"head": ["xname", "xindex"], "tail": ["yname", "yindex"], "relation": ["displayrelation", "relation"]},
    ),
    KnownEdges(
        "GraphRAG",
        marks=("source", "target", "description", "humanreadableid|combineddegree|textunitids"),
        columns={"sentence": ["description"]},
    ),
    KnownEdges(
        "LightRAG",
        marks=("srcid", "tgtid", "description"),
        columns={"head": ["srcid"], "tail": ["tgtid"], "sentence": ["description"]},
    ),
    KnownEdges("APOC with types", marks=("startid", "endid", "typelabel")),
    KGTK,
)
KNOWN_NODES = (
    KnownTable("PrimeKG", marks=("nodeindex", "nodename"), columns={"id": ["nodeindex"]}),
    # Its edges join the entities' names, and not their ids.
    KnownTable("GraphRAG", marks=("title|name", "description", "humanreadableid|textunitids"), columns={"id": []}),
    KnownTable("Gremlin CSV", marks=("id", "label")),  # A header, even with no column of names.
)
# The file of edges in a tool's output folder, and then what its file of nodes may be called, as glob patterns.
KNOWN_FOLDERS = (
    ("relationships.parquet", "entities.parquet"),
    ("create_final_relationships.parquet", "create_final_entities.parquet"),
    ("graph_chunk_entity_relation.graphml",),
    ("hetionet-*-edges.sif*", "hetionet-*-nodes.tsv*"),
    ("edges.csv*", "nodes.csv*", "vertices.csv*"),
)
