"""The examples in the docs, as text."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


def section(page, title):
    """The text of a page from a second-level heading to the next."""
    return re.search(rf"^## {title}\n(.*?)(?=^## |\Z)", (ROOT / "docs" / page).read_text("utf-8"), re.M | re.S)[1]


def blocks(text, *languages):
    return [it.content for it in MarkdownIt().parse(text) if it.type == "fence" and it.info in languages]
