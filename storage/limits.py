"""How large an input may be. Every limit is well above real use, and a refusal names the one that was passed."""

from tellapart.storage.errors import InputError

MAX_NODES = 2**31 - 1
MAX_RELATIONS = 16_000
MIN_CHOICES = 2
MAX_CHOICES = 26
MAX_EXPANSION = 200
MAX_LINE_BYTES = 128 * 2**20
MAX_CELL_CHARACTERS = 1_000_000
MAX_NESTING = 100
MAX_TABLE_CELLS = 200_000_000

# A small file of repeated rows packs very well and can do no harm.
_HARMLESS_BYTES = 2**20


def most_unpacked_bytes(packed_bytes: int) -> int:
    return max(_HARMLESS_BYTES, MAX_EXPANSION * packed_bytes)


def check_expansion(name: str, packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > most_unpacked_bytes(packed_bytes):
        raise InputError(
            f"{name} unpacks to more than the limit of {MAX_EXPANSION} times its size. "
            "If the file is sound, give it uncompressed, or as CSV."
        )


def check_table_size(name: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_TABLE_CELLS:
        raise InputError(f"{name} has more than the limit of {MAX_TABLE_CELLS:,} cells. Give a part of it.")


def check_graph_size(name: str, nodes: int, relations: int) -> None:
    if nodes > MAX_NODES:
        raise InputError(f"{name} has {nodes:,} nodes, over the limit of {MAX_NODES:,}. Give a part of the graph.")
    if relations > MAX_RELATIONS:
        raise InputError(
            f"{name} has more than the limit of {MAX_RELATIONS:,} relations. Merge the rare ones, or if the wrong "
            "column was taken for the relation, give --columns head=NAME,relation=NAME,tail=NAME."
        )
