"""DCRN's settings. The defaults are those of the paper's Table 9."""

from collections.abc import Sequence
from typing import Any

from .configuration_reader import ReaderConfig


class DcrnConfig(ReaderConfig):
    """The settings of `DcrnModel`. It also takes those of `ReaderConfig`.

    Args:
        relations: The names of the relations that the model has weights for.
        node_vector_size: The width of the processor's node vectors, or 0 to average the backbone's word embeddings.
        num_layers: Discrepancy reconstruction layers.
        graph_heads, text_heads, cross_heads: Attention heads of GSC, TSC and cross-modal conditioning.
        routing_coefficient: Where the weights of the reconstruction in Eq. 8 start.
        use_reconstruction, use_fusion_mapping, use_sdc_loss: DR, SFM and DL of Table 5.
        sdc_loss: "paper" is Eq. 12 as printed. "margin" makes wrong choices keep a difference of `sdc_margin`.
        sdc_negative_weight, sdc_weight: Lambda of Eq. 12 and beta of Eq. 14.
    """

    model_type = "tellapart-dcrn"
    keys_to_ignore_at_inference = ["sdc_loss", "token_attention", "node_attention"]  # A Trainer predicts the logits.

    relations: Sequence[str] = ()
    node_vector_size: int = 0
    num_layers: int = 5
    graph_heads: int = 4
    text_heads: int = 8
    cross_heads: int = 8
    embedding_dropout: float = 0.2
    reconstruction_dropout: float = 0.2
    routing_coefficient: float = 0.1
    use_reconstruction: bool = True
    use_fusion_mapping: bool = True
    use_sdc_loss: bool = True
    sdc_loss: str = "paper"
    sdc_margin: float = 1.0
    sdc_negative_weight: float = 50.0
    sdc_weight: float = 0.01

    def __post_init__(self, **kwargs: Any) -> None:
        self.relations = list(self.relations)
        super().__post_init__(**kwargs)
        if self.sdc_loss not in ("paper", "margin"):
            raise ValueError(f'sdc_loss is "{self.sdc_loss}". Give paper or margin.')
        for name in ("graph_heads", "text_heads", "cross_heads"):
            if getattr(self, name) < 1 or self.hidden_size % getattr(self, name):
                raise ValueError(f"{name} is {getattr(self, name)}. Give a divisor of hidden_size, {self.hidden_size}.")
