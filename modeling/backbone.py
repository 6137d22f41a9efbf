"""What every model here shares: a pretrained `backbone`, and its own new layers in one container, `task_layers`."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel, initialization
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES, MODEL_FOR_MASKED_LM_MAPPING_NAMES

from .onednn import fast_products, is_traced
from .pipeline_multiple_choice import PIPELINES
from .saving import CARD, ORIGIN, Origin, PrivateByDefault, class_reference, copy_part, find_file
from .shared_question import attention_bias, distance_correction, pack, unpack, unpack_attention
from .stock_calls import make_task_layers_the_head, tell_peft

FORMAT_VERSION = 1
_TOKENS_AT_A_TIME = 1024
_PASS_COST = 64  # In tokens: each pass through the backbone reads all its weights, and adds to all their gradients.
_HELD_MODELS = ("recognizer", "generator")


class BackboneConfig(PrivateByDefault, PreTrainedConfig):
    """`text_config` describes the backbone, and `backbone_name` says where its first weights came from."""

    sub_configs = {"text_config": AutoConfig}

    text_config: Any = None
    backbone_name: str = ""
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version > FORMAT_VERSION:
            raise ValueError(f"This model has format version {self.format_version}. Upgrade tellapart to open it.")
        # A copy, because sharing a live backbone's config would reset its attention and switch off its masks.
        fields = self.text_config.to_dict() if isinstance(self.text_config, PreTrainedConfig) else self.text_config
        fields = {"model_type": "bert", **(fields or {})}
        fields.pop("_name_or_path", None)  # It may be a local path, and this config gets published.
        self.text_config = AutoConfig.for_model(**fields)
        super().__post_init__(**kwargs)

    def to_dict(self) -> dict[str, Any]:
        tell_peft(self.model_type)  # peft calls this just before it looks the type up.
        return super().to_dict()


class BackboneModel(PrivateByDefault, PreTrainedModel):
    base_model_prefix = "backbone"
    supports_gradient_checkpointing = True
    accepts_loss_kwargs = False
    _supports_sdpa = True
    _backbone_class: Any = AutoModel
    _has_pipeline = False
    _origin = Origin()
    _source: Path | None = None  # The folder that holds its graph, recognizer and generator.
    _asked: Mapping[str, bool] = {}  # What the running `forward` wants from the backbone's layers.
    _layers: dict[str, tuple[Tensor, ...]]

    def __init__(self, config: BackboneConfig) -> None:
        super().__init__(config)
        self.backbone = _without_pooler(self._backbone_class.from_config(config.text_config))
        # DistilBERT's tokenizer makes token types, and DistilBERT has no place for them.
        self._reads_token_types = "token_type_ids" in inspect.signature(self.backbone.forward).parameters

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "peft_config":  # peft sets it once it has put its adapters in.
            make_task_layers_the_head(self, value)
        super().__setattr__(name, value)

    @classmethod
    def from_backbone(cls, name: str | Path, **settings: Any) -> Self:
        """A new model around a pretrained backbone, given by its Hub id or its folder. `settings` go to the config."""
        cls._check_backbone(name)
        backbone = _without_pooler(cls._backbone_class.from_pretrained(name, dtype=torch.float32, use_kernels=False))
        public_name = Path(name).resolve().name if Path(name).is_dir() else str(name)
        model = cls(cls.config_class(text_config=backbone.config, backbone_name=public_name, **settings))
        backbone.config._name_or_path = ""
        model.backbone, model.config.text_config = backbone, backbone.config
        return model.train()

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        # With kernels, a GPU asks the Hub for them at each switch between training and evaluation, and may fail.
        kwargs.setdefault("use_kernels", kwargs.get("kernel_config") is not None)
        loaded = super().from_pretrained(*args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded  # With `output_loading_info`.
        if model.name_or_path and (config := find_file(model.name_or_path, "config.json", **kwargs)):
            model._origin, model._source = Origin.read(model.name_or_path, **kwargs), config.parent.absolute()
            if not Path(model.name_or_path).is_dir():  # The graph must come from the same commit as the weights.
                model.config._commit_hash = config.parent.name
        return loaded

    def save_pretrained(self, save_directory: str | Path, *args: Any, **kwargs: Any) -> None:
        """Beside the processor's files, `pipeline` can load these. They hold no graph, so give it `graph=`."""
        folder = Path(save_directory)
        folder.mkdir(parents=True, exist_ok=True)
        if self._has_pipeline:
            own = {"AutoModelForMultipleChoice": class_reference(self)}
            self.config.auto_map = own | (getattr(self.config, "auto_map", None) or {})
            self.config.custom_pipelines = PIPELINES
        if self.should_save_on_this_rank(args[0] if args else kwargs.get("is_main_process", True)):
            for part in _HELD_MODELS:
                copy_part(self._source, folder, part)
            self._origin.write(folder)
        super().save_pretrained(folder, *args, **kwargs)

    def _upload_modified_files(self, working_dir: str, repo_id: str, files_timestamps: Any, **kwargs: Any) -> Any:
        self._origin.add_to_card(Path(working_dir) / CARD)  # Both stock ways to push have just written that card.
        for name in (ORIGIN, *_HELD_MODELS):  # They were written before the stock method looked at what was there.
            files_timestamps.pop(name, None)
        return super()._upload_modified_files(working_dir, repo_id, files_timestamps, **kwargs)

    def _trains_on(self, dataset: Path) -> None:
        """What is saved from now on keeps this dataset folder's settings and credit."""
        self._origin, self._source = self._origin.then(Origin.read(dataset)), dataset.absolute()

    @classmethod
    def _check_backbone(cls, name: str | Path) -> None:
        """From its config, before any weights are fetched."""
        config, generates = AutoConfig.from_pretrained(name), cls._backbone_class is not AutoModel
        if generates and not config.is_encoder_decoder:
            raise ValueError("A generator needs an encoder and a decoder. Give a backbone such as BART or T5.")
        if not generates and config.is_encoder_decoder:
            raise ValueError(
                "This model needs a BERT-like encoder. In a CPACE run, BART or T5 goes to --generator.backbone."
            )
        if not generates and _is_decoder_only(config):
            raise ValueError(
                f"This {config.model_type} backbone is decoder-only, so a token cannot read those after it. Give a "
                "BERT-like encoder, such as FacebookAI/roberta-base."
            )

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
        if "output_hidden_states" in self._asked:
            self._layers["hidden_states"] = tuple(unpack(it, slots) for it in self._layers["hidden_states"])
        if "output_attentions" in self._asked:
            weights = self._layers["attentions"]
            self._layers["attentions"] = tuple(unpack_attention(it, slots, attention_mask) for it in weights)
        return unpack(states, slots)

    def _encode_pairs(self, input_ids: Tensor, mask: Tensor, token_types: Tensor | None, starts: Tensor) -> Tensor:
        # A subclass's `encode` may take no choice_starts.
        shared = {"choice_starts": starts} if self.config.shared_question else {}
        return self.encode(input_ids, mask, token_types, **shared)

    def _states(self, **inputs: Tensor) -> Tensor:
        with fast_products(self.backbone):
            output = self.backbone(**inputs, **self._asked)
        for name in (it.removeprefix("output_") for it in self._asked):
            self._layers[name] = output[name]
        return output.last_hidden_state

    def _packed_states(self, attention_mask: Tensor, **inputs: Tensor) -> Tensor:
        bias = attention_bias(attention_mask, self.get_input_embeddings().weight.dtype)
        if self.backbone.config.model_type == "mpnet":
            bias = bias + distance_correction(self.backbone.encoder, inputs["position_ids"])
        return self._states(attention_mask=bias, **inputs)

    def _encode_in_parts(self, states_of: Callable[..., Tensor], inputs: dict[str, Tensor]) -> Tensor:
        mask = inputs["attention_mask"]
        if mask.device.type != "cpu" or mask.numel() <= 8 * _PASS_COST or is_traced() or self._asked:
            return states_of(**inputs)
        # A CPU pays for every token of padding, and gains nothing from a large batch.
        width, parts = mask.shape[1], []
        lengths, order = (mask.bool() * torch.arange(1, width + 1)).amax(1).sort(descending=True, stable=True)
        for start, end in _length_groups(lengths.clamp(min=1).tolist()):
            rows, length = order[start:end], max(int(lengths[start]), 1)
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


