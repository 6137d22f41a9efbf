"""Every way to give a graph, read into `Triples`."""

import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, compress
from pathlib import Path
from typing import Any

from tellapart.graphs.reading import conceptnet
from tellapart.graphs.reading.collector import ID_LIKE, EdgeCollector
from tellapart.graphs.reading.edge_tables import is_edge_header, open_edges, read_edges
from tellapart.graphs.reading.networks import (
    from_networkx,
    is_apoc_table,
    read_apoc_table,
    read_json_network,
    read_network,
)
from tellapart.graphs.reading.node_tables import read_nodes
from tellapart.graphs.reading.obo import is_obo, read_obo
from tellapart.graphs.reading.published import (
    EXPORTED_STARTS,
    KNOWN_FOLDERS,
    is_ddb,
    openke_files,
    read_ddb,
    read_openke,
)
from tellapart.graphs.reading.xml_networks import read_xml_network
from tellapart.graphs.tables.databases import is_database
from tellapart.graphs.tables.facts import triples_of
from tellapart.graphs.tables.files import read_records
from tellapart.graphs.triples import Triples
from tellapart.storage.downloads import download
from tellapart.storage.errors import ColumnsError, InputError
from tellapart.storage.tables.cells import excerpt, listed
from tellapart.storage.tables.contents import Contents, first_block
from tellapart.storage.tables.reader import TableOptions
from tellapart.storage.tables.spreadsheets import read_sheets
from tellapart.storage.tables.xml_text import checked_root

logger = logging.getLogger(__name__)

_OTHER_SYNTAXES = (".rdf", ".owl", ".owx", ".ofn", ".xml", ".jsonld", ".nq", ".trig", ".gml", ".graphml", ".gexf")
_TURTLE_START = re.compile(
    r"(?:\s++|#.*+)*+(?:@prefix\s|@base\s|(?i:prefix)\s+\S*:\s*<|(?i:base)\s+<|(?:<[^>\s]*>|_:\S+)\s+<[^>\s]*>.*[.;,]\s)"
)
_NAMES_SAMPLED = 1000


class UnrelatedNodes(InputError):
    """The table of nodes does not hold this source's ids."""


@dataclass(frozen=True)
class Preset:
    """A published graph. `license` is a Hub licence id, and `redistributable` says whether copies may be shared."""

    title: str
    license: str
    credit: str
    redistributable: bool
    read: Callable[[Path], Triples]
    fits: Callable[[Path], bool]


PRESETS = {
    "conceptnet": Preset(
        title="ConceptNet",
        license="cc-by-sa-4.0",
        credit=(
            "Modified from ConceptNet 5 (Speer, Chin and Havasi 2017; conceptnet.io), compiled by the Commonsense "
            "Computing Initiative from the work of contributors to its projects, Wikimedia, Games with a Purpose, "
            "WordNet, DBpedia, OpenCyc and Umbel. CC BY-SA 4.0."
        ),
        redistributable=True,
        read=conceptnet.read_conceptnet,
        fits=conceptnet.is_conceptnet,
    ),
    "ddb": Preset(
        title="Disease Database and DrugBank",
        license="unknown",
        credit=(
            "The Disease Database part of UMLS (Bodenreider 2004) and DrugBank (Wishart et al. 2018), as combined by "
            "Yasunaga et al. 2021. Its redistribution rights are unclear."
        ),
        redistributable=False,
        read=read_ddb,
        fits=is_ddb,
    ),
}


