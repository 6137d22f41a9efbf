"""Published graphs and graph tools: their tables and folders, OpenKE's id files, and QA-GNN's medical graph."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tellapart.graphs.reading.collector import EdgeCollector, Node
from tellapart.graphs.triples import Triples
from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import cell_text, excerpt
from tellapart.storage.tables.columns import KnownTable
from tellapart.storage.tables.contents import Contents
from tellapart.storage.tables.json_rows import parse_json

logger = logging.getLogger(__name__)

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
HETIONET = KnownTable("Hetionet", marks=("source", "metaedge", "target"), columns={"relation": ["metaedge"]})
HETIONET_WORDS = {code: words for words, codes in _METAEDGES.items() for code in codes.split()}
KGTK = KnownTable(
    "KGTK",
    marks=("node1", "node2", "label|(node[12]|relation)label"),
    columns={"head": ["node1"], "tail": ["node2"], "relation": ["relation|predicate|relationship", "label"]},
)
EXPORTED_HEADER = ("head", "relation", "tail", "weight", "source")
# Where nodes share a name, these columns number all but the first of them.
EXPORTED_NAMESAKES = {"head": "head_number", "tail": "tail_number"}
OWN_IRI = "urn:tellapart:"
DERIVED = f"{OWN_IRI}derived"  # In Turtle, it marks a kind that follows from the facts, and so is not read back.
INFERRED_KIND = f"{OWN_IRI}inferredKind"  # It stands for `rdf:type` where the graph states none.
EXPORTED_STARTS = (",".join(EXPORTED_HEADER).encode(), f"@prefix node: <{OWN_IRI}".encode())
EXPORTED = KnownTable(
    "tellapart export",
    marks=EXPORTED_HEADER,
    columns={"head": ["head"], "tail": ["tail"], "sentence": ["wording", "sentence"]},
)
KNOWN_EDGES = (
    EXPORTED,
    HETIONET,
    KnownTable(
        "PrimeKG",
        marks=("relation", "xname|xindex", "yname|yindex"),
        columns={"head": ["xname", "xindex"], "tail": ["yname", "yindex"], "relation": ["displayrelation", "relation"]},
    ),
    KnownTable(
        "GraphRAG",
        marks=("source", "target", "description", "humanreadableid|combineddegree|textunitids"),
        columns={"sentence": ["description"]},
    ),
    KnownTable(
        "LightRAG",
        marks=("srcid", "tgtid", "description"),
        columns={"head": ["srcid"], "tail": ["tgtid"], "sentence": ["description"]},
    ),
    KnownTable("APOC with types", marks=("startid", "endid", "typelabel")),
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

_OPENKE_EDGES = ("train2id.txt", "valid2id.txt", "test2id.txt", "triple2id.txt")

_DDB_NAMES = "ddb_names.json"
_DDB_EDGES = "ddb_relas.json"
_DDB_FIX = f"--preset ddb takes the folder that holds QA-GNN's {_DDB_NAMES} and {_DDB_EDGES}."
_DDB_RELATIONS = {
    "0": "belongs to the category of",
    "1": "is a category",
    "2": "may cause",
    "3": "is a subtype of",
    "4": "is a risk factor of",
    "6": "is associated with",
    "10": "may contraindicate",
    "12": "interacts with",
    "16": "belongs to the drug family of",
    "17": "belongs to drug super-family",
    "18": "is a vector for",
    "20": "may be allelic with",
    "26": "see also",
    "30": "is an ingredient of",
    "233": "may treat",
}


def openke_files(path: Path) -> list[Path]:
    """The files of edges that `path` stands for: itself, or all those in a folder."""
    if path.is_dir():
        return [found for name in _OPENKE_EDGES if (found := _find(path, name))]
    return [path] if path.name.removesuffix(".gz") in _OPENKE_EDGES else []


def read_openke(paths: list[Path], encoding: str | None) -> EdgeCollector:
    entities, relations = (_openke_names(paths[0], name, encoding) for name in ("entity2id.txt", "relation2id.txt"))
    collector = EdgeCollector(str(paths[0]), "line")
    for path in paths:
        for number, (head, tail, relation) in _openke_lines(path, 3, encoding):
            if head not in entities or tail not in entities or relation not in relations:
                raise InputError(
                    f"{path}, line {number}: {excerpt(f'{head} {tail} {relation}')} is not two ids of entity2id.txt "
                    "and then one of relation2id.txt. Use the files of one data set."
                )
            collector.add(number, entities[head], relations[relation], entities[tail])
    return collector


def _find(folder: Path, name: str) -> Path | None:
    return next((path for path in (folder / name, folder / f"{name}.gz") if path.is_file()), None)


def _openke_names(edges: Path, name: str, encoding: str | None) -> dict[str, str]:
    if not (path := _find(edges.parent, name)):
        raise InputError(f"{edges} holds OpenKE's ids, whose names are in {name}. Put that file beside it.")
    return {key: text for _, (text, key) in _openke_lines(path, 2, encoding)}


def _openke_lines(path: Path, width: int, encoding: str | None) -> Iterator[tuple[int, list[str]]]:
    """Each file starts with its number of lines."""
    stated, count = None, 0
    for number, line in enumerate(Contents(path, encoding).lines(), 1):
        cells = line.strip().rsplit(None, width - 1)
        if len(cells) == width:
            count += 1
            yield number, cells
        elif len(cells) == 1 and cells[0].isdecimal() and stated is None and not count:
            stated = cells[0]
        elif cells:
            raise InputError(f"{path}, line {number}: {excerpt(line)} is not {width} values. The file may be cut off.")
    if stated not in (None, str(count)):
        raise InputError(f"{path} starts with the count {stated} and has {count:,} lines. Copy it again, or mend that.")


def is_ddb(path: Path) -> bool:
    return path.name in (_DDB_NAMES, _DDB_EDGES) or (path / _DDB_EDGES).is_file()


def read_ddb(path: Path) -> Triples:
    """Read the two files in a folder; either file stands for its folder."""
    if not path.exists():
        raise InputError(f"{path} does not exist. {_DDB_FIX}")
    folder = path if path.is_dir() else path.parent
    nodes = _ddb_nodes(folder / _DDB_NAMES)
    collector = EdgeCollector(str(folder / _DDB_EDGES), "entry")
    edges = _ddb_entries(folder / _DDB_EDGES, 3)
    for number, (head, tail, code) in enumerate(edges.values(), 1):
        if head in nodes and tail in nodes and code in _DDB_RELATIONS:
            collector.add(number, head, _DDB_RELATIONS[code], tail)
    if len(collector) < len(edges):
        logger.warning(
            f"{collector.name}: left out {len(edges) - len(collector):,} of {len(edges):,} edges, "
            "whose item has no name or whose relation code is unknown."
        )
    return collector.triples(nodes)


def _ddb_nodes(path: Path) -> dict[str, Node]:
    names: dict[str, list[tuple[bool, str]]] = {}
    for name, (item, preferred) in _ddb_entries(path, 2).items():
        names.setdefault(item, []).append((preferred != "1", cell_text(name, str(path))))
    ranked = {item: [name for _, name in sorted(found)] for item, found in names.items()}
    return {item: Node(name, tuple(aliases)) for item, (name, *aliases) in ranked.items()}


def _ddb_entries(path: Path, length: int) -> dict[str, list[str]]:
    if not path.is_file():
        raise InputError(f"{path} does not exist. {_DDB_FIX}")
    values: list[Any] = parse_json("".join(Contents(path).lines()), str(path))
    if len(values) != 1 or not isinstance(values[0], dict):
        raise InputError(f"{path} is not one JSON object. {_DDB_FIX}")
    for key, entry in values[0].items():
        if not isinstance(entry, list) or len(entry) != length:
            raise InputError(f"{path}, entry {excerpt(key)}: {excerpt(entry)} is not a list of {length}. {_DDB_FIX}")
    return {key: [str(value) for value in entry] for key, entry in values[0].items()}
