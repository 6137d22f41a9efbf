"""`datasets` builders that attach knowledge to questions: `tellapart build`."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, astuple, replace
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

import datasets
import pyarrow as pa
from datasets.builder import Key

from tellapart.data_builders.coverage import Coverage, warn_of_shared_questions
from tellapart.data_builders.dataset_folder import write_dataset
from tellapart.data_builders.explanations.references import fill_references
from tellapart.data_builders.questions.benchmarks import BENCHMARKS, read_benchmark
from tellapart.data_builders.questions.reader import log_summary, read_quiz
from tellapart.data_builders.questions.records import GENERATED_ID, Question, wording_of
from tellapart.data_builders.row_schema import SCHEMA
from tellapart.data_builders.rows import row_batches
from tellapart.graphs.linking_files import LinkEncoderLike, NeverLinkLike, with_link_flags
from tellapart.graphs.opening import GraphLike, open_graph
from tellapart.graphs.searching.settings import RetrievalSettings
from tellapart.modeling.english import join_sentences
from tellapart.storage.digests import digest_value, question_digest
from tellapart.storage.errors import InputError
from tellapart.storage.manifests import DatasetOrigin, ModelSummary, QuestionSource
from tellapart.storage.progress import progress
from tellapart.storage.replacing import check_replaceable
from tellapart.storage.tables.reader import TableOptions

logger = logging.getLogger(__name__)


class Recognizer(Protocol):
    """Finds each question's concepts. A dataset holds a copy of the folder at `path`, and says `summary` of it."""

    path: Path
    summary: ModelSummary

    def __call__(self, questions: Sequence[Question]) -> list[list[str]]: ...

    def refuse_seen(self, digests: Iterable[str], split: str) -> None: ...


class RowsBuilder(datasets.ArrowBasedBuilder):
    """A builder of the design's rows. `inputs` must determine them: it keys the cache, which knows nothing of files."""

    def __init__(self, split_names: Sequence[str], inputs: Any, cache_dir: str | Path | None) -> None:
        self._split_names = list(split_names)
        key = digest_value([inputs, version("tellapart"), SCHEMA.names])
        super().__init__(cache_dir=str(cache_dir) if cache_dir else None, dataset_name="tellapart", hash=key)

    def tables(self, split: str) -> Iterator[pa.Table]:
        raise NotImplementedError

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(features=datasets.Features.from_arrow_schema(SCHEMA))

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        return [datasets.SplitGenerator(name, {"split": name}) for name in self._split_names]

    def _generate_tables(self, split: str) -> Iterator[tuple[Key, pa.Table]]:
        return ((Key(0, number), table) for number, table in enumerate(self.tables(split)))


class KnowledgeBuilder(RowsBuilder):
    """Questions that have been read, with each choice's subgraph, triples and definition."""

    def __init__(
        self,
        splits: Mapping[str, Sequence[Question]],
        source: QuestionSource,
        *,
        graph: GraphLike,
        settings: RetrievalSettings | None = None,
        recognizer: Recognizer | None = None,
        explanations: Sequence[str | Path] = (),
        oracle: str | None = None,
        link_encoder: LinkEncoderLike = None,
        never_link: NeverLinkLike = None,
        options: TableOptions | None = None,
        cache_dir: str | Path | None = None,
    ) -> None:
        if explanations:
            splits = fill_references(splits, explanations, options).splits
        self._settings = settings or RetrievalSettings()
        if oracle:
            splits = _with_gold_facts(splits, oracle, self._settings)
        self._splits, self._source, self._oracle = splits, source, oracle
        self._references = [Path(it).name for it in explanations]
        self._graph = with_link_flags(open_graph(graph, options), link_encoder, never_link)
        self._recognizer = recognizer
        self._settings = self._settings.for_graph(self._graph.manifest, bool(oracle))
        if self._settings.passages or self._settings.choice_passages:
            self._graph.require_corpus()
        self._digests = {
            name: [question_digest(q.question, q.choices, q.context_digest) for q in split]
            for name, split in splits.items()
        }
        warn_of_shared_questions(self._digests)
        for name, digests in self._digests.items():
            if recognizer and name != "train":
                recognizer.refuse_seen(digests, name)
        inputs = [
            {name: [list(vars(question).values()) for question in split] for name, split in splits.items()},
            self._graph.digest,
            self._graph.manifest.retrieval_version,
            astuple(self._settings),
            recognizer and recognizer.summary.digest,
        ]
        super().__init__(list(splits), inputs, cache_dir)

    def save(self, out: str | Path) -> Path:
        """Write a dataset folder, which `load_dataset` and every tellapart command read."""
        out, coverage = Path(out), Coverage(self._graph)
        check_replaceable(out, "dataset")
        origin = DatasetOrigin(
            questions=self._source,
            graph=self._graph.manifest,
            build=asdict(self._settings),
            references=self._references,
            oracle=self._oracle,
            versions={package: version(package) for package in ("tellapart", "datasets", "spacy")},
        )
        self._graph.require_stored()
        parts = {"graph": self._graph.folder}
        if self._recognizer:
            origin, parts["recognizer"] = origin.changed(recognizer=self._recognizer.summary), self._recognizer.path
        concepts = {
            wording_of(digest): question.annotations["question_concept"]
            for name, split in self._splits.items()
            for digest, question in zip(self._digests[name], split, strict=True)
            if question.annotations.get("question_concept")
        }
        write_dataset(
            out, {name: map(coverage.count, self.tables(name)) for name in self._splits}, origin, parts, concepts
        )
        coverage.report()
        logger.info(
            f"Wrote {out}: " + ", ".join(f"{len(split):,} {name}" for name, split in self._splits.items()) + "."
        )
        return out

    def tables(self, split: str) -> Iterator[pa.Table]:
        with progress(f"Building {split}", total=len(self._splits[split])) as bar:
            for table in row_batches(self._splits[split], self._graph, self._settings, self._recognizer):
                bar.update(len(table))
                yield table


