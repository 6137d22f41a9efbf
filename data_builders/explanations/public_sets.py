"""The public sets of explanations and concepts: fetching them by name, and reading their rows by field."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tellapart.data_builders.questions.benchmarks import load_from_hub
from tellapart.storage.downloads import download
from tellapart.storage.errors import InputError
from tellapart.storage.tables.cells import cell_text
from tellapart.storage.tables.columns import Schema, header_key
from tellapart.storage.tables.reader import TableOptions, open_table

_HUB_IDS = {
    "csqa": "tau/commonsense_qa",
    "commongen": "allenai/common_gen",
    "ecqa": "yangdong/ecqa",
    "qasc": "allenai/qasc",
}
# The Hub's copy has no highlights.
ESNLI_URLS = [
    f"https://raw.githubusercontent.com/OanaMariaCamburu/e-SNLI/master/dataset/esnli_train_{part}.csv"
    for part in (1, 2)
]
# Only enough to tell a header from a title or a first row.
_HEADER = Schema(
    {
        "key": ["id", "qno", "pairid", "idx", "concepts", "conceptset", "questionconcept"],
        "text": ["question", "qtext", "premise", "sentence1", "target", "positives", "scene"],
        "more": ["explanation1?", "referenceexplanation", "rationale", "text", "taskapos", "sentence2", "hypothesis"],
    },
    {},
)


@dataclass(frozen=True)
class Fields:
    """A row by its headers, less their case and punctuation."""

    place: str
    values: dict[str, Any]

    def text(self, *names: str) -> str:
        return cell_text(self._first(names), self.place)

    def texts(self, *names: str) -> list[str]:
        """A list's items, or a cell's lines."""
        value = self._first(names)
        items = value if isinstance(value, list) else value.splitlines() if isinstance(value, str) else [value]
        return [cell_text(item, self.place) for item in items]

    def _first(self, names: tuple[str, ...]) -> Any:
        return next((self.values[name] for name in names if name in self.values), None)


def open_sources(source: str | Path, names: tuple[str, ...]) -> list[Any]:
    """A path as it is, or the training part of the public set that is one of `names`, as files or rows."""
    if source not in names:
        if not Path(source).exists():
            raise InputError(f"{source} does not exist. Give a file, or one of: {', '.join(names)}.")
        return [Path(source)]
    if source == "esnli":
        return [download(url) for url in ESNLI_URLS]
    loaded = load_from_hub(_HUB_IDS[str(source)], f"a local copy of {source}")
    # ECQA's splits cut across CommonsenseQA's, so all are read and the dataset's own splits decide.
    return list(loaded.values()) if source == "ecqa" else [loaded["train"]]


def read_fields(source: Any, options: TableOptions | None) -> list[Fields]:
    table = open_table(source, _HEADER, options or TableOptions())
    return [
        Fields(table.place(row.number), {header_key(name): row.cell(index) for index, name in enumerate(row.header)})
        for row in table.rows
    ]
