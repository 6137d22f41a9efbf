"""Graph layers, training steps, answering, explaining and scoring."""

import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import torch
from measuring import Row, Setup, costlier, faster, in_turns, require_equal, run_python, timed
from preprocessing import as_rows
from torch import Tensor, nn
from torch_geometric.nn import TransformerConv
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, TrainerCallback, pipeline

from tellapart import (
    DcrnProcessor,
    GeneratorModel,
    GeneratorProcessor,
    KnowledgeGraph,
    QuestionsBuilder,
    RetrievalSettings,
    compile_graph,
    evaluate,
    train,
)
from tellapart.data_builders.dataset_folder import DatasetFolder, table_of
from tellapart.data_builders.rows import make_rows, question_of, questions_of
from tellapart.inference.model_folder import LoadedModel
from tellapart.inference.stages import BATCH_SIZE, generate_explanations
from tellapart.modeling.graph_attention import GraphSemanticConditioning
from tellapart.modeling.graph_batch import GraphBatch, count_edge_types
from tellapart.trainers.new_model import with_fitting_length
from tellapart.trainers.recipes.recipe import read_recipe
from tellapart.trainers.run import _new_trainer
from tellapart.trainers.schedule import make_arguments
from tellapart.trainers.tasks.choice_task import ChoiceTask
from tellapart.trainers.tasks.task import Sources, sample_rows
from tellapart.trainers.training import plan_training

_WIDTH, _HEADS, _LAYERS = 200, 4, 5
_WARM_STEPS, _TIMED_STEPS = 2, 12


