"""What every model here shares: a pretrained `backbone`, and its own new layers in one container, `task_layers`."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel, initialization

from .code_digests import warn_of_other_code
from .shared_question import attention_bias, pack

FORMAT_VERSION = 1
_TOKENS_AT_A_TIME = 512


class BackboneConfig(PreTrainedConfig):
    """`text_config` describes the backbone, and `backbone_name` says where its first weights came from.

    `code_digests` are those of the files that the model was exported with.
    """

    sub_configs = {"text_config": AutoConfig}

    def __init__(
        self,
        text_config: PreTrainedConfig | dict[str, Any] | None = None,
        backbone_name: str = "",
        format_version: int = FORMAT_VERSION,
        code_digests: dict[str, str] | None = None,
        **kwargs: Any,
    ) -> None:
        if format_version > FORMAT_VERSION:
            raise ValueError(f"This model has format version {format_version}. Upgrade tellapart to open it.")
        # A copy, because sharing a live backbone's config would reset its attention and switch off its masks.
        fields = text_config.to_dict() if isinstance(text_config, PreTrainedConfig) else text_config
        fields = {"model_type": "bert", **(fields or {})}
        fields.pop("_name_or_path", None)  # It may be a local path, and this config gets published.
        self.text_config = AutoConfig.for_model(**fields)
        self.backbone_name = backbone_name
        self.format_version = format_version
        self.code_digests = code_digests or {}
        super().__init__(**kwargs)


class BackboneModel(PreTrainedModel):
    base_model_prefix = "backbone"
    supports_gradient_checkpointing = True
    accepts_loss_kwargs = False
    _supports_sdpa = True
    _backbone_class: Any = AutoModel

    def __init__(self, config: BackboneConfig) -> None:
        super().__init__(config)
        self.backbone = _without_pooler(self._backbone_class.from_config(config.text_config))
        # DistilBERT's tokenizer makes token types, and DistilBERT has no place for them.
        self._reads_token_types = "token_type_ids" in inspect.signature(self.backbone.forward).parameters

    @classmethod
    def from_backbone(cls, name: str | Path, **settings: Any) -> Self:
        """A new model around a pretrained backbone, given by its Hub id or its folder. `settings` go to the config."""
        backbone = _without_pooler(cls._backbone_class.from_pretrained(name, dtype=torch.float32))
        public_name = Path(name).resolve().name if Path(name).is_dir() else str(name)
        model = cls(cls.config_class(text_config=backbone.config, backbone_name=public_name, **settings))
        backbone.config._name_or_path = ""
        model.backbone, model.config.text_config = backbone, backbone.config
        return model.train()

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        loaded = super().from_pretrained(*args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded  # With `output_loading_info`.
        warn_of_other_code(model.config.code_digests, model.name_or_path)
        return loaded

    def get_input_embeddings(self) -> nn.Embedding:
        return self.backbone.get_input_embeddings()

    @property
    def token_limit(self) -> int | None:
        """How many tokens the backbone has positions for, where that is limited."""
        if table := self._position_table:
            return table.num_embeddings - self._first_position
        limit = getattr(self.backbone.config, "max_position_embeddings", 0)
        return limit if limit > 0 else None

    @property
    def _position_table(self) -> nn.Embedding | None:
        table = getattr(getattr(self.backbone, "embeddings", None), "position_embeddings", None)
        return table if isinstance(table, nn.Embedding) else None

    @property
    def _first_position(self) -> int:
        table = self._position_table  # RoBERTa and MPNet count on from the padding token's position.
        return 0 if table is None or table.padding_idx is None else table.padding_idx + 1

    def encode(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        token_type_ids: Tensor | None = None,
        choice_starts: Tensor | None = None,
    ) -> Tensor:
        """The backbone's last states, [sequences, tokens, width]. Those of padding mean nothing.

        A model with `shared_question` needs `choice_starts`.
        """
        inputs = {"input_ids": input_ids}
        if self._reads_token_types and token_type_ids is not None:
            inputs["token_type_ids"] = token_type_ids
        if not getattr(self.config, "shared_question", False):
            return self._encode_in_parts(self._states, inputs | {"attention_mask": attention_mask})
        if choice_starts is None:
            raise ValueError("This model has shared_question. Give `encode` the processor's choice_starts too.")
        sources, parts, slots = pack(input_ids, attention_mask, choice_starts)
        inputs = {name: it.flatten()[sources] for name, it in inputs.items()}
        inputs |= {"attention_mask": parts, "position_ids": sources % input_ids.shape[1] + self._first_position}
        states = self._encode_in_parts(self._packed_states, inputs)
        return states.flatten(0, 1).index_select(0, slots.flatten()).unflatten(0, slots.shape)

    def _encode_pairs(self, input_ids: Tensor, mask: Tensor, token_types: Tensor | None, starts: Tensor) -> Tensor:
        # A subclass's `encode` may take no choice_starts.
        shared = {"choice_starts": starts} if self.config.shared_question else {}
        return self.encode(input_ids, mask, token_types, **shared)

    def _states(self, **inputs: Tensor) -> Tensor:
        return self.backbone(**inputs).last_hidden_state

    def _packed_states(self, attention_mask: Tensor, **inputs: Tensor) -> Tensor:
        dtype = self.get_input_embeddings().weight.dtype
        return self._states(attention_mask=attention_bias(attention_mask, dtype), **inputs)

    def _encode_in_parts(self, states_of: Callable[..., Tensor], inputs: dict[str, Tensor]) -> Tensor:
        mask = inputs["attention_mask"]
        is_traced = torch.compiler.is_compiling() or torch.jit.is_tracing()
        if mask.device.type != "cpu" or mask.numel() <= _TOKENS_AT_A_TIME or is_traced:
            return states_of(**inputs)
        # A CPU pays for every token of padding, and gains nothing from a large batch.
        width, parts = mask.shape[1], []
        lengths, order = (mask.bool() * torch.arange(1, width + 1)).amax(1).sort(descending=True, stable=True)
        start = 0
        while start < len(order):
            length = max(int(lengths[start]), 1)
            rows = order[start : (start := start + max(_TOKENS_AT_A_TIME // length, 1))]
            states = states_of(**{name: it[rows, :length] for name, it in inputs.items()})
            parts.append(nn.functional.pad(states, (0, 0, 0, width - length)))
        return torch.cat(parts)[order.argsort()]

    def _check_and_adjust_attn_implementation(self, attn_implementation: str | None, *args: Any, **kwargs: Any) -> Any:
        # The wrapper has no attention that this setting governs; the backbone checks its own.
        return attn_implementation

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        # Narrow new layers barely pass a signal on at the backbone's usual scale of 0.02.
        if isinstance(module, nn.Linear):
            gain = 0.1 if module.out_features == 1 else 1.0  # All choices start out about equally likely.
            initialization.xavier_uniform_(module.weight, gain=gain)
            if module.bias is not None:
                initialization.zeros_(module.bias)
        elif isinstance(module, nn.Embedding):
            initialization.normal_(module.weight)
        elif isinstance(module, nn.LayerNorm):
            initialization.ones_(module.weight)
            initialization.zeros_(module.bias)


def _without_pooler(backbone: PreTrainedModel) -> PreTrainedModel:
    # Nothing reads it, and a parameter with no gradient stalls distributed training.
    if getattr(backbone, "pooler", None) is not None:
        backbone.pooler = None
    return backbone
