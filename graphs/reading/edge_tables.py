"""Tables of edges, with a header or without."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, dropwhile, islice, product

from tellapart.graphs.reading import published
from tellapart.graphs.reading.collector import DEFAULT_RELATION, EdgeCollector, Node
from tellapart.graphs.reading.conceptnet import ORIGINAL_RELATIONS
from tellapart.graphs.reading.kgtk import kgtk_options, read_kgtk
from tellapart.graphs.reading.node_tables import graph_header_key
from tellapart.storage.errors import ColumnsError, InputError
from tellapart.storage.tables.cells import Row, cell_text, excerpt, is_blank
from tellapart.storage.tables.columns import Schema, header_key, one_cell, recognise, show_columns
from tellapart.storage.tables.contents import Contents
from tellapart.storage.tables.reader import PYTHON_ROWS, Table, TableOptions, open_table
from tellapart.storage.tables.spreadsheets import without_guard

logger = logging.getLogger(__name__)

_SUFFIX = "(name|id|node|entity)?"
# Headers that go together as the two ends of an edge.
_END_NAMES = [
    ("neo4jstartid", "neo4jendid"),
    ("head|h", "tail|t"),
    ("subject|subj|s", "object|obj|o"),
    ("source|src", "target|destination|dst"),
    ("from", "to"),
    ("start", "end"),
    ("node1|entity1", "node2|entity2"),
]


def _end_pattern(names: str) -> str:
    return "|".join(name + _SUFFIX if len(name) > 1 else name for name in names.split("|"))


EDGE_COLUMNS = {
    "head": [_end_pattern(head) for head, _ in _END_NAMES],
    "tail": [_end_pattern(tail) for _, tail in _END_NAMES],
    "relation": ["neo4jtype", "relation|predicate|relationship", "(rel|pred|relation|relationship|edge)(type|name)?"]
    + ["type", "label|edgelabel", "property|verb|interaction|r|p"],
    "weight": ["weight", "confidence|score"],
    "sentence": ["sentence"],
    "citation": [],  # Only as `--columns` gives it. Its usual headers count once the other roles have their columns.
}
CITATION = "(data)?sources?|citations?|references?|provenance"
_ROLES = ("head", "relation", "tail", "weight", "sentence")
_SAMPLE_ROWS = 10_000
_RECORDS = "If each row is a thing, such as a customer, give --records."
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")
_ID_SPACE = re.compile(r"_ID\((\w+)\)")
_DATE = re.compile(r"(?<!\w)[12]\d{3}(?!\d)|\d[/:.-]\d|^(present|now)$")
_KIND = re.compile(r"r?(is|was)an?|(r|is|has|rdfs?)?(an?)?(sub)?(type|kind|class|category|instance)(of)?")
DIRECTIONS = {"directed", "undirected", "mutual"}
_CONCEPTNET_KEYS = {prefix + name.lower() for name in ORIGINAL_RELATIONS for prefix in ("", "r")}


class UnclearOrder(ColumnsError):
    """A table has no header, and its cells do not show that every row is a head, a relation and a tail."""


def open_edges(source: object, options: TableOptions) -> Table:
    if isinstance(source, Contents) and source.data.startswith(published.EXPORTED_STARTS):
        options = replace(options, separator=options.separator or ",")
    return open_table(source, _schema(options), kgtk_options(source, options))


def _schema(options: TableOptions) -> Schema:
    return Schema(EDGE_COLUMNS, options.columns, graph_header_key, published.KNOWN_EDGES)


def is_edge_header(names: Sequence[str]) -> bool:
    """Whether it leaves no doubt. A table of things may have `from`, `to` and `type` among many other columns."""
    schema = _schema(TableOptions())
    return len(names) < 7 and all(schema.candidates(role, names) for role in _ROLES[:3])


def read_edges(table: Table, options: TableOptions) -> EdgeCollector:
    sample = list(islice(table.rows, _SAMPLE_ROWS))
    schema, known = _schema(options).over(sample), recognise(published.KNOWN_EDGES, sample[0].header)
    logger.info(f"{table.name}: {table.form}{f', in the layout of {known.name}' if known else ''}.")
    if known is published.KGTK:
        return read_kgtk(replace(table, rows=chain(sample, table.rows)), schema)
    if not sample[0].header and table.unit == "row":
        sample = _without_title(table, sample)
    rows: Iterable[Row] = chain(sample, table.rows)
    collector = EdgeCollector(table.name, table.unit)
    collector.separator = table.separator
    if known is published.EXPORTED:
        rows = _as_before_export(table, rows, collector)
    collector.relation_words = published.HETIONET_WORDS if known is published.HETIONET else {}
    layouts: dict[tuple[str, ...], list[list[int]]] = {}
    header, width, plain = None, 0, None
    for row in rows:
        if row.header != header:
            header = row.header
            typical = row if header else _with_weight(table, row, sample)
            if header not in layouts:
                layouts[header] = _layout(table, typical, sample, schema, options)
            *layout, citation = layouts[header]
            # Nearly every table has one column for each role, which is worth a short cut over millions of rows.
            is_plain = all(len(positions) == 1 for positions in layout[:3]) and len(layout[3]) < 2 and not layout[4]
            plain = [positions[0] for positions in layout if positions] if is_plain else None
            width = len(header) or _width(typical)
        cells = row.cells
        if plain and len(cells) == width and max(plain) < width:
            collector.add(row.number, *[cells[position] for position in plain])
        else:
            place = table.place(row.number)
            if not header and _width(row) > max(width, max(chain(*layout, citation)) + 1):
                raise InputError(
                    f"{place}: this row has {_width(row)} cells and the first has {width}. Put quotes around a cell "
                    "that holds the separator or, if that is one more column, give the table a header."
                )
            values = (one_cell(row, *it, place) for it in zip(layout, _ROLES, strict=True))
            head, relation, tail, weight, sentence = values
            relation = relation if layout[1] else DEFAULT_RELATION
            # Beside a relation of its own, a sentence is only where the fact was found, unless the user asks for it.
            is_worded = relation == DEFAULT_RELATION or "sentence" in options.columns or "wording" in header
            collector.add(row.number, head, relation, tail, weight, sentence if is_worded else None)
        if citation:
            collector.cite(row.cell(citation[0]) if len(citation) == 1 else [*map(row.cell, citation)])
    return collector


def _as_before_export(table: Table, rows: Iterable[Row], collector: EdgeCollector) -> Iterator[Row]:
    """Cells lose their guard against spreadsheets, and a node that shares its name gets an id."""
    for row in rows:
        cells = [*map(without_guard, row.cells)]
        for end, column in published.EXPORTED_NAMESAKES.items():
            if column in row.header and end in row.header:
                at, place = row.header.index(end), table.place(row.number)
                if (number := cell_text(row.cell(row.header.index(column)), place)) and not is_blank(row.cell(at)):
                    name = cell_text(cells[at], place)
                    cells[at] = f"{name}\t{number}"  # No name holds a tab.
                    collector.nodes = collector.nodes or {}
                    collector.nodes[cells[at]] = Node(name)
        yield Row(row.number, row.header, cells)


def _without_title(table: Table, sample: list[Row]) -> list[Row]:
    rows = list(dropwhile(lambda row: sum(not is_blank(cell) for cell in row.cells) == 1, sample)) or sample
    if len(rows) < len(sample):
        logger.warning(f"{table.place(rows[0].number)}: the rows above hold one cell each, and are taken for a title.")
    return rows


def _with_weight(table: Table, first: Row, sample: list[Row]) -> Row:
    """The first row or, if its weight is empty, one that has a weight. A rare one may be the end of a split 1,000."""
    width = _width(first)
    wider = (it for it in sample if _width(it) == width + 1 and _NUMBER.fullmatch(str(it.cell(width)).strip()))
    is_text = ", separator " in table.form  # There, an empty weight still has its cell.
    weighted = [it for it in wider if not it.header and (not is_text or len(it.cells) == len(first.cells))]
    return weighted[0] if 2 * len(weighted) >= len(sample) else first


def _layout(table: Table, row: Row, sample: list[Row], schema: Schema, options: TableOptions) -> list[list[int]]:
    """The columns of the head, relation, tail, weight, sentence and citation."""
    place = table.place(row.number)
    found = schema.positions(row, place)
    unused: list[int] = []
    if row.header:
        alike = [other for other in sample if other.header == row.header] or [row]
        if not recognise(published.KNOWN_EDGES, row.header):
            found |= _ends(alike, schema, found, place)
            if _head_may_be_a_citation(row, schema, found):
                del found["head"]
        if "relation" in found and "relation" not in schema.given:
            relation, unused = _relation(alike, schema, found, place)
            found = {role: positions for role, positions in (found | {"relation": relation}).items() if positions}
    if not row.header and not found.keys() - {"citation"}:
        rest = [None if at in found.get("citation", ()) else cell for at, cell in enumerate(row.cells)]
        found |= _unnamed_layout(table, row._replace(cells=rest), sample, omit_weight="weight" in options.columns)
    if not row.header and not table.has_header and table.unit == "row":
        _check_first_row(table, sample, schema, found, options)
    if row.header and "head" in found and "tail" in found:
        _check_id_spaces(sample, row, found["head"][0], found["tail"][0], place)
    has_only_ends = sum(map(bool, row.header)) == sum(map(len, found.values())) + len(unused) and all(
        other.header == row.header for other in sample
    )
    needs_relation = not has_only_ends and "relation" not in options.columns and "sentence" not in found
    if missing := [role for role in _ROLES[:3] if role not in found and (role != "relation" or needs_relation)]:
        flag = ",".join(f"{role}={'NAME' if row.header else 'NUMBER'}" for role in missing)
        flag += ", or --columns sentence=NAME if each edge has a sentence" * (missing == ["relation"])
        raise ColumnsError(
            f"{place}: found no {missing[0]}. {show_columns(row)} Add it, or give --columns {flag}. {_RECORDS}"
        )
    if "relation" not in found and "sentence" not in found:
        logger.warning(f"{table.name} has no relation column, so every edge is {DEFAULT_RELATION}.")
    if "citation" not in schema.given:
        found |= _citation_column(row, schema, found, place)
    if row.header and row.number == sample[0].number:
        used = [f"{role} {_header(row, found[role][0])}" for role in (*_ROLES, "citation") if role in found]
        logger.info(f"{table.name}: its columns are read as {', '.join(used)}.")
    return [found.get(role, []) for role in (*_ROLES, "citation")]


def _citation_column(row: Row, schema: Schema, found: dict[str, list[int]], place: str) -> dict[str, list[int]]:
    keys = {at: schema.key(name) for at, name in enumerate(row.header) if at not in chain(*found.values())}
    columns = [at for at, key in keys.items() if re.fullmatch(CITATION, key) and key not in schema.empty]
    if len(columns) > 1:
        logger.warning(
            f"{place}: {' and '.join(_header(row, at) for at in columns)} could each say where a fact came from, so "
            "facts cite the file. Pick one with --columns citation=NAME."
        )
    return {"citation": columns} if len(columns) == 1 else {}


def _ends(rows: list[Row], schema: Schema, found: dict[str, list[int]], place: str) -> dict[str, list[int]]:
    """The head and tail, chosen together: `subject` or `start` beside `source` and `target` is about the edge."""
    if "head" not in found or "tail" not in found:
        return {}
    heads, tails = (_end_columns(rows[0], schema, found, side) for side in (0, 1))
    spans = {name for name in heads.keys() & tails.keys() if name in ("from", "start")}
    spans = {
        it for it in spans if all(_DATE.search(cell) for at in heads[it] + tails[it] for cell in _values(rows, at))
    }
    if heads.keys() - spans and tails.keys() - spans:
        heads, tails = ({name: at for name, at in ends.items() if name not in spans} for ends in (heads, tails))
    matched = ["neo4jstartid"] if "neo4jstartid" in heads.keys() & tails.keys() else [n for n in heads if n in tails]
    # A `source` that trails the other columns may say where the fact came from.
    if matched == ["source|src"] and heads[matched[0]] > tails[matched[0]] > min(heads.values()):
        matched = []
    pairs = [(heads[name], tails[name]) for name in matched] or list(product(heads.values(), tails.values()))
    if len(pairs) > 1:
        flags = " or ".join(f"--columns head={head[0] + 1},tail={tail[0] + 1}" for head, tail in pairs)
        raise InputError(f"{place}: several columns could be the head and tail. {show_columns(rows[0])} Give {flags}.")
    return {"head": pairs[0][0], "tail": pairs[0][1]}


def _head_may_be_a_citation(row: Row, schema: Schema, found: dict[str, list[int]]) -> bool:
    """As in `drug, relation, target, source`, where the head is the column that has no usual name."""
    if "head" in schema.given or "head" not in found or schema.key(row.header[found["head"][0]]) != "source":
        return False
    others = [at for role in ("relation", "tail") for at in found.get(role, ())]
    before = {at: schema.key(name) for at, name in enumerate(row.header[: min(others, default=0)])}
    unknown = [key for at, key in before.items() if at not in chain(*found.values()) and key not in ("", "id")]
    return bool(unknown) and found["head"][0] > max(found.get("tail") or others) + ("tail" not in found)


def _end_columns(row: Row, schema: Schema, found: dict[str, list[int]], side: int) -> dict[str, list[int]]:
    """The columns that could be the head (side 0) or the tail, by the pair of names that each belongs to."""
    role = ("head", "tail")[side]
    taken = {position for other in found if other in schema.given and other != role for position in found[other]}
    keys = {at: schema.key(name) for at, name in enumerate(row.header) if at not in taken}
    columns = {}
    for names in _END_NAMES:
        bare = [at for at, key in keys.items() if re.fullmatch(names[side], key)]
        suffixed = [at for at, key in keys.items() if re.fullmatch(_end_pattern(names[side]), key)]
        if role in schema.given and found[role][0] in suffixed:
            return {names[0]: found[role]}
        if suffixed:
            columns[names[0]] = [at for at in bare if len(keys[at]) > 1] or suffixed
    return {"": found[role]} if role in schema.given else columns


def _relation(rows: list[Row], schema: Schema, found: dict[str, list[int]], place: str) -> tuple[list[int], list[int]]:
    """The relation's columns, and those of a Gephi export that hold no relation: its `Type` is the direction."""
    keys, chosen = [schema.key(name) for name in rows[0].header], found["relation"]
    if keys[chosen[0]] != "type":
        return chosen, []
    taken = set(chain(*found.values()))
    others = [at for at in schema.candidates("relation", rows[0].header) if at not in taken]
    filled = [at for at in others if _values(rows, at)]
    types = _values(rows, chosen[0])
    if not types or not types <= DIRECTIONS:
        # Rows in which `type` and `label` differ are refused as they are read.
        return chosen + [at for at in filled if keys[at] in ("label", "edgelabel")], []
    if types == {"directed"} and not others and "id" not in keys:
        raise InputError(
            f"{place}: {_header(rows[0], chosen[0])} says only that each edge is directed. {show_columns(rows[0])} "
            f"Give --columns relation={chosen[0] + 1} if that is the relation, or --columns relation= if there is none."
        )
    rest = [at for at, key in enumerate(keys) if key in ("id", "timeset") and at not in taken]
    return filled[:1], chosen + rest + [at for at in others if at not in filled]


