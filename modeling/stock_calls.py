"""What programs written for any transformers model pass to `forward`, and what peft looks for."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import wraps
from typing import Any

_LAYERS = ("hidden_states", "attentions")
# The projections that peft adapts by default in each family of backbones.
_LORA_TARGETS = r"backbone\..*\.((query|value|q|v)(_proj|_lin)?|Wqkv)"


def takes_stock_arguments(forward: Callable[..., Any]) -> Callable[..., Any]:
    """Lets a model's `forward` take `output_hidden_states`, `output_attentions` and `return_dict`."""

    @wraps(forward)
    def stock_forward(self: Any, *args: Any, return_dict: bool | None = None, **kwargs: Any) -> Any:
        if kwargs.pop("inputs_embeds", None) is not None:  # peft always passes it.
            raise ValueError("This model reads input_ids, so inputs_embeds and prompt tuning do not work. Use LoRA.")
        if not args and kwargs.get("input_ids") is None:
            raise ValueError(
                "The model got no input_ids. Its processor makes them from rows, so give a Trainer "
                "data_collator=processor, and remove_unused_columns=False in its arguments."
            )
        given = {name: kwargs.pop(f"output_{name}", None) for name in _LAYERS}
        asked = [name for name, it in given.items() if (getattr(self.config, f"output_{name}") if it is None else it)]
        if asked:
            with _recording(self, asked) as layers:
                output = forward(self, *args, **kwargs)
            output = replace(output, **layers)
        else:
            output = forward(self, *args, **kwargs)
        return output.to_tuple() if return_dict is False else output

    return stock_forward


def tell_peft(model_type: str) -> None:
    """peft keeps its default `target_modules` by model type. Importing it takes seconds, so only its users pay."""
    if constants := sys.modules.get("peft.utils.constants"):
        constants.TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING.setdefault(model_type, _LORA_TARGETS)


def make_task_layers_the_head(model: Any, peft_configs: Mapping[str, Any]) -> None:
    """For SEQ_CLS, peft trains and saves a model's head in full. It takes a layer named `score` for that head, which
    would leave the other new layers frozen at random and out of the adapter. It wraps `modules_to_save` after this.
    """
    for config in peft_configs.values():
        if "score" in (kept := getattr(config, "modules_to_save", None) or ()) and config.task_type == "SEQ_CLS":
            config.modules_to_save = list(dict.fromkeys("task_layers" if it == "score" else it for it in kept))
            _unwrap_layers(model.task_layers)


def _unwrap_layers(module: Any) -> None:
    for name, child in list(module.named_children()):
        if name == "score" and "original_module" in dict(module.named_children()):
            delattr(module, name)  # One wrapper was put on another.
        elif wrapped := child._modules.get("base_layer") or child._modules.get("original_module"):
            setattr(module, name, wrapped)
        else:
            _unwrap_layers(child)


@contextmanager
def _recording(model: Any, asked: list[str]) -> Iterator[dict[str, Any]]:
    """`BackboneModel.encode` fills in what this yields."""
    attention = model.backbone.config._attn_implementation
    if "attentions" in asked:  # Fused attention does not give its weights.
        model.backbone.set_attn_implementation("eager")
    model._asked, model._layers = {f"output_{name}": True for name in asked}, {}
    try:
        yield model._layers
    finally:
        del model._asked, model._layers
        model.backbone.set_attn_implementation(attention)
