"""Training a path model: on questions written from the graph, and on any real ones with their answers."""

import logging
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any, Self

import pyarrow as pa
from torch import Tensor
from transformers import AutoTokenizer

from tellapart.data_builders.dataset_folder import HELD_OUT_SHARE, DatasetFolder, as_dataset, table_of
from tellapart.data_builders.paths.rows import PATH_SCHEMA, RowWriter, label_questions, labelled_row
from tellapart.data_builders.paths.sampling import PathSampler, held_out_topics
from tellapart.data_builders.questions.reader import OpenQuestion
from tellapart.data_builders.questions.records import GENERATED_ID
from tellapart.data_builders.quiz.lexicon import Lexicon, add_near_words
from tellapart.data_builders.quiz.writer import QuestionWriter
from tellapart.data_builders.row_schema import right_choices
from tellapart.data_builders.rows import questions_of
from tellapart.evaluation.metrics import accuracy_of
from tellapart.evaluation.open_scores import score_open
from tellapart.graphs.encoder import load_encoder
from tellapart.graphs.linking.negation import Denials
from tellapart.inference.model_folder import LoadedModel
from tellapart.inference.path_answering import PathAnswerer
from tellapart.inference.understanding.reader import QuestionReader
from tellapart.storage.digests import question_digest
from tellapart.storage.errors import InputError
from tellapart.storage.progress import progress
from tellapart.trainers.arguments import Only
from tellapart.trainers.loop.base_trainer import TellapartTrainer
from tellapart.trainers.new_model import check_backbone
from tellapart.trainers.recipes.recipe import Recipe
from tellapart.trainers.tasks.reader_fitting import fit_reader
from tellapart.trainers.tasks.task import Sources, Task, sample_rows

logger = logging.getLogger(__name__)

# A graph with few relations needs few questions. `max_train_questions` is the limit for any.
_LEAST_QUESTIONS, _QUESTIONS_PER_RELATION = 6000, 2500
_USUAL_WORDS = 13  # In a question. With longer ones there are fewer, so that training takes no longer.
_REAL_SHARE, _MOST_REPEATS = 0.25, 20
_OPEN_QUESTIONS, _MOST_ANSWERS = 100, 100
_ENOUGH_TO_HOLD_OUT, _MOST_HELD_OUT = 50, 500


class PathTrainer(TellapartTrainer):
    limits = {
        "label_smoothing_factor": Only((0,), "A path model's loss has no single label to smooth. Leave it out."),
        "withhold_knowledge": Only((0,), "A path model always trains with and without the right path. Leave it out."),
        "explanation_protocol": Only((None,), "A path model reads no explanations. Leave it out."),
    }

    def count_items(self, labels: Tensor) -> Tensor:
        return labels.any(1).sum()