def _values(rows: list[Row], position: int) -> set[str]:
    return {str(row.cell(position)).strip().lower() for row in rows if not is_blank(row.cell(position))}


def _header(row: Row, position: int) -> str:
    return excerpt(row.header[position]) if position < len(row.header) else f"column {position + 1}"


def _unnamed_layout(table: Table, row: Row, sample: list[Row], omit_weight: bool) -> dict[str, list[int]]:
    """Head, relation, tail and perhaps weight, unless the cells themselves speak against that order."""
    used = [position for position, cell in enumerate(row.cells) if not is_blank(cell)]
    full = [other for other in sample if all(not is_blank(other.cell(position)) for position in used[:3])]
    columns = [[str(other.cell(position)).strip() for other in full] for position in used[:3]]
    start = f"{table.place(row.number)}: cannot tell which column is which. {show_columns(row)}"
    by_number = "--columns head=NUMBER,relation=NUMBER,tail=NUMBER, or by name if that row is a header"
    if len(used) >= 3 and _mostly_conceptnet(columns[0]) and not _mostly_conceptnet(columns[1]):
        raise InputError(
            f"{start} They look like ConceptNet's relation, head, tail. Give --preset conceptnet, or to keep every "
            f"edge as it is, --columns relation=1,head=2,tail=3{',weight=4' if len(used) > 3 else ''}."
        )
    # Triples given from Python are in the documented order, whereas files come in every order.
    in_order = len(used) in (3, 4) and (
        table.name == PYTHON_ROWS or _relation_is_in_the_middle(columns, len(used) == 4)
    )
    if not in_order:
        raise UnclearOrder(f"{start} Add the header head,relation,tail, or give {by_number}. {_RECORDS}")
    roles = _ROLES[: 3 if omit_weight else len(used)]
    logger.info(f"{table.name} has no header: its columns are read as {', '.join(roles)}.")
    return {role: [position] for role, position in zip(roles, used, strict=False)}


