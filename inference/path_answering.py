"""Open and multiple-choice questions, answered by a path model."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from tellapart.data_builders.questions.records import Question
from tellapart.data_builders.row_schema import Row
from tellapart.data_builders.rows import question_of
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.links import Link
from tellapart.graphs.linking.topics import DOUBTFUL, Topic, find_topics, named_nodes
from tellapart.graphs.walking import Edge, Walker
from tellapart.inference.base_answerer import BaseAnswerer
from tellapart.inference.controls import Control, donors
from tellapart.inference.doubts import Doubt, cut_short, guess
from tellapart.inference.evidence import LEAST_EFFECT
from tellapart.inference.model_folder import LoadedModel, ModelFolder
from tellapart.inference.open_answers import described_paths, open_answer
from tellapart.inference.path_guessing import Clues, find_clues
from tellapart.inference.path_ranking import Candidate, PathRanker, Ranking, TopicReading
from tellapart.inference.reasons.reasoner import Followed, Reasoner
from tellapart.inference.reasons.ties import Route
from tellapart.inference.results import Result, choice_result
from tellapart.inference.scoring import BATCH_SIZE, Scores, predictions_of
from tellapart.inference.understanding.hints import Hint
from tellapart.inference.understanding.reader import SHARPNESS, QuestionReader
from tellapart.storage.progress import progress

_WITH_CHOICES = 3  # The effort of the search. Choices narrow the answer down, so a doubtful path may yet be right.
_FACTS_SHOWN = 9
_MOST_HINTS = 3
_USUAL_MARGIN = 3.5


class _Asked(NamedTuple):
    """All that is known of a question before the graph is searched. `nodes` are those of each choice."""

    readings: Sequence[TopicReading]
    nodes: Sequence[Sequence[int]]
    clues: Clues


class _Verdict(NamedTuple):
    """`source` is the path that weighs most in telling the choices apart, and `reached` each choice's node on it."""

    probabilities: Scores
    source: Candidate | None
    reached: list[int | None]
    trust: float

    @property
    def doubtful(self) -> bool:
        return self.trust < 0.5


class _Search(NamedTuple):
    """`probabilities` are the verdict's, with a guess from the `ties` as far as the verdict is not trusted."""

    ranking: Ranking
    verdict: _Verdict
    ties: list[list[Edge]]
    probabilities: Scores


