"""Open questions on MetaQA: accuracy with and without labels, declining, controls, speed and a new fact.

METAQA is a folder with kb.txt and 1hop_dev.txt to 3hop_dev.txt, gzipped or not. Each hop's dev questions are shuffled
with seed 0. The first 1,000 are scored, the next 100 are the labelled ones, and settings were chosen on the rest.
A model that OUT already holds is not trained again. Put any other flags last: they go to `learn`.
"""

import argparse
import random
import statistics
from pathlib import Path
from typing import Any

from learn_and_ask import accuracy, learn, speed
from measuring import keep_to_one_core, machine
from metaqa import Asked, read_facts, read_questions, write_rows

# Model-written. The graph has none of these relations.
MISSING = (
    *("what is the official website of {}", "who owns the rights to {}", "which company financed {}"),
    *("what prizes has {} been nominated for", "how many copies did {} sell", "in which city is {} set"),
    *("who was the photographer for {}", "what is the slogan of {}", "who reviewed {}", "what inspired {}"),
    *("what is the age limit for {}", "which festival showed {}", "who translated {}", "what did {} cost to make"),
    *("who are the parents of the person who wrote {}", "where does the writer of {} live"),
    *("who was the sound engineer on {}", "which channel broadcast {}", "what is the nickname of {}", "who banned {}"),
)
PARTS = ("accuracy", "declining", "controls", "speed", "labelled")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("metaqa", type=Path, metavar="METAQA")
    parser.add_argument("--out", type=Path, default=Path("runs/open-questions"))
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args, flags = parser.parse_known_args()
    keep_to_one_core()
    print(machine())
    args.out.mkdir(parents=True, exist_ok=True)
    facts = read_facts(args.metaqa)
    dev = {hops: read_questions(args.metaqa, hops) for hops in (1, 2, 3)}
    scored = {hops: questions[:1000] for hops, questions in dev.items()}
    graph = write_rows(
        args.out / "facts.jsonl", [dict(zip(("head", "relation", "tail"), it, strict=True)) for it in facts]
    )
    model = learn(graph, args.out / "no-labels", *flags) if set(args.only) != {"labelled"} else args.out
    if "accuracy" in args.only:
        by_hops(model, scored)
    if "declining" in args.only:
        declining(model, scored, facts, args.out)
    if "controls" in args.only:
        controls(model, args.out)
    if "speed" in args.only:
        speed(model, [it.row()["question"] for it in scored[3]])
    if "labelled" in args.only:
        labels = write_rows(args.out / "labels.jsonl", [it.row() for own in dev.values() for it in own[1000:1100]])
        by_hops(model := learn(graph, args.out / "labelled", "--questions", str(labels), *flags), scored)
        declining(model, scored, facts, args.out)


def by_hops(model: Path, scored: dict[int, list[Asked]]) -> None:
    for hops, questions in scored.items():
        accuracy(model, [it.row() for it in questions], f"{hops} hops", hops)


def declining(model: Path, scored: dict[int, list[Asked]], facts: list[Any], out: Path) -> None:
    from tellapart import compile_graph, predict

    chance, names = random.Random(0), {name for head, _, tail in facts for name in (head, tail)}
    questions = [it for own in scored.values() for it in own[:100]]
    topics = [it.topic.split() for own in scored.values() for it in own if " " in it.topic]

    def unknown() -> str:
        """The start of one name and the end of another, which is harder to decline than an invented word."""
        name = " ".join(chance.choice(topics)[:-1] + chance.choice(topics)[-1:])
        return unknown() if name in names else name

    asked = {(it.topic, answer) for it in scored[1][:300] for answer in it.answers}
    kept = [it for it in facts if (it[0], it[2]) not in asked and (it[2], it[0]) not in asked]
    left = {name for head, _, tail in kept for name in (head, tail)}
    sets = {
        "an unknown topic": ([it._replace(topic=unknown()) for it in questions], None),
        "a relation that the graph lacks": (
            [Asked(it, q.topic, []) for it in MISSING for q in chance.sample(scored[3], 15)],
            None,
        ),
        "a topic whose facts of that relation were removed": (
            [it for it in scored[1][:300] if it.topic in left],
            compile_graph(kept, out / "fewer-facts"),
        ),
    }
    for title, (own, graph) in sets.items():
        answers = predict(model, [it.row() for it in own], open=True, graph=graph)
        share = statistics.fmean(it["answer"] is None for it in answers)
        print(f"{model.name} declines {share:.1%} of {len(own)} questions with {title}", flush=True)


def controls(model: Path, out: Path) -> None:
    """On new quiz questions about topics that training left alone."""
    from tellapart import QuestionsBuilder, RetrievalSettings, evaluate
    from tellapart.data_builders.paths.sampling import held_out_topics
    from tellapart.data_builders.quiz.quizzing import QuizWriter
    from tellapart.graphs.opening import open_graph

    graph = open_graph(model)
    rows = QuizWriter(graph, {}, 1, held_out_topics(graph.walker)).questions(500)
    splits = {"validation": rows, "test": [row for row in rows if row["kind"] == "not"]}
    dataset = QuestionsBuilder(**splits, graph=graph, settings=RetrievalSettings(max_nodes=8)).save(out / "quiz")
    report, denials = evaluate(model, dataset, controls=True), evaluate(model, dataset, "test")
    print(f"{report['n']} quiz questions: {report['accuracy']:.1%}; controls {report['controls']}")
    print(f'{denials["n"]} of them with "not": {denials["accuracy"]:.1%}', flush=True)


if __name__ == "__main__":
    main()