def _mostly_conceptnet(column: Sequence[str]) -> bool:
    return 2 * sum(header_key(cell) in _CONCEPTNET_KEYS for cell in column) > len(column)


def _relation_is_in_the_middle(columns: list[list[str]], weighted: bool) -> bool:
    """Relations repeat more than nodes do, and nodes turn up at both ends of edges."""
    first, middle, last = columns
    heads, relations, tails = set(first), set(middle), set(last)
    if _mostly_conceptnet(middle):
        return True
    if len(relations) > min(len(heads), len(tails)):
        # A few facts about one subject are the only innocent case.
        about_few_subjects = not weighted and len(relations) <= len(tails) and len(first) < 20
        return about_few_subjects and not relations & tails
    return max(len(relations & heads), len(relations & tails)) <= max(len(heads & tails), len(relations) // 4)


def _check_first_row(
    table: Table, sample: list[Row], schema: Schema, found: dict[str, list[int]], options: TableOptions
) -> None:
    """Refuse a first row that could be a header in words of the user's own."""
    first = sample[0]
    names = [str(cell or "").strip() for cell in first.cells]
    shown = f"{table.place(first.number)}: {excerpt(', '.join(filter(None, names)), 80)}"
    if options.header_row == 0:
        # The flag holds for every source, and may have been meant for another.
        if all(schema.candidates(role, names) for role in _ROLES[:3]):
            raise InputError(f"{shown} is a header. Leave out --header-row 0, and give every table a header.")
    elif len(sample) > 1 and _stands_apart(sample, found, bool(schema.candidates("relation", names))):
        raise UnclearOrder(
            f"{shown} could be a header or a fact. If it is a header, give --header-row {first.number} --columns "
            "head=NAME,relation=NAME,tail=NAME. If it is a fact, add the header head,relation,tail above it, or give "
            f"--header-row 0. {_RECORDS}"
        )


def _stands_apart(sample: list[Row], found: dict[str, list[int]], has_header_word: bool) -> bool:
    """A header has no number for a head, relation or tail, and no row below it has its relation."""
    head, relation, tail = _fact(sample[0], found)
    if any(map(_NUMBER.fullmatch, (head, relation, tail))):
        return False
    below, ends = [_fact(row, found) for row in sample[1:]], {head, tail} - {""}
    relations = Counter(it for _, it, _ in below if it)
    if relation in relations:
        return False
    # A header names the kinds of things in its columns, so `flu, is a, disease` does not join it to the facts.
    is_joined = any(start in ends or (end in ends and not _KIND.fullmatch(header_key(it))) for start, it, end in below)
    # A header's words can be nodes too, as in `drug, effect, disease`. Then it shows where other relations repeat.
    others_repeat = 10 * (1 + sum(count == 1 for count in relations.values())) < relations.total()
    return not is_joined or has_header_word or others_repeat


def _fact(row: Row, found: dict[str, list[int]]) -> list[str]:
    return ["".join(_values([row], found[role][0])) if role in found else "" for role in _ROLES[:3]]


def _check_id_spaces(sample: list[Row], row: Row, head: int, tail: int, place: str) -> None:
    """Neo4j lets `:START_ID(Person)` and `:END_ID(Film)` use one id for two nodes."""
    spaces = {space for at in (head, tail) for space in _ID_SPACE.findall("".join(row.header[at : at + 1]))}
    if len(spaces) > 1 and (shared := _values(sample, head) & _values(sample, tail)):
        raise InputError(
            f"{place}: the id {excerpt(min(shared))} is in both {' and '.join(sorted(spaces))}, whose nodes would be "
            "taken for one. Give each id space a prefix of its own."
        )


def _width(row: Row) -> int:
    return max(position + 1 for position, cell in enumerate(row.cells) if not is_blank(cell))
