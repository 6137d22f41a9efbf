"""The concept recognizer's settings."""

from .backbone import BackboneConfig


class RecognizerConfig(BackboneConfig):
    """The settings of `RecognizerModel`. `longest_concept` is counted in words."""

    model_type = "tellapart-recognizer"

    longest_concept: int = 6
    mlp_dropout: float = 0.1