def _with_gold_facts(
    splits: Mapping[str, Sequence[Question]], oracle: str, settings: RetrievalSettings
) -> dict[str, list[Question]]:
    """Each question's annotated facts as its passage. QASC's `combinedfact` would all but state the answer."""
    if oracle != "gold_facts":
        raise InputError(f'--oracle is "{oracle}". Give gold_facts.')
    if settings.passages:
        raise InputError("--oracle gold_facts and --passages both fill `context`. Give one of them.")
    facts = {
        name: [join_sentences(question.annotations.get(key, "") for key in ("fact1", "fact2")) for question in split]
        for name, split in splits.items()
    }
    if not any(map(any, facts.values())):
        raise InputError(
            "No question has a gold fact (fact1). QASC has them, and so do OpenBookQA's files named *_complete.jsonl."
        )
    for name, texts in facts.items():
        if not all(texts):
            logger.warning(f"{texts.count(''):,} questions of {name} have no gold fact.")
    return {
        name: [replace(it, context=f"{it.context} {text}".strip()) for it, text in zip(split, facts[name], strict=True)]
        for name, split in splits.items()
    }


class QuestionsBuilder(KnowledgeBuilder):
    """Each split is a file, a `Dataset`, a DataFrame or a list of dicts."""

    def __init__(
        self,
        train: Any = None,
        validation: Any = None,
        test: Any = None,
        *,
        graph: GraphLike,
        options: TableOptions | None = None,
        **kwargs: Any,
    ) -> None:
        given = {"train": train, "validation": validation, "test": test}
        given = {name: source for name, source in given.items() if source is not None}
        if not given:
            raise InputError("There are no questions to build from. Name a benchmark, or give --train FILE.")
        # Once a builder exists, `datasets` has replaced this module's `Path` with a subclass.
        files = {name: Path(source).name for name, source in given.items() if isinstance(source, str | PathLike)}
        source = QuestionSource(title="Own questions", files=files, license="other", credit="", redistributable=True)
        quizzes = {name: read_quiz(rows, options) for name, rows in given.items()}
        for name, quiz in quizzes.items():
            if name in files or not all(it.id.startswith(GENERATED_ID) for it in quiz.questions):
                log_summary(quiz)  # Rows that come straight from `quiz` cannot have been misread.
        splits = {name: quiz.questions for name, quiz in quizzes.items()}
        if any(generated := [it.id.startswith(GENERATED_ID) for split in splits.values() for it in split]):
            title = "Generated questions" if all(generated) else "Own and generated questions"
            source = source.changed(title=title, generated=True)
        super().__init__(splits, source, graph=graph, options=options, **kwargs)


class BenchmarkBuilder(KnowledgeBuilder):
    """A public benchmark, from the Hub or from a `folder` of its original files."""

    def __init__(self, benchmark: str, folder: str | Path | None = None, *, graph: GraphLike, **kwargs: Any) -> None:
        splits = read_benchmark(benchmark, Path(folder) if folder else None)
        fields = ("title", "hub_id", "license", "credit", "redistributable")
        source = QuestionSource(benchmark=benchmark, **{name: getattr(BENCHMARKS[benchmark], name) for name in fields})
        source = source if folder else source.changed(**BENCHMARKS[benchmark].hub_terms)
        super().__init__(splits, source, graph=graph, **kwargs)
