"""The public builders. They take a recognizer by its folder's name, where those of `data_builders` take a callable."""

from pathlib import Path
from typing import Any

from tellapart.data_builders import builders


class _OpensRecognizer(builders.KnowledgeBuilder):
    def __init__(self, *args: Any, recognizer: str | Path | None = None, **kwargs: Any) -> None:
        if recognizer:  # It needs torch, which a plain build does not.
            from tellapart.inference.model_folder import ModelFolder
            from tellapart.inference.stages import StoredRecognizer

            kwargs["recognizer"] = StoredRecognizer(ModelFolder(recognizer))
        super().__init__(*args, **kwargs)


class QuestionsBuilder(builders.QuestionsBuilder, _OpensRecognizer):
    """Your own questions. Each split is a file, a `Dataset`, a DataFrame or a list of dicts.

    It also takes `cache_dir`, and `settings`, `recognizer`, `explanations`, `oracle`, `link_encoder` and `never_link`
    as `tellapart build` does.

    >>> builder = QuestionsBuilder(train="quiz.xlsx", graph="runs/graph", settings=RetrievalSettings(max_nodes=32))
    >>> builder.save("runs/quiz")  # or download_and_prepare(), then as_dataset()
    """


class BenchmarkBuilder(builders.BenchmarkBuilder, _OpensRecognizer):
    """A public benchmark, from the Hub or from a `folder` of its original files. See also `QuestionsBuilder`.

    >>> BenchmarkBuilder("csqa-inhouse", graph="runs/conceptnet").save("runs/csqa")
    """
