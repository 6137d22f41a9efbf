"""The licences and credit that a dataset or model passes on from what it was made of."""

from collections.abc import Iterator
from dataclasses import dataclass

from tellapart.storage.manifests import (
    GRAPHS_REASONS,
    OWN_CONCEPTS,
    OWN_REFERENCES,
    DatasetManifest,
    ModelSummary,
    SharedManifest,
    dataset_of,
)

# These ask for credit at most, so a stricter licence beside them governs the whole.
_PERMISSIVE = {
    *("apache-2.0", "mit", "bsd", "bsd-2-clause", "bsd-3-clause", "isc", "unlicense", "cc0-1.0", "pddl", "odc-by"),
    *("cc-by-2.0", "cc-by-2.5", "cc-by-3.0", "cc-by-4.0", "cdla-permissive-1.0", "cdla-permissive-2.0"),
}
# The Hub refuses a card whose licence is not on its list, so any other is given as `other` and named in the text.
_HUB_LICENSES = _PERMISSIVE | {
    *("cc-by-sa-3.0", "cc-by-sa-4.0", "cc-by-nc-2.0", "cc-by-nc-3.0", "cc-by-nc-4.0", "cc-by-nd-4.0"),
    *("cc-by-nc-nd-3.0", "cc-by-nc-nd-4.0", "cc-by-nc-sa-2.0", "cc-by-nc-sa-3.0", "cc-by-nc-sa-4.0", "cc"),
    *("odbl", "cdla-sharing-1.0", "c-uda", "etalab-2.0", "gfdl", "openrail", "mpl-2.0", "epl-2.0", "eupl-1.2"),
    *("gpl", "gpl-2.0", "gpl-3.0", "lgpl", "lgpl-2.1", "lgpl-3.0", "agpl-3.0", "artistic-2.0", "unknown"),
}
# By the names that --explanations and --concept-data take.
_PUBLIC_SETS = {
    "ecqa": ("cdla-sharing-1.0", "ECQA (Aggarwal et al. 2021), CDLA-Sharing-1.0."),
    "esnli": ("cc-by-sa-4.0", "e-SNLI (Camburu et al. 2018), MIT licence; its SNLI sentences are under CC BY-SA 4.0."),
    "qasc": ("cc-by-4.0", "QASC (Khot et al. 2020), CC BY 4.0."),
    "csqa": ("mit", "CommonsenseQA (Talmor et al. 2019), MIT licence."),
    "commongen": ("mit", "CommonGen (Lin et al. 2020), MIT licence."),
}


@dataclass(frozen=True)
class Terms:
    """`license` is None where this source sets no licence on the result."""

    source: str
    license: str | None
    credit: str


def passed_on(manifest: SharedManifest) -> list[Terms]:
    """The terms of everything behind a dataset or a model, each once."""
    if isinstance(manifest, DatasetManifest):
        return list(dict.fromkeys(_of_dataset(manifest, holds_rows=True)))
    datasets = [dataset_of(manifest), *([manifest.init_from.dataset] if manifest.init_from else [])]
    terms = [it for dataset in datasets for it in _of_dataset(dataset, holds_rows=False)]
    return list(dict.fromkeys([*terms, *_of_training_data(manifest)]))


def hub_license(terms: list[Terms]) -> str | list[str]:
    """The strictest licence, or each of them where none covers the others."""
    named = {it.license.lower() for it in terms if it.license}
    known = {name if name in _HUB_LICENSES else "other" for name in named}
    governing = sorted(known - _PERMISSIVE or known)
    return governing[0] if len(governing) == 1 else governing


def _of_dataset(dataset: DatasetManifest, holds_rows: bool) -> Iterator[Terms]:
    graph, questions = dataset.graph, dataset.questions
    yield from (Terms(f"Graph: {part.source}", part.license, part.credit) for part in graph.parts)
    if credit := graph.dictionary_credit:
        yield Terms("Definitions", "cc-by-sa-4.0" if "CC BY-SA 4.0" in credit else None, credit)
    if graph.corpus:
        yield Terms(f"Passages: {graph.corpus.file}", None, "That file's own terms apply.")
    if questions.benchmark:
        yield Terms(f"Questions: {questions.title}", questions.license, questions.credit)
    else:
        yield Terms(f"Questions: {questions.title}", None, "Their owner's terms apply.")
    for name in dataset.references:
        yield _of_set("Reference explanations", name, holds_rows)
    for model in filter(None, (dataset.recognizer, dataset.generator)):
        yield from _of_training_data(model)


def _of_training_data(model: ModelSummary) -> list[Terms]:
    """What the dataset itself gave is covered by its own terms."""
    names = [name for name in model.training_data or () if name not in (OWN_CONCEPTS, OWN_REFERENCES, GRAPHS_REASONS)]
    return [_of_set("Training data", name, holds_rows=False) for name in names]


def _of_set(role: str, name: str, holds_rows: bool) -> Terms:
    license, credit = _PUBLIC_SETS.get(name, (None, "That file's own terms apply."))
    if license == "cdla-sharing-1.0" and not holds_rows:  # It binds copies of the data, not results computed from it.
        license = None
    return Terms(f"{role}: {name}", license, credit)
