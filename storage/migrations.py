"""What folders of earlier releases lack, made up for when they are opened. They are never changed on disk."""

import logging
import mmap
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tellapart.modeling.names import surface_key, word_relation
from tellapart.storage.arrays import HashIndex, Strings, load_array, save_array, save_strings
from tellapart.storage.folders import CORRECTIONS_RECORD, damaged, read_inventory, read_manifest
from tellapart.storage.manifests import LINKER_VERSION, GraphManifest
from tellapart.storage.replacing import cached_copy

logger = logging.getLogger(__name__)

_ZERO_RUN = bytes(4096)

Aliases = Sequence[tuple[int, str]]


def migrated_graph(folder: Path, write_form_index: Callable[[Path, Sequence[str], Aliases], None]) -> Path:
    """The graph folder itself if it has all of today's files, or else a copy in the cache that has them."""
    manifest = read_manifest(folder, GraphManifest)
    # A graph without its corrections is kept only for its facts, so it needs no linker.
    lacks_linker = manifest.linker.version < LINKER_VERSION and not (folder / CORRECTIONS_RECORD).is_file()
    lacks_descriptions = manifest.described is None
    if not (lacks_linker or lacks_descriptions):
        return folder

    def complete(copy: Path, _: Path) -> GraphManifest:
        logger.info(f"{folder} is from an earlier release. It stays as it is, and is indexed once in the cache.")
        names, fields = list(Strings(folder, "names")), dict[str, Any]()
        if lacks_linker:
            write_form_index(copy, names, _aliases(folder, names))
            fields["linker"] = manifest.linker.changed(version=LINKER_VERSION)
        if lacks_descriptions:
            fields |= {"described": _split_definitions(copy, names, manifest), "citation": manifest.file}
        return manifest.changed(**fields)

    made_anew = ("aliases.", "forms.") * lacks_linker + ("definitions.terms.", "descriptions.") * lacks_descriptions
    return cached_copy(folder, LINKER_VERSION, complete, without=made_anew)


def _aliases(folder: Path, names: Sequence[str]) -> Aliases:
    """The first release kept them only as keys of its index, in lower case."""
    is_listed = (folder / "aliases.nodes.npy").is_file()
    nodes, texts = ("aliases.nodes", "aliases") if is_listed else ("index.nodes", "index.keys")
    entries = set(zip(load_array(folder, nodes).tolist(), Strings(folder, texts), strict=True))
    return sorted(it for it in entries if is_listed or it[1] != surface_key(names[it[0]]))


def _split_definitions(folder: Path, names: Sequence[str], manifest: GraphManifest) -> int:
    """The first release stored no terms' case, and nodes' descriptions among the definitions. Returns their count."""
    hashes, texts = HashIndex(folder, "definitions.hashes"), Strings(folder, "definitions")
    save_strings(folder, "definitions.terms", [""] * len(texts))
    if manifest.dictionary_credit or not len(texts):  # Only a published dictionary has a credit.
        return 0
    described = {node: texts[at] for node, name in enumerate(names) for at in hashes.find(surface_key(name))}
    save_array(folder, "descriptions.nodes", np.array(list(described), np.int32))
    save_strings(folder, "descriptions", list(described.values()))
    return len(described)


def migrated_settings(build: Mapping[str, Any]) -> dict[str, Any]:
    """The retrieval settings in a manifest, with what was done before the later ones existed."""
    return {"rank_facts": "structure", "choice_passages": 0, **build}


def migrated_rows(table: pa.Table, relations: Sequence[str]) -> pa.Table:
    """A dataset's rows with the columns that were added later. `relations` are those of its graph."""
    if not {"choices", "triples", "nodes"} <= {*table.column_names}:  # It is damaged, which the caller reports.
        return table
    added: dict[str, Callable[[], list[Any]]] = {
        "context_digest": lambda: [""] * len(table),  # So that it holds out the rows that it did.
        "also_right": lambda: [[]] * len(table),
        "passages": lambda: [[""] * len(choices) for choices in table["choices"].to_pylist()],
        "facts": lambda: _facts_from_text(table, relations),
    }
    for name, values in added.items():
        if name not in table.column_names:
            table = table.append_column(name, pa.array(values()))
    return table


def _facts_from_text(table: pa.Table, relations: Sequence[str]) -> list[Any]:
    """The first release stored facts only as text."""
    wording = {it: word_relation(it, with_prefix=True) for it in relations}
    facts = []
    for texts, nodes in zip(table["triples"].to_pylist(), table["nodes"].to_pylist(), strict=True):
        names = {name for own in nodes for name in own}
        facts.append([[_read_fact(line, wording, names) for line in text.splitlines()] for text in texts])
    return facts


def _read_fact(line: str, wording: Mapping[str, str], names: Collection[str]) -> dict[str, str]:
    """Where a name holds a relation's words, the reading whose ends are in `names` wins."""
    readings = [
        {"head": line[: match.start()], "relation": relation, "tail": line[match.start() + len(words) + 2 :]}
        for relation, words in wording.items()
        if words in line
        for match in re.finditer(f"(?= {re.escape(words)} )", line)
    ]
    readings.sort(key=lambda it: ((it["head"] in names) + (it["tail"] in names), len(it["relation"])), reverse=True)
    return readings[0] if readings else {"head": line, "relation": "", "tail": ""}


def migrated_answers(answers: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
    """What a sweep keeps of a split. In the first release, a question's label was its only right choice."""
    return {"right": answers["labels"], **answers}


def refuse_zeroed_weights(model: Path, has_its_digest: Callable[[], bool]) -> None:
    """The first release kept no checksums. Its digest also changes if settings are edited, so it only confirms."""
    for path in () if read_inventory(model, "model").checksums else model.glob("model*.safetensors"):
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as weights:
            if weights.find(_ZERO_RUN) >= 0 and not has_its_digest():
                raise damaged(path, "is damaged: it holds zeros in place of weights")


def migrate_stored_code(model: Any, processor: Any, no_origin: Any) -> None:
    """Give classes that came from an older folder what today's callers use. None of it changes their results."""
    for part in filter(_is_stored_code, model.modules()):  # An adapter wraps the model.
        if hasattr(part, "task_layers") and not hasattr(part, "_origin"):
            part.use_kernels = False  # With them, a GPU asks the Hub at each switch between training and evaluation.
            type(part)._origin, type(part)._trains_on = no_origin, _do_nothing  # noqa: SLF001
    if _is_stored_code(processor) and not hasattr(processor, "limit_to"):
        type(processor).limit_to = type(processor).expect_relations = _do_nothing
        type(processor).whole_lengths = lambda _, rows: [0] * len(rows)  # It cannot measure, so none counts as cut.


def _is_stored_code(instance: Any) -> bool:
    return type(instance).__module__.startswith("transformers_modules.")


def _do_nothing(*_: Any) -> None:
    pass