def read_triples(
    source: Any, *, preset: str | None = None, nodes: Path | None = None, options: TableOptions | None = None
) -> Triples:
    """Read a file, a tool's folder, tables, the word `conceptnet` (a download), triples or a networkx graph.

    `nodes` is a table of `id, name[, aliases, description]` for edges that join ids. A preset's files have names of
    their own, and are read without it. Repeated edges are kept.

    >>> read_triples([("fish", "AtLocation", "fresh_water")]).names
    ['fish', 'fresh water']
    """
    if isinstance(source, Triples):
        return source
    options = options or TableOptions()
    if isinstance(source, str) and source == "conceptnet":
        if (preset := preset or "conceptnet") != "conceptnet":
            raise InputError(f"The source `conceptnet` does not go with --preset {preset}. Leave the preset out.")
        if Path(source).exists():
            logger.warning("The source `conceptnet` is the download. For the folder here, write ./conceptnet instead.")
        source = download(conceptnet.DUMP_URL)
    if preset is not None:
        if not isinstance(source, str | os.PathLike):
            raise InputError(f"--preset {preset} reads that graph's own files. Give their path.")
        return find_preset(preset).read(Path(source))
    source = Path(source) if isinstance(source, str | os.PathLike) else source
    if options.records or type(source) is dict:
        return _read_records(source, nodes, options)
    if isinstance(source, Path):
        source, nodes = _files_of(source, nodes)
    found = _read(source, nodes, options)
    if isinstance(found, Triples) and found.schema:
        return found
    if isinstance(found, Triples):
        return _checked_for_ids(found, str(source), "Add rdfs:label statements, or use tables and --nodes.")
    if nodes is None:
        fix = "Give a table of id and name with --nodes" + ", or --columns name=ATTRIBUTE" * bool(found.nodes)
        return _checked_for_ids(found.triples(), found.name, f"{fix}.")
    fix = "Say which column of --nodes holds the names with --columns name=NAME."
    return _checked_for_ids(_named(found, Path(nodes), options), found.name, fix)


def _files_of(path: Path, nodes: Path | None) -> tuple[Path, Path | None]:
    """The edges and the nodes in a tool's output folder. Any other path stays as it is."""
    for edges_pattern, *nodes_patterns in KNOWN_FOLDERS if path.is_dir() else ():
        for edges in sorted(path.glob(edges_pattern)):
            return edges, nodes or min(chain(*map(path.glob, nodes_patterns)), default=None)
    return path, nodes


def _read(source: Any, nodes: Path | None, options: TableOptions) -> EdgeCollector | Triples:
    """Pick the reader. RDF names all its own nodes, and so comes back finished."""
    if hasattr(source, "is_multigraph"):
        return read_network(from_networkx(source), options.columns, nodes is None)
    if not isinstance(source, Path):
        return _read_table(source, nodes, options)
    if files := openke_files(source):
        return read_openke(files, options.encoding)
    _refuse_presets(source)
    if source.is_dir() or is_database(source):
        return _read_records(source, nodes, options)
    contents = _contents(source, options)
    if contents.is_workbook and not (nodes or options.sheet or options.columns or options.header_row == 0):
        return _read_workbook(contents, options)
    root = checked_root(contents)
    is_turtle = contents.is_text and (_TURTLE_START.match(contents.head + "\n") or contents.suffix in (".ttl", ".nt"))
    if root == "RDF" if root else is_turtle:
        from tellapart.graphs.reading.rdf import read_rdf  # rdflib is slow to import.

        if nodes is not None:
            raise UnrelatedNodes(f"{contents.name} is RDF, whose names come from its labels. Leave out --nodes.")
        return read_rdf(contents, is_xml=bool(root))
    if root in ("graphml", "gexf"):
        return read_network(read_xml_network(contents), options.columns, nodes is None)
    if is_obo(contents):
        return read_obo(contents)
    if root or contents.suffix in _OTHER_SYNTAXES:
        raise InputError(
            f"{contents.name}: of graph syntaxes only Turtle, N-Triples, RDF/XML, OBO, GraphML and GEXF are read. "
            "Export one of them, or CSV."
        )
    by_number = any(options.columns.get(role, "").isdecimal() for role in ("relation", "weight"))
    is_table = nodes or options.sheet or by_number or options.columns.keys() & {"head", "tail"}
    if not is_table and (network := read_json_network(contents)):
        return read_network(network, options.columns, True)
    return _read_table(contents, nodes, options)