def _length_groups(lengths: list[int]) -> list[tuple[int, int]]:
    """The runs of these falling lengths that cost least, in padding and in passes."""
    costs, ends = [0] * (len(lengths) + 1), [0] * len(lengths)
    for start, length in reversed(list(enumerate(lengths))):
        last = min(start + max(_TOKENS_AT_A_TIME // length, 1), len(lengths))
        cost, ends[start] = min(((end - start) * length + costs[end], end) for end in range(start + 1, last + 1))
        costs[start] = cost + _PASS_COST
    groups = [(0, ends[0])]
    while (start := groups[-1][1]) < len(lengths):
        groups.append((start, ends[start]))
    return groups


def _is_decoder_only(config: PreTrainedConfig) -> bool:
    if config.model_type in (*MODEL_FOR_MASKED_LM_MAPPING_NAMES, "xlnet", "bert-generation"):
        return getattr(config, "is_decoder", False)
    reads_both_ways = getattr(config, "use_bidirectional_attention", False) or not getattr(config, "is_causal", True)
    return config.model_type in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES and not reads_both_ways


def _without_pooler(backbone: PreTrainedModel) -> PreTrainedModel:
    # Nothing reads it, and a parameter with no gradient stalls distributed training.
    if getattr(backbone, "pooler", None) is not None:
        backbone.pooler = None
    return backbone
