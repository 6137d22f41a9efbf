"""The path model's settings."""

from .backbone import BackboneConfig


class PathsConfig(BackboneConfig):
    """The settings of `PathsModel`.

    Args:
        word_weight: Multiplies the cosine between the question's words and a relation's. It lets a relation be found by
            its name with little or no training.
        decline_margin: A lower value declines more open questions. With choices, it is the lead in logits that "the
            graph does not say" needs to beat the best path.
        guess_by_meaning: Where no path fits a question with choices, it multiplies the link encoder's cosine between
            the question and a choice.
        guess_by_edges: There too, it multiplies log(1 + n), where n names in the question have an edge to the choice.
    """

    model_type = "tellapart-paths"

    hidden_size: int = 128
    word_weight: float = 10.0
    decline_margin: float = 3.5
    guess_by_meaning: float = 0.0
    guess_by_edges: float = 0.0