class PathAnswerer(BaseAnswerer):
    """It searches the graph itself, along the paths that the model reads in a question."""

    def __init__(self, loaded: LoadedModel, graph: KnowledgeGraph | None, folder: ModelFolder | None = None) -> None:
        super().__init__(loaded, graph, folder)
        self._ranker = PathRanker(loaded, self.walker.relations)
        self._reader: QuestionReader | None = None

    @property
    def walker(self) -> Walker:
        return self.graph.walker

    @property
    def reader(self) -> QuestionReader:
        """Only open questions need it."""
        if not self._reader:
            settings, learnt = self.loaded.processor, dict(self.loaded.processor.word_costs)
            patience = (self.loaded.model.config.decline_margin - _USUAL_MARGIN) / SHARPNESS
            learnt["not understood"] = learnt.get("not understood", 0) + patience
            self._reader = QuestionReader(self.graph, settings.wordings, learnt, self._hints)
        elif self._reader.graph is not self.graph:
            self._reader = self._reader.on(self.graph)
        return self._reader

    def score(
        self, rows: list[Row], controls: Iterable[Control] = ("none",), batch_size: int = BATCH_SIZE
    ) -> dict[Control, list[Scores]]:
        true, scores = list(self._asked(list(map(question_of, rows)), batch_size)), {}
        for control in controls:
            asked, walker = true, self.walker
            match control:
                case "no_edges":
                    walker = walker.without_edges()
                case "shuffled_graph":
                    asked = list(map(_with_others_topics, true, donors(true)))
                case "shuffled_relations":
                    walker = walker.with_shuffled_relations()
                case "no_question":  # A path has to start somewhere, so the topic stays and the rest goes.
                    bare = [[it.topic._replace(start=0, end=0) for it in own.readings[:1]] for own in true]
                    read = zip(self._read([""] * len(rows), bare, batch_size), true, strict=True)
                    asked = [_Asked(readings, it.nodes, Clues(np.zeros(len(it.nodes)))) for readings, it in read]
            scores[control] = [self._search(it, walker).probabilities for it in asked]
        return scores

    def _answer(self, questions: Sequence[Question], evidence: bool, batch_size: int, most: int) -> list[Result]:
        results, reasoner = [], Reasoner(self.graph)
        asked = self._asked([it for it in questions if it.choices], batch_size)
        for question in questions:
            if question.choices:
                results.append(self._with_choices(question, next(asked), reasoner, evidence))
            else:
                keys = open_answer(
                    self.reader, question.question, self.loaded.processor.least_probability, most, evidence
                )
                results.append(Result(question, answer=keys.pop("answer"), doubts=_unread_passage(question), **keys))
        return results

    def _hints(self, question: str, links: Sequence[Link]) -> list[Hint]:
        (readings,) = self._ranker.read([question], find_topics(self.graph, [question], [links], by_meaning=False))
        ranking = self._ranker.rank(readings, self.walker)
        found = ((it.topics[0], it.paths[0], it.score) for it in ranking.candidates[:_MOST_HINTS] if len(it.paths) == 1)
        return [
            Hint(*topic[:3], (*path.fork.walk.steps, path.step), lead, topic.guessed_from)
            for topic, path, lead in found
        ]

    def _asked(self, questions: Sequence[Question], batch_size: int) -> Iterator[_Asked]:
        texts = [it.question for it in questions]
        links = self.graph.linker.find(texts, DOUBTFUL, False)
        read = self._read(texts, find_topics(self.graph, texts, links), batch_size)
        for question, readings, clues in zip(questions, read, find_clues(self.graph, questions, links), strict=True):
            yield _Asked(readings, list(map(self._nodes_of, question.choices)), clues)

    def _read(
        self, texts: Sequence[str], topics: Sequence[Sequence[Topic]], batch_size: int
    ) -> Iterator[list[TopicReading]]:
        starts = range(0, len(texts), batch_size)
        for start in progress("Answering", starts, unit="batch") if len(starts) > 1 else starts:
            yield from self._ranker.read(texts[start : start + batch_size], topics[start : start + batch_size])

    def _nodes_of(self, choice: str) -> tuple[int, ...]:
        return named_nodes(self.graph, choice) or next((it.nodes for it in self.graph.linker.link_choice(choice)), ())

    def _search(self, asked: _Asked, walker: Walker) -> _Search:
        ranking, ties = self._ranker.rank(asked.readings, walker, _WITH_CHOICES), asked.clues.ties(asked.nodes, walker)
        verdict, nearness = _weigh(ranking, asked.nodes), asked.clues.nearness(ties, self.loaded.model.config)
        return _Search(ranking, verdict, ties, softmax(np.log(verdict.probabilities) + (1 - verdict.trust) * nearness))

    def _unread(self, question: Question, asked: _Asked) -> list[Doubt]:
        doubts = _unread_passage(question)
        if spans := [(it.topic.start, it.topic.end) for it in asked.readings]:
            (length,) = self.loaded.processor.whole_lengths([{"question": question.question, "topics": spans}])
            doubts += cut_short(length, self.loaded.processor.max_length)
        return doubts

    def _with_choices(self, question: Question, asked: _Asked, reasoner: Reasoner, evidence: bool) -> Result:
        ranking, verdict, ties, probabilities = self._search(asked, self.walker)
        (prediction,) = predictions_of([probabilities])
        source, names, followed = verdict.source, self.graph.names, _followed(ranking, verdict)
        topics = source.topics if source else ranking.topics[:1]
        guessed = [*_guessed_names(topics, self.walker), *_guessed(ranking, verdict, prediction)]
        guessed += self._unread(question, asked)
        # Whether a path fits the question is for the model to say, since it has learnt more wordings than rules know.
        against = [it for it in reasoner.doubts(question, prediction, followed) if it["kind"] == "contradicted"]
        answered = choice_result(question, probabilities, against + guessed)
        answered.followed = followed
        if not evidence:
            return answered
        proofs = [source.proof(node) if source and node is not None else [] for node in verdict.reached]
        # For "which is not", the proof is that all the other choices are.
        shown = proofs[prediction] or [edge for proof in proofs for edge in proof]
        shown = list(dict.fromkeys(shown + ties[prediction]))

        def described(edge: Edge) -> dict[str, Any]:
            without = self._search(asked, self.walker.without([edge])).probabilities
            fact, worth = self.walker.fact(edge), _lead(probabilities, prediction) - _lead(without, prediction)
            return fact | {"text": self.graph.word(fact["head"], fact["relation"], fact["tail"]), "worth": worth}

        answered["evidence"] = {
            "concepts": {
                "question": [names[topic.nodes[0]] for topic in topics],
                "choices": [[names[node] for node in own] for own in asked.nodes],
            },
            "facts": [it for it in map(described, shown[:_FACTS_SHOWN]) if it["worth"] >= LEAST_EFFECT],
            "facts_against": [],
            "paths": described_paths([it.walk.steps for it in source.paths] if source else [], self.walker),
            "choice_facts": [[self.walker.fact(edge) for edge in proof] for proof in proofs],
            "note": " ".join([it["text"] for it in guessed] + _unlinked(question, asked.nodes)),
        }
        return answered


