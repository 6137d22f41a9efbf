"""`tellapart learn` as a function: from a graph alone to a model."""

from pathlib import Path
from typing import Any

from tellapart.data_builders.builders import QuestionsBuilder
from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.data_builders.paths.sampling import held_out_topics
from tellapart.data_builders.questions.answer_cells import with_answers_apart
from tellapart.data_builders.questions.reader import read_open_questions
from tellapart.data_builders.quiz.lexicon import read_wordings
from tellapart.data_builders.quiz.quizzing import QuizWriter
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking_files import with_link_flags
from tellapart.graphs.opening import GraphLike, open_graph
from tellapart.graphs.searching.settings import RetrievalSettings
from tellapart.inference.batching import processes
from tellapart.storage.errors import InputError
from tellapart.storage.folders import folder_kind, intact_manifest, read_manifest
from tellapart.storage.manifests import DatasetManifest, ModelManifest
from tellapart.storage.outputs import only_writer
from tellapart.storage.replacing import WORK_FOLDERS, check_replaceable
from tellapart.storage.tables.reader import TableOptions
from tellapart.trainers.loop.checkpoints import last_checkpoint
from tellapart.trainers.new_model import check_backbone
from tellapart.trainers.provenance import command_line
from tellapart.trainers.publishing import check_before_training, push_after_training
from tellapart.trainers.run import run_recipe
from tellapart.trainers.tasks.task import Sources
from tellapart.trainers.training import plan_training

_HELD_OUT_QUESTIONS = 300


def learn(
    graph: GraphLike,
    out: str | Path,
    *,
    questions: Any = None,
    wordings: Any = None,
    recipe: str | Path = "paths-small",
    link_encoder: bool = True,
    options: TableOptions | None = None,
    **overrides: Any,
) -> Path:
    """Train a model that answers open and multiple-choice questions about a graph, with no labelled questions.

    The same call goes on after a crash.

    Args:
        graph: A graph or model folder, a file of triples, or tables.
        out: The model folder to write.
        questions: Any real questions, however few: a file or rows with `question` and `answers`.
        wordings: Your own words for relations: a table of `relation` and `wording`, or a dict.
        recipe: A recipe whose `model` is `paths`.
        link_encoder: Also link by meaning, with the backbone. It encodes every name once.
        options: How to read the questions or, without any, the graph's files.
        overrides: Fields of the recipe or of `TrainingArguments`.

    >>> Answerer(learn("facts.csv", "model"))("Which rivers flow through Basel?")["answer"]
    'Rhine'
    """
    out, plan = Path(out), plan_training(recipe, Sources(), overrides)
    if not plan.final.kind.takes_open:
        raise InputError(f"{recipe} does not train a path model. Give paths-small, or a recipe that extends it.")
    plan.join_processes()
    check_replaceable(out, "model", keep=WORK_FOLDERS, inputs=[graph, questions, wordings])
    if (stored := intact_manifest(out, ModelManifest)) and stored.model != plan.final.run.model:
        raise InputError(f"{out} holds a model that `learn` did not make. Give --out a new or empty folder.")
    check_backbone(plan.final)
    real = [] if questions is None else read_open_questions(questions, options)
    if real and all(it.answers is None for it in real):
        raise InputError("No question given with --questions has an answer. Add a column `answers`.")
    encoder = plan.final.run.backbone if link_encoder else None
    opened = open_graph(graph, options, encoder, for_questions=questions is not None)
    opened = with_link_flags(opened, None if opened.manifest.linker.encoder else encoder, None)
    real = with_answers_apart(opened, real)
    sources = Sources(questions=real, wordings=read_wordings(wordings, opened.walker.relations))
    files = {name: it for name, it in (("questions", questions), ("wordings", wordings)) if isinstance(it, str | Path)}
    flags = {"out": out, **files, **({} if recipe == "paths-small" else {"recipe": recipe}), **overrides}
    flags |= {} if link_encoder else {"no-link-encoder": []}
    command = command_line(graph if isinstance(graph, str | Path) else opened.folder, flags, "learn")
    with only_writer(out):
        with processes().main_process_first():
            if processes().is_main_process and _needs_held_out(out, opened):
                _write_held_out(opened, sources, plan.final.run.max_validation_questions, out / "dataset")
        dataset = DatasetFolder(out / "dataset")
        check_before_training(plan.final.fields, dataset.manifest, out)
        run_recipe(plan.final, dataset, out, sources, {"command": command})
        push_after_training(plan.final.fields, out)
    return out


def _needs_held_out(out: Path, graph: KnowledgeGraph) -> bool:
    """False if a run on this graph has left them intact. Any other work in `out` is refused before it is replaced."""
    held_out = intact_manifest(out / "dataset", DatasetManifest)
    if not (folder_kind(out) or last_checkpoint(out / "checkpoints")):
        if held_out and (held_out.questions.files or list(held_out.splits) != ["validation"]):
            raise InputError(f"The dataset {out / 'dataset'} would be replaced. Give --out a new or empty folder.")
        return True
    begun = read_manifest(out, ModelManifest).dataset if folder_kind(out) else held_out
    if begun and begun.graph.digest != graph.digest:
        raise InputError(
            f"{out} holds a model of another graph. Give --out a new folder, or delete this one first. To answer from "
            "changed facts, no training is needed: give `ask` or `predict` the new graph with --graph."
        )
    return held_out is None


def _write_held_out(graph: KnowledgeGraph, sources: Sources, count: int | None, out: Path) -> None:
    """A dataset of quiz questions on topics that training leaves alone."""
    count = count or _HELD_OUT_QUESTIONS
    rows = QuizWriter(graph, sources.wordings, 0, held_out_topics(graph.walker)).questions(count)
    if not (rows := rows or QuizWriter(graph, sources.wordings, 0).questions(count)):
        raise InputError("The graph is too small: no question on it has both a right and a wrong answer. Add facts.")
    QuestionsBuilder(validation=rows, graph=graph, settings=RetrievalSettings(max_nodes=32)).save(out)
