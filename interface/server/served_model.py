"""The model behind the page and the API."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tellapart.data_builders.questions.records import Question
from tellapart.graphs.opening import GraphLike
from tellapart.inference.answering import answerer_for
from tellapart.inference.base_answerer import NEEDS_LEARN
from tellapart.inference.model_folder import ModelFolder
from tellapart.inference.results import Result
from tellapart.server.examples import find_examples
from tellapart.storage.digests import question_digest
from tellapart.storage.errors import InputError


class Options(NamedTuple):
    """Questions can share a batch if they have the same."""

    evidence: bool = True
    explain: bool = False


class ServedModel:
    """Tokenizers and linkers keep state, so once the server runs, only the queue's thread may use this."""

    def __init__(
        self, model: str | Path, graph: GraphLike | None = None, title: str | None = None, trusted: bool = False
    ) -> None:
        self._folder = folder = ModelFolder(model, trusted)
        self.name = title or (Path(model).resolve().name if Path(model).exists() else str(model))
        self.kind = folder.kind.name
        self.answerer = answerer_for(folder, graph)
        if not self.answerer.has_graph:
            raise InputError(f"{model} was shared without its graph. Give your own copy with --graph.")
        if oracle := folder.manifest.oracle:
            raise InputError(f"{model} is an oracle that reads `{oracle}`, which visitors lack. Serve another model.")
        self.graph, self.takes_open = self.answerer.graph, self.answerer.takes_open
        self.examples = find_examples(self.answerer)
        self.answer([it.question for it in self.examples[-1:]], Options(explain=True))  # The first answer is slow.

    def answer(self, questions: Sequence[Question], options: Options) -> list[Result]:
        """What the pipeline returns for each."""
        return self.answerer.answer(questions, options.evidence, explain=options.explain)

    def trained_on(self, questions: Sequence[Question]) -> list[bool]:
        if not self._folder.is_whole:  # `save_pretrained` keeps no list of them.
            return [False] * len(questions)
        digests = [question_digest(it.question, it.choices, it.context_digest) for it in questions]
        return self._folder.trained_on([it.question for it in questions], digests)

    def check(self, question: Question) -> Question:
        if not question.choices and not self.takes_open:
            raise InputError(f"This model needs two or more choices. {NEEDS_LEARN}")
        return question