@dataclass
class PathTask(Task):
    """It trains on neither the real questions that are `held_out`, nor the topics of the `generated` ones."""

    held_out: Sequence[OpenQuestion] = ()
    generated: Sequence[OpenQuestion] = ()

    @classmethod
    def prepare(cls, recipe: Recipe, dataset: DatasetFolder, sources: Sources) -> Self:
        check_backbone(recipe)
        graph, chance = dataset.graph, random.Random(recipe.fields.get("seed", 0))
        sampler = PathSampler(walker := graph.walker, chance)
        lexicon = Lexicon(sampler, sources.wordings)
        add_near_words(lexicon, _whole_words(recipe.run.backbone), load_encoder(recipe.run.backbone))
        real, held_out = _set_aside([*sources.questions, *_as_open(dataset)])
        # A path to the answer of "which is not" would teach the opposite of what the words mean.
        # A lost example costs little, so a negation anywhere in the question counts.
        labelled = label_questions(graph, [it for it in real if not (it.answers and Denials(it.question).exist)])

        count = _LEAST_QUESTIONS + _QUESTIONS_PER_RELATION * len(walker.relations)
        count = min(count, recipe.run.max_train_questions or count)
        if (steps := recipe.fields.get("max_steps", 0)) > 0:  # More would never be read.
            count = min(count, steps * recipe.run.batch_size)
        repeats = min(max(int(_REAL_SHARE * count), min(len(labelled), count * 3 // 4)), _MOST_REPEATS * len(labelled))
        chance.shuffle(labelled)
        rows = [labelled_row(it, sampler, chance) for it in islice(cycle(labelled), repeats)]
        is_held_out, words = held_out_topics(walker), _USUAL_WORDS * (count - repeats)
        written = RowWriter(sampler, lexicon, chance, lambda node: not is_held_out(node)).rows(count - repeats)
        for row in progress("Writing questions", written, total=count - repeats):
            rows.append(row)
            start, end = row["topics"][0]
            if (words := words - row["question"].count(" ") + row["question"].count(" ", start, end)) < 0:
                break
        if not rows:
            raise InputError("No edge of the graph joins two different nodes, so there is nothing to ask. Add some.")
        settings: dict[str, Any] = {"relation_words": lexicon.key_words(walker.relations), "wordings": sources.wordings}
        if real:
            fitted = fit_reader(QuestionReader(graph, sources.wordings, {}), real)._asdict()
            settings |= {name: it for name, it in fitted.items() if it}
        facts = {"generated": len(rows) - repeats, "real": min(len(labelled), repeats)}
        return cls(
            recipe,
            dataset,
            as_dataset(pa.Table.from_pylist(rows, PATH_SCHEMA)),
            None,
            facts={"learnt_from": facts, "example": _example(sampler, lexicon)},
            parts={"graph": dataset.parts["graph"]},
            processor_settings=settings,
            held_out=held_out,
            generated=list(_open_questions(sampler, lexicon, recipe.run.max_validation_questions or _OPEN_QUESTIONS)),
        )

    def finish(self, trained: LoadedModel) -> dict[str, Any]:
        answerer, results = PathAnswerer(trained, self.dataset.graph), {}
        if "validation" in self.dataset.evaluation_splits:
            rows = sample_rows(self.dataset.split("validation"), self.recipe.run.max_validation_questions)
            questions = questions_of(table_of(rows))
            predictions = [it["prediction"] for it in answerer.answer(questions, evidence=False)]
            results = accuracy_of(predictions, list(map(right_choices, table_of(rows).to_pylist())))
        if not results.get("n"):
            return {}
        generated = self.dataset.manifest.questions.generated
        logger.info(
            f"Accuracy on {results['n']:,} held-out {'generated ' * generated}questions with choices: "
            f"{results['accuracy']:.1%}."
            + " Generated questions flatter: they are worded like those that the model trained on."
            * generated
        )
        for name, title, own in (("open", "generated", self.generated), ("real", "of your own", self.held_out)):
            if any(it.answers for it in own):
                scores = results[name] = score_open(answerer, own)
                logger.info(
                    f"Of {scores['n']:,} {title} open questions, held out: {scores['right']:,} right, "
                    f"{scores['wrong']:,} wrong, and {sum(scores['declined'].values()):,} declined."
                )
        return results


def _whole_words(backbone: str) -> list[str]:
    """The words that are one token each. A tokenizer lists the commonest first."""
    tokenizer = AutoTokenizer.from_pretrained(backbone)
    tokens = sorted(tokenizer.get_vocab().items(), key=lambda it: it[1])
    words = (token.lstrip("Ġ▁") for token, _ in tokens)
    return list(dict.fromkeys(word for word in words if word.isascii() and word.isalpha() and word.islower()))


def _as_open(dataset: DatasetFolder) -> list[OpenQuestion]:
    """A dataset's own training questions, with their right choices as answers."""
    if "train" not in dataset.stored_splits:
        return []
    questions = questions_of(table_of(dataset.split("train")))
    questions = [it for it in questions if not (Denials(it.question).exist or it.id.startswith(GENERATED_ID))]
    return [OpenQuestion(it.id, it.question, (it.choices[it.label],)) for it in questions if it.label >= 0]


def _set_aside(questions: Sequence[OpenQuestion]) -> tuple[list[OpenQuestion], list[OpenQuestion]]:
    """Those to train on and those to hold out. A handful would measure nothing, so then all train."""
    known = [it for it in questions if it.answers is not None]
    if len(known) < len(questions):
        logger.warning(f"{len(questions) - len(known):,} of your questions have no answers, and are left out.")
    digests = sorted({question_digest(it.question, ()) for it in known})
    held = set(digests[: min(int(HELD_OUT_SHARE * len(digests)), _MOST_HELD_OUT)])
    sides: tuple[list[OpenQuestion], list[OpenQuestion]] = ([], [])
    for question in known:
        sides[len(digests) >= _ENOUGH_TO_HOLD_OUT and question_digest(question.question, ()) in held].append(question)
    return sides


def _open_questions(sampler: PathSampler, lexicon: Lexicon, count: int) -> Iterator[OpenQuestion]:
    """Of one or two steps, each with all its answers. A small graph has no topic to hold out."""
    walker, writer = sampler.walker, QuestionWriter(lexicon, random.Random(0), loose=False)
    for number in range(min(count, _OPEN_QUESTIONS)):
        if path := sampler.draw(1 + number % 2, held_out_topics(walker)) or sampler.draw(1 + number % 2):
            answers = tuple(
                walker.names[it] for it in walker.along([path.topic], path.steps).nodes[: _MOST_ANSWERS + 1].tolist()
            )
            if len(answers) <= _MOST_ANSWERS:
                yield OpenQuestion(
                    f"{GENERATED_ID}{number}", writer.question(walker.names[path.topic], path.steps).text, answers
                )


def _example(sampler: PathSampler, lexicon: Lexicon) -> str:
    path = sampler.draw(1)
    writer = QuestionWriter(lexicon, random.Random(0), loose=False)
    return writer.question(sampler.walker.names[path.topic], path.steps).text if path else ""
