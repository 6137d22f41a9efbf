"""The papers' benchmarks, from the Hub or from a folder of their original files."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tellapart.data_builders.questions.reader import read_questions
from tellapart.data_builders.questions.records import Question
from tellapart.storage.downloads import download
from tellapart.storage.errors import InputError
from tellapart.storage.tables.contents import Contents
from tellapart.storage.tables.reader import TableOptions

logger = logging.getLogger(__name__)

SPLITS = ("train", "validation", "test")
INHOUSE_IDS_FILE = "inhouse_split_qids.txt"
INHOUSE_IDS_URL = (
    "https://raw.githubusercontent.com/michiyasunaga/qagnn/53eb88998e3365b19239a77ba4038042ca0a449a/data/csqa/"
    + INHOUSE_IDS_FILE
)

Splits = dict[str, list[Question]]


@dataclass(frozen=True)
class Benchmark:
    """`license` is a Hub licence id. `files` gives each split's original names, the preferred first.

    Where either the Hub or the original files lack ids, `has_ids` is false and both get ids made from content.
    """

    title: str
    hub_id: str
    license: str
    credit: str
    redistributable: bool
    files: Mapping[str, tuple[str, ...]]
    hub_options: Mapping[str, str] = field(default_factory=dict)
    hub_terms: Mapping[str, str] = field(default_factory=dict)  # Where the Hub's copy has another license and credit.
    has_ids: bool = True
    resplit: Callable[[Splits, Path | None], Splits] | None = None


def _csqa_inhouse(splits: Splits, folder: Path | None) -> Splits:
    """The listed training questions train, and the other training questions are the test set (Lin et al. 2019)."""
    if "train" not in splits:
        raise InputError(f"{folder} has no train_rand_split.jsonl, which the in-house split is cut from. Add it.")
    path = (_find(folder, (INHOUSE_IDS_FILE,)) if folder else None) or download(INHOUSE_IDS_URL)
    ids = {line.strip() for line in Contents(path, "utf-8").lines()} - {""}
    if missing := ids - {question.id for question in splits["train"]}:
        raise InputError(
            f"{path} lists {len(missing):,} ids that the training questions lack, such as {min(missing)}. "
            "One of the two files is cut off or of another version: fetch them again."
        )
    return {
        "train": [question for question in splits["train"] if question.id in ids],
        "validation": splits.get("validation", []),
        "test": [question for question in splits["train"] if question.id not in ids],
    }


def _riddlesense_inhouse(splits: Splits, folder: Path | None) -> Splits:
    """The test answers are hidden, so the first half of dev validates and the second half tests."""
    if "validation" not in splits:
        raise InputError(f"{folder} has no rs_dev.jsonl, which the in-house split is cut from. Add it.")
    dev = splits["validation"]
    return {"train": splits.get("train", []), "validation": dev[: len(dev) // 2], "test": dev[len(dev) // 2 :]}


def _files(*patterns: str) -> dict[str, tuple[str, ...]]:
    parts = zip(SPLITS, ("train", "dev", "test"), strict=True)
    return {split: tuple(pattern.format(part) for pattern in patterns) for split, part in parts}


_CSQA = Benchmark(
    title="CommonsenseQA",
    hub_id="tau/commonsense_qa",
    license="mit",
    credit="CommonsenseQA (Talmor et al. 2019), MIT licence.",
    redistributable=True,
    files=_files("{}_rand_split.jsonl") | {"test": ("test_rand_split_no_answers.jsonl",)},
)
_RIDDLESENSE = Benchmark(
    title="RiddleSense",
    hub_id="INK-USC/riddle_sense",
    license="other",
    credit="RiddleSense (Lin et al. 2021), for research only; its terms forbid redistribution.",
    redistributable=False,
    files=_files("rs_{}.jsonl") | {"test": ("rs_test_hidden.jsonl",)},
    hub_options={"revision": "refs/convert/parquet"},
    has_ids=False,
)
BENCHMARKS = {
    "csqa": _CSQA,
    "csqa-inhouse": replace(
        _CSQA,
        title="CommonsenseQA, in-house split",
        credit=f"{_CSQA.credit} In-house split by Lin et al. 2019.",
        resplit=_csqa_inhouse,
    ),
    "obqa": Benchmark(
        title="OpenBookQA",
        hub_id="allenai/openbookqa",
        license="apache-2.0",
        credit="OpenBookQA (Mihaylov et al. 2018), whose repository is under Apache-2.0.",
        redistributable=True,
        files=_files("{}_complete.jsonl", "{}.jsonl"),
        hub_options={"name": "additional"},  # The same questions as `main`, with their gold facts.
    ),
    "qasc": Benchmark(
        title="QASC",
        hub_id="allenai/qasc",
        license="cc-by-4.0",
        credit="QASC (Khot et al. 2020), CC BY 4.0.",
        redistributable=True,
        files=_files("{}.jsonl"),
    ),
    "riddlesense": _RIDDLESENSE,
    "riddlesense-inhouse": replace(_RIDDLESENSE, title="RiddleSense, in-house split", resplit=_riddlesense_inhouse),
    "medqa": Benchmark(
        title="MedQA-USMLE",
        hub_id="GBaker/MedQA-USMLE-4-options-hf",
        license="mit",
        credit="MedQA (Jin et al. 2021), whose repository is under the MIT licence.",
        redistributable=True,
        hub_terms={
            "license": "cc-by-sa-4.0",
            "credit": "MedQA (Jin et al. 2021), from the copy GBaker/MedQA-USMLE-4-options-hf, CC BY-SA 4.0.",
        },
        files=_files("phrases_no_exclude_{}.jsonl", "{}.jsonl"),
        has_ids=False,
    ),
}


def read_benchmark(name: str, folder: Path | None = None) -> Splits:
    """Every question of `train`, `validation` and `test`, in order. A split that is absent is left out."""
    if name not in BENCHMARKS:
        raise InputError(f'There is no benchmark "{name}". Give one of {", ".join(BENCHMARKS)}, or files with --train.')
    benchmark = BENCHMARKS[name]
    folder = None if folder is None else Path(folder)
    sources = _hub_splits(benchmark) if folder is None else _original_files(benchmark, folder)
    options = TableOptions(columns={} if benchmark.has_ids else {"id": ""}, encoding="utf-8")
    splits = {split: read_questions(source, options) for split, source in sources.items()}
    if benchmark.resplit:
        splits = benchmark.resplit(splits, folder)
    return {split: questions for split, questions in splits.items() if questions}


def load_from_hub(hub_id: str, instead: str, **options: Any) -> Any:
    """Every split. `instead` says what the user can give if that fails."""
    import datasets

    try:
        return datasets.load_dataset(hub_id, **options)
    except Exception as error:  # Its HTTP client, file systems and parquet reader share no base class.
        cause = " ".join(str(error).split()) or type(error).__name__
        raise InputError(
            f"Could not load {hub_id} from the Hub ({cause}). Check the connection, or give {instead}."
        ) from error


def _hub_splits(benchmark: Benchmark) -> dict[str, Any]:
    instead = f"--from a folder of the original files ({_listed(benchmark)})"
    found = load_from_hub(benchmark.hub_id, instead, **benchmark.hub_options)
    return {split: found[split] for split in SPLITS if split in found}


def _original_files(benchmark: Benchmark, folder: Path) -> dict[str, Any]:
    fix = f"Give --from the folder that holds {_listed(benchmark)}."
    if not folder.is_dir():
        raise InputError(f"{folder} {'is not a folder' if folder.exists() else 'does not exist'}. {fix}")
    found = {split: path for split in SPLITS if (path := _find(folder, benchmark.files[split]))}
    if not found:
        raise InputError(f"{folder} holds none of {benchmark.title}'s files. {fix}")
    for split in SPLITS:
        if split not in found and not (split == "test" and benchmark.resplit):
            logger.warning(f"{folder} has no {benchmark.files[split][0]}, so there is no {split} split.")
    return found


def _find(folder: Path, names: tuple[str, ...]) -> Path | None:
    """The first of `names`, gzipped or not, in the folder or where its archive unpacks it, up to three levels down."""
    for name in names:
        for depth in range(4):
            paths = sorted(path for ending in ("", ".gz") for path in folder.glob("*/" * depth + name + ending))
            if len({path.parent for path in paths}) > 1:
                raise InputError(f"{folder} holds both {paths[0]} and {paths[-1]}. Give --from the folder of one.")
            if paths:
                return paths[0]
    return None


def _listed(benchmark: Benchmark) -> str:
    return ", ".join(names[0] for names in benchmark.files.values())
