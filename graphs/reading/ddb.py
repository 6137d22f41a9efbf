"""The medical graph that QA-GNN made from the Disease Database and DrugBank."""

import logging
from pathlib import Path
from typing import Any

from tellapart.graphs.reading.collector import EdgeCollector, Node
from tellapart.graphs.triples import Triples
from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import cell_text, excerpt
from tellapart.storage.tables.contents import Contents
from tellapart.storage.tables.json_rows import parse_json

logger = logging.getLogger(__name__)

_NAMES_FILE = "ddb_names.json"
_EDGES_FILE = "ddb_relas.json"
_FIX = f"--preset ddb takes the folder that holds QA-GNN's {_NAMES_FILE} and {_EDGES_FILE}."
_RELATIONS = {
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


def is_ddb(path: Path) -> bool:
    return path.name in (_NAMES_FILE, _EDGES_FILE) or (path / _EDGES_FILE).is_file()


def read_ddb(path: Path) -> Triples:
    """Read the two files in a folder; either file stands for its folder."""
    if not path.exists():
        raise InputError(f"{path} does not exist. {_FIX}")
    folder = path if path.is_dir() else path.parent
    nodes = _nodes(folder / _NAMES_FILE)
    collector = EdgeCollector(str(folder / _EDGES_FILE), "entry")
    edges = _entries(folder / _EDGES_FILE, 3)
    for number, (head, tail, code) in enumerate(edges.values(), 1):
        if head in nodes and tail in nodes and code in _RELATIONS:
            collector.add(number, head, _RELATIONS[code], tail)
    if len(collector) < len(edges):
        logger.warning(
            f"{collector.name}: left out {len(edges) - len(collector):,} of {len(edges):,} edges, "
            "whose item has no name or whose relation code is unknown."
        )
    return collector.triples_with_ids(nodes)


def _nodes(path: Path) -> dict[str, Node]:
    names: dict[str, list[tuple[bool, str]]] = {}
    for name, (item, preferred) in _entries(path, 2).items():
        names.setdefault(item, []).append((preferred != "1", cell_text(name, str(path))))
    ranked = {item: [name for _, name in sorted(found)] for item, found in names.items()}
    return {item: Node(name, tuple(aliases)) for item, (name, *aliases) in ranked.items()}


def _entries(path: Path, length: int) -> dict[str, list[str]]:
    if not path.is_file():
        raise InputError(f"{path} does not exist. {_FIX}")
    values: list[Any] = parse_json("".join(Contents(path).lines()), str(path))
    if len(values) != 1 or not isinstance(values[0], dict):
        raise InputError(f"{path} is not one JSON object. {_FIX}")
    for key, entry in values[0].items():
        if not isinstance(entry, list) or len(entry) != length:
            raise InputError(f"{path}, entry {excerpt(key)}: {excerpt(entry)} is not a list of {length}. {_FIX}")
    return {key: [str(value) for value in entry] for key, entry in values[0].items()}
