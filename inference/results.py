"""The one type of result, whatever the model and the question."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from tellapart.data_builders.questions.records import Question
from tellapart.inference.doubts import Doubt
from tellapart.inference.evidence import ChoiceView, Triple, triple_of
from tellapart.inference.reasons.reasoner import Followed
from tellapart.inference.scoring import Scores, predictions_of

MAX_ANSWERS = 100


class Option(NamedTuple):
    """A choice or an open question's answer, with any chain of facts that leads to it."""

    name: str
    probability: float
    facts: Sequence[Mapping[str, str]] = ()


class Result(dict[str, Any]):
    """The documented keys of an answer. Its properties read them alike, whether or not the question has choices.

    `followed` is the path that the model took, if any. `views` runs it again, to show what it read for each choice.
    """

    def __init__(self, question: Question, **keys: Any) -> None:
        super().__init__(keys)
        if not question.choices:
            self.update({key: None for key in ("reading", "sparql") if key not in keys})
            self.update({key: [] for key in ("counted", "not_understood", "suggestions") if key not in keys})
        self.question = question
        self.followed: Followed | None = None
        self.views: Callable[[], list[ChoiceView]] = list

    @property
    def evidence(self) -> Mapping[str, Any]:
        """An open question's result is its own evidence."""
        return self.get("evidence", self)

    @property
    def options(self) -> list[Option]:
        if not (choices := self.question.choices):
            return [Option(**it) for it in self["answers"]]
        proofs = self.evidence.get("choice_facts", [()] * len(choices))
        return list(map(Option, choices, self["probabilities"], proofs))

    @property
    def best(self) -> Option | None:
        return None if self["answer"] is None else self.options[self.get("prediction", 0)]

    @property
    def topics(self) -> list[str]:
        return self.evidence["concepts"]["question"] if self.question.choices else self["topics"]

    @property
    def answer_nodes(self) -> list[str]:
        if self.question.choices:
            return self.evidence["concepts"]["choices"][self["prediction"]]
        return [it.name for it in self.options]

    @property
    def worths(self) -> dict[Triple, float]:
        """The facts that were weighed, those for the answer first."""
        weighed = (it for side in ("facts", "facts_against") for it in self.evidence.get(side, ()))
        return {triple_of(it): it["worth"] for it in weighed}

    @property
    def doubt_lines(self) -> list[str]:
        return [f"Doubtful: {it['text']}" for it in self["doubts"]]

    @property
    def note(self) -> str:
        """Less what the doubts have said."""
        note = self.evidence["note"]
        for doubt in self["doubts"]:
            note = note.replace(doubt["text"], "")
        return note.strip()

    @property
    def key_note(self) -> str:
        """Empty unless the question came with an answer to explain."""
        if "key" not in self:
            return ""
        if self["agrees_with_key"]:
            return "The model's pick agrees with your answer."
        return f'Your answer, "{self["key"]}", differs from the model\'s pick. The reasons explain yours.'

    def cited(self, most_answers: int | None = None) -> dict[Triple, str]:
        """Every fact that it cites, those for the answer first, each with its role: "for", "against" or "other"."""
        options, is_open = self.options, not self.question.choices
        answers = options[:most_answers] if is_open else [options[self["prediction"]]]
        reasons = sorted(self.get("reasons", ()), key=lambda it: it["choice"] != self["answer"])
        groups = [("for", it.facts) for it in answers]
        groups += [("for", self.evidence.get("facts", ())), ("against", self.evidence.get("facts_against", ()))]
        groups += [("other", it["facts"]) for it in reasons] + [("other", it.facts) for it in options if not is_open]
        roles: dict[Triple, str] = {}
        for role, facts in groups:
            for fact in facts:
                roles.setdefault(triple_of(fact), role)
        return roles


def choice_result(question: Question, probabilities: Scores, doubts: Iterable[Doubt]) -> Result:
    """The doubts stand before the probabilities, here as in every display."""
    (prediction,) = predictions_of([probabilities])
    return Result(
        question,
        prediction=prediction,
        answer=question.choices[prediction],
        doubts=list({it["text"]: it for it in doubts}.values()),
        probabilities=probabilities.tolist(),
    )
