"""ConceptNet in English: whole for facts in text, as in CPACE, and cut down as in QA-GNN for subgraphs."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tellapart.graphs.triples import Triples
from tellapart.storage.errors import InputError
from tellapart.storage.tables.contents import first_block, read_line_runs

DUMP_URL = "https://s3.amazonaws.com/conceptnet/downloads/2018/edges/conceptnet-assertions-5.6.0.csv.gz"

# DCRN's Table 8, where a star marks a relation that is reversed, and the relations that QA-GNN keeps as they are.
_GROUPS = (
    "Antonym DistinctFrom",
    "AtLocation LocatedNear",
    "CapableOf",
    "Causes CausesDesire *MotivatedByGoal",
    "CreatedBy",
    "Desires",
    "HasContext",
    "HasProperty",
    "HasSubevent HasFirstSubevent HasLastSubevent HasPrerequisite Entails MannerOf",
    "IsA InstanceOf DefinedAs",
    "MadeOf",
    "NotCapableOf",
    "NotDesires",
    "PartOf *HasA",
    "ReceivesAction",
    "RelatedTo SimilarTo Synonym",
    "UsedFor",
)
RELATIONS = [group.split()[0] for group in _GROUPS]
_MERGED = {member.lstrip("*"): group.split()[0] for group in _GROUPS for member in group.split()}
_REVERSED = [member[1:] for group in _GROUPS for member in group.split() if member.startswith("*")]
ORIGINAL_RELATIONS = list(_MERGED)
SYMMETRIC = frozenset(("Antonym", "DistinctFrom", "LocatedNear", "RelatedTo", "SimilarTo", "Synonym"))
_WORD_FORMS = ["FormOf", "DerivedFrom", "EtymologicallyDerivedFrom", "EtymologicallyRelatedTo"]
_OTHERS = ["NotHasProperty", "NotUsedFor", "ObstructedBy", "SymbolOf"]
_FROM_DBPEDIA = [
    f"dbpedia/{name}"
    for name in (
        "capital",
        "field",
        "genre",
        "genus",
        "influencedBy",
        "knownFor",
        "language",
        "leader",
        "occupation",
        "product",
    )
]
_ALL_RELATIONS = [*ORIGINAL_RELATIONS, *_WORD_FORMS, *_OTHERS, *_FROM_DBPEDIA]
_NOT_IN_SUBGRAPHS = ["HasContext", *_WORD_FORMS, *_OTHERS, *_FROM_DBPEDIA]
_NODES_NOT_IN_SUBGRAPHS = {"uk", "us", "take", "make", "object", "person", "people"}
_DUMP_COLUMNS = ["assertion", "relation", "head", "tail", "details"]
_TSV_COLUMNS = ["relation", "head", "tail", "weight"]
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_LAYOUTS = "Give ConceptNet's assertions dump, or tab-separated relation, head, tail, weight; or leave out --preset."


def is_dump(start: bytes) -> bool:
    return start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"/a/[/r/")


def is_conceptnet(path: Path) -> bool:
    """Whether the file starts as one of the two layouts that the preset reads."""
    if not path.is_file():
        return False
    start = first_block(path)
    cells = (
        start.removeprefix(b"\xef\xbb\xbf").lstrip().partition(b"\n")[0].decode(errors="replace").lower().split("\t")
    )
    relations = {"relation", *map(str.lower, _ALL_RELATIONS)}
    return is_dump(start) or (len(cells) == len(_TSV_COLUMNS) and cells[0].removeprefix("/r/") in relations)


def merged_into(relation: str) -> tuple[str, bool]:
    """The relation that subgraphs show in its place, and whether they turn the edge round."""
    return _MERGED.get(relation, relation), relation in _REVERSED


def read_conceptnet(path: Path) -> Triples:
    """Stream the official dump, or a TSV of `relation, head, tail, weight`. Relations keep their own names."""
    dump = is_dump(first_block(path))
    edges = pa.concat_tables(_english_edges(path, text, first_line, dump) for first_line, text in read_line_runs(path))
    nodes = pa.chunked_array(edges["head"].chunks + edges["tail"].chunks, pa.string()).combine_chunks()
    nodes = nodes.dictionary_encode()
    ends, members = nodes.indices.to_numpy().reshape(2, -1), edges["member"].to_numpy()
    # A node such as "walked", which is only a form of another, would take the links that its lemma should get.
    is_concept = np.zeros(len(nodes.dictionary), bool)
    is_concept[ends[:, ~np.isin(_ALL_RELATIONS, _WORD_FORMS)[members]]] = True
    kept = is_concept[ends].all(0)
    if not kept.any():
        raise InputError(f"{path} holds no English edge of a ConceptNet relation. {_LAYOUTS}")
    heads, tails = (is_concept.cumsum(dtype=np.int32) - 1)[ends.compress(kept, 1)]
    return Triples(
        names=pc.replace_substring(nodes.dictionary.filter(is_concept), "_", " ").to_pylist(),
        relation_names=list(_ALL_RELATIONS),
        heads=heads,
        relations=members[kept],
        tails=tails,
        weights=edges["weight"].to_numpy()[kept],
    )


def for_subgraphs(triples: Triples) -> Triples:
    """QA-GNN's 17 merged relations, with no edge at a few uninformative nodes. Other sources' relations stay whole.

    QA-GNN also drops every name that has more than letters, spaces and hyphens. Those stay here, as "h2o" does.
    """
    own = triples.relation_names
    merged = list(dict.fromkeys(_MERGED.get(name, name) for name in own))
    position = {name: number for number, name in enumerate(merged)}
    uninformative = np.array([name in _NODES_NOT_IN_SUBGRAPHS for name in triples.names])
    is_vague = np.isin(own, _ALL_RELATIONS)[triples.relations] & (
        uninformative[triples.heads] | uninformative[triples.tails]
    )
    kept = ~(np.isin(own, _NOT_IN_SUBGRAPHS)[triples.relations] | is_vague)
    heads, relations, tails = triples.heads[kept], triples.relations[kept], triples.tails[kept]
    backwards = np.isin(own, _REVERSED)[relations]
    return Triples(
        names=triples.names,
        relation_names=merged,
        heads=np.where(backwards, tails, heads),
        relations=np.array([position[_MERGED.get(name, name)] for name in own], np.int32)[relations],
        tails=np.where(backwards, heads, tails),
        weights=triples.weights[kept],
    )


def _english_edges(path: Path, text: bytes, first_line: int, dump: bool) -> pa.Table:
    columns = _DUMP_COLUMNS if dump else _TSV_COLUMNS
    if first_line == 1:
        text = re.sub(rb"\A(\xef\xbb\xbf)?relation\thead\ttail\tweight", b"", text, flags=re.IGNORECASE)
    try:
        rows = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(column_names=columns, use_threads=False, block_size=len(text) + 1),
            pyarrow.csv.ParseOptions(delimiter="\t", quote_char=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string())),
        )
        return _kept(_from_dump(rows) if dump else rows)
    except pa.ArrowInvalid as error:
        raise InputError(f"{path}, {_first_fault(text, first_line, dump)}. {_LAYOUTS}") from error


def _from_dump(rows: pa.Table) -> pa.Table:
    if not pc.all(pc.ends_with(rows["details"], "}"), min_count=0).as_py():
        raise pa.ArrowInvalid("a line is cut off")
    rows = rows.filter(pc.and_(pc.starts_with(rows["head"], "/c/en/"), pc.starts_with(rows["tail"], "/c/en/")))
    weights = pc.struct_field(pc.extract_regex(rows["details"], rf'"weight":\s*(?P<weight>{_NUMBER})'), "weight")
    return rows.append_column("weight", pc.fill_null(weights, "1"))


def _kept(rows: pa.Table) -> pa.Table:
    rows = pa.table({name: pc.ascii_trim_whitespace(rows[name]) for name in _TSV_COLUMNS})
    written = rows["relation"].combine_chunks().dictionary_encode()
    relations = pc.utf8_lower(_without(written.dictionary, "/r/", r"^/r/()"))
    member = pc.index_in(relations, pa.array([name.lower() for name in _ALL_RELATIONS])).take(written.indices)
    # What follows the term in /c/en/cat/n/wn/animal is its sense.
    head, tail = (_without(rows[end], "/c/", r"^/c/(?:en/([^/]*))?.*") for end in ("head", "tail"))
    unwanted = pc.or_(pc.or_(pc.equal(head, ""), pc.equal(tail, "")), pc.equal(head, tail))
    wanted = pc.and_not(pc.is_valid(member), unwanted)
    weight = pc.cast(rows["weight"], pa.float32())
    if not pc.all(pc.is_finite(weight), min_count=0).as_py():
        raise pa.ArrowInvalid("a weight is not finite")
    return pa.table({"member": member, "head": head, "tail": tail, "weight": weight}).filter(wanted)


def _without(column: pa.ChunkedArray, prefix: str, pattern: str) -> pa.ChunkedArray:
    """Reduce URIs to the group in `pattern`. Most files have none, and looking is much faster than replacing."""
    has_uris = pc.any(pc.starts_with(column, prefix)).as_py()
    return pc.replace_substring_regex(column, pattern, r"\1") if has_uris else column


def _first_fault(text: bytes, first_line: int, dump: bool) -> str:
    width = len(_DUMP_COLUMNS if dump else _TSV_COLUMNS)
    for number, line in enumerate(text.splitlines(), first_line):
        try:
            cells = line.decode().split("\t")
        except UnicodeDecodeError:
            return f"line {number}: this is not UTF-8 text"
        if line and len(cells) != width:
            return f"line {number}: {len(cells)} tab-separated cells in place of {width}; the file may be cut off"
        if line and dump and not cells[-1].endswith("}"):
            return f"line {number}: the line is cut off"
        if line and not dump and not re.fullmatch(_NUMBER, cells[-1].strip()):
            return f'line {number}: the weight "{cells[-1][:40]}" is not a number'
    return f"line {first_line}: this is not a ConceptNet edge"
