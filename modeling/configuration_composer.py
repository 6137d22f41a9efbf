"""The composer's settings."""

from .backbone import BackboneConfig


class ComposerConfig(BackboneConfig):
    """It has none but its backbone's, which should be a sentence encoder."""

    model_type = "tellapart-composer"
