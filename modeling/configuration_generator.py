"""The explanation generator's settings."""

from .backbone import BackboneConfig


class GeneratorConfig(BackboneConfig):
    """What the generator reads is set in its processor, and how it decodes in its generation config."""

    model_type = "tellapart-generator"

    is_encoder_decoder: bool = True