def _weigh(ranking: Ranking, choices: Sequence[Sequence[int]]) -> _Verdict:
    """A path votes for the choices that it reaches or, under "not", for the others. All or none is no vote."""
    votes, heaviest, source, reached = np.zeros(len(choices)), 0.0, None, list[int | None]([None] * len(choices))
    for candidate, probability in zip(ranking.candidates, ranking.probabilities, strict=True):
        found = [next((node for node in nodes if node in candidate.nodes), None) for nodes in choices]
        inside = np.array([node is not None for node in found])
        if inside.any() and not inside.all():
            # One choice is meant to be right, so a path that singles one out is likelier to be the one meant.
            sides = ((1 - ranking.denied, inside), (ranking.denied, ~inside))
            vote = probability * np.sum([share * side / side.sum() ** 2 for share, side in sides], axis=0)
            votes += vote
            if vote.sum() > heaviest:
                heaviest, source, reached = vote.sum(), candidate, found
    if source is None:
        return _Verdict(np.full(len(choices), 1 / len(choices)), None, reached, 0.0)
    trust = float(np.clip(votes.sum() / (votes.sum() + ranking.silence), 0.1, 0.999))
    return _Verdict(trust * votes / votes.sum() + (1 - trust) / len(choices), source, reached, trust)


def _lead(probabilities: Scores, answer: int) -> float:
    return float(np.log(probabilities[answer] / np.delete(probabilities, answer).max()))


def _followed(ranking: Ranking, verdict: _Verdict) -> Followed:
    """A path that is little more than a guess is no reason."""
    walks = [it.walk for it in verdict.source.paths] if verdict.source and not verdict.doubtful else []
    routes = [Route(int(node), it.steps) for it in walks for node in it.topic]
    return Followed(routes, ranking.denied > 0.5, ranking.topics)


def _unread_passage(question: Question) -> list[Doubt]:
    return [guess("This model does not read the passage.")] if question.context else []


def _guessed_names(topics: Sequence[Topic], walker: Walker) -> list[Doubt]:
    guessed = (it for it in topics if it.guessed_from)
    return [guess(f'"{it.guessed_from}" was taken to mean "{walker.names[it.nodes[0]]}".') for it in guessed]


def _guessed(ranking: Ranking, verdict: _Verdict, prediction: int) -> list[Doubt]:
    if not ranking.topics:
        return [guess("Nothing in the question links to the graph, so the answer is a guess.")]
    if verdict.source is None:
        return [guess("No path that fits the question tells the choices apart, so the answer is a guess.")]
    if verdict.doubtful or verdict.probabilities[prediction] < verdict.probabilities.max():
        return [
            guess("The path that was followed fits the question poorly, so the answer is little more than a guess.")
        ]
    if verdict.source.cut:
        return [guess("The search was cut at a node with very many edges, so it may have missed a choice.")]
    return []


def _unlinked(question: Question, nodes: Sequence[Sequence[int]]) -> list[str]:
    unlinked = [f'"{choice}"' for choice, own in zip(question.choices, nodes, strict=True) if not own]
    return [f"Not in the graph: {', '.join(unlinked)}."] if unlinked else []


def _with_others_topics(own: _Asked, donor: _Asked) -> _Asked:
    pairs = zip(own.readings, donor.readings, strict=False)
    moved = [it._replace(topic=it.topic._replace(nodes=other.topic.nodes)) for it, other in pairs]
    return _Asked(moved, own.nodes, own.clues._replace(mentions=donor.clues.mentions))
