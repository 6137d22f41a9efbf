"""Compiling, opening, retrieving and building."""

import gc
import random
import statistics
from collections.abc import Iterator, Sequence

import numpy as np
from baseline import NetworkxGraph
from measuring import Row, Setup, costlier, faster, in_turns, require_equal, run_python, spread, timed

from tellapart import KnowledgeGraph, QuestionsBuilder, RetrievalSettings, compile_graph
from tellapart.data_builders.dataset_folder import DatasetFolder, table_of
from tellapart.data_builders.questions.records import Question
from tellapart.data_builders.rows import _link, questions_of
from tellapart.graphs.reading.conceptnet import RELATIONS
from tellapart.graphs.searching.subgraphs import LinkedChoice, find_subgraphs

_SAMPLE = 1000
_UNCUT = RetrievalSettings(max_nodes=32_767)
_OPEN = """
import sys, time
import spacy.lang.en
import tellapart.graphs.searching.subgraphs
from tellapart import KnowledgeGraph
from numba.core.registry import cpu_target
before = time.perf_counter()
cpu_target.target_context.refresh()  # The imports that numba defers to its first call.
start = time.perf_counter()
assert KnowledgeGraph(sys.argv[1]).subgraphs("Where do fish live?", ["desert", "river"])[1].triples
print(time.perf_counter() - start, start - before)
"""
_HELP = """
import contextlib, io, sys
from tellapart.cli.main import main
with contextlib.redirect_stdout(io.StringIO()):
    with contextlib.suppress(SystemExit):
        main(["--help"])
    assert main(["check", sys.argv[1]]) == 0
print(", ".join(name for name in ("torch", "transformers") if name in sys.modules))
"""


def retrieval(setup: Setup) -> Iterator[Row]:
    """Compiling, subgraphs and a whole build share the baseline's graphs, which are slow to make."""
    read: list[NetworkxGraph] = []

    def read_baseline() -> float:
        return timed(lambda: read.append(NetworkxGraph(setup.conceptnet)))

    def compile_ours() -> float:
        read.clear()
        gc.collect()
        return timed(lambda: compile_graph(setup.conceptnet, setup.work / "compiled", preset="conceptnet"))

    times, graph = in_turns(setup, compile_ours, read_baseline), KnowledgeGraph(setup.work / "graph")
    sizes = read[0].directed.number_of_nodes(), read[0].directed.number_of_edges()
    in_subgraphs = graph.in_subgraphs(list(range(graph.manifest.nodes)))
    require_equal((len(in_subgraphs), graph.manifest.triples), sizes, "The numbers of nodes and edges")
    yield faster("Compiling ConceptNet", "Reading it into two networkx graphs", times, " s", 3)

    their_id = {name.replace("_", " "): number for name, number in read[0].ids.items()}
    ids = np.array([their_id.get(graph.names[node], -1) for node in range(len(graph.names))])
    gc.freeze()  # A collection that walked networkx's graphs would fall on one sample, and be scaled up.
    yield _subgraphs(setup, graph, read[0], ids)
    yield from _build(setup, graph, read[0], ids)
    gc.unfreeze()


def _subgraphs(setup: Setup, graph: KnowledgeGraph, baseline: NetworkxGraph, ids: np.ndarray) -> Row:
    choices = _link(_questions(setup, ["validation"]), graph, _UNCUT, None).for_subgraphs
    linked = [_concepts(choice, ids) for choice in choices]
    found, theirs = find_subgraphs(graph.subgraph_walker, choices, _UNCUT), []

    def retrieve_theirs() -> float:
        theirs.clear()
        return timed(lambda: theirs.extend(map(baseline.subgraph, linked))) / len(linked)

    def retrieve_ours() -> float:
        return timed(lambda: find_subgraphs(graph.subgraph_walker, choices, _UNCUT)) / len(choices)

    times = in_turns(setup, retrieve_ours, retrieve_theirs)
    relations = np.array([RELATIONS.index(name) for name in graph.relations])
    for index, (their_nodes, their_edges) in enumerate(theirs):
        nodes = ids[found.nodes[slice(*found.node_offsets[index : index + 2])]]
        heads, tails, kinds = found.edges[slice(*found.edge_offsets[index : index + 2])].T
        edges = zip(nodes[heads].tolist(), nodes[tails].tolist(), relations[kinds].tolist(), strict=True)
        require_equal((sorted(nodes.tolist()), sorted(edges)), (sorted(their_nodes), sorted(their_edges)), "Subgraphs")
    return faster(f"A subgraph, over dev's {len(choices):,}, uncut", "networkx", times, " ms", 100)


