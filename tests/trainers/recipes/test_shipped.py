"""Every shipped recipe and grid, on tiny backbones."""

import shlex
from importlib.resources import files

import pytest
import yaml

from support.cpace import quick_cpace, write_concept_data
from support.running import QUICK
from support.training import same_weights, weights_of
from tellapart import QuestionsBuilder, RetrievalSettings, compile_graph, sweep, train
from tellapart.cli.main import _parse
from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.inference.model_folder import ModelFolder
from tellapart.trainers.recipes.recipe import RecipeNotes, read_recipe, warn_of_other_data
from tellapart.trainers.schedule import make_arguments
from tellapart.trainers.sweeps.grid import read_grid
from tellapart.trainers.tasks.task import Sources
from tellapart.trainers.training import plan_training

SHORT = {"max_steps": 2, "per_device_train_batch_size": 4}


def shipped(folder):
    names = [it.name for it in files("tellapart.trainers").joinpath(folder).iterdir()]
    return sorted(name.removesuffix(".yaml") for name in names if name.endswith(".yaml"))


@pytest.fixture(scope="module")
def dataset(tmp_path_factory, world, backbone):
    folder = tmp_path_factory.mktemp("shipped")
    graph = compile_graph(world / "facts.csv", folder / "graph", node_vectors="mentions", encoder=backbone())
    splits = {split: world / f"{split}.jsonl" for split in ("train", "validation", "test")}
    return QuestionsBuilder(**splits, graph=graph, settings=RetrievalSettings(prune="random")).save(folder / "dataset")


def tiny(recipe, world, backbone):
    model, explanations = read_recipe(recipe)["model"], {"explanations": [world / "train.jsonl"]}
    if model == "cpace":
        return quick_cpace(world, backbone) | explanations | SHORT | {"generator.prompt_questions": 0}
    common = SHORT | {"batch_size": 4, "bf16": False, "backbone": backbone("roberta")}
    if model == "generator":
        return common | explanations | {"backbone": backbone("bart"), "max_new_tokens": 6, "prompt_questions": 0}
    if model == "recognizer":
        return common | {"concept_data": [write_concept_data(world)]}
    return common | QUICK | SHORT


@pytest.mark.parametrize("recipe", shipped("recipes"))
def test_every_recipe_trains(recipe, dataset, world, backbone, tmp_path):
    out = train(recipe, dataset, tmp_path / "out", **tiny(recipe, world, backbone))
    assert ModelFolder(out).manifest.training.steps == 2
    assert all(weights.isfinite().all() for weights in weights_of(out).values())


@pytest.mark.parametrize("name", ["dcrn-csqa", "dcrn-medqa", "text-qasc", "recognizer-cpace", "generator-cpace"])
def test_in_the_papers_recipes_workers_prepare_a_whole_batch_ahead(name, tmp_path):
    args = make_arguments(plan_training(name, Sources(), {}).final, tmp_path, 10_000, "loss")
    assert args.dataloader_num_workers > 0
    assert args.dataloader_num_workers * args.dataloader_prefetch_factor >= args.gradient_accumulation_steps


def test_workers_change_no_weight(dataset, world, backbone, tmp_path):
    fields = tiny("dcrn-csqa", world, backbone) | {"backbone": backbone("bert", True), "max_steps": 12}
    fields |= {"freeze_encoder_epochs": 0}
    alone = train("dcrn-csqa", dataset, tmp_path / "alone", dataloader_num_workers=0, **fields)
    assert same_weights(train("dcrn-csqa", dataset, tmp_path / "helped", **fields), alone)


@pytest.mark.parametrize(("given", "precision"), [({"bf16": False}, "fp32"), ({}, "bf16")])
def test_a_flag_overrules_the_launchers_precision(given, precision, world, backbone, tmp_path, monkeypatch):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "bf16")
    out = train("text-small", world / "dataset", tmp_path / "out", backbone=backbone(), max_steps=1, **given)
    assert ModelFolder(out).manifest.training.precision == precision


@pytest.mark.parametrize(("overrides", "as_in_paper"), [({"seed": 3}, True), ({"learning_rate": 1e-3}, False)])
def test_the_papers_figures_compare_only_under_the_recipes_settings(overrides, as_in_paper, world, backbone, tmp_path):
    recipe = QUICK | {"extends": "text-small", "backbone": str(backbone()), "max_steps": 1, "paper": {"test": 70.0}}
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    report = sweep(tmp_path / "recipe.yaml", world / "dataset", tmp_path / "out", **overrides)
    assert report["as_in_paper"] == as_in_paper and not report["failed"]
    assert ("they do not compare" not in (tmp_path / "out/sweep.md").read_text()) == as_in_paper


# A row is a whole run, so the quick tests take one grid of each paper.
_QUICK_GRIDS = ("dcrn-table5", "cpace-table8")


@pytest.mark.parametrize(
    "name", [pytest.param(it, marks=[] if it in _QUICK_GRIDS else pytest.mark.slow) for it in shipped("sweeps/grids")]
)
def test_every_grid_runs_and_its_rows_differ(name, dataset, world, backbone, tmp_path):
    grid = read_grid(name)
    recipe = grid.recipe or {"dcrn": "dcrn-csqa", "cpace": "cpace-csqa"}[name.split("-")[0]]
    fields = tiny(recipe, world, backbone) | ({"reader.backbone": backbone("deberta-v2")} if "deberta" in name else {})
    report = sweep(recipe, dataset, tmp_path, grid=name, freeze_encoder_epochs=0, **fields)
    assert not report["failed"]
    assert [row["name"] for row in report["rows"]] == [row.name for row in grid.rows]
    assert all(row["paper"].keys() <= row["measures"].keys() and row["measures"] for row in report["rows"])
    folders = [ModelFolder(tmp_path / "runs" / row["runs"][0][0]) for row in report["rows"]]
    assert len({(it.digest, (it.part("generator") or it).digest) for it in folders}) == len(grid.rows)
    if "table6" in name:  # Only the reader changes, so one of each earlier stage serves every row.
        stages = sorted(path.name.split("-")[0] for path in (tmp_path / "stages").iterdir())
        assert stages == ["explained", "generator", "knowledge", "recognizer"]
        assert report["rows"][-1]["oracle"] and report["selected"] != report["rows"][-1]["name"]


@pytest.mark.parametrize("recipe", [name for name in shipped("recipes") if "build" in read_recipe(name)])
def test_a_recipes_commands_parse_and_fit_together(recipe):
    graph, build = (_parse(shlex.split(read_recipe(recipe)[name])[1:]) for name in ("graph", "build"))
    assert build["graph"] == graph["out"] and build["benchmark"].removesuffix("-inhouse") in recipe
    assert ("oracle" in build) == recipe.endswith("-facts")
    assert "node_vectors" in graph or not read_recipe(recipe).get("use_node_vectors")


def test_a_recipe_warns_of_a_dataset_that_was_built_otherwise(dataset, backbone, caplog):
    graph = f"tellapart graph facts.csv --node-vectors mentions --encoder {backbone().name} --out graph"
    build = "tellapart build --train quiz.csv --graph graph --prune random --out quiz"
    warn_of_other_data("mine", RecipeNotes(graph=graph, build=build), DatasetFolder(dataset))
    assert not caplog.text
    build = "tellapart build obqa --graph graph --max-nodes=32 --oracle gold_facts --out obqa"
    warn_of_other_data("mine", RecipeNotes(graph=graph, build=build), DatasetFolder(dataset))
    for difference in ("max-nodes 200 in place of 32", "prune random in place of structure", "of gold_facts", build):
        assert difference in caplog.text
