"""Flags that several commands take, and the objects that they fill."""

import argparse
import re
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from tellapart.storage.errors import InputError
from tellapart.storage.tables.reader import GRAPH_ROLES, TableOptions


def add_graph_argument(parser: argparse.ArgumentParser, *more_roles: str) -> None:
    parser.add_argument("graph", metavar="GRAPH", help="a graph or model folder, a file of triples, or tables")
    add_table_flags(parser, *GRAPH_ROLES, *more_roles)


def add_link_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--link-encoder", nargs="?", const=True, metavar="MODEL", help="also link by meaning (alone: all-MiniLM-L6-v2)"
    )
    parser.add_argument("--never-link", metavar="FILE", help="words and phrases that must not link, one a line")


def add_wordings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--wordings", metavar="FILE", help="your own words for relations: `relation` and `wording`")


def add_json(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument("--json", dest="as_json", action="store_true", default=False, help=f"print {what}")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_table_flags(parser: argparse.ArgumentParser, *roles: str) -> None:
    """The flags that can act on tables whose columns play these roles. The command gets them as `options`."""
    parser.set_defaults(roles=(roles := tuple(dict.fromkeys(roles))))
    group = parser.add_argument_group("reading tables", "Needed only where the file leaves it open.")
    if roles:
        group.add_argument(
            "--columns",
            action="append",
            metavar="ROLE=COLUMN,...",
            help=f"columns by name or by number from 1; join several with +. Roles: {', '.join(roles)}",
        )
    group.add_argument("--separator", metavar="CHARACTER", help="what separates cells, such as ';' or tab")
    group.add_argument("--encoding", metavar="NAME", help="the text's encoding, such as utf-8 or cp1252")
    group.add_argument("--header-row", type=int, metavar="N", help="the header's row number, or 0 if there is none")
    group.add_argument("--sheet", metavar="NAME", help="the workbook's sheet, or the JSON key, that holds the rows")
    group.add_argument("--literal-quotes", action="store_true", help="quotes are text and do not enclose cells")
    if "head" in roles:
        group.add_argument("--records", action="store_true", help="each row is a thing, and not a triple")
        group.add_argument("--schema", metavar="FILE", help="a corrected copy of a graph folder's schema.json")
    if "question" in roles:
        group.add_argument("--choice-separator", metavar="TEXT", help="what divides choices or answers in one cell")
    if "choices" in roles:
        group.add_argument(
            "--answer-format",
            choices=("letter", "text", "from-0", "from-1", "extra"),
            help="an answer is a choice's letter, its text, its number counted from 0 or 1, or a further choice",
        )
        group.add_argument("--shuffle-seed", type=int, metavar="0", help="orders choices if the right one stands apart")


def take_fields(flags: dict[str, Any], dataclass: type) -> dict[str, Any]:
    """Remove and return the flags that are fields of `dataclass`."""
    return {field.name: flags.pop(field.name) for field in fields(dataclass) if field.name in flags}


def take_table_options(flags: dict[str, Any]) -> TableOptions:
    given = take_fields(flags, TableOptions)
    given |= {name: "\t" for name in ("separator", "choice_separator") if given.get(name) == "tab"}
    given["columns"] = _columns(given.get("columns", ()), flags.pop("roles"))
    return TableOptions(**given)


def _columns(values: Sequence[str], roles: Sequence[str]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for value in values:
        # Only a comma before the next ROLE= divides, so that choices=A,B,C stays whole.
        for pair in re.split(r",(?=\s*\w+\s*=)", value):
            role, equals, column = (part.strip() for part in pair.partition("="))
            if not equals or role not in roles:
                raise InputError(f'--columns "{pair}" is not ROLE=COLUMN. The roles are {", ".join(roles)}.')
            if role in columns and role not in ("choices", "incorrect"):
                raise InputError(f"--columns gives {role} twice. Give it once.")
            columns[role] = f"{columns[role]}+{column}" if role in columns else column
    return columns
