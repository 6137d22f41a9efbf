"""The YAML at the top of a card, which the Hub and `load_dataset` read."""

from typing import TYPE_CHECKING, Any

from tellapart.hub_cards.markdown import one_line
from tellapart.hub_cards.terms import hub_license, passed_on
from tellapart.storage.hub import is_hub_id
from tellapart.storage.manifests import DatasetManifest, GraphManifest, ModelManifest

if TYPE_CHECKING:
    from tellapart.modeling.kinds import ModelKind

PAPERS_CONCEPTNET = {"nodes": 799_273, "triples": 2_487_810}


def is_smaller_than_papers(graph: GraphManifest) -> bool:
    """Only nodes compare: a manifest counts the edges that are left after pruning, and the papers may not."""
    return graph.preset == "conceptnet" and graph.nodes < PAPERS_CONCEPTNET["nodes"]


def dataset_metadata(manifest: DatasetManifest) -> dict[str, Any]:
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


def model_metadata(manifest: ModelManifest, kind: "ModelKind", name: str) -> dict[str, Any]:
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
    ]
    return {"task": {"type": kind.hub_task}, "dataset": dataset, "metrics": metrics}


def _hub_ids(*names: str | None) -> list[str | None]:
    return [name for name in names if is_hub_id(name)]


def _without_blanks(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}
