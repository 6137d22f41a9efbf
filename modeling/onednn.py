"""A backbone's fp32 products through oneDNN, on the processors where torch's default is far slower."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

# Only AMD's processors from Zen 5 on have both. There MKL, torch's default, is less than half as fast as oneDNN.
# A timing would find that too, but could choose differently when a run resumes.
ONEDNN_LEADS = torch.backends.mkldnn.is_available() and all(
    map(torch.cpu.get_capabilities().get, ("sse4a", "avx512_vp2intersect"))
)
_FEWEST_ROWS = 8  # Fewer only wait for memory.


def fast_products(backbone: Any) -> AbstractContextManager[Any]:
    """Run `backbone` inside this. It changes no layer, and holds only for this thread."""
    if not ONEDNN_LEADS or is_traced() or not torch.backends.mkldnn.enabled or torch.is_autocast_enabled("cpu"):
        return nullcontext()
    # A checkpointed layer runs again outside this, and must then keep the same tensors.
    runs_again = backbone.training and backbone.is_activation_checkpointing
    return nullcontext() if runs_again or backbone.device.type != "cpu" else _ThroughOneDnn()


def is_traced() -> bool:
    return torch.compiler.is_compiling() or torch.jit.is_tracing()


class _ThroughOneDnn(TorchFunctionMode):
    def __torch_function__(self, function: Callable[..., Any], _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is not nn.functional.linear or kwargs or not all(map(_is_plain, args)):
            return function(*args, **(kwargs or {}))
        states, weight, bias = args[0], args[1], args[2] if len(args) > 2 else None
        if states.shape[:-1].numel() < _FEWEST_ROWS:
            return function(*args)
        return (_Product.apply if torch.is_grad_enabled() else _Product.forward)(states, weight, bias)


def _is_plain(tensor: Tensor | None) -> bool:
    is_dense = type(tensor) in (Tensor, nn.Parameter)  # A quantized or sharded weight has its own product.
    return tensor is None or (is_dense and tensor.dtype == torch.float32 and tensor.is_cpu)


class _Product(torch.autograd.Function):
    """`linear`, whose gradients are two more such products."""

    generate_vmap_rule = True

    @staticmethod
    def forward(states: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(states, weight, bias, "none", [], "")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.save_for_backward(inputs[0] if ctx.needs_input_grad[1] else None, inputs[1])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (states, weight), (of_states, of_weight, of_bias) = ctx.saved_tensors, ctx.needs_input_grad
        rows = gradient.flatten(0, -2)
        return (
            _Product.apply(gradient, weight.T, None) if of_states else None,
            _Product.apply(rows.T, states.flatten(0, -2).contiguous().T, None) if of_weight else None,
            rows.sum(0) if of_bias else None,
        )
