"""CPACE's contrastive explanation generator (3.2)."""

import copy
from pathlib import Path
from typing import Any, Self

from torch import Tensor
from transformers import AutoModelForSeq2SeqLM, GenerationMixin
from transformers.modeling_outputs import Seq2SeqLMOutput

from .backbone import BackboneModel
from .configuration_generator import GeneratorConfig
from .stock_calls import takes_stock_arguments


class GeneratorModel(BackboneModel, GenerationMixin):
    """BART or T5, unchanged. Its inputs come from `GeneratorProcessor`.

    >>> processor.batch_decode(model.generate(**processor(rows)), skip_special_tokens=True)
    """

    config_class = GeneratorConfig
    _backbone_class = AutoModelForSeq2SeqLM

    def __init__(self, config: GeneratorConfig) -> None:
        super().__init__(config)
        self.generation_config = copy.deepcopy(self.backbone.generation_config)
        self.post_init()

    @classmethod
    def from_backbone(cls, name: str | Path, **settings: Any) -> Self:
        model = super().from_backbone(name, **settings)
        model.generation_config = copy.deepcopy(model.backbone.generation_config)
        return model

    @takes_stock_arguments
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        labels: Tensor | None = None,
        **kwargs: Any,
    ) -> Seq2SeqLMOutput:
        return self.backbone(
            input_ids=input_ids,
            attention_mask=attention_mask,
            decoder_input_ids=decoder_input_ids,
            labels=labels,
            **{"use_cache": False, **self._asked, **kwargs},
        )

    def generate(self, *args: Any, **kwargs: Any) -> Any:
        # The backbone fills unset values from its own settings, which are not the ones that were saved.
        self.backbone.generation_config = self.generation_config
        self.backbone._reorder_cache = _reorder_written_tokens
        attention = self.backbone.config._attn_implementation
        if self.device.type == "cpu":  # Its fused kernel is slower for one token at a time.
            self.backbone.set_attn_implementation("eager")
        try:
            return self.backbone.generate(*args, **kwargs)
        finally:
            self.backbone.set_attn_implementation(attention)


def _reorder_written_tokens(cache: Any, beams: Tensor) -> Any:
    """A question's beams all hold the same input, so only what they wrote needs reordering."""
    cache.self_attention_cache.reorder_cache(beams)
    return cache
