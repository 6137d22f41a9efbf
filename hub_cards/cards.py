"""The README.md of model and dataset folders, from the manifest alone. Every build renders one, so no torch here."""

import shlex
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import yaml

from tellapart.hub_cards.markdown import escaped, python_string, shell_block
from tellapart.hub_cards.metadata import (
    OVERLAP_METRICS,
    PAPERS_CONCEPTNET,
    dataset_metadata,
    is_smaller_than_papers,
    model_metadata,
)
from tellapart.hub_cards.terms import passed_on
from tellapart.storage.folders import write_text

CARD = "README.md"


def write_dataset_card(folder: Path, manifest: Mapping[str, Any]) -> None:
    write_text(folder / CARD, dataset_card(manifest))


def write_model_card(folder: Path, manifest: Mapping[str, Any]) -> None:
    write_text(folder / CARD, model_card(manifest))


def dataset_card(manifest: Mapping[str, Any], repo_id: str | None = None) -> str:
    """The snippets load `repo_id`, or else the folder that they are run from."""
    context = _shared_context(manifest, manifest, repo_id) | {"build_command": _build_command(manifest)}
    return _render("dataset", dataset_metadata(manifest), context)


def model_card(manifest: Mapping[str, Any], repo_id: str | None = None) -> str:
    """The snippets load `repo_id`, or else the folder that they are run from."""
    kind, recipe = manifest["model"], manifest["recipe"]
    name = repo_id.rpartition("/")[2] if repo_id else recipe if kind in recipe else f"{recipe} ({kind})"
    context = _shared_context(manifest, manifest["dataset"], repo_id) | {
        "name": name,
        "path": repo_id or ".",
        "model": manifest,
        "results": manifest["results"],
        "overlap_metrics": OVERLAP_METRICS,
        # A staged run's `dataset` folder lies beside the model, and is not pushed with it.
        "loads_own_dataset": manifest.get("staged", False) and not repo_id,
    }
    return _render(kind, model_metadata(manifest, name), context)


def _shared_context(manifest: Mapping[str, Any], dataset: Mapping[str, Any], repo_id: str | None) -> dict[str, Any]:
    graph = dataset["graph"]
    models = [manifest, dataset.get("recognizer", {}), dataset.get("generator", {})]
    return {
        "repo_id": repo_id,
        "dataset": dataset,
        "build": dataset["build"],
        "graph": graph,
        "has_graph": not (manifest.get("without_graph") or dataset.get("without_graph")),
        "papers_graph": PAPERS_CONCEPTNET,
        "smaller_than_papers": is_smaller_than_papers(graph),
        "terms": passed_on(manifest),
        "backbones": dict.fromkeys(model["backbone"] for model in models if model.get("backbone")),
    }


def _build_command(dataset: Mapping[str, Any]) -> str:
    questions = dataset["questions"]
    words = ["tellapart", "build"]
    if "benchmark" in questions:
        words.append(questions["benchmark"])
    else:
        words += [it for split in dataset["splits"] for it in (f"--{split}", questions["files"].get(split, "FILE"))]
    words += ["--graph", "GRAPH", "--out", "OUT"]
    words += [it for key, value in dataset["build"].items() for it in (f"--{key.replace('_', '-')}", str(value))]
    if dataset.get("oracle"):
        words += ["--oracle", dataset["oracle"]]
    if "recognizer" in dataset:
        words += ["--recognizer", "RECOGNIZER"]
    if dataset.get("references"):
        words += ["--explanations", *dataset["references"]]
    explain = "\ntellapart explain GENERATOR --dataset OUT --out EXPLAINED" if "generator" in dataset else ""
    return shlex.join(words) + explain


def _render(template: str, metadata: Mapping[str, Any], context: Mapping[str, Any]) -> str:
    text = _templates().get_template(f"{template}.md.jinja").render(context)
    return f"---\n{yaml.safe_dump(metadata, sort_keys=False)}---\n\n{text}"


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(str(files("tellapart.hub_cards") / "templates")),
        finalize=escaped,  # So a value is text unless a filter has made it Markdown.
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "number": "{:,}".format,
        "percent": "{:.1%}".format,
        "python": python_string,
        "shell": shell_block,
    }
    return environment
