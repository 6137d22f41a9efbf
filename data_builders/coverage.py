"""What a user should know about how well questions and graph fit each other."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations, takewhile

import numpy as np
import pyarrow as pa

from tellapart.data_builders.questions.records import QuestionSet
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.english import lemma_key
from tellapart.graphs.searching.kernels import ANSWER, QUESTION
from tellapart.modeling.names import surface_key
from tellapart.storage.tables.cells import excerpt

logger = logging.getLogger(__name__)

_EXAMPLES = 5
_MANY_MISSES = 0.2
# A node is suspicious in this share of questions, or in the smaller one if the word that links is not its name.
_SUSPICIOUS, _SUSPICIOUS_FOR_OTHER_WORD, _FEWEST_SUSPICIOUS = 0.25, 0.05, 5


class Coverage:
    """Counts the questions and choices that link to the graph, as rows go by."""

    def __init__(self, graph: KnowledgeGraph) -> None:
        self._graph = graph
        self._linked: Counter[str] = Counter()
        self._example: dict[str, str] = {}  # For each node, a text that links to it.
        self._questions = self._choices = 0
        self._unlinked_questions: Counter[str] = Counter()
        self._unlinked_choices: Counter[str] = Counter()

    def count(self, rows: pa.Table) -> pa.Table:
        per_question = rows["node_types"].combine_chunks()
        per_choice = per_question.flatten()
        types = per_choice.flatten().to_numpy()
        choice_of_node = per_choice.value_parent_indices().to_numpy()
        question_of_node = per_question.value_parent_indices().to_numpy()[choice_of_node]
        no_answer = np.bincount(choice_of_node[types == ANSWER], minlength=len(per_choice)) == 0
        no_question = np.bincount(question_of_node[types == QUESTION], minlength=len(rows)) == 0
        self._questions += len(rows)
        self._choices += len(per_choice)
        self._unlinked_questions.update(rows["question"].filter(no_question).to_pylist())
        self._unlinked_choices.update(rows["choices"].combine_chunks().flatten().filter(no_answer).to_pylist())
        asked = types == QUESTION
        names = rows["nodes"].combine_chunks().flatten().flatten().filter(asked)
        pairs = pa.table({"node": names, "row": question_of_node[asked]}).group_by(["node", "row"], use_threads=False)
        texts = [f"{it['question']}\n{it['context']}" for it in rows.select(["question", "context"]).to_pylist()]
        nodes, owners = (column.to_pylist() for column in pairs.aggregate([]).columns)
        self._linked.update(nodes)
        self._example.update(zip(nodes, map(texts.__getitem__, owners), strict=True))
        return rows

    def report(self) -> None:
        for noun, total, unlinked in (
            ("questions", self._questions, self._unlinked_questions),
            ("choices", self._choices, self._unlinked_choices),
        ):
            share = 1 - unlinked.total() / total
            message = f"{share:.1%} of {total:,} {noun} link to the graph."
            if unlinked:
                commonest = ", ".join(f"{excerpt(text)} ({count})" for text, count in unlinked.most_common(_EXAMPLES))
                message += (
                    f" For the other {unlinked.total():,}, scores rest on the text alone. Commonest: {commonest}."
                )
            logger.log(logging.WARNING if share < 0.5 else logging.INFO, message)
        if self._unlinked_choices.total() > _MANY_MISSES * self._choices and not self._graph.manifest.linker.encoder:
            logger.info("Many choices miss. With --link-encoder they also link to names that mean the same.")
        self._report_links()

    def _report_links(self) -> None:
        ranked = sorted(self._linked.items(), key=lambda it: (-it[1], it[0]))
        if ranked:
            shown = ", ".join(f"{excerpt(node)} ({count:,})" for node, count in ranked[:_EXAMPLES])
            logger.info(f"Commonest links in questions: {shown}.")
        least, warned = max(_FEWEST_SUSPICIOUS, _SUSPICIOUS_FOR_OTHER_WORD * self._questions), 0
        for node, count in takewhile(lambda it: it[1] >= least, ranked):
            (links,) = self._graph.linker.find([self._example[node]])
            span = next((it.span for it in links if it.node == node), node)
            is_its_name = lemma_key(surface_key(span)) == lemma_key(surface_key(node))
            if warned < _EXAMPLES and (count >= _SUSPICIOUS * self._questions or not is_its_name):
                warned += 1
                logger.warning(
                    f"{excerpt(node)} links in {count / self._questions:.0%} of the questions ({count:,}), from words "
                    f"such as {excerpt(span)}. Check it with `tellapart link`. If it is wrong, block the word with "
                    "--never-link."
                )


def warn_of_shared_questions(digests: Mapping[str, Sequence[str]]) -> None:
    for first, second in combinations(digests, 2):
        earlier = QuestionSet(digests[first])
        if shared := sum(digest in earlier for digest in digests[second]):
            logger.warning(f"{shared:,} questions of {second} also stand in {first}, with the same choices.")
