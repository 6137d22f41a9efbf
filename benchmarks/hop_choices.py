"""Make four-choice questions from MetaQA's two- and three-hop dev questions, for `tellapart build`.

METAQA is a folder with kb.txt, 2hop_dev.txt and 3hop_dev.txt, gzipped or not. All four choices are of one kind, such
as people or years, and the shortest path from the topic to each has as many edges as the question has hops. Each wrong
choice is the right answer to another question of MetaQA's sort about the same topic, so only the relations on its path
tell it apart. A question that has no three such choices is passed over. No topic is in two splits.

It also scores a rule that learns nothing, and matches the question's words with the relations on each choice's path.
"""

import argparse
import random
import re
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

from metaqa import Asked, read_facts, read_questions, write_rows

SIZES = {"train": 2000, "validation": 300, "test": 1000}
PEOPLE = ("directed_by", "starred_actors", "written_by")
ASKED_FOR = (*PEOPLE, "has_genre", "in_language", "release_year")

Step = tuple[str, bool]  # A relation, and whether it is followed from a film.
Steps = tuple[Step, ...]


class Films:
    def __init__(self, facts: list[tuple[str, ...]]) -> None:
        self._ends: dict[tuple[str, Step], set[str]] = defaultdict(set)
        self._neighbours: dict[str, set[str]] = defaultdict(set)
        for head, relation, tail in facts:
            for start, step, end in ((head, (relation, True), tail), (tail, (relation, False), head)):
                self._ends[start, step].add(end)
                self._neighbours[start].add(end)

    def follow(self, topic: str, steps: Steps) -> set[str]:
        nodes = {topic}
        for step in steps:
            nodes = {end for node in nodes for end in self._ends.get((node, step), ())} - {topic}
        return nodes

    def is_nearer(self, topic: str, node: str, hops: int) -> bool:
        around = self._neighbours[topic]
        return node in around or (hops == 3 and not around.isdisjoint(self._neighbours[node]))


def asked_paths(hops: int) -> list[Steps]:
    shared = [((person, True), (person, False)) for person in PEOPLE]
    if hops == 3:
        return [(*start, (last, True)) for start in shared for last in ASKED_FOR]
    return shared + [((person, False), (last, True)) for person in PEOPLE for last in ASKED_FOR]


def kind_of(steps: Steps) -> str:
    relation, from_film = steps[-1]
    return "film" if not from_film else "person" if relation in PEOPLE else relation


def with_choices(asked: Asked, hops: int, films: Films, chance: random.Random) -> dict[str, Any] | None:
    answers, ends = set(asked.answers), {steps: films.follow(asked.topic, steps) for steps in asked_paths(hops)}
    own = max(ends, key=lambda steps: len(ends[steps] & answers) / len(ends[steps] | answers))

    def far(nodes: set[str]) -> list[str]:
        return sorted(it for it in nodes if not films.is_nearer(asked.topic, it, hops))

    right, wrong = far(ends[own] & answers), list[str]()
    rivals = [far(nodes - answers - ends[own]) for steps, nodes in ends.items() if kind_of(steps) == kind_of(own)]
    # A path is drawn first, or most wrong choices would lie on the paths that reach the most nodes.
    while len(wrong) < 3 and (
        rivals := [left for nodes in rivals if (left := [it for it in nodes if it not in wrong])]
    ):
        wrong.append(chance.choice(chance.choice(rivals)))
    if not right or len(wrong) < 3:
        return None
    answer = chance.choice(right)
    return {"question": asked.row()["question"], "choices": chance.sample([answer, *wrong], 4), "answer_text": answer}


def split_by_topic(questions: list[Asked], hops: int, films: Films) -> dict[str, list[dict[str, Any]]]:
    chance, splits = random.Random(0), {name: list[dict[str, Any]]() for name in SIZES}
    split_of: dict[str, str] = {}
    for asked in questions:
        name = split_of.setdefault(asked.topic, chance.choices(list(SIZES), list(SIZES.values()))[0])
        if len(splits[name]) < SIZES[name] and (row := with_choices(asked, hops, films, chance)):
            row["answer"] = "ABCD"[row["choices"].index(row.pop("answer_text"))]
            splits[name].append(row)
    return splits


def stems(text: str) -> set[str]:
    return {word[:4] for word in re.findall("[a-z]{4,}", text.lower())}


def word_matching(row: dict[str, Any], asked: Asked, hops: int, films: Films) -> float:
    """The chance of being right by picking the choice whose path has the most relations that the question names."""
    named = {relation for relation in ASKED_FOR if stems(relation) & stems(asked.form)}
    paths = [(films.follow(asked.topic, steps), {relation for relation, _ in steps}) for steps in asked_paths(hops)]
    scores = [max(len(relations & named) for ends, relations in paths if it in ends) for it in row["choices"]]
    return (scores["ABCD".index(row["answer"])] == max(scores)) / scores.count(max(scores))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("metaqa", type=Path, metavar="METAQA")
    parser.add_argument("out", type=Path, metavar="OUT")
    args = parser.parse_args()
    facts = read_facts(args.metaqa)
    films = Films(facts)
    args.out.mkdir(parents=True, exist_ok=True)
    write_rows(args.out / "facts.jsonl", [dict(zip(("head", "relation", "tail"), it, strict=True)) for it in facts])
    for hops in (2, 3):
        questions = read_questions(args.metaqa, hops)
        asked = {it.row()["question"]: it for it in questions}
        for name, rows in split_by_topic(questions, hops, films).items():
            path = write_rows(args.out / f"{hops}hop-{name}.jsonl", rows)
            matched = fmean(word_matching(row, asked[row["question"]], hops, films) for row in rows)
            print(f"{path}: {len(rows):,} questions, of which matching words answers {matched:.1%}")


if __name__ == "__main__":
    main()
