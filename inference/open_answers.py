"""The answer to an open question, or the reason why there is none."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from tellapart.graphs.linking.english import zipf
from tellapart.graphs.linking.links import LEAST_SCORE
from tellapart.graphs.linking.topics import DOUBTFUL
from tellapart.graphs.querying import proving
from tellapart.graphs.querying.running import Outcome, number_name
from tellapart.graphs.querying.sparql import sparql
from tellapart.graphs.querying.wording import reading as in_words
from tellapart.graphs.walking import Steps, Walker
from tellapart.inference.understanding.english import Sentence
from tellapart.inference.understanding.reader import QuestionReader, Reading, Understanding
from tellapart.inference.understanding.senses import Sense

Keys = dict[str, Any]

_MEANT = " I mean: "  # After it, a suggestion has the reading that it stands for.
_MOST_WORDS = 80
_MOST_SUGGESTIONS = 5
_RIVAL = 0.1
_ROUGH = 2.0  # A likeness that costs more is the likeliest cause of a doubt.


def open_answer(reader: QuestionReader, question: str, least: float, most: int, with_facts: bool = True) -> Keys:
    """At most `most` answers, if the best reading has a probability of `least` or more."""
    question, _, meant = question.partition(_MEANT)
    if len(re.findall(r"\w+", question[: 40 * _MOST_WORDS])) > _MOST_WORDS or len(question) > 40 * _MOST_WORDS:
        return _declined("not_understood", f"The question has over {_MOST_WORDS} words. Ask one thing at a time.")
    understood = reader.read(question)
    whole = [it for it in understood.readings if not it.left]
    if meant:
        if not (chosen := [it for it in whole if in_words(reader.graph, it.query) == meant.strip()]):
            return _not_understood([meant.strip()])
        return _answered(reader, understood.sentence, chosen[0], most, with_facts)
    best = understood.readings[0] if understood.readings else None
    rivals = [it for it in whole if it.probability >= _RIVAL]
    if best and not best.left and best.probability >= least:
        # Where a name was only taken literally, a longer way to it may be what was meant.
        is_literal = ("name out of place", 1) in best.features
        rivals = [best, *(it for it in whole if is_literal and it.probability and reader.outcome(it).holds)]
        if len(rivals) == 1 or best.query.operation == "list":
            keys = _answered(reader, understood.sentence, best, most, with_facts)
            return keys | {"suggestions": _suggested(reader, question, rivals[1:])}
    if len(rivals) > 1 and best is rivals[0] and ("vouched for", True) not in best.features:
        note = "The question can be read in several ways."
        return _declined("ambiguous", note, suggestions=_suggested(reader, question, rivals))
    return _unread(reader, question, understood, best)


def answer_names(outcome: Outcome) -> list[str]:
    if outcome.query.operation == "whether":
        return ["yes" if outcome.holds else "no"]
    if outcome.query.operation == "list":
        return [outcome.runner.graph.names[it] for it in outcome.found.tolist()]
    return [] if outcome.number is None else [number_name(outcome.number)]


def described_paths(paths: Sequence[Steps], walker: Walker) -> list[list[Keys]]:
    """For each topic, its steps. An `inverse` one goes from tail to head."""
    return [[{"relation": walker.relations[step // 2], "inverse": bool(step % 2)} for step in own] for own in paths]


def _suggested(reader: QuestionReader, question: str, readings: Sequence[Reading]) -> list[Keys]:
    texts = dict.fromkeys(in_words(reader.graph, it.query) for it in readings[:_MOST_SUGGESTIONS])
    return [{"text": it, "question": question.rstrip() + _MEANT + it} for it in texts]


def _answered(reader: QuestionReader, sentence: Sentence, best: Reading, most: int, with_facts: bool) -> Keys:
    graph, query, outcome = reader.graph, best.query, reader.outcome(best)
    leaves = proving.paths(query)
    topics = [graph.names[it.nodes[0]] for it in leaves]
    keys: Keys = {"reading": in_words(graph, query), "sparql": sparql(graph, query), "topics": topics}
    notes = [f'"{sentence.typed(*it[:2])}" was taken to mean "{it.guess}".' for it in best.senses if it.guess]
    notes += [
        f'The graph names no kind "{sentence.typed(*it[:2])}", so that word was not checked.'
        for it in best.senses
        if it.role == "guessed" and not sentence.has(it.start, "ask")
    ]
    if outcome.is_empty and query.operation not in ("count", "whether"):
        return _declined("no_path", " ".join(["The graph has no such fact.", *notes])) | keys

    def answer(name: str, node: int | None = None) -> Keys:
        edges = proving.facts(reader.runner, query, node) if with_facts else []
        return {"name": name, "probability": best.probability, "facts": list(map(graph.walker.fact, edges))}

    is_cut = query.operation == "list" and len(outcome.found) > most
    if query.operation == "list":
        is_topic = np.isin(outcome.nodes, [node for it in leaves for node in it.nodes])  # It goes last.
        first = {graph.names[node]: node for node in outcome.nodes[is_topic.argsort(kind="stable")[:most]].tolist()}
        answers = [answer(name, node) for name, node in first.items()]
    else:
        answers = list(map(answer, answer_names(outcome)))
    # A row's kind is no fact, so a count of rows has only these to show.
    counted = outcome.nodes[: proving.MOST_FACTS].tolist() if with_facts and query.operation == "count" else []
    notes += [f"The list is cut to the first {most:,} of {len(outcome.found):,} answers."] * is_cut
    return keys | {
        "answer": answers[0]["name"],
        "answers": answers,
        "counted": [graph.names[it] for it in counted],
        "cut": is_cut,
        "paths": described_paths([it.steps for it in leaves], graph.walker),
        "declined": None,
        "note": " ".join(notes),
    }


def _unread(reader: QuestionReader, question: str, understood: Understanding, best: Reading | None) -> Keys:
    """Names the words that are to blame. An unknown name comes first, with the names that may be meant."""
    sentence = understood.sentence
    rough = [it for it in best.senses if it.likeness > _ROUGH] if best else []
    spans = _joined((best and (best.left or rough)) or understood.unknown)
    words, has_topic = [sentence.typed(*it) for it in spans], any(it.score >= LEAST_SCORE for it in understood.links)
    for span in (_whole_name(sentence, *it) for it in spans if _is_name(sentence, *it, has_topic)):
        typed, (start, end) = sentence.typed(*span), (sentence.tokens[span[0]].start, sentence.tokens[span[1] - 1].end)
        fitting = [*dict.fromkeys(reader.graph.names[it] for it in reader.graph.linker.parts.named(typed)[:50])]
        names = list(fitting)
        if len(fitting) < 2:
            (links,) = reader.graph.linker.find([typed], DOUBTFUL, True)
            names += [it.node for it in links if it.span == typed or it.score < LEAST_SCORE]
        names = [it for it in dict.fromkeys(names) if it != typed][:_MOST_SUGGESTIONS]
        suggestions = [{"text": it, "question": sentence.text[:start] + it + sentence.text[end:]} for it in names]
        if len(fitting) > 1:
            return _declined("ambiguous", f'Several names have "{typed}" in them.', suggestions=suggestions)
        if not any(it.span == typed and it.score >= LEAST_SCORE for it in understood.links):
            note = f'Nothing in the graph is called "{typed}".'
            return _declined("no_topic", note, suggestions=suggestions, not_understood=words)
    if words:
        return _not_understood(words)
    if not best and not understood.links:
        return _declined("no_topic", "Nothing in the question links to the graph, so it has no topic.")
    if best and reader.outcome(best).is_empty:
        return _declined("no_path", "The graph has nothing that joins these words in the way that the question does.")
    offered = [best] if best and ("vouched for", True) not in best.features else []
    note = "I did not understand how the words of this question belong together."
    return _declined("not_understood", note, suggestions=_suggested(reader, question, offered))


def _joined(senses: Sequence[Sense]) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for start, end in sorted({it[:2] for it in senses}):
        spans.append((spans.pop()[0] if spans and spans[-1][1] >= start else start, end))
    return spans


def _is_name(sentence: Sentence, start: int, end: int, has_topic: bool) -> bool:
    is_capital = sentence.tokens[start].text[0].isupper() and not sentence.opens(start)
    return is_capital or (not has_topic and not any(zipf(it) or it.isdigit() for it in sentence.words[start:end]))


def _whole_name(sentence: Sentence, start: int, end: int) -> tuple[int, int]:
    """An unknown surname makes the first name beside it unknown too."""
    capitals = {at for at, it in enumerate(sentence.tokens) if it.text.istitle() and not sentence.opens(at)}
    while start - 1 in capitals:
        start -= 1
    while end in capitals:
        end += 1
    return start, end


def _not_understood(words: Sequence[str]) -> Keys:
    quoted = " and ".join(f'"{it}"' for it in words)
    return _declined("not_understood", f"I did not understand {quoted} in this question.", not_understood=list(words))


def _declined(reason: str, note: str, **keys: Any) -> Keys:
    nothing: Keys = {"answer": None, "answers": [], "cut": False, "topics": [], "paths": []}
    return nothing | {"declined": reason, "note": note, **keys}
