"""Reading and writing a dataset folder."""

import logging
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from tellapart.data_builders.questions.records import share_most_choices, shuffled
from tellapart.data_builders.row_schema import SCHEMA, checked_rows
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.searching.settings import RetrievalSettings
from tellapart.hub_cards.cards import write_card
from tellapart.storage.digests import digest_file, digest_value, normalise_text, question_digest
from tellapart.storage.errors import InputError
from tellapart.storage.folders import (
    check_whole,
    folder_kind,
    link_stored,
    read_json,
    read_manifest,
    write_json,
    write_manifest,
)
from tellapart.storage.hub import locate_folder
from tellapart.storage.manifests import DatasetManifest, DatasetOrigin
from tellapart.storage.outputs import MANIFEST
from tellapart.storage.replacing import replacing_folder

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger(__name__)

PARTS = ("graph", "recognizer", "generator")
HELD_OUT_SHARE = 0.1
# Kept out of the rows, where a model might read it. It maps a question's digest to its concept.
_QUESTION_CONCEPTS = "annotations/question_concepts.json"


class DatasetFolder:
    """A built dataset, by path or Hub id."""

    def __init__(self, name: str | Path) -> None:
        self.name = str(name)
        self.path = locate_folder(name, "dataset")
        self.manifest = read_manifest(self.path, DatasetManifest)
        check_whole(self.path, "dataset")
        self.digest = self.manifest.digest
        self.settings = RetrievalSettings.stored(self.manifest.build)
        self.stored_splits = list(self.manifest.splits)

    @property
    def parts(self) -> dict[str, Path]:
        """The graph, recognizer and generator that made it, of those that it holds."""
        return {name: self.path / name for name in PARTS if folder_kind(self.path / name)}

    @cached_property
    def graph(self) -> KnowledgeGraph:
        if "graph" not in self.parts:
            raise InputError(f"{self.name} was shared without its graph. Build the dataset again with your own copy.")
        return KnowledgeGraph(self.parts["graph"])

    @cached_property
    def question_concepts(self) -> dict[str, str]:
        return read_json(self.path / _QUESTION_CONCEPTS) if (self.path / _QUESTION_CONCEPTS).is_file() else {}

    def stored(self, split: str) -> "Dataset":
        """A split exactly as it was built."""
        if split not in self.stored_splits:
            raise InputError(f'{self.name} has no split "{split}". Give one of: {", ".join(self.stored_splits)}.')
        file = self.path / self.manifest.splits[split].file
        return as_dataset(checked_rows(pq.read_table(file), self.manifest.graph.relations, str(file)))

    def split(self, split: str) -> "Dataset":
        """A split to train or score on. Where none was built, validation is a fixed part of train."""
        if split in ("train", "validation") and self.holds_out:
            rows = self.stored("train")
            wanted = split == "validation"
            return take_rows(rows, [(digest in self._held_out) == wanted for digest in row_digests(rows)])
        return self.stored(split)

    def unseen(self, split: str, trained: Container[str] = ()) -> "Dataset":
        """The split less the questions of train, and those whose digests are in `trained`. A benchmark's is whole."""
        rows = self.split(split)
        if self.manifest.questions.benchmark:
            return rows
        train = set(row_digests(self.split("train"))) if "train" in self.stored_splits else set()
        kept = [digest not in train and digest not in trained for digest in row_digests(rows)]
        if all(kept):
            return rows
        logger.warning(f"{kept.count(False):,} questions of {split} are also training questions, and are not scored.")
        return take_rows(rows, kept)

    @property
    def holds_out(self) -> bool:
        return "train" in self.stored_splits and "validation" not in self.stored_splits

    @property
    def evaluation_splits(self) -> list[str]:
        return ["validation"] * self.holds_out + [split for split in self.stored_splits if split != "train"]

    @cached_property
    def _held_out(self) -> frozenset[str]:
        digests = shuffled(row_digests(self.stored("train")))  # A repeated question stays on one side.
        count = min(max(round(HELD_OUT_SHARE * len(digests)), 1), len(digests) - 1)
        logger.info(f"{self.name} has no validation split, so {count:,} of its training questions are held out as one.")
        return frozenset(digests[:count])


