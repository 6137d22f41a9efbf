"""Open and multiple-choice questions, answered by a path model."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax

from tellapart.data_builders.questions.records import Question
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.topics import Topic, find_topics, named_nodes
from tellapart.graphs.linking_files import linked_as_trained
from tellapart.graphs.opening import GraphLike, open_graph
from tellapart.graphs.walking import Edge, Walker
from tellapart.inference.batching import processes
from tellapart.inference.doubts import Doubt, choice_result, guess
from tellapart.inference.evidence import LEAST_EFFECT
from tellapart.inference.model_folder import LoadedModel, ModelFolder, ModelNames, model_names
from tellapart.inference.open_answers import MAX_ANSWERS, described_paths, guesses, open_answer
from tellapart.inference.path_guessing import Clues, find_clues
from tellapart.inference.path_ranking import Candidate, PathRanker, Ranking, TopicReading
from tellapart.inference.reasons.reasoner import Followed, Reasoner
from tellapart.inference.reasons.ties import Route
from tellapart.inference.scoring import BATCH_SIZE, Scores, predictions_of
from tellapart.storage.errors import InputError
from tellapart.storage.folders import folder_kind
from tellapart.storage.progress import progress

_WITH_CHOICES = 3  # The effort of the search. Choices narrow the answer down, so a doubtful path may yet be right.
_FACTS_SHOWN = 9
NEEDS_LEARN = "`tellapart learn GRAPH --out MODEL` makes a model that answers open questions."


class _Verdict(NamedTuple):
    """`source` is the path that weighs most in telling the choices apart, and `reached` each choice's node on it."""

    probabilities: Scores
    source: Candidate | None
    reached: list[int | None]
    trust: float

    @property
    def doubtful(self) -> bool:
        return self.trust < 0.5


