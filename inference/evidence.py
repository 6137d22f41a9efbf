"""Which facts an answer rests on, measured by deleting each and running the model again."""

import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

import torch

from tellapart.data_builders.row_schema import Row
from tellapart.inference.model_folder import LoadedModel
from tellapart.inference.scoring import Scores
from tellapart.modeling.graph_batch import QUESTION_NODE
from tellapart.modeling.kinds import kind_of

Triple = tuple[str, str, str]

LEAST_EFFECT = 0.01  # Logits. A fact that does less changes the answer's odds by under 1%, and is no evidence.

# How many of a subgraph's edges are deleted in earnest: those that the gradient puts for the answer, and against it.
_SHORTLIST_FOR, _SHORTLIST_AGAINST = 8, 4
_ROWS_AT_A_TIME = 8


class ChoiceView(NamedTuple):
    """What a model read for one choice. DCRN adds its attention: to tokens, as shares of the most, and to nodes."""

    facts: list[Triple]
    tokens: list[tuple[str, float]]
    nodes: dict[str, float]


class FactScale:
    """Weighs the facts of one row, for a model that scores its choices. Its explanation, if any, stays as it is."""

    def __init__(self, loaded: LoadedModel, row: Row) -> None:
        self._model, self._processor = loaded
        self._row: Row = row | {"label": -1}
        self._reads_triples = not kind_of(self._model).picks_choice or "triples" in self._processor.columns
        self._reads_edges = hasattr(self._processor, "relations")
        self._inputs, self._encoded = self._processed([self._row]), None
        if self._reads_edges:
            text = {name: self._inputs.get(name) for name in ("input_ids", "attention_mask", "token_type_ids")}
            if getattr(self._model.config, "shared_question", False):  # Older stored code takes no such argument.
                text["choice_starts"] = self._inputs["choice_starts"]
            with torch.no_grad():
                self._encoded = self._model.encode(**text)

    def pick(self) -> int:
        return int(self._logits([self._row]).argmax())

    def weigh(self, answer: int) -> dict[Triple, float]:
        """The facts that could matter, the strongest for the answer first and the strongest against it last.

        Each has its worth: how far the answer's lead over its best rival falls, in logits, without the fact.
        """
        facts = list(dict.fromkeys([*self._shortlisted_edges(answer), *self.text_facts()]))
        whole, *without = self.margins(answer, [(), *([fact] for fact in facts)]) if facts else [0.0]
        worths = zip(facts, (whole - margin for margin in without), strict=True)
        return dict(sorted(worths, key=lambda it: -it[1]))

    def margins(self, answer: int, deletions: Sequence[Collection[Triple]]) -> list[float]:
        """The answer's lead over its best rival, with each set of facts deleted."""
        margins = []
        for start in range(0, len(deletions), _ROWS_AT_A_TIME):
            logits = self._logits(
                [without_facts(self._row, facts) for facts in deletions[start : start + _ROWS_AT_A_TIME]]
            )
            margins += (logits[:, answer] - logits[:, self._rivals(answer)].max(1)).tolist()
        return margins

    def edge_facts(self) -> list[Triple]:
        """The edges that the model reads, in the order of the processor's `edge_index`."""
        known = set(self._processor.relations) if self._reads_edges else set()
        return [
            fact
            for index in range(len(self._row["choices"]))
            for fact in edges_of(self._row, index)
            if fact[1] in known
        ]

    def text_facts(self) -> list[Triple]:
        return [triple_of(fact) for own in self._row["facts"] for fact in own] if self._reads_triples else []

    def _rivals(self, answer: int) -> list[int]:
        """A choice that repeats the answer ties with it whatever is deleted, and is no rival unless all do."""
        choices = self._row["choices"]
        return [position for position, text in enumerate(choices) if text != choices[answer]] or [answer]

    def _shortlisted_edges(self, answer: int) -> list[Triple]:
        edges = self.edge_facts()
        if len(set(edges)) <= _SHORTLIST_FOR + _SHORTLIST_AGAINST:
            return edges
        with torch.enable_grad():
            bias = torch.zeros(len(self._inputs["edge_types"]), device=self._model.device, requires_grad=True)
            logits = self._model(**self._inputs, encoded=self._encoded, edge_bias=bias).logits[0]
            margin = logits[answer] - logits[self._rivals(answer)].max()
            (gradient,) = torch.autograd.grad(margin, bias)
        estimates = dict.fromkeys(edges, 0.0)
        for fact, estimate in zip(edges * 2, gradient.tolist(), strict=False):  # Each edge, then each inverse.
            estimates[fact] += estimate
        ranked = sorted(estimates, key=lambda fact: -estimates[fact])
        return ranked[:_SHORTLIST_FOR] + ranked[-_SHORTLIST_AGAINST:]

    def _processed(self, rows: list[Row]) -> Any:
        with warnings.catch_warnings(action="ignore"):  # Scoring the row has given them already.
            return self._processor(rows).to(self._model.device)

    @torch.no_grad()
    def _logits(self, rows: list[Row]) -> Scores:
        inputs = self._processed(rows)
        if self._encoded is not None and not self._reads_triples:
            inputs["encoded"] = self._encoded.repeat(len(rows), 1, 1)  # Only the graph has changed.
        return self._model(**inputs).logits.cpu().double().numpy()


