"""The page's HTML. Users' text reaches the browser only through these templates, and never as Markdown."""

import shlex
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from tellapart.modeling.names import word_relation
from tellapart.report.page import page_templates

ICON = Path(__file__).parent / "templates" / "icon.svg"

_TEMPLATES = page_templates("tellapart.server")
_TEMPLATES.filters["quoted"] = shlex.quote
_TEMPLATES.filters |= {"number": "{:,}".format, "word_relation": word_relation}
_TEMPLATES.filters["counted"] = lambda count, noun: f"{count:,} {noun}{'s' * (count != 1)}"
_TEMPLATES.globals["link"] = lambda **address: "#" + urlencode({key: it for key, it in address.items() if it})
# Gradio's HTML component is a template in its turn, in which these have meanings.
_AS_TEXT = {ord(mark): f"&#{ord(mark)};" for mark in "{}$`@\\"}


def render(template: str, **context: Any) -> str:
    return _TEMPLATES.get_template(template).render(context)


def fragment(template: str, **context: Any) -> str:
    return render(template, **context).translate(_AS_TEXT)


def message(text: str, is_work: bool = False) -> str:
    """A plain message, or what the server is doing."""
    return fragment("message.html", text=text, is_work=is_work)
