"""The README.md of model and dataset folders, from the manifest. A dataset's needs no torch."""

import json
import re
import shlex
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import pyarrow.parquet as pq
import yaml

from tellapart.hub_cards.terms import hub_license, passed_on
from tellapart.storage.errors import printable
from tellapart.storage.folders import CARD
from tellapart.storage.hub import is_hub_id
from tellapart.storage.manifests import (
    GRAPHS_REASONS,
    DatasetManifest,
    GraphManifest,
    ModelManifest,
    ModelSummary,
    SharedManifest,
    dataset_of,
)
from tellapart.storage.outputs import write_text

if TYPE_CHECKING:
    from tellapart.modeling.kinds import ModelKind

_PAPERS_CONCEPTNET = {"nodes": 799_273, "triples": 2_487_810}
# A colon before slashes and the dot of "www." are what make a bare address a link.
_ACTIVE = re.compile(r"[\\`*_\[\]|#~${}]|:(?=//)|(?<=www)\.")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def write_card(folder: Path, manifest: SharedManifest) -> None:
    write_text(folder / CARD, card_text(manifest, folder=folder))


def card_text(manifest: SharedManifest, repo_id: str | None = None, folder: Path | None = None) -> str:
    """The snippets load `repo_id`, or else the folder that they are run from. `folder` has the row that is shown."""
    context = _context(manifest, repo_id)
    if isinstance(manifest, DatasetManifest):
        context |= {"build_command": _build_command(manifest), "row": folder and _explained_row(folder, manifest)}
        return _render("dataset", _dataset_metadata(manifest), context)
    from tellapart.modeling.kinds import KINDS  # It needs torch.

    kind, recipe = KINDS[manifest.model], manifest.recipe
    name = repo_id.rpartition("/")[2] if repo_id else recipe if kind.name in recipe else f"{recipe} ({kind.name})"
    context |= {"name": name, "path": repo_id or ".", "model": manifest, "kind": kind, "results": manifest.results}
    # A staged run's `dataset` folder lies beside the model, and is not pushed with it.
    context["loads_own_dataset"] = manifest.staged and not repo_id
    return _render(kind.card, _model_metadata(manifest, kind, name), context)


def space_card_text(manifest: SharedManifest, repo_id: str, settings: Mapping[str, str]) -> str:
    """`settings` tell the Hub how to run the Space."""
    name, license = repo_id.rpartition("/")[2], hub_license(passed_on(manifest))
    metadata = {"title": name, **settings, "tags": ["tellapart"]}
    metadata |= {"license": license if isinstance(license, str) else "other"}  # A Space may name only one.
    return _render("space", metadata, _context(manifest, repo_id) | {"name": name})


def _context(manifest: SharedManifest, repo_id: str | None) -> dict[str, Any]:
    dataset = dataset_of(manifest)
    models = [it for it in (manifest, dataset.recognizer, dataset.generator) if isinstance(it, ModelSummary)]
    return {
        "repo_id": repo_id,
        "dataset": dataset,
        "build": dataset.build,
        "graph": dataset.graph,
        "has_graph": not (manifest.without_graph or dataset.without_graph),
        "graphs_reasons": GRAPHS_REASONS,
        "papers_graph": _PAPERS_CONCEPTNET,
        "smaller_than_papers": is_smaller_than_papers(dataset.graph),
        "terms": passed_on(manifest),
        "backbones": dict.fromkeys(model.backbone for model in models if model.backbone),
    }


def _explained_row(folder: Path, dataset: DatasetManifest) -> dict[str, Any] | None:
    """Not from the manifest, which goes with every model, also where the questions may not be shared."""
    if not dataset.generator:
        return None
    split = "validation" if "validation" in dataset.splits else next(iter(dataset.splits))
    with pq.ParquetFile(folder / dataset.splits[split].file) as file:
        return next((it.to_pylist()[0] | {"split": split} for it in file.iter_batches(1)), None)


