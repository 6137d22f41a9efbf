"""How often the right choice's three passages hold the fact that an OpenBookQA question was written from."""

import argparse
from pathlib import Path

from tellapart import KnowledgeGraph
from tellapart.data_builders.questions.benchmarks import read_benchmark
from tellapart.graphs.searching.passages import Passages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", help="a graph made with --link-encoder and --corpus openbook.txt")
    parser.add_argument("obqa", type=Path, help="the folder of OpenBookQA's files named *_complete.jsonl")
    args = parser.parse_args()
    graph, questions = KnowledgeGraph(args.graph), read_benchmark("obqa", args.obqa)["validation"]
    if not graph.meaning:
        parser.error(f"{args.graph} was made without --link-encoder")
    texts, choices = [it.question for it in questions], [it.choices for it in questions]
    by_words, asked = Passages(graph.folder, by_meaning=False), graph.meaning.of_questions(texts, choices)
    searches = {
        "One BM25 search for all choices": [[by_words.search(it.question, it.choices, 3)] * 4 for it in questions],
        "BM25 for each choice": by_words.for_each_choice(texts, choices, None, 3),
        "Words and meaning for each choice": graph.passages.for_each_choice(texts, choices, asked, 3),
    }
    for name, found in searches.items():
        hits = [it.annotations["fact1"] in own[it.label] for it, own in zip(questions, found, strict=True)]
        print(f"{name}: {sum(hits) / len(hits):.1%} of {len(hits)}")


if __name__ == "__main__":
    main()
