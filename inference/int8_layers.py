"""A backbone whose frozen linear layers multiply in int8, which a CPU with VNNI does several times as fast."""

from typing import Any

import torch
from torch import Tensor, nn

_LARGEST = 127
_SAMPLE_TOKENS = 32


def is_fast_at_int8(device: torch.device) -> bool:
    return device.type == "cpu" and torch.cpu._is_vnni_supported()


def multiply_in_int8(backbone: Any) -> list[nn.Linear]:
    """Give each frozen linear layer its own `forward`, and return them. Their weights stay, and gradients pass."""
    layers = _input_sizes(backbone)
    for layer, sizes in layers.items():
        layer.forward = _Int8Layer(layer, sizes)  # type: ignore[method-assign, assignment]
    return list(layers)


class _Int8Layer:
    def __init__(self, layer: nn.Linear, input_sizes: Tensor) -> None:
        # A few features are huge in every token. The weights take over half of that range, as in SmoothQuant.
        spread = (input_sizes / layer.weight.detach().abs().amax(0).clamp(min=1e-5)).sqrt().clamp(min=1e-3)
        self.weight, scales = _rounded(layer.weight.detach() * spread)
        self.input_scales, self.output_scales = 1 / spread, scales[:, 0]
        self.bias = torch.zeros(()) if layer.bias is None else layer.bias.detach()

    def __call__(self, states: Tensor) -> Tensor:
        return _Int8Product.apply(states.reshape(-1, states.shape[-1]), self).view(*states.shape[:-1], -1)


class _Int8Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, layer: _Int8Layer) -> Tensor:
        context.layer = layer
        product = _product(rows * layer.input_scales, layer.weight.T)
        return torch.addcmul(layer.bias, product, layer.output_scales, out=product)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        layer = context.layer
        return _product(gradient * layer.output_scales, layer.weight).mul_(layer.input_scales), None


def _product(rows: Tensor, weight: Tensor) -> Tensor:
    rounded, scales = _rounded(rows)
    return torch._int_mm(rounded, weight).float().mul_(scales)


def _rounded(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Int8 rows and their scales, using `rows` up. One scale for all would round most tokens to 0."""
    scales = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_(min=1e-30) / _LARGEST
    return rows.mul_(1 / scales).round_().to(torch.int8), scales


def _input_sizes(backbone: Any) -> dict[nn.Linear, Tensor]:
    """How large each frozen layer's inputs get. The sample is fixed, so that no score depends on other questions."""
    sizes: dict[nn.Linear, Tensor] = {}

    def note(layer: nn.Linear, inputs: tuple[Tensor, ...]) -> None:
        size = inputs[0].abs().flatten(0, -2).amax(0)
        sizes[layer] = size.clamp(min=size.mean())  # A feature that is quiet in the sample may not be elsewhere.

    frozen = [it for it in backbone.modules() if type(it) is nn.Linear and not it.weight.requires_grad]
    hooks, was_training = [layer.register_forward_pre_hook(note) for layer in frozen], backbone.training
    tokens = torch.linspace(0, backbone.get_input_embeddings().num_embeddings - 1, _SAMPLE_TOKENS).long()
    with torch.no_grad():
        backbone.eval()(input_ids=tokens[None])
    backbone.train(was_training)
    for hook in hooks:
        hook.remove()
    return sizes