def graph_layers(setup: Setup) -> Iterator[Row]:
    graph = KnowledgeGraph(setup.work / "graph")
    rows = make_rows([question_of(row) for row in _dev(setup, 8)], graph, RetrievalSettings()).to_pylist()
    inputs = DcrnProcessor(AutoTokenizer.from_pretrained(read_recipe("dcrn-small")["backbone"]), graph.relations)(rows)
    kinds, nodes = count_edge_types(len(graph.relations)), torch.randn(len(inputs["node_types"]), _WIDTH)
    layers = [GraphSemanticConditioning(_WIDTH, _HEADS, kinds, dropout=0.0) for _ in range(_LAYERS)]
    convolutions = [TransformerConv(_WIDTH, _WIDTH // _HEADS, _HEADS, edge_dim=_WIDTH) for _ in range(_LAYERS)]
    edge_features = nn.Embedding(kinds, _WIDTH)

    def ours() -> Tensor:
        states = nodes
        graphs = GraphBatch(*(inputs[name] for name in ("node_mask", "node_slots", "edge_index", "edge_types")))
        for layer in layers:
            states = layer(states, graphs)
        return states.square().mean()

    def theirs() -> Tensor:
        states, features = nodes, edge_features(inputs["edge_types"])
        for layer in convolutions:
            states = layer(states, inputs["edge_index"], features)
        return states.square().mean()

    kept = [_kept_for_backward(ours), _kept_for_backward(theirs)]  # Which also warms both up.
    times = in_turns(setup, lambda: timed(lambda: ours().backward()), lambda: timed(lambda: theirs().backward()))
    work = f"Five GSC layers, both ways, on {len(inputs['node_mask'])} subgraphs of up to 200 nodes"
    yield faster(work, "`TransformerConv` with edge features", times, " s", 3)
    sizes = (f"{it / 1e6:,.0f} MB" for it in kept)
    yield Row(
        "The memory that they keep for the backward pass",
        "The same",
        *sizes,
        f"{kept[1] / kept[0]:.1f}× less",
        "less",
        kept[0] < kept[1],
    )


def training_step(setup: Setup) -> Iterator[Row]:
    times = in_turns(setup, lambda: _step_seconds(setup, "dcrn-small"), lambda: _step_seconds(setup, "text-small"))
    yield costlier("A `dcrn-small` step at 32 nodes, with loading", "A `text-small` step", times, " s", 1.5)


def build_by_meaning(setup: Setup) -> Iterator[Row]:
    """The graph's names are encoded once, outside the timing."""
    extras = {"dictionary": setup.dictionary, "corpus": setup.corpus}
    compile_graph(setup.conceptnet, setup.work / "meaning", preset="conceptnet", link_encoder=True, **extras)
    steps = DatasetFolder(setup.work / "small").manifest.splits["train"].rows / int(
        read_recipe("reader-small")["batch_size"]
    )
    times = in_turns(
        setup,
        lambda: run_python(setup.build("by-meaning", 32, "meaning")).seconds,
        lambda: steps * _step_seconds(setup, "reader-small", "by-meaning"),
    )
    against = f"A `reader-small` epoch on it, scaled from {_TIMED_STEPS} steps"
    yield costlier("`build csqa-inhouse` with `--link-encoder`, 32 nodes", against, times, " s", 0.2)


def typed_question(setup: Setup) -> Iterator[Row]:
    qa = pipeline("multiple-choice", model=str(_model(setup)), trust_remote_code=True)
    # Each repeat has questions of its own, so that no cache has seen them.
    rows = [{name: row[name] for name in ("question", "choices")} for row in _dev(setup, 50 * setup.repeats + 1)]
    qa(rows.pop(), evidence=False)
    for_ours, for_theirs = (iter([rows[at :: setup.repeats] for at in range(setup.repeats)]) for _ in range(2))

    def ours() -> float:
        typed = next(for_ours)
        return timed(lambda: [qa(it, evidence=False) for it in typed]) / len(typed)

    @torch.inference_mode()
    def theirs() -> float:
        pairs = [([it["question"]] * len(it["choices"]), it["choices"]) for it in next(for_theirs)]
        encoded = [qa.processor.tokenizer(*it, padding=True, return_tensors="pt") for it in pairs]
        return timed(lambda: [qa.model.backbone(**it) for it in encoded]) / len(encoded)

    yield costlier("A typed question, without evidence", "The bare encoder", in_turns(setup, ours, theirs), " ms", 2)


def explaining(setup: Setup) -> Iterator[Row]:
    recipe, rows = read_recipe("generator-cpace"), _dev(setup, BATCH_SIZE)
    model, bare = (
        GeneratorModel.from_backbone(recipe["backbone"]).eval(),
        AutoModelForSeq2SeqLM.from_pretrained(recipe["backbone"], use_kernels=False),
    )
    processor = GeneratorProcessor(AutoTokenizer.from_pretrained(recipe["backbone"]), max_length=160)
    for each in (model, bare):
        each.generation_config.update(
            num_beams=3,
            no_repeat_ngram_size=8,
            min_new_tokens=24,
            max_new_tokens=24,
            max_length=None,
        )
        each.generate(**processor(rows[:1]), max_new_tokens=2, min_new_tokens=0)  # Reads the weights from disk.
    rows.sort(key=lambda row: processor([row])["input_ids"].shape[1])
    texts: list[str] = []

    def ours() -> float:
        texts.clear()
        return timed(lambda: texts.extend(generate_explanations(LoadedModel(model, processor), rows))) / len(rows)

    def theirs(taken: slice, batch_size: int) -> float:
        batches = [rows[taken][at : at + batch_size] for at in range(0, len(rows[taken]), batch_size)]
        written: list[Tensor] = []
        seconds = timed(lambda: [written.extend(bare.generate(**processor(batch))) for batch in batches])
        decoded = [it.strip() for it in processor.batch_decode(written, skip_special_tokens=True)]
        require_equal(texts[taken], decoded, "Explanations")
        return seconds / len(written)

    across_lengths = slice(4, None, 8)
    turns = [(ours(), theirs(across_lengths, 1), theirs(slice(None), len(rows))) for _ in range(setup.repeats)]
    own, singly, together = map(list, zip(*turns, strict=True))
    work = "An explanation of 24 tokens: BART-base, 3 beams"
    yield faster(work, "`generate`, a question at a time", (own, singly), " s", None)
    yield faster("The same", f"`generate` on a batch of {len(rows)}", (own, together), " s", None)


def evaluate_growth(setup: Setup) -> Iterator[Row]:
    questions = questions_of(table_of(DatasetFolder(setup.work / "small").stored("validation")))[:800]
    for name, count in (("many", len(questions)), ("few", len(questions) // 10), ("one", 1)):
        builder = QuestionsBuilder(
            validation=as_rows(questions[:count]), graph=setup.work / "graph", settings=RetrievalSettings(max_nodes=32)
        )
        builder.save(setup.work / name)
    model = _model(setup)

    def seconds(name: str) -> float:
        return timed(lambda: evaluate(model, setup.work / name))

    loading = min(seconds("one") for _ in range(3))  # A fixed cost would hide faster than linear growth.
    times = in_turns(setup, lambda: seconds("many") - loading, lambda: seconds("few") - loading)
    yield costlier(f"Evaluating {len(questions):,} questions, loading aside", "A tenth of them", times, " s", 12)


class _Clock(TrainerCallback):
    def __init__(self) -> None:
        self.step_ends: list[float] = []

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.step_ends.append(time.perf_counter())


def _step_seconds(setup: Setup, name: str, dataset: str = "small") -> float:
    return step_seconds(trainer_of(setup, name, _WARM_STEPS + _TIMED_STEPS, dataset), _WARM_STEPS)


def trainer_of(setup: Setup, name: str, steps: int, dataset: str = "small") -> Any:
    """Every recipe draws the same batches."""
    recipe = plan_training(name, Sources(), {"max_steps": steps, "save_strategy": "no"}).final
    task = ChoiceTask.prepare(recipe, DatasetFolder(setup.work / dataset), Sources())
    task.recipe, task.validation = with_fitting_length(task, None), None
    return _new_trainer(task, make_arguments(recipe, setup.work / name, len(task.train), None), None)


def step_seconds(trainer: Any, warm_steps: int) -> float:
    trainer.add_callback(clock := _Clock())
    trainer.train()
    return (clock.step_ends[-1] - clock.step_ends[warm_steps - 1]) / (len(clock.step_ends) - warm_steps)


@cache
def _model(setup: Setup) -> Path:
    """One step of training is enough, since the weights do not change the time."""
    return train("dcrn-small", setup.work / "small", setup.work / "model", max_steps=1, max_validation_questions=16)


def _dev(setup: Setup, count: int) -> list[dict[str, Any]]:
    return sample_rows(DatasetFolder(setup.work / "small").stored("validation"), count).to_list()


def _kept_for_backward(forward: Callable[[], Tensor]) -> int:
    sizes: dict[int, int] = {}

    def note(tensor: Tensor) -> Tensor:
        sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        loss = forward()
    loss.backward()
    return sum(sizes.values())
