"""An accelerator for a machine that has none. Its tensors hold CPU data, and mix with CPU tensors only as CUDA's do.

Installing it cannot be undone, so it needs a process of its own. It knows nothing of autocast, memory or kernels.
"""

import os
from functools import cache

import torch
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils.backend_registration import _DummyBackendModule, _setup_privateuseone_for_python_backend

NAME = "standin"
aten = torch.ops.aten
_INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset(), "dtype": held.dtype}
        with torch.inference_mode(held.is_inference()):
            tensor = torch.Tensor._make_wrapper_subclass(cls, held.shape, **layout, device=f"{NAME}:0")
        tensor.held = held
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _run(operation, args, kwargs or {})

    def __repr__(self):
        return f"OnDevice({self.held})"

    def __reduce_ex__(self, protocol):
        return self.held.__reduce_ex__(protocol)

    def tolist(self):
        return self.held.tolist()

    def untyped_storage(self):
        return self.held.untyped_storage()

    def data_ptr(self):
        return self.held.data_ptr()


class _Placing(TorchDispatchMode):
    """Also sees the operations that make a tensor on the device from none."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if _is_composite(operation):  # Inference mode hands these over whole, and `to` is one.
            with self:
                return operation.decompose(*args, **kwargs or {})
        return _run(operation, args, kwargs or {})


@cache
def _is_composite(operation):
    return torch._C._dispatch_has_kernel_for_dispatch_key(operation.name(), "CompositeImplicitAutograd")


def _map_tensors(change, value):
    if isinstance(value, list | tuple):
        return type(value)(_map_tensors(change, it) for it in value)
    return change(value) if isinstance(value, torch.Tensor) else value


def _run(operation, args, kwargs):
    placed, on_cpu = {}, []

    def unwrap(tensor):
        if isinstance(tensor, OnDevice):
            placed[id(tensor.held)] = tensor
            return tensor.held
        on_cpu.append(tensor)
        return tensor

    plain_args, plain_kwargs = _map_tensors(unwrap, args), {key: _map_tensors(unwrap, it) for key, it in kwargs.items()}
    if operation is aten.copy_.default:
        operation(*plain_args, **plain_kwargs)
        return args[0]
    if placed and on_cpu:
        _refuse_mixed(operation, args, on_cpu)
    target = kwargs.get("device")
    arrives = target.type == NAME if target else bool(placed)
    if target and arrives:
        plain_kwargs["device"] = torch.device("cpu")
    result = operation(*plain_args, **plain_kwargs)
    if not arrives:
        return result
    if torch.Tag.inplace_view in operation.tags:  # The wrapper's shape must follow.
        return return_and_correct_aliasing(operation, args, kwargs, OnDevice(result))
    written = placed if operation._schema.is_mutable else {}
    return _map_tensors(lambda it: written[id(it)] if id(it) in written else OnDevice(it), result)


def _refuse_mixed(operation, args, on_cpu):
    """The CPU may give single numbers to read, and indices into a tensor on the device."""
    indices = args[1] if operation.overloadpacket in _INDEXING else ()
    is_written = operation._schema.is_mutable and on_cpu[0] is args[0]
    if is_written or any(it.dim() and not any(it is index for index in indices) for it in on_cpu):
        raise RuntimeError(f"Expected all tensors to be on the same device, but {operation} got one on the CPU.")


class _Backend(_DummyBackendModule):
    def get_rng_state(self, device=None):
        return torch.get_rng_state()

    def set_rng_state(self, state, device=None):
        torch.set_rng_state(state)

    def get_amp_supported_dtype(self):
        return [torch.bfloat16]


def install():
    os.environ["ACCELERATE_TORCH_DEVICE"] = f"{NAME}:0"
    _setup_privateuseone_for_python_backend(NAME, _Backend())
    torch._C._set_only_lift_cpu_tensors(True)
    torch.autograd.set_multithreading_enabled(False)  # Other threads would not see the mode.
    torch.__future__.set_swap_module_params_on_conversion(True)  # So that tied weights stay tied when they move.
    torch.accelerator.empty_cache = lambda: None  # It has no allocator.
    _Placing().__enter__()
