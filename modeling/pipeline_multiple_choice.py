"""`pipeline("multiple-choice", model=..., trust_remote_code=True)`."""

from pathlib import Path
from typing import Any

from transformers import Pipeline

from .saving import copy_part

PIPELINES = {
    "multiple-choice": {
        "impl": "pipeline_multiple_choice.MultipleChoicePipeline",
        "pt": ["AutoModelForMultipleChoice"],
        "type": "text",
    }
}


class MultipleChoicePipeline(Pipeline):
    """Answers typed questions, with evidence. Retrieval needs the tellapart package.

    Args, here or for one call:
        graph: A graph folder, a file of triples or tables, in place of the model's own graph.
        evidence: False leaves the evidence out, which is several times faster.
        explain: True adds `reasons`, a sentence for each choice. They explain the question's `answer`, if it has one.
        max_answers: The most answers to an open question. A model from `tellapart learn` takes those: give no choices.

    >>> qa({"question": "Where do fish live?", "choices": ["desert", "river"]})["answer"]
    'river'
    """

    _load_processor = True
    _load_tokenizer = _load_image_processor = _load_feature_extractor = _load_video_processor = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        try:
            from tellapart import Answerer
        except ImportError as error:
            raise ImportError(
                "This pipeline retrieves knowledge with the tellapart package, which is not installed. Install it, or "
                "give dataset rows to AutoProcessor and AutoModel, which do without it."
            ) from error
        super().__init__(*args, **kwargs)
        self._around = Answerer.around
        self._answerers: dict[bool, Any] = {}
        if self.model.config.model_type != "tellapart-paths":  # That needs a graph, which may come with a call.
            self._answerers = dict.fromkeys((True, False), self._around(self.model, self.processor))

    def save_pretrained(self, save_directory: str | Path, **kwargs: Any) -> None:
        """The model, its processor and its own graph. A graph that was given in place of that is not saved."""
        self.model.save_pretrained(save_directory, **kwargs)
        self.processor.save_pretrained(save_directory, **kwargs)
        if self._forward_params.get("graph") is None:
            copy_part(self.model._source, Path(save_directory), "graph")

    def push_to_hub(self, repo_id: str, **kwargs: Any) -> Any:
        """The model and its processor, without the graph. Only `private=False` publishes them."""
        self.processor.push_to_hub(repo_id, **kwargs)
        return self.model.push_to_hub(repo_id, **kwargs)

    def __call__(self, inputs: Any = None, batch_size: int | None = None, **kwargs: Any) -> Any:
        """One question gives one result, and a list or `Dataset` of questions a list."""
        typed = {name: kwargs.pop(name) for name in ("question", "choices", "context", "answer") if name in kwargs}
        options = self._forward_params | self._sanitize_parameters(**kwargs)[1]
        if size := batch_size or self._batch_size:
            options["batch_size"] = size
        # Batches are made inside, since the stock collator cannot pad subgraphs.
        return self._forward(typed if inputs is None else inputs, **options)

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        return (
            {},
            {name: kwargs[name] for name in ("graph", "evidence", "explain", "max_answers") if name in kwargs},
            {},
        )

    def preprocess(self, inputs: Any) -> Any:
        return inputs

    def _forward(self, inputs: Any, graph: Any = None, **options: Any) -> Any:
        if (own := graph is None) not in self._answerers:
            self._answerers[own] = self._around(self.model, self.processor, graph)
        return self._answerers[own].with_graph(graph)(inputs, **options)

    def postprocess(self, outputs: Any) -> Any:
        return outputs
