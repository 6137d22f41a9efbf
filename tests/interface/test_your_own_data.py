import csv
import json
import re
import shlex
from pathlib import Path

import openpyxl

from support.docs import section
from support.running import QUICK, flags, run_cli

PAGE = section("tutorial.md", "Use your own data")


def test_the_pages_commands_go_from_its_tables_to_answers(backbone, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    quiz, facts = (
        [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines() if "---" not in line]
        for table in re.findall(r"(?:^\|.*\n)+", PAGE, re.MULTILINE)
    )
    workbook = openpyxl.Workbook()
    for row in quiz:
        workbook.active.append(row)
    workbook.save("quiz.xlsx")
    with Path("facts.csv").open("w", newline="") as file:
        csv.writer(file).writerows(facts)

    printed = {}
    for line in re.findall(r"^tellapart (.*)$", PAGE, re.MULTILINE):
        words = shlex.split(line)
        done = run_cli(capsys, *words, *(flags(QUICK | {"backbone": backbone()}) if words[0] == "train" else []))
        assert done.code == 0, done.err
        printed[words[0]] = done.out
    assert [json.loads(line)["label"] for line in printed["check"].splitlines()] == [0, 2, 1, 2]
    assert "no_edges" in printed["evaluate"] and "Linked in the question: Gateway" in printed["ask"]
    assert len(printed["predict"].splitlines()) == 4
