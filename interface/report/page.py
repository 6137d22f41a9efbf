"""One self-contained HTML page on one answer: DCRN's Figures 2 and 3, the facts, and CPACE's explanation."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from tellapart.data_builders.row_schema import Row
from tellapart.inference.model_folder import LoadedModel
from tellapart.modeling.graph_batch import BRIDGE_NODE
from tellapart.modeling.names import word_relation
from tellapart.report.captions import HINTS, doubt_lines, key_note, other_notes
from tellapart.report.drawing import Drawing, Edge, Node, draw
from tellapart.report.fact_map import map_answer
from tellapart.storage.outputs import write_text
from tellapart.storage.printable import printable


@dataclass(frozen=True)
class _ChoiceView:
    text: str
    probability: float
    tokens: list[tuple[str, float]]  # Each with its share of the greatest attention.
    nodes: list[Node]
    drawing: Drawing


def write_report(path: Path, loaded: LoadedModel, row: Row, answered: Mapping[str, Any]) -> None:
    model, processor = loaded
    inputs, evidence = processor([row]).to(model.device), answered["evidence"]
    with torch.no_grad():
        output = model(**inputs)
    weighed = {(it["head"], it["relation"], it["tail"]): it for it in evidence["facts"] + evidence["facts_against"]}
    worths, texts = ({fact: it[key] for fact, it in weighed.items()} for key in ("worth", "text"))
    choices = []
    for index, text in enumerate(row["choices"]):
        if "node_attention" in output:
            nodes, edges = _subgraph(row, index, output.node_attention[index, 1:].tolist())
        else:
            nodes, edges = _triples(row, index) if "triples" in processor.columns else ([], [])
        tokens = []
        if "token_attention" in output:
            real = inputs["attention_mask"][index].bool()
            tokens = _shaded(processor.tokenizer, inputs["input_ids"][index][real], output.token_attention[index][real])
        ranked = sorted(nodes, key=lambda node: -(node.importance or 0))
        choices.append(
            _ChoiceView(text, answered["probabilities"][index], tokens, ranked, draw(nodes, edges, worths, texts))
        )
    write_page(path, "report.html", row=row, answered=answered, choices=choices)


def write_page(path: Path, template: str, answered: Mapping[str, Any], **context: Any) -> None:
    context |= {"answered": answered, "fact_map": map_answer(answered)}
    write_text(path, page_templates().get_template(template).render(context))


def page_templates(*packages: str) -> Environment:
    """The report's templates and wording, after those of `packages`. Every value is escaped."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(it) for it in (*packages, "tellapart.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    templates.globals |= {"key_note": key_note, "hints": HINTS, "word_relation": word_relation}
    templates.globals |= {"doubt_lines": doubt_lines, "other_notes": other_notes}
    return templates


def _subgraph(row: Row, index: int, importance: list[float]) -> tuple[list[Node], list[Edge]]:
    nodes = [Node(*it) for it in zip(row["nodes"][index], row["node_types"][index], importance, strict=False)]
    columns = row["edge_heads"][index], row["edge_relations"][index], row["edge_tails"][index]
    return nodes, [Edge(head, row["relations"][relation], tail) for head, relation, tail in zip(*columns, strict=True)]


def _triples(row: Row, index: int) -> tuple[list[Node], list[Edge]]:
    """A reader sees no subgraph, so its picture holds just the triples in its text."""
    kinds = dict(zip(row["nodes"][index], row["node_types"][index], strict=True))
    facts = [(it["head"], it["relation"], it["tail"]) for it in row["facts"][index]]
    names = list(dict.fromkeys(name for head, _, tail in facts for name in (head, tail)))
    edges = [Edge(names.index(head), relation, names.index(tail)) for head, relation, tail in facts]
    return [Node(name, kinds.get(name, BRIDGE_NODE), None) for name in names], edges


def _shaded(tokenizer: Any, ids: torch.Tensor, attention: torch.Tensor) -> list[tuple[str, float]]:
    pieces = tokenizer.convert_ids_to_tokens(ids.tolist())
    shaded = []
    for position, share in enumerate((attention / attention.max()).tolist()[1:], 1):  # [CLS] is hidden by Eq. 9.
        # Only its neighbour shows whether a piece starts a word or goes on with one.
        before = tokenizer.convert_tokens_to_string(pieces[position - 1 : position])
        shaded.append((tokenizer.convert_tokens_to_string(pieces[position - 1 : position + 1])[len(before) :], share))
    return shaded