def weigh_explained(reader: LoadedModel, generator: LoadedModel, row: Row, answer: int) -> dict[Triple, float]:
    """Facts are weighed by the stage that decided: the generator's verdict, unless the reader has overruled it.

    A reader that follows an explanation hardly minds the facts, and writing it again for each fact is slow and
    measures chance changes of wording. So without a verdict, nothing is weighed.
    """
    if kind_of(generator.model).generates and not generator.processor.verdict:
        return {}
    verdict = FactScale(generator, row)
    if row["choices"][favoured := verdict.pick()] == row["choices"][answer]:
        return verdict.weigh(favoured)
    return FactScale(reader, row).weigh(answer)


@torch.no_grad()
def choice_views(loaded: LoadedModel, row: Row) -> list[ChoiceView]:
    model, processor = loaded
    inputs = processor([row]).to(model.device)
    output, views = model(**inputs), []
    for at, facts in enumerate(row["facts"]):
        if "node_attention" in output:
            nodes = zip(row["nodes"][at], output.node_attention[at, 1:].tolist(), strict=False)
            view = ChoiceView(edges_of(row, at), [], dict(sorted(nodes, key=lambda it: -it[1])))
        else:
            view = ChoiceView(list(map(triple_of, facts)) if "triples" in processor.columns else [], [], {})
        if "token_attention" in output:
            real = inputs["attention_mask"][at].bool()
            view.tokens.extend(
                _shaded(processor.tokenizer, inputs["input_ids"][at][real], output.token_attention[at][real])
            )
        views.append(view)
    return views


def _shaded(tokenizer: Any, ids: torch.Tensor, attention: torch.Tensor) -> Iterator[tuple[str, float]]:
    pieces = tokenizer.convert_ids_to_tokens(ids.tolist())
    for position, share in enumerate((attention / attention.max()).tolist()[1:], 1):  # [CLS] is hidden by Eq. 9.
        # Only its neighbour shows whether a piece starts a word or goes on with one.
        before = tokenizer.convert_tokens_to_string(pieces[position - 1 : position])
        yield tokenizer.convert_tokens_to_string(pieces[position - 1 : position + 1])[len(before) :], share


def edges_of(row: Row, choice: int) -> list[Triple]:
    nodes, relations = row["nodes"][choice], row["relations"]
    edges = zip(row["edge_heads"][choice], row["edge_relations"][choice], row["edge_tails"][choice], strict=True)
    return [(nodes[head], relations[relation], nodes[tail]) for head, relation, tail in edges]


def without_facts(row: Row, facts: Collection[Triple]) -> Row:
    """The row with these facts gone from every choice's subgraph and text."""
    in_text = [[triple_of(fact) not in facts for fact in own] for own in row["facts"]]
    in_graph = [[edge not in facts for edge in edges_of(row, choice)] for choice in range(len(row["choices"]))]
    return row | {
        "facts": _kept(row["facts"], in_text),
        "triples": ["\n".join(lines) for lines in _kept([text.splitlines() for text in row["triples"]], in_text)],
        "edge_heads": _kept(row["edge_heads"], in_graph),
        "edge_relations": _kept(row["edge_relations"], in_graph),
        "edge_tails": _kept(row["edge_tails"], in_graph),
    }


def triple_of(fact: Mapping[str, Any]) -> Triple:
    return fact["head"], fact["relation"], fact["tail"]


def _kept(per_choice: Sequence[Sequence[Any]], masks: Sequence[Sequence[bool]]) -> list[list[Any]]:
    return [list(compress(values, mask)) for values, mask in zip(per_choice, masks, strict=True)]


def question_nodes(row: Mapping[str, Any]) -> list[str]:
    """The concepts that the question links to."""
    pairs = (pair for graph in zip(row["nodes"], row["node_types"], strict=True) for pair in zip(*graph, strict=True))
    return list(dict.fromkeys(name for name, node_type in pairs if node_type == QUESTION_NODE))