def _build(setup: Setup, graph: KnowledgeGraph, baseline: NetworkxGraph, ids: np.ndarray) -> Iterator[Row]:
    choices = _link(_questions(setup, ["train", "validation", "test"]), graph, _UNCUT, None).for_subgraphs
    draw, peaks = random.Random(0), []

    def build_ours() -> float:
        done = run_python(setup.build("full", 200))
        peaks.append(done.gigabytes)
        return done.seconds

    def retrieve_theirs() -> float:
        sample = [_concepts(choice, ids) for choice in draw.sample(choices, _SAMPLE)]
        return timed(lambda: [baseline.subgraph(it, most_nodes=199) for it in sample]) * len(choices) / _SAMPLE

    against = f"networkx's retrieval alone, scaled from {_SAMPLE:,} of the {len(choices):,}"
    times = in_turns(setup, build_ours, retrieve_theirs)
    _check_built(setup, graph, baseline, ids)
    yield faster("All of `build csqa-inhouse`, 200 nodes", against, times, " s", 12)
    yield Row("Its peak memory", "", spread(peaks, " GB"), "", "", "under 2 GB", max(peaks) < 2)


def _check_built(setup: Setup, graph: KnowledgeGraph, baseline: NetworkxGraph, ids: np.ndarray) -> None:
    """The two sides cut a large subgraph to different nodes, so only uncut ones have the same edges."""
    rows = table_of(DatasetFolder(setup.work / "full").stored("validation")).slice(0, _SAMPLE // 5)
    built = (it for row in rows.to_pylist() for it in zip(row["nodes"], row["edge_heads"], strict=True))
    for (nodes, heads), choice in zip(
        built, _link(questions_of(rows), graph, RetrievalSettings(), None).for_subgraphs, strict=True
    ):
        their_nodes, their_edges = baseline.subgraph(_concepts(choice, ids), most_nodes=199)
        require_equal(len(nodes), len(their_nodes), "The numbers of nodes built")
        if len(nodes) < 199:
            require_equal(len(heads), len(their_edges), "The numbers of edges built")


def opening(setup: Setup) -> Iterator[Row]:
    graph = KnowledgeGraph(setup.work / "graph")
    names = [name.replace(" ", "_") for name in graph.names]
    heads, steps, tails = graph.subgraph_walker.exits(np.arange(len(names)))
    triples = np.stack([steps // 2, heads, tails], 1)[steps % 2 == 0]
    with (setup.work / "tenfold.tsv").open("w", encoding="utf-8") as file:
        for copy in ["", *(f"_copy{number}" for number in range(9))]:
            lines = (f"{graph.relations[r]}\t{names[h]}{copy}\t{names[t]}{copy}\t1\n" for r, h, t in triples.tolist())
            file.writelines(lines)
    compile_graph(setup.work / "tenfold.tsv", setup.work / "tenfold", preset="conceptnet")
    for folder, work in (
        ("graph", "Opening the graph, to its first subgraph"),
        ("tenfold", "The same, at ten times the size"),
    ):
        runs = [run_python(["-c", _OPEN, str(setup.work / folder)]).output.split() for _ in range(setup.repeats)]
        times, deferred = zip(*(map(float, it) for it in runs), strict=True)
        aside = f"after {spread(deferred, ' s')} of numba's deferred imports"
        yield Row(work, "", spread(times, " s"), "", aside, "under 0.5 s", statistics.median(times) < 0.5)


def starting(setup: Setup) -> Iterator[Row]:
    (setup.work / "one.csv").write_text("question,A,B,answer\nWhere do fish live?,desert,river,B\n")
    runs = [run_python(["-c", _HELP, str(setup.work / "one.csv")]) for _ in range(setup.repeats)]
    heavy, times = runs[0].output.strip(), spread([it.seconds for it in runs], " s")
    yield Row(
        "`--help`, then `check`", "", times, "", f"imports {heavy or 'neither'}", "no torch or transformers", not heavy
    )


def build_growth(setup: Setup) -> Iterator[Row]:
    questions = _questions(setup, ["train", "validation", "test"])[:10_000]

    def build(count: int) -> float:
        rows, out = as_rows(questions[:count]), setup.work / "grown"
        return timed(lambda: QuestionsBuilder(train=rows, graph=setup.work / "graph").save(out))

    times = in_turns(setup, lambda: build(len(questions)), lambda: build(len(questions) // 10))
    yield costlier(f"Building {len(questions):,} questions", "A tenth of them", times, " s", 12)


def as_rows(questions: Sequence[Question]) -> list[dict[str, object]]:
    return [{"question": it.question, "choices": list(it.choices), "label": it.label} for it in questions]


def _questions(setup: Setup, splits: Sequence[str]) -> list[Question]:
    dataset = DatasetFolder(setup.work / "small")
    return [it for split in splits for it in questions_of(table_of(dataset.stored(split)))]


def _concepts(choice: LinkedChoice, ids: np.ndarray) -> list[int]:
    return ids[list(dict.fromkeys([*choice.answer, *choice.question]))].tolist()