def _build_command(dataset: DatasetManifest) -> str:
    files = [it for split in dataset.splits for it in (f"--{split}", dataset.questions.files.get(split, "FILE"))]
    words = ["tellapart", "build", *([dataset.questions.benchmark] if dataset.questions.benchmark else files)]
    words += ["--graph", "GRAPH", "--out", "OUT"]
    words += [it for key, value in dataset.build.items() for it in (f"--{key.replace('_', '-')}", str(value))]
    if dataset.oracle:
        words += ["--oracle", dataset.oracle]
    if dataset.recognizer:
        words += ["--recognizer", "RECOGNIZER"]
    if dataset.references:
        words += ["--explanations", *dataset.references]
    explain = "\ntellapart explain GENERATOR --dataset OUT --out EXPLAINED" if dataset.generator else ""
    return shlex.join(words) + explain


def is_smaller_than_papers(graph: GraphManifest) -> bool:
    """Only nodes compare: a manifest counts the edges that are left after pruning, and the papers may not."""
    return graph.preset == "conceptnet" and graph.nodes < _PAPERS_CONCEPTNET["nodes"]


def _dataset_metadata(manifest: DatasetManifest) -> dict[str, Any]:
    # load_dataset keys its cache on this list, so it must name the files that carry their digests.
    files = [{"split": name, "path": split.file} for name, split in manifest.splits.items()]
    return _without_blanks(
        {
            "pretty_name": one_line(f"{manifest.questions.title} with {manifest.graph.source}"),
            "license": hub_license(passed_on(manifest)),
            "task_categories": ["multiple-choice"],
            "tags": ["tellapart", "knowledge-graph"]
            + ["synthetic"] * bool(manifest.generator or manifest.questions.generated),
            "source_datasets": _hub_ids(manifest.questions.hub_id),
            "configs": [{"config_name": "default", "data_files": files}],
        }
    )


def _model_metadata(manifest: ModelManifest, kind: "ModelKind", name: str) -> dict[str, Any]:
    method = ["cpace"] if "explanation" in (manifest.knowledge or ()) else kind.hub_tags
    return _without_blanks(
        {
            "library_name": "transformers",
            "license": hub_license(passed_on(manifest)),
            "base_model": manifest.backbone if is_hub_id(manifest.backbone) else None,
            "datasets": _hub_ids(manifest.dataset_id, manifest.dataset.questions.hub_id),
            "tags": ["tellapart", kind.name, *method, "multiple-choice"] + ["oracle"] * bool(manifest.oracle),
            "model-index": manifest.results and [{"name": one_line(name), "results": [_result(manifest, kind)]}],
        }
    )


def _result(manifest: ModelManifest, kind: "ModelKind") -> dict[str, Any]:
    results, questions = manifest.results, manifest.dataset.questions
    # The Hub shows these figures away from the card's text, so each carries its own caveats.
    caveats = [f"{results['n']:,} questions"] + ["oracle"] * bool(manifest.oracle)
    if questions.generated:
        caveats.append("generated from the graph")
    if manifest.explanation_protocol:
        caveats.append(f"{manifest.explanation_protocol} protocol")
    if is_smaller_than_papers(manifest.dataset.graph):
        caveats.append("a smaller ConceptNet than the papers'")
    dataset = {"type": questions.hub_id or "custom", "name": one_line(questions.title), "split": "validation"}
    if manifest.own_rows:
        dataset = {"type": "custom", "name": "The rows given to the trainer for evaluation"}
    metrics = [
        {"type": key, "name": f"{title} ({', '.join(caveats)})", "value": round(float(results[key]), 4)}
        for key, title in kind.metrics.items()
        if results.get(key) is not None
    ]
    return {"task": {"type": kind.hub_task}, "dataset": dataset, "metrics": metrics}


def _hub_ids(*names: str | None) -> list[str | None]:
    return [name for name in names if is_hub_id(name)]


def _without_blanks(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}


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


class Markdown(str):
    """Text that is already safe to put in a card as it is."""


def one_line(value: object) -> str:
    return printable(re.sub(r"\s+", " ", str(value)))


def escaped(value: object) -> str:
    """Users' text inside a card, where it must stay text."""
    if isinstance(value, Markdown):
        return value
    return _ACTIVE.sub(r"\\\g<0>", one_line(value)).translate(_ENTITIES)


def shell_block(command: str) -> Markdown:
    """A code block whose fence is longer than any run of backticks in `command`."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", command))])
    return Markdown(f"{fence}bash\n{printable(command)}\n{fence}")


def python_string(text: str) -> Markdown:
    literal = json.dumps(text) if text.isascii() else repr(text)
    return Markdown(literal.replace("`", r"\x60"))
