"""What explanations do: which choice they point to, whether the graph backs them, and how far they help a reader."""

import warnings
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple, cast

from tellapart.data_builders.row_schema import Row, right_choices
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.links import nodes_of
from tellapart.graphs.linking.negation import Denials
from tellapart.inference.batching import processes
from tellapart.inference.model_folder import LoadedModel, ModelFolder
from tellapart.inference.scoring import predictions_of, probabilities_of
from tellapart.modeling.processing_reader import EXPLANATIONS
from tellapart.modeling.row_processor import EmptyColumnWarning
from tellapart.modeling.statements import Sentence, first_named, sentences_of
from tellapart.storage.errors import InputError


class Simulator(NamedTuple):
    """A reader of explanations, which stands in for a person who is shown them."""

    loaded: LoadedModel
    batch_size: int

    def is_right(self, rows: Sequence[Row], texts: Sequence[str], sees_question: bool = True) -> list[bool]:
        shown = [
            cast(Row, {**row, **({} if sees_question else _all_but_choices(row)), **dict.fromkeys(EXPLANATIONS, text)})
            for row, text in zip(rows, texts, strict=True)
        ]
        with warnings.catch_warnings(action="ignore", category=EmptyColumnWarning):
            picks = predictions_of(probabilities_of(self.loaded, shown, self.batch_size))
        return [pick in right_choices(row) for pick, row in zip(picks, rows, strict=True)]


def explanation_read_by(folder: ModelFolder) -> str | None:
    """The column of explanations that a model reads, if any."""
    return next((it for it in EXPLANATIONS if it in (*(folder.manifest.knowledge or ()), folder.manifest.oracle)), None)


def load_simulator(folder: ModelFolder, batch_size: int) -> Simulator:
    if not explanation_read_by(folder.require("reader")):
        raise InputError(
            f"--simulator {folder.name} reads no explanation. Give a CPACE model, or a reader that was trained with "
            "--knowledge explanation or --oracle reference_explanation."
        )
    return Simulator(folder.load(processes().device), batch_size)


def template_for(row: Row) -> str:
    """A text in the usual form of an explanation that knows nothing."""
    return " ".join([row["question"], *(f"{it} is not a place." for it in row["choices"])])


def measure_explanations(
    texts: Sequence[str], rows: Sequence[Row], graph: KnowledgeGraph | None, simulator: Simulator | None
) -> dict[str, Any]:
    """The measures of `texts` and of the template, on the questions that have an answer."""
    texts = [text for text, row in zip(texts, rows, strict=True) if right_choices(row)]
    rows = [row for row in rows if right_choices(row)]
    unaided = simulator.is_right(rows, [""] * len(rows)) if simulator and rows else []

    def measure(own: Sequence[str]) -> dict[str, Any]:
        read = [(sentences_of(text, row["choices"]), row) for text, row in zip(own, rows, strict=True)]
        backed = [it for sentences, row in read for it in _claims_in_graph(sentences, row, graph)] if graph else []
        scores: dict[str, Any] = {
            "names_right": _share([any(set(it.named) & {*right_choices(row)} for it in said) for said, row in read]),
            "favours_right": share_favouring_right(own, rows),
            "claims": len(backed),
            "claims_in_graph": _share(backed),
            "simulatability": None,
        }
        if simulator and rows:
            aided, leaking = simulator.is_right(rows, own), simulator.is_right(rows, own, sees_question=False)
            scores["simulatability"] = simulatability(aided, unaided, leaking)
        return scores

    return {"n": len(rows), "text": measure(texts), "template": measure(list(map(template_for, rows)))}


def share_favouring_right(texts: Sequence[str], rows: Sequence[Row]) -> float | None:
    labelled = [(text, row) for text, row in zip(texts, rows, strict=True) if right_choices(row)]
    return _share([_favoured(text, row["choices"]) in right_choices(row) for text, row in labelled])


def _favoured(text: str, choices: Sequence[str]) -> int | None:
    """The choice that is named first. If that sentence is a denial, the only choice that escapes one, if any."""
    sentences = sentences_of(text, choices)
    opening = next((it for it in sentences if it.named), None)
    if opening and Denials(opening.text.lower().replace(choices[opening.named[0]].lower().strip(" ."), "")).exist:
        named = {at for it in sentences for at in it.named}
        undenied = named - {at for it in sentences if Denials(it.text).exist for at in it.named}
        for left in (undenied, set(range(len(choices))) - named):
            if len({choices[at] for at in left}) == 1:
                return min(left)
    return first_named(sentences)


def simulatability(aided: Sequence[bool], unaided: Sequence[bool], leaking: Sequence[bool]) -> dict[str, Any]:
    """Leakage-adjusted simulatability (Hase et al. 2020), from whether a simulator was right on each question.

    It saw the question with the explanation (`aided`), without it, or the explanation alone (`leaking`). The gain from
    the explanation is averaged within the leaking questions and within the others, and `las` is the mean of the two.
    """
    cases = list(zip(aided, unaided, leaking, strict=True))
    gains = [_share([one - other for one, other, leaks in cases if leaks == group]) for group in (True, False)]
    return {
        "las": None if None in gains else fmean(cast(list[float], gains)),
        "gain_if_leaking": gains[0],
        "gain_otherwise": gains[1],
        "with_explanation": _share(aided),
        "without_explanation": _share(unaided),
        "explanation_alone": _share(leaking),
    }


def _claims_in_graph(sentences: Sequence[Sentence], row: Row, graph: KnowledgeGraph) -> list[bool]:
    """Free text cites no triple. So a claim is a sentence, not a denial, that names a choice and a question concept."""
    linker = graph.linker
    asked, found = set(nodes_of(linker.link(row["question"]))), []
    for sentence in sentences:
        if sentence.named and not Denials(sentence.text).exist and sentence.text not in row["question"]:
            ends = {node for at in sentence.named for node in nodes_of(linker.link_choice(row["choices"][at]))}
            if concepts := asked.intersection(nodes_of(linker.link(sentence.text))) - ends:
                found.append(any(graph.walker.between(concept, end) for concept in concepts for end in ends))
    return found


def _all_but_choices(row: Row) -> dict[str, Any]:
    blanks = [""] * len(row["choices"])
    return {"question": "", "context": ""} | dict.fromkeys(("concepts", "triples", "definitions", "passages"), blanks)


def _share(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None