def _read_workbook(contents: Contents, options: TableOptions) -> EdgeCollector | Triples:
    """Several sheets, of which none holds edges, are tables of records."""
    try:
        return _read_table(contents, None, options)
    except ColumnsError as error:
        if len(read_sheets(contents)) < 2:
            raise
        return _read_records(contents, None, options, error)


def _read_records(source: Any, nodes: Path | None, options: TableOptions, error: InputError | None = None) -> Triples:
    """`error` says why the source was not read as edges."""
    name = str(source) if isinstance(source, Path) else source.name if isinstance(source, Contents) else "The source"
    if nodes is not None:
        raise UnrelatedNodes(f"{name} is read as tables of records, which name their own rows. Leave out --nodes.")
    tables = read_records(source, options)
    if not (options.records or isinstance(source, Path) and is_database(source)):
        for table in (it for it in tables if is_edge_header(list(it.columns))):
            raise error or InputError(
                f"{table.place} looks like triples. Give such files one by one, and not their folder. If each row is "
                "a thing, give --records."
            )
    return triples_of(name, tables, Path(options.schema) if options.schema else None)


def _read_table(source: Any, nodes: Path | None, options: TableOptions) -> EdgeCollector:
    table = open_edges(source, options)
    if is_apoc_table(table.first.header) and not options.columns.keys() & {"head", "tail"}:
        return read_network(read_apoc_table(table), options.columns, nodes is None)
    return read_edges(table, options)


def find_preset(preset: str) -> Preset:
    if preset not in PRESETS:
        raise InputError(f'There is no preset "{preset}". Give one of {", ".join(PRESETS)}.')
    return PRESETS[preset]


def _refuse_presets(path: Path) -> None:
    # The dump is told by its first block, since it is too large to read whole. A pipe can be read only once.
    if path.is_file() and conceptnet.is_dump(first_block(path)):
        raise InputError(f"{path} is ConceptNet's assertions dump. Give --preset conceptnet.")
    if path.name == "ddb_relas.json" or (path / "ddb_relas.json").is_file():
        raise InputError(f"{path} is QA-GNN's medical graph. Give --preset ddb.")


def _contents(path: Path, options: TableOptions) -> Contents:
    contents = Contents(path, options.encoding)
    if not options.encoding and contents.data.startswith(EXPORTED_STARTS):
        with suppress(UnicodeDecodeError):  # A spreadsheet may have saved it again.
            contents.data.decode()
            contents.encoding = "utf-8"  # Names with control characters would pass for another encoding, or for none.
    return contents


def _named(collector: EdgeCollector, path: Path, options: TableOptions) -> Triples:
    nodes = read_nodes(path, options)
    missing, used = [key for key in collector.ends if key not in nodes], len(collector.ends)
    examples = listed(missing[:3])
    if len(missing) == used:
        raise UnrelatedNodes(
            f"{path} has none of the ids in {collector.name}, such as {examples}; its own look like "
            f"{excerpt(next(iter(nodes)))}. Say which column holds them with --columns id=NAME."
        )
    if missing:
        logger.warning(
            f"{path} lacks {len(missing):,} of the {used:,} ids in {collector.name}, such as {examples}. "
            "Each keeps its id as its name."
        )
    return collector.triples(nodes)


def _checked_for_ids(triples: Triples, name: str, fix: str) -> Triples:
    names = triples.names if triples.value_types is None else [*compress(triples.names, triples.value_types == 0)]
    sample = names[:: max(1, len(names) // _NAMES_SAMPLED)]
    id_like = [node for node in sample if ID_LIKE.fullmatch(node)]
    if 2 * len(id_like) > len(sample):
        examples = listed(id_like[:3])
        logger.warning(f"{name}: most names look like ids ({examples}), which questions will not mention. {fix}")
    return triples
