"""Open questions, asked of the reader alone: no model and no encoder."""

from functools import cached_property

import pytest
from pyoxigraph import RdfFormat, Store

from tellapart import compile_graph, export_graph
from tellapart.inference.open_answers import open_answer
from tellapart.inference.understanding.reader import QuestionReader

_LEAST_PROBABILITY = 0.7  # The default of a model's processor.


def names(answered):
    return {it["name"] for it in answered["answers"]}


class Asker:
    def __init__(self, source, folder, wordings=None):
        self.graph, self._folder = compile_graph(source, folder / "graph"), folder
        self.reader = QuestionReader(self.graph, wordings or {}, {})

    def __call__(self, question, most=100, reader=None):
        return open_answer(reader or self.reader, question, _LEAST_PROBABILITY, most)

    def check(self, question, expected):
        """The whole set of answers, whose names `|` parts, and that an outside engine finds it from the SPARQL."""
        answered, expected = self(question), set(expected.split("|")) - {""}
        plain = {it.partition(" (")[0] for it in names(answered)}  # A namesake has its kind after its name.
        assert (plain, answered["declined"]) == (expected, None if expected else "no_path"), (
            f"{answered.get('reading')} {answered['note']}"
        )
        theirs = self._store.query(answered["sparql"])
        if expected in ({"yes"}, {"no"}):
            assert bool(theirs) == (expected == {"yes"})
        elif any(it.value == "name" for it in theirs.variables):
            assert {it["name"].value for it in theirs} == names(answered)
        else:
            assert [float(it["answer"].value) for it in theirs] == pytest.approx([*map(float, expected)], abs=1e-3)

    @cached_property
    def _store(self):
        store = Store()
        store.load(path=export_graph(self.graph, self._folder / "graph.ttl"), format=RdfFormat.TURTLE)
        return store