class EvaluationQuestions:
    """Recognises the questions of a dataset's evaluation splits, however they are disguised."""

    def __init__(self, dataset: DatasetFolder) -> None:
        self._by_id: dict[str, str] = {}
        self._by_text: dict[str, list[tuple[str, list[str], str]]] = defaultdict(list)
        for split in dataset.evaluation_splits:
            rows = table_of(dataset.split(split)).select(["id", "question", "choices", "context_digest"])
            for row in rows.to_pylist():
                self._by_id.setdefault(row["id"], split)
                self._by_text[normalise_text(row["question"])].append((split, row["choices"], row["context_digest"]))
        for name in column(dataset.split("train"), "id"):  # Splits that are each numbered from 1 share ids by chance.
            self._by_id.pop(name, None)

    def split_of(self, id: str, question: str, choices: Sequence[str], context_digest: str | None = None) -> str | None:
        """The split that has this id, or this text with most of these choices and no other passage."""
        for split, theirs, passage in self._by_text.get(normalise_text(question), ()):
            if (passage == context_digest or not (passage and context_digest)) and share_most_choices(choices, theirs):
                return split
        return self._by_id.get(id)


def write_dataset(
    out: Path,
    splits: Mapping[str, Iterable[pa.Table]],
    origin: DatasetOrigin,
    parts: Mapping[str, Path],
    question_concepts: Mapping[str, str],
) -> None:
    with replacing_folder(out, "dataset") as staging:
        (staging / "data").mkdir()
        written = {split: _write_split(staging, split, tables) for split, tables in splits.items()}
        for name, folder in parts.items():
            link_stored(folder, staging / name)
        if question_concepts:
            write_json(staging / _QUESTION_CONCEPTS, question_concepts)
        made_by = {name: read_json(folder / MANIFEST)["digest"] for name, folder in parts.items()}
        digest = digest_value([written, made_by, question_concepts])
        manifest = DatasetManifest.model_validate(origin.as_json() | {"splits": written, "digest": digest})
        write_card(staging, manifest)
        write_manifest(staging, manifest)


def as_dataset(table: pa.Table) -> "Dataset":
    from datasets import Dataset
    from datasets.fingerprint import generate_random_fingerprint

    return Dataset(table, fingerprint=generate_random_fingerprint())  # Or it would hash the whole table for one.


def take_rows(rows: "Dataset", wanted: list[int] | list[bool]) -> "Dataset":
    """The rows at some positions, or where a mask is true."""
    table = table_of(rows)
    is_mask = bool(wanted) and isinstance(wanted[0], bool)
    return as_dataset(table.filter(wanted) if is_mask else table.take(pa.array(wanted, pa.int64())))


def with_column(rows: "Dataset", name: str, values: list[Any]) -> "Dataset":
    table = table_of(rows).replace_schema_metadata()
    if name not in table.column_names:
        return as_dataset(table.append_column(name, pa.array(values)))
    field = table.schema.field(name)
    return as_dataset(table.set_column(table.column_names.index(name), field, pa.array(values, field.type)))


def table_of(rows: "Dataset") -> pa.Table:
    return rows.with_format("arrow")[:]


def column(rows: "Dataset", name: str) -> list[Any]:
    return table_of(rows)[name].to_pylist()


def row_digests(rows: "Dataset") -> list[str]:
    names = ["question", "choices"] + ["context_digest"] * ("context_digest" in rows.column_names)
    return list(map(question_digest, *(column(rows, name) for name in names)))


def _write_split(folder: Path, split: str, tables: Iterable[pa.Table]) -> dict[str, Any]:
    path, rows = folder / "data" / f"{split}.parquet", 0
    with pq.ParquetWriter(path, SCHEMA, write_statistics=False, write_batch_size=2**16) as writer:
        for table in tables:
            writer.write_table(table.cast(SCHEMA))
            rows += len(table)
    # load_dataset keys its cache on file names, so a name that outlived its content would bring back old rows.
    named = path.rename(path.with_stem(f"{split}-{digest_file(path)}"))
    return {"file": named.relative_to(folder).as_posix(), "rows": rows}
