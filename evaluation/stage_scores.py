"""How good a model that picks no choice is by itself: CPACE's recognizer and generator."""

import logging
import re
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.data_builders.row_schema import Row, right_choices
from tellapart.data_builders.rows import make_rows, question_of
from tellapart.evaluation.explanation_scores import Simulator, measure_explanations, share_favouring_right, template_for
from tellapart.evaluation.metrics import ExplanationOverlap, accuracy_of, share_right
from tellapart.graphs.linking.english import lemma_key
from tellapart.inference.batching import processes
from tellapart.inference.model_folder import ModelFolder
from tellapart.inference.stages import StoredRecognizer, generate_explanations
from tellapart.modeling.names import normalise, surface_key
from tellapart.modeling.row_processor import question_concepts
from tellapart.storage.digests import question_digest
from tellapart.storage.errors import InputError

logger = logging.getLogger(__name__)


class NoTargetsError(InputError):
    """No row has anything that a stage's output could be compared with."""


def score_stage(stage: ModelFolder, rows: Sequence[Row], dataset: DatasetFolder) -> dict[str, Any]:
    return resolve_name(stage.kind.scorer)(stage, rows, dataset)


def score_recognizer(recognizer: ModelFolder, rows: Sequence[Row], dataset: DatasetFolder) -> dict[str, Any]:
    """How often one of the top three concepts is the annotated one, by lemma; and the same for the linker's."""
    known = [(row, dataset.question_concepts.get(question_digest(row["question"], row["choices"]))) for row in rows]
    questions, wanted = [question_of(row) for row, it in known if it], [[it] for _, it in known if it]
    if not questions:
        raise NoTargetsError(
            f"These questions of {dataset.name} have no question_concept to score a recognizer against."
        )
    linked = make_rows(questions, dataset.graph, dataset.settings).select(["concepts", "choices"]).to_pylist()
    by_linker = concept_accuracy([question_concepts(row) for row in linked], wanted)["accuracy"]
    return concept_accuracy(StoredRecognizer(recognizer)(questions), wanted) | {"linker_accuracy": by_linker}


def concept_accuracy(found: Sequence[Sequence[str]], wanted: Sequence[Sequence[str]]) -> dict[str, Any]:
    return share_right([bool(_lemmas(top) & _lemmas(right)) for top, right in zip(found, wanted, strict=True)])


def score_generator(
    generator: ModelFolder, rows: Sequence[Row], dataset: DatasetFolder, simulator: Simulator | None = None
) -> dict[str, Any]:
    """On the questions that have a reference. One that learnt from answers is also measured on those without."""
    knows_answers = generator.manifest.settings.get("verdict") or not generator.kind.generates
    scored = [row for row in rows if row["reference_explanation"] or (knows_answers and right_choices(row))]
    if not scored:
        raise NoTargetsError("No question of this split has a reference explanation. Build it with --explanations.")
    if dataset.manifest.generator and dataset.manifest.generator.digest == generator.digest:
        texts = [row["explanation"] for row in scored]
    else:
        if generator.manifest.dataset.recognizer != dataset.manifest.recognizer:
            logger.warning(
                f"The concepts of {dataset.name} were not found the way that those of the generator's training were."
            )
        texts = generate_explanations(generator.load(processes().device), scored)
    graph = dataset.graph if "graph" in dataset.parts else None
    compared = [at for at, row in enumerate(scored) if row["reference_explanation"]] or range(len(scored))
    scores = score_explanations([texts[at] for at in compared], [scored[at] for at in compared])
    scores["favours_right"] = share_favouring_right(texts, scored)
    return scores | {"explanations": measure_explanations(texts, scored, graph, simulator)}


def score_explanations(explanations: Sequence[str], rows: Sequence[Row]) -> dict[str, Any]:
    """Overlap with the references, beside that of two texts that know nothing, since overlap alone says little."""
    references = [row["reference_explanation"] for row in rows]

    def overlap(texts: Sequence[str]) -> dict[str, float]:
        return ExplanationOverlap().compute(predictions=texts, references=references)

    first = [_first_mentioned(text, row["choices"]) for text, row in zip(explanations, rows, strict=True)]
    scores = {
        "n": len(rows),
        "first_choice_right": accuracy_of(first, list(map(right_choices, rows)))["accuracy"],
        "favours_right": share_favouring_right(explanations, rows),
    }
    if not all(references):
        return scores
    baselines = {
        "question_and_choices": overlap([" ".join([row["question"], *row["choices"]]) for row in rows]),
        "template": overlap(list(map(template_for, rows))),
    }
    return overlap(explanations) | scores | {"baselines": baselines}


def _lemmas(concepts: Sequence[str]) -> set[str]:
    return {lemma_key(surface_key(concept)) for concept in concepts}


def _first_mentioned(text: str, choices: Sequence[str]) -> int:
    """The earliest choice in `text`, the longer of two that start together, or -1."""
    matches = [re.search(rf"(?<!\w){re.escape(surface_key(choice))}(?!\w)", normalise(text)) for choice in choices]
    return min(((it.start(), -it.end(), index) for index, it in enumerate(matches) if it), default=(-1,))[-1]