class PathAnswerer:
    """A loaded path model with its graph. `folder` says how to link another graph."""

    def __init__(self, loaded: LoadedModel, graph: KnowledgeGraph, folder: ModelFolder | None = None) -> None:
        self.loaded, self.graph, self.walker, self.folder = loaded, graph, graph.walker, folder
        self._ranker = PathRanker(loaded, self.walker.relations)
        self._with_other_graph: tuple[str, Self] | None = None

    @classmethod
    def of(cls, folder: ModelFolder, graph: GraphLike | None = None, loaded: LoadedModel | None = None) -> Self:
        if not folder.kind.follows_paths:
            raise InputError(f"{folder.name} needs choices. {NEEDS_LEARN}")
        own = folder.path / "graph"
        if graph is not None:
            opened = linked_as_trained(open_graph(graph), folder.manifest.dataset.graph.linker, own)
        elif folder_kind(own):
            opened = KnowledgeGraph(own)
        else:
            raise InputError(f"{folder.name} holds no graph. Give one with --graph, or with graph= in Python.")
        return cls(folder.adopt(loaded) if loaded else folder.load(processes().device), opened, folder)

    def with_graph(self, graph: GraphLike) -> Self:
        opened = open_graph(graph)
        if not self._with_other_graph or self._with_other_graph[0] != opened.digest:
            other = self.of(self.folder, opened, self.loaded) if self.folder else type(self)(self.loaded, opened)
            self._with_other_graph = opened.digest, other
        return self._with_other_graph[1]

    def answer(
        self,
        questions: Sequence[Question],
        evidence: bool = True,
        batch_size: int = BATCH_SIZE,
        max_answers: int = MAX_ANSWERS,
    ) -> list[dict[str, Any]]:
        """A question without choices is an open one."""
        if max_answers < 1:
            raise InputError(f"--max-answers is {max_answers}. Give 1 or more.")
        results, closed = [], [it for it in questions if it.choices]
        clues = iter(find_clues(self.graph, [it.question for it in closed], [it.choices for it in closed]))
        reasoner = Reasoner(self.graph)
        for question, readings in zip(questions, self.read([it.question for it in questions], batch_size), strict=True):
            if question.choices:
                results.append(self._with_choices(question, readings, next(clues), reasoner, evidence))
            else:
                answered = open_answer(self._ranker.rank(readings, self.walker), self.walker, max_answers, evidence)
                results.append({"answer": answered["answer"], "doubts": _unread(question)} | answered)
        return results

    def read(
        self, texts: Sequence[str], batch_size: int, topics: Sequence[Sequence[Topic]] | None = None
    ) -> Iterator[list[TopicReading]]:
        starts = range(0, len(texts), batch_size)
        for start in progress("Answering", starts, unit="batch") if len(starts) > 1 else starts:
            part = slice(start, start + batch_size)
            yield from self._ranker.read(texts[part], topics[part] if topics else find_topics(self.graph, texts[part]))

    def choice_probabilities(
        self, choices: Sequence[str], readings: Sequence[TopicReading], clues: Clues, walker: Walker
    ) -> Scores:
        nodes = self._nodes_of(choices)
        return self._with_guess(_weigh(self._ranker.rank(readings, walker, _WITH_CHOICES), nodes), nodes, clues, walker)

    def _with_guess(self, verdict: _Verdict, nodes: Sequence[Sequence[int]], clues: Clues, walker: Walker) -> Scores:
        nearness = clues.nearness(nodes, walker, self.loaded.model.config)
        return softmax(np.log(verdict.probabilities) + (1 - verdict.trust) * nearness)

    def followed(self, questions: Sequence[Question], batch_size: int) -> Iterator[Followed]:
        """The path behind each answer, for its reasons."""
        for question, readings in zip(questions, self.read([it.question for it in questions], batch_size), strict=True):
            ranking = self._ranker.rank(readings, self.walker, _WITH_CHOICES)
            yield _followed(ranking, _weigh(ranking, self._nodes_of(question.choices)))

    def _nodes_of(self, choices: Sequence[str]) -> list[tuple[int, ...]]:
        def inside(choice: str) -> tuple[int, ...]:
            return next((mention.nodes for mention in self.graph.linker.link_choice(choice)), ())

        return [named_nodes(self.graph, choice) or inside(choice) for choice in choices]

    def _with_choices(
        self, question: Question, readings: Sequence[TopicReading], clues: Clues, reasoner: Reasoner, evidence: bool
    ) -> dict[str, Any]:
        nodes, ranking = self._nodes_of(question.choices), self._ranker.rank(readings, self.walker, _WITH_CHOICES)
        verdict = _weigh(ranking, nodes)
        probabilities = self._with_guess(verdict, nodes, clues, self.walker)
        (prediction,) = predictions_of([probabilities])
        source, names = verdict.source, self.walker.names
        topics = source.topics if source else ranking.topics[:1]
        guessed = [
            *map(guess, guesses(topics, self.walker)),
            *_guessed(ranking, verdict, prediction),
            *_unread(question),
        ]
        # Whether a path fits the question is for the model to say, since it has learnt more wordings than rules know.
        against = reasoner.doubts(question, prediction, _followed(ranking, verdict))
        doubts = [it for it in against if it["kind"] == "contradicted"] + guessed
        answered = choice_result(question.choices, probabilities, doubts)
        if not evidence:
            return answered
        proofs = [source.proof(node) if source and node is not None else [] for node in verdict.reached]
        # For "which is not", the proof is that all the other choices are.
        shown = proofs[prediction] or [edge for proof in proofs for edge in proof]
        shown = list(dict.fromkeys(shown + clues.ties(nodes, self.walker)[prediction]))

        def described(edge: Edge) -> dict[str, Any]:
            without = self.choice_probabilities(question.choices, readings, clues, self.walker.without([edge]))
            fact, worth = self.walker.fact(edge), _lead(probabilities, prediction) - _lead(without, prediction)
            return fact | {"text": self.graph.word(fact["head"], fact["relation"], fact["tail"]), "worth": worth}

        answered["evidence"] = {
            "concepts": {
                "question": [names[topic.nodes[0]] for topic in topics],
                "choices": [[names[node] for node in own] for own in nodes],
            },
            "facts": [it for it in map(described, shown[:_FACTS_SHOWN]) if it["worth"] >= LEAST_EFFECT],
            "facts_against": [],
            "paths": described_paths(source, self.walker) if source else [],
            "choice_facts": [[self.walker.fact(edge) for edge in proof] for proof in proofs],
            "note": " ".join([it["text"] for it in guessed] + _unlinked(question, nodes)),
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
    return Followed([Route(int(node), it.steps) for it in walks for node in it.topic], ranking.denied > 0.5)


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


def _unread(question: Question) -> list[Doubt]:
    return [guess("This model does not read the passage.")] if question.context else []


def _unlinked(question: Question, nodes: Sequence[Sequence[int]]) -> list[str]:
    unlinked = [f'"{choice}"' for choice, own in zip(question.choices, nodes, strict=True) if not own]
    return [f"Not in the graph: {', '.join(unlinked)}."] if unlinked else []


def open_answerer(models: ModelNames, graph: GraphLike | None, trust_remote_code: bool) -> PathAnswerer:
    first, *others = model_names(models)
    if others:
        raise InputError("Open questions take one model, not an ensemble. Give one.")
    return PathAnswerer.of(ModelFolder(first, trust_remote_code), graph)
