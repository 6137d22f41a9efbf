"""A `datasets` builder that attaches generated explanations: `tellapart explain`."""

import logging
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from tellapart.data_builders.builders import RowsBuilder
from tellapart.data_builders.dataset_folder import (
    DatasetFolder,
    column,
    row_digests,
    table_of,
    take_rows,
    with_column,
    write_dataset,
)
from tellapart.data_builders.explanations.references import fill_references
from tellapart.data_builders.rows import questions_of
from tellapart.inference.batching import from_main_process, processes, token_counts
from tellapart.inference.model_folder import LoadedModel, ModelFolder
from tellapart.inference.stages import BATCH_SIZE, generate_explanations
from tellapart.storage.digests import digest_value
from tellapart.storage.folders import read_progress, write_json
from tellapart.storage.outputs import beside, only_writer
from tellapart.storage.progress import progress
from tellapart.storage.replacing import check_replaceable
from tellapart.storage.tables.reader import TableOptions

logger = logging.getLogger(__name__)


class ExplanationBuilder(RowsBuilder):
    """A dataset with `explanation` filled by a generator, or by the generator that a CPACE folder holds.

    `stand_ins` are generators that write a row in its place if it trained on that row and they did not.
    `explanations` fill `reference_explanation`, as in `tellapart build`. With `max_train_questions`, the training
    split keeps only that many, first those that the generator did not see, unless validation is held out from it.

    >>> ExplanationBuilder("runs/generator", "runs/csqa").save("runs/csqa-explained")
    """

    def __init__(
        self,
        generator: str | Path,
        dataset: str | Path,
        *,
        stand_ins: Sequence[str | Path] = (),
        explanations: Sequence[str | Path] = (),
        options: TableOptions | None = None,
        batch_size: int = BATCH_SIZE,
        bf16: bool = False,
        max_train_questions: int | None = None,
        cache_dir: str | Path | None = None,
    ) -> None:
        self._generators = [ModelFolder(name).require("generator") for name in (generator, *stand_ins)]
        self._dataset, self._batch_size = DatasetFolder(dataset), batch_size
        for split in self._dataset.evaluation_splits:
            for model in self._generators:
                model.refuse_seen(row_digests(self._dataset.split(split)), split)
        self._bf16 = bf16
        self._progress: Path | None = None
        self._loaded: tuple[int, LoadedModel] | None = None
        self._reference_files = [Path(it).name for it in explanations]
        self._references: dict[str, list[str]] = {}
        if explanations:
            splits = {
                split: questions_of(table_of(self._dataset.stored(split))) for split in self._dataset.stored_splits
            }
            filled = fill_references(splits, explanations, options).splits
            self._references = {split: [it.reference_explanation for it in filled[split]] for split in filled}
        self._kept = self._kept_for_training(max_train_questions)
        inputs = [self._dataset.digest, [it.digest for it in self._generators], self._references, bf16]
        self.inputs = digest_value(inputs + [self._kept] * bool(self._kept))
        super().__init__(self._dataset.stored_splits, self.inputs, cache_dir)

    def save(self, out: str | Path) -> Path:
        """Write a dataset folder. What is generated is kept beside it meanwhile, so an interrupted run goes on."""
        check_replaceable(Path(out), "dataset")
        with only_writer(out):
            return self._save(Path(out))

    def _save(self, out: Path) -> Path:
        state = processes()
        work = beside(out.resolve(), "explanations")
        self._progress = work / self.inputs
        if self._progress.exists():
            logger.info("Going on with the explanations that an earlier run left.")
        tables = {split: list(self.tables(split)) for split in self._dataset.stored_splits}
        if state.is_main_process:
            generator = self._generators[0]
            origin = self._dataset.manifest.changed(
                generator=generator.summary,
                explained_from=self.inputs,
                explanation_protocol=self._protocol(),
                references=[*self._dataset.manifest.references, *self._reference_files],
            )
            parts = self._dataset.parts | {"generator": generator.path}
            write_dataset(out, tables, origin, parts, self._dataset.question_concepts)
            shutil.rmtree(work, ignore_errors=True)
            logger.info(f"Wrote {out}.")
        state.wait_for_everyone()
        return out

    def tables(self, split: str) -> Iterator[pa.Table]:
        rows = self._dataset.stored(split)
        if self._references:
            rows = with_column(rows, "reference_explanation", self._references[split])
        if split == "train" and self._kept:
            rows = take_rows(rows, self._kept)
        writers = [self._writer(digest) for digest in row_digests(rows)]
        explanations: dict[int, str] = {}
        for writer in sorted(set(writers)):
            positions = [position for position, chosen in enumerate(writers) if chosen == writer]
            explanations |= zip(positions, self._explain(writer, take_rows(rows, positions), split), strict=True)
        yield table_of(with_column(rows, "explanation", [explanations[position] for position in range(len(rows))]))

    def _kept_for_training(self, most: int | None) -> list[int]:
        """Positions in the training split, or none if all of it stays."""
        if not most or self._dataset.holds_out or "train" not in self._dataset.stored_splits:
            return []
        rows = self._dataset.stored("train")
        digests, labels = row_digests(rows), column(rows, "label")
        seen = [all(digest in it.trained_questions for it in self._generators) for digest in digests]
        order = sorted(range(len(rows)), key=lambda at: (labels[at] < 0, seen[at], digests[at]))
        return sorted(order[:most]) if most < len(rows) else []

    def _writer(self, digest: str) -> int:
        return next((index for index, it in enumerate(self._generators) if digest not in it.trained_questions), 0)

    def _protocol(self) -> str:
        """What training on every row would amount to."""
        digests = row_digests(self._dataset.split("train")) if "train" in self._dataset.stored_splits else []
        digests = [digests[at] for at in self._kept] or digests
        if seen := self._generators[0].count_seen([it for it in digests if self._writer(it) == 0]):
            logger.warning(
                f"The generator trained on {seen:,} of the {len(digests):,} training questions, so their explanations "
                "may state the answer. A reader leaves them out, unless --explanation_protocol is paper."
            )
        return "paper" if seen else "folds" if any(map(self._writer, digests)) else "disjoint"

    def _explain(self, writer: int, rows: Any, split: str) -> list[str]:
        state = processes()
        if not self._loaded or self._loaded[0] != writer:
            self._loaded = writer, self._generators[writer].load(state.device)
        generator = self._loaded[1]
        if self._bf16:
            generator.model.bfloat16()
        lengths = token_counts(generator.processor, rows)
        order = sorted(range(len(rows)), key=lambda position: -lengths[position])
        # Only the main process reads progress, since the others may be on machines that cannot see it.
        done = from_main_process(lambda: self._saved(f"{split}-{writer}"))
        waiting, step = [position for position in order if position not in done], self._batch_size * state.num_processes
        with progress(f"Explaining {split}", total=len(rows), initial=len(done)) as bar:
            for start in range(0, len(waiting), step):
                positions = waiting[start : start + step]
                texts = generate_explanations(generator, [rows[position] for position in positions], self._batch_size)
                done |= (new := dict(zip(positions, texts, strict=True)))
                if self._progress and state.is_main_process:
                    write_json(self._progress / f"{split}-{writer}" / f"{positions[0]}.json", new)
                bar.update(len(positions))
        return [done[position] for position in range(len(rows))]

    def _saved(self, name: str) -> dict[int, str]:
        files = (self._progress / name).glob("[0-9]*.json") if self._progress else ()
        return {int(position): text for file in files for position, text in read_progress(file).items()}
