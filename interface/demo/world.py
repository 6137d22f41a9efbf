"""An invented company, in which only the graph can tell the choices apart.

Each service has one edge to each of four teams and four suppliers, and each edge is of another relation. No name
occurs in two splits, so a model is scored on entities that it never saw.
"""

import json
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tellapart.storage.outputs import write_text
from tellapart.storage.tables.spreadsheets import write_csv

Fact = tuple[str, str, str]
Wordings = Mapping[str, Sequence[str]]

# A relation, and ways of asking about it; only the first uses its words.
TEAMS: Wordings = {
    "owns": ("Which team owns {}?", "Who is responsible for {}?", "Which team does {} belong to?"),
    "audits": ("Which team audits {}?", "Who checks {} for compliance?", "Which team inspects {}?"),
    "funds": ("Which team funds {}?", "Who pays for {}?", "Whose budget covers {}?"),
    "tests": ("Which team tests {}?", "Who looks for bugs in {}?", "Who does quality assurance for {}?"),
}
SUPPLIERS: Wordings = {
    "hosts": ("Which supplier hosts {}?", "Whose servers does {} run on?"),
    "insures": ("Which supplier insures {}?", "Who covers the losses if {} fails?"),
    "translates": ("Which supplier translates {}?", "Who puts {} into other languages?"),
    "advertises": ("Which supplier advertises {}?", "Who does the marketing for {}?"),
}
# Other words for each relation, in the form that follows "does not".
_OTHER_VERBS = {
    "owns": "take responsibility for",
    "audits": "inspect",
    "funds": "pay for",
    "tests": "look for bugs in",
    "hosts": "run the servers of",
    "insures": "cover the losses of",
    "translates": "localize",
    "advertises": "do the marketing for",
}
# By whether the service is what is asked for, and whether the question has "not".
_FORMS = {
    (False, False): ("Who {verbs} {x}?", "What {verbs} {x}?", "Which of these is something that {verbs} {x}?"),
    (True, False): (
        "Which service does {x} {verb}?",
        "What does {x} {verb}?",
        "What does {x} {other}?",
        "What is {verbed} by {x}?",
        "Which of these is something that {x} {verbs}?",
    ),
    (False, True): (
        "Which {kind} does not {verb} {x}?",
        "Who doesn't {verb} {x}?",
        "Who does not {other} {x}?",
        "Which of these is not something that {verbs} {x}?",
    ),
    (True, True): (
        "Which service does {x} not {verb}?",
        "What doesn't {x} {other}?",
        "What is not {verbed} by {x}?",
    ),
}
_SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
_ENDINGS = ("x", "n", "r", "l", "th", "sk")
_SERVICES_PER_PARTNER = 5
# A question with "not" teaches the opposite of one without. With as many of each, a model stays at chance.
_SHARE_WITH_NOT = 1 / 3


@dataclass
class World:
    triples: list[Fact] = field(default_factory=list)
    definitions: dict[str, str] = field(default_factory=dict)
    questions: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    def write(self, folder: Path) -> None:
        """`facts.csv`, `glossary.csv`, and a JSONL file for each split."""
        folder.mkdir(parents=True, exist_ok=True)
        write_csv(folder / "facts.csv", [("head", "relation", "tail"), *self.triples])
        write_csv(folder / "glossary.csv", [("term", "definition"), *self.definitions.items()])
        for split, questions in self.questions.items():
            write_text(folder / f"{split}.jsonl", "".join(json.dumps(row) + "\n" for row in questions))


def invent_world(
    sizes: Mapping[str, int], families: Sequence[Wordings] = (TEAMS, SUPPLIERS), seed: int = 0, varied: bool = False
) -> World:
    """`sizes` gives each split's number of questions.

    `varied` follows each of them with another on the same fact, in either direction, and some with a "not" as well.
    """
    world, chance, variety = World(), random.Random(seed), random.Random(seed)
    names = _names(chance)
    for split, size in sizes.items():
        services = [next(names) for _ in range(-(-size // sum(map(len, families))))]
        questions, start = [], len(world.triples)
        for family in families:
            pool = [next(names) for _ in range(len(family) * max(len(services) // _SERVICES_PER_PARTNER, 1))]
            world.definitions |= dict.fromkeys(pool, "a team" if family is TEAMS else "a supplier")
            for service in services:
                partners = dict(zip(family, chance.sample(pool, len(family)), strict=True))
                world.triples += [(partner, relation, service) for relation, partner in partners.items()]
                questions += [_question(service, relation, family, partners, chance) for relation in family]
        chosen, facts = [], world.triples[start:]
        for question, fact in chance.sample(list(zip(questions, facts, strict=True)), size):
            chosen.append(question)
            if varied:
                chosen.append(_varied_question(fact, facts, variety.random() < 0.75, False, variety))
            if varied and variety.random() < _SHARE_WITH_NOT:
                chosen.append(_varied_question(fact, facts, variety.random() < 0.4, True, variety))
        world.questions[split] = [{"id": f"{split}-{number}", **row} for number, row in enumerate(chosen, 1)]
    return world


def _question(
    service: str, relation: str, family: Wordings, partners: Mapping[str, str], chance: random.Random
) -> dict[str, Any]:
    choices = chance.sample(list(partners.values()), len(partners))
    return {
        "question": chance.choice(family[relation]).format(service),
        "choices": choices,
        "label": choices.index(partners[relation]),
        "question_concept": service,
        "reference_explanation": f"{partners[relation]} {relation} {service}. The others do not.",
    }


def _varied_question(
    fact: Fact, facts: Sequence[Fact], asks_service: bool, denied: bool, chance: random.Random
) -> dict[str, Any]:
    """With "not", all choices but the answer have the relation. Where only one name has it, there are two choices."""
    relation, (known, asked) = fact[1], (0, 2) if asks_service else (2, 0)
    alike = [it for it in facts if (it[1] in TEAMS) == (relation in TEAMS)]
    holding = [it[asked] for it in alike if it[known] == fact[known] and it[1] == relation]
    near = [it[asked] for it in alike if it[known] == fact[known] and it[1] != relation]
    # Two of the names are drawn from anywhere, so that the model also meets choices with no fact on the topic.
    others = [it for it in dict.fromkeys(near + [it[asked] for it in chance.sample(alike, 2)]) if it not in holding]
    if not others:  # The partner may have this relation to every service of a small split.
        return _varied_question(fact, facts, False, denied, chance)
    chance.shuffle(others)
    answer, wrong = (others[0], holding[:3]) if denied else (fact[asked], others[:3])
    choices, verb = chance.sample([answer, *wrong], 1 + len(wrong)), relation.removesuffix("s")
    question = chance.choice(_FORMS[asks_service, denied]).format(
        x=fact[known],
        kind="team" if relation in TEAMS else "supplier",
        verb=verb,
        verbs=relation,
        verbed=f"{verb.removesuffix('e')}ed",
        other=_OTHER_VERBS[relation],
    )
    ending = f"{answer} is the exception" if denied else "The others do not"
    return {
        "question": question,
        "choices": choices,
        "label": choices.index(answer),
        "question_concept": fact[known],
        "reference_explanation": f"{' '.join(fact)}. {ending}.",
    }


def _names(chance: random.Random) -> Iterator[str]:
    used = set()
    while True:
        name = ("".join(chance.choices(_SYLLABLES, k=2)) + chance.choice(_ENDINGS)).capitalize()
        if name not in used:
            used.add(name)
            yield name
