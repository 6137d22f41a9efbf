"""Store graphs, datasets and a model of each kind with the installed release, and record what they give.

    python tests/released/record.py COMMIT

Run it with the code of that commit. Each model learns a planted rule from random weights, and the data is invented.
"""

import contextlib
import json
import random
import shutil
import sys
import tarfile
import tempfile
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.backbones import make_backbone  # noqa: E402
from support.observing import printed_by  # noqa: E402
from support.planted import OBSERVATIONS  # noqa: E402

RELATIONS = ["owns", "audits", "funds", "tests"]
SIZES = {"train": 192, "validation": 8, "test": 24}
NAMES = ["".join(letters) for letters in product("bdgkmpv", "aeiou", "bdgkmpv", "aeiou", "xz")]
RATES = "--batch_size 8 --learning_rate 3e-3 --new_layers_learning_rate 1e-2 --weight_decay 0 --bf16 false"
TRAINED = f"--backbone bert --freeze_embeddings false --eval_strategy no {RATES}"
CHOOSING = f"{TRAINED} --hidden_size 16 --similarity_weight 0 --max_steps 100"
SPLITS = " ".join(f"--{split} {{0}}-{split}.jsonl" for split in SIZES)
COMMANDS = [
    "graph owners.csv --dictionary glossary.csv --link-encoder bert --out graph",
    f"build {SPLITS.format('owners')} --graph graph --out owners",
    f"build {SPLITS.format('marked')} --graph marked.csv --out marked",
    f"train dcrn-small --dataset owners {CHOOSING} --out dcrn",
    f"train reader-small --dataset owners {CHOOSING} --out reader",
    f"train text-small --dataset marked {CHOOSING} --out text",
    f"train recognizer-small --dataset marked {TRAINED} --max_steps 80 --out recognizer",
    f"train generator-small --dataset marked {TRAINED} --backbone t5 --learning_rate 1e-2 --max_steps 300 "
    "--verdict false --freeze_layers 0 --max_new_tokens 8 --out generator",
    f"train cpace-small --dataset marked {CHOOSING} --generator.backbone t5 --generator.freeze_layers 0 --out cpace",
    f"learn graph --questions open-train.jsonl --backbone bert {RATES} --hidden_size 16 --freeze_layers 0 "
    "--max_train_questions 640 --max_validation_questions 8 --num_train_epochs 3 --out paths",
]
KEPT = [command.split()[-1] for command in COMMANDS]
KEPT += ["owners.csv", "owners-test.jsonl", "marked-test.jsonl", "open-test.jsonl"]


def owners_question(names, chance, facts):
    """Four teams each have one edge to a service. The answer is the team whose relation is `owns`."""
    service, teams, relations = next(names), [next(names) for _ in RELATIONS], chance.sample(RELATIONS, 4)
    facts += [(team, relation, service) for team, relation in zip(teams, relations, strict=True)]
    row = {"question": f"Who is responsible for {service}?", "choices": teams, "label": relations.index("owns")}
    return row | {"question_concept": service}


def marked_question(names, chance, facts):
    """A prefix marks the concept and the answer. The explanation is the relation of the one fact between them."""
    words, choices = [next(names) for _ in range(6)], [next(names) for _ in range(4)]
    place, label, relation = chance.randrange(6), chance.randrange(4), chance.choice(RELATIONS)
    words[place], choices[label] = f"team{words[place]}", f"team{choices[label]}"
    facts.append((choices[label], relation, words[place]))
    row = {"question": " ".join(words), "choices": choices, "label": label}
    return row | {"question_concept": words[place], "reference_explanation": relation}


def write_rows(name, rows):
    Path(f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def write_world(name, question):
    chance, facts = random.Random(0), [("head", "relation", "tail")]
    names = iter(chance.sample(NAMES, len(NAMES)))  # Never repeated, so that a name says nothing about its role.
    splits = {split: [question(names, chance, facts) for _ in range(size)] for split, size in SIZES.items()}
    for split, rows in splits.items():
        write_rows(f"{name}-{split}", rows)
    Path(f"{name}.csv").write_text("".join(",".join(fact) + "\n" for fact in facts))
    return splits


def write_inputs():
    write_world("marked", marked_question)
    for split, rows in write_world("owners", owners_question).items():
        opened = [{"question": row["question"], "answers": [row["choices"][row["label"]]]} for row in rows]
        write_rows(f"open-{split}", opened)
    with Path("owners.csv").open("a") as facts:
        facts.write("northern harbour freight ledger,is a,ledger\n")
    Path("glossary.csv").write_text("term,definition\nledger,a book of accounts\n")
    for family in ("bert", "t5"):
        make_backbone(family, family)


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(commit):
    here = Path(__file__).resolve().parent
    with tempfile.TemporaryDirectory() as work, contextlib.chdir(work):
        write_inputs()
        for command in COMMANDS:
            printed_by(*command.split())
        for checkpoints in list(Path().glob("*/checkpoints")):
            shutil.rmtree(checkpoints)
        with tarfile.open(here / f"{commit}.tar.xz", "w:xz", preset=9) as archive:
            for name in KEPT:
                archive.add(name, filter=without_owner)
        recorded = {name: observe() for name, observe in OBSERVATIONS.items()}
    lines = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in recorded.items()]
    (here / f"{commit}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(sys.argv[1])
