"""How well names link, on the Human Disease Ontology.

python benchmarks/linking_quality.py synonyms diseases.obo.gz --work runs/linking
python benchmarks/linking_quality.py questions diseases.obo.gz --work runs/linking --medqa dev.jsonl.gz
"""

import argparse
import csv
import gzip
import random
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import networkx as nx

from tellapart import KnowledgeGraph, Link, compile_graph
from tellapart.data_builders.questions.reader import read_questions
from tellapart.storage.manifests import Linking

_SAMPLE = 200
_SEEN = 96  # These first questions of the random order also served to choose a threshold.
_LABELS = Path(__file__).with_name("linking_labels.csv")


class Place(NamedTuple):
    question: int  # Counted from 0.
    part: int  # 0 is the question itself, and the choices follow.


class Term(NamedTuple):
    id: str
    name: str
    synonyms: list[str]
    parents: list[str]


def read_terms(path: Path) -> list[Term]:
    terms = []
    for stanza in gzip.decompress(path.read_bytes()).decode().split("\n\n"):
        if stanza.startswith("[Term]") and "\nis_obsolete: true" not in stanza:
            (identifier,), (name,) = (re.findall(rf"^{tag}: (.+)", stanza, re.M) for tag in ("id", "name"))
            synonyms, parents = re.findall(r'^synonym: "(.+)" EXACT', stanza, re.M), re.findall(r"is_a: (\S+)", stanza)
            terms.append(Term(identifier, name, synonyms, parents))
    return terms


def without_synonyms(terms: Sequence[Term], work: Path) -> KnowledgeGraph:
    source = nx.MultiDiGraph()
    source.add_nodes_from((it.id, {"name": it.name}) for it in terms)
    source.add_edges_from((it.id, parent, "is a") for it in terms for parent in it.parents if parent in source)
    return compile_graph(source, work / "names-only", link_encoder=True)


def linkers(graph: KnowledgeGraph) -> dict[str, KnowledgeGraph]:
    """One graph under each linker. The first is that of version 0.1, which stored graphs keep."""
    return {"scored": graph._under(Linking(version=2)), "--link-encoder": graph}


def synonyms(terms: Sequence[Term], work: Path) -> None:
    """Each synonym is a text. The settings were chosen on the diseases with an even id."""
    wanted = [(text, term) for term in terms for text in term.synonyms]
    print("| Linker | Diseases | Synonyms | Own disease first | Linked | Surest half of first links | of all links |")
    print("|---|---|---|---|---|---|---|")
    for name, graph in linkers(without_synonyms(terms, work)).items():
        found = list(zip(graph.linker.find([text for text, _ in wanted]), (term for _, term in wanted), strict=True))
        for part, own in (("all", found), ("odd ids", [it for it in found if int(it[1].id[-1]) % 2])):
            first = [(links[0], term) for links, term in own if links]
            every = [(link, term) for links, term in own for link in links]
            shares = [sum(link.node == term.name for link, term in first) / len(own), len(first) / len(own)]
            shares += [_surest_half(first), _surest_half(every)]
            print(f"| {name} | {part} | {len(own):,} | " + " | ".join(f"{it:.1%}" for it in shares) + " |")


def _surest_half(links: Sequence[tuple[Link, Term]]) -> float:
    shuffled = random.Random(0).sample(links, len(links))  # So that ties fall at random.
    surest = sorted(shuffled, key=lambda it: -it[0].score)[: len(links) // 2]
    return sum(link.node == term.name for link, term in surest) / len(surest)


def questions(ontology: Path, work: Path, source: Path) -> None:
    """Judge every link in questions drawn at random, so that all the linkers are scored on the same texts.

    A link is a node in a question or in a choice, however often it stands there. The settings were chosen on the first
    400 questions, which are left out. Links that have no label are listed in place of the scores.
    """
    terms, rows = read_terms(ontology), list(enumerate(read_questions(source, None)))[400:]
    graphs = linkers(compile_graph(ontology, work / "with-synonyms", link_encoder=True))
    graphs["--link-encoder, names only"] = without_synonyms(terms, work)
    id_of, texts = {it.name: it.id for it in terms}, dict[Place, str]()
    found = {name: dict[tuple[Place, str], Link]() for name in graphs}
    for number, question in random.Random(0).sample(rows, len(rows))[_SEEN:]:
        own = {Place(number, part): text for part, text in enumerate([question.question, *question.choices])}
        texts |= own
        for name, graph in graphs.items():
            for place, links in zip(own, graph.linker.find(list(own.values())), strict=True):
                found[name] |= {(place, id_of[link.node]): link for link in reversed(links)}
        if len(found["--link-encoder"]) >= _SAMPLE:
            break
    labels = read_labels()
    if unlabelled := {key: link for own in found.values() for key, link in own.items() if key not in labels}:
        table = csv.writer(sys.stdout, lineterminator="\n")
        for (place, term), link in sorted(unlabelled.items()):
            around = " ".join(texts[place][max(link.start - 30, 0) : link.end + 25].split())
            table.writerow([*place, term, link.node, link.span, around])
        raise SystemExit(f"Add these {len(unlabelled)} links to {_LABELS}, with 1 for a right one and 0 otherwise.")
    print(f"{len({place.question for place in texts})} questions.")
    print("| Linker | Links | Right | Share right | Links by meaning | Right |\n|---|---|---|---|---|---|")
    for name, own_links in found.items():
        right = sum(labels[key] for key in own_links)
        meant = [labels[key] for key, link in own_links.items() if link.match == "meaning"]
        print(f"| {name} | {len(own_links)} | {right} | {right / len(own_links):.1%} | {len(meant)} | {sum(meant)} |")


def read_labels() -> dict[tuple[Place, str], bool]:
    """They are model-labelled. A link is right if its words, where they stand, name that disease or a kind of it."""
    with _LABELS.open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file)
        return {(Place(int(it["question"]), int(it["part"])), it["term"]): it["right"] == "1" for it in rows}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=("synonyms", "questions"))
    parser.add_argument("ontology", type=Path, help="the ontology's NCI Thesaurus subset, as gzipped OBO")
    parser.add_argument("--work", type=Path, required=True, help="where the graphs go")
    parser.add_argument("--medqa", type=Path, help="MedQA's dev questions, for `questions`")
    args = parser.parse_args()
    if args.measure == "synonyms":
        synonyms(read_terms(args.ontology), args.work)
    elif args.medqa:
        questions(args.ontology, args.work, args.medqa)
    else:
        parser.error("`questions` needs --medqa.")
