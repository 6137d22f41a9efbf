"""The page on one answer, for `--report` and for the server. A report also has DCRN's Figures 2 and 3."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.topics import DOUBTFUL
from tellapart.inference.evidence import ChoiceView, Triple
from tellapart.inference.results import Result
from tellapart.modeling.names import word_relation
from tellapart.report.fact_map import FactMap, draw
from tellapart.storage.errors import printable
from tellapart.storage.outputs import write_text

ANSWERS_SHOWN = 5  # Of an open question's. The facts of the others are folded away.
_FACTS_DRAWN, _NODES_DRAWN = 12, 6


def write_report(path: Path, graph: KnowledgeGraph, result: Result) -> None:
    """One file, which runs no script and makes no request."""
    views = [(view, _draw_choice(result, at, view)) for at, view in enumerate(result.views())]
    write_text(path, page_templates().get_template("report.html").render(answer_context(graph, result), views=views))


def answer_context(
    graph: KnowledgeGraph, result: Result, earlier: Sequence[Triple] = (), removed: Collection[Triple] = ()
) -> dict[str, Any]:
    """What `answer.html` needs. `earlier` facts keep their places in the list and the drawing, even if `removed`."""
    cited = result.cited(ANSWERS_SHOWN)
    facts = list(dict.fromkeys([*earlier, *cited]))
    drawn = {*list(dict.fromkeys([*cited, *earlier]))[:_FACTS_DRAWN], *removed}
    roles = {it: "removed" if it in removed else cited.get(it, "other") for it in facts if it in drawn}
    return {
        "graph": graph,
        "result": result,
        "pieces": _marked(graph, result),
        "fact_ends": {it[end] for option in result.options for it in option.facts for end in ("head", "tail")},
        "answers_shown": ANSWERS_SHOWN,
        "facts": facts,
        "removed": removed,
        "fact_map": draw(roles, result.topics, result.answer_nodes, {}),
    }


def page_templates(*packages: str) -> Environment:
    """The report's templates, after those of `packages`. Every value is escaped."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(it) for it in (*packages, "tellapart.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    templates.globals["word_relation"] = word_relation
    templates.filters["percent"] = "{:.1%}".format
    return templates


def _marked(graph: KnowledgeGraph, result: Result) -> Iterator[tuple[str, str, bool]]:
    """The question in pieces, each with the topic that it links to, and whether it was not understood."""
    text, done = result.question.question, 0
    (links,) = graph.linker.find([text], DOUBTFUL)
    links += [] if result.question.choices else graph.linker.parts.links(text, links)
    unknown = (re.finditer(rf"(?<!\w){re.escape(it)}(?!\w)", text) for it in result.get("not_understood", ()) if it)
    spans = [(*it.span(), "") for found in unknown for it in found]
    spans += [(it.start, it.end, it.node) for it in links if it.node in result.topics]
    for start, end, node in sorted(spans, key=lambda it: (it[0], -it[1])):  # Of two that overlap, the longer wins.
        if start >= done:
            yield from ((text[done:start], "", False), (text[start:end], node, not node))
            done = end
    yield text[done:], "", False


def _draw_choice(result: Result, at: int, view: ChoiceView) -> FactMap | None:
    """The weighed facts, then those among the linked nodes and the nodes with the most attention."""
    own, worths = result.evidence["concepts"]["choices"][at], result.worths
    chosen = {*own[:2], *result.topics[:2], *list(view.nodes)[:_NODES_DRAWN]}
    facts = [it for it in worths if it in view.facts]
    facts += [it for it in view.facts if not view.nodes or chosen.issuperset(it[::2])]
    facts = list(dict.fromkeys(facts))[:_FACTS_DRAWN]
    roles = {it: "other" if it not in worths else "for" if worths[it] > 0 else "against" for it in facts}
    chosen.update(end for it in facts for end in it[::2])
    return draw(roles, result.topics, own, {name: it for name, it in view.nodes.items() if name in chosen})
