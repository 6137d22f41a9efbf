"""Running CPACE's trained recognizer and generator."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from tellapart.data_builders.dataset_folder import DatasetFolder, row_digests, table_of, write_dataset
from tellapart.data_builders.questions.records import Question
from tellapart.data_builders.rows import TOP_CONCEPTS, make_rows, questions_of
from tellapart.inference.batching import map_batches, processes, token_counts
from tellapart.inference.model_folder import LoadedModel, ModelFolder
from tellapart.modeling.kinds import kind_of
from tellapart.storage.folders import intact_manifest
from tellapart.storage.manifests import DatasetManifest

BATCH_SIZE = 32
_RECOGNIZER_BATCH_SIZE = 64
_NO_GENERATOR = dict.fromkeys(("generator", "explained_from", "explanation_protocol"))


def recognize_concepts(recognizer: LoadedModel, questions: Sequence[Question]) -> list[list[str]]:
    """Each question's top three concepts."""
    model, processor = recognizer

    def recognize(batch: list[dict[str, Any]]) -> list[list[str]]:
        probabilities = model(**processor(batch).to(model.device)).span_probabilities
        return processor.concepts(batch, probabilities, TOP_CONCEPTS)

    rows = [{"question": question.question, "choices": question.choices} for question in questions]
    return map_batches(recognize, rows, token_counts(processor, rows), _RECOGNIZER_BATCH_SIZE, "Finding concepts")


class StoredRecognizer:
    """A recognizer's folder, or a CPACE folder that holds one, as a callable. It loads when it is first called."""

    def __init__(self, folder: ModelFolder, device: torch.device | None = None) -> None:
        self._folder, self._device = folder.require("recognizer"), device
        self.path, self.summary, self.refuse_seen = self._folder.path, self._folder.summary, self._folder.refuse_seen

    def __call__(self, questions: Sequence[Question]) -> list[list[str]]:
        return recognize_concepts(self._loaded, questions)

    @cached_property
    def _loaded(self) -> LoadedModel:
        return self._folder.load(self._device or processes().device)


def write_recognized(dataset: DatasetFolder, recognizer: ModelFolder, out: Path) -> DatasetFolder:
    """Does nothing if `out` was made from the same dataset and recognizer."""
    for split in dataset.evaluation_splits:
        recognizer.refuse_seen(row_digests(dataset.split(split)), split)
    inputs, state = [dataset.digest, recognizer.digest], processes()
    if not (earlier := intact_manifest(out, DatasetManifest)) or earlier.recognized_from != inputs:
        recognize = StoredRecognizer(recognizer)
        splits = {
            split: [
                make_rows(questions_of(table_of(dataset.stored(split))), dataset.graph, dataset.settings, recognize)
            ]
            for split in dataset.stored_splits
        }
        if state.is_main_process:
            origin = dataset.manifest.changed(recognizer=recognizer.summary, recognized_from=inputs, **_NO_GENERATOR)
            parts = {"graph": dataset.graph.folder, "recognizer": recognizer.path}
            write_dataset(out, splits, origin, parts, dataset.question_concepts)
        state.wait_for_everyone()
    return DatasetFolder(out)


def generate_explanations(generator: LoadedModel, rows: Any, batch_size: int = BATCH_SIZE) -> list[str]:
    """An explanation for each of `rows` (a list or a `Dataset`)."""
    model, processor = generator

    def generate(batch: list[dict[str, Any]]) -> list[str]:
        if kind_of(model).generates and processor.verdict:
            return model.explain(batch, processor)
        inputs = processor(batch).to(model.device)
        if not kind_of(model).generates:
            return processor.explanations(batch, model(**inputs).logits)
        tokens = model.generate(input_ids=inputs["input_ids"], attention_mask=inputs["attention_mask"])
        return [text.strip() for text in processor.batch_decode(tokens, skip_special_tokens=True)]

    return map_batches(generate, rows, token_counts(processor, rows), batch_size, "Explaining")
