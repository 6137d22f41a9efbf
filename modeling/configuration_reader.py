"""The reader's settings."""

from typing import Any

from .backbone import BackboneConfig
from .shared_question import BACKBONES


class ReaderConfig(BackboneConfig):
    """The settings of `ReaderModel`.

    Args:
        pooling: How the text vector is made, "mean" or "cls".
        similarity_weight: Adds this times the cosine of question and choice to each score. It is in neither paper. A
            sentence encoder already answers well above chance by that cosine, which gives a small model a head start.
        calibration_temperature: Divides the logits on their way to probabilities.
        similarity_over: What that cosine compares the question with. "choice" is the choice's own tokens, and
            "choice_and_knowledge" takes in all that follows them. A model stored without this field has the second.
        shared_question: The question is encoded once for all its choices, which is faster. Each choice still reads
            the question, but the question no longer reads the choice. It is in neither paper.
    """

    model_type = "tellapart-reader"

    hidden_size: int = 200
    pooling: str = "mean"
    mlp_dropout: float = 0.2
    similarity_weight: float = 0.0
    calibration_temperature: float = 1.0
    similarity_over: str = "choice"
    shared_question: bool = False

    def __post_init__(self, **kwargs: Any) -> None:
        if self.pooling not in ("mean", "cls"):
            raise ValueError(f'pooling is "{self.pooling}". Give mean or cls.')
        if self.similarity_over not in ("choice", "choice_and_knowledge"):
            raise ValueError(f'similarity_over is "{self.similarity_over}". Give choice or choice_and_knowledge.')
        if self.shared_question and self.pooling == "cls":
            raise ValueError("With shared_question, the first token does not read the choice. Give pooling mean.")
        super().__post_init__(**kwargs)
        if self.shared_question and self.text_config.model_type not in BACKBONES:
            raise ValueError(
                f"shared_question does not work with a backbone of type {self.text_config.model_type}. Give "
                f"--shared_question false, or a backbone of type {', '.join(BACKBONES)}."
            )

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        return super().from_dict({"similarity_over": "choice_and_knowledge"} | config_dict, **kwargs)
