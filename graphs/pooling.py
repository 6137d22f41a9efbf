"""How an encoder turns its tokens' states into one vector, as its sentence-transformers files say."""

import json
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers.utils import cached_file

from tellapart.storage.digests import is_inside


def _average(states: Tensor, weights: Tensor) -> Tensor:
    return (states * weights).sum(1) / weights.sum(1).clamp(min=1)


# Each takes states and a mask of `[texts, tokens, 1]`, with padding on the right.
_MODES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cls": lambda states, mask: states[:, 0],
    "max": lambda states, mask: states.masked_fill(~mask, -1e9).amax(1),
    "mean": _average,
    "mean_sqrt_len_tokens": lambda states, mask: _average(states, mask) * mask.sum(1).sqrt(),
    "weightedmean": lambda states, mask: _average(states, mask.cumsum(1) * mask),
    "lasttoken": lambda states, mask: _average(states, mask & (mask.cumsum(1) == mask.sum(1, keepdim=True))),
}
_ACTIVATIONS = {it.__name__: it for it in (nn.Identity, nn.Tanh, nn.ReLU, nn.GELU, nn.Sigmoid, nn.SiLU)}


class _Normalize(nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return nn.functional.normalize(vectors, dim=1)


class Pooling(nn.Module):
    """The plain mean, unless the model `name` lists other steps. `files` are those that describe them."""

    def __init__(self, name: str | Path | None = None, revision: str | None = None) -> None:
        super().__init__()
        self._name, self._revision = name, revision
        self.modes, self.layers, self.files = ["mean"], nn.Sequential(), dict[str, Path]()
        for module in self._json("modules.json") if name and self._find("modules.json") else ():
            kind, folder = module["type"].rpartition(".")[2], PurePosixPath(module["path"])
            if kind == "Pooling":
                self.modes = _modes(self._json(str(folder / "config.json")))
            elif kind == "Dense":
                self.layers += self._dense(folder)
            elif kind == "Normalize":
                self.layers.append(_Normalize())
            elif kind != "Transformer":
                raise ValueError(f"its step {module['type']} is not supported")

    @property
    def is_plain_mean(self) -> bool:
        return self.modes == ["mean"] and not list(self.parameters())

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        pooled = torch.cat([_MODES[mode](states, mask[..., None]) for mode in self.modes], dim=1)
        return nn.functional.normalize(self.layers(pooled), dim=1)

    def _dense(self, folder: PurePosixPath) -> nn.Sequential:
        config = self._json(str(folder / "config.json"))
        activation = config.get("activation_function", "Tanh").rpartition(".")[2]
        on_tokens = config.get("module_input_name", "sentence_embedding") != "sentence_embedding"
        if activation not in _ACTIVATIONS or config.get("use_residual") or on_tokens:
            raise ValueError(f"the settings of its step {folder} are not supported")
        if safe := self._find(str(folder / "model.safetensors")):
            weights = load_file(safe)
        else:
            weights = torch.load(self._file(str(folder / "pytorch_model.bin")), "cpu", weights_only=True)
        linear = nn.Linear(config["in_features"], config["out_features"], config.get("bias", True), device="meta")
        linear.load_state_dict({key.removeprefix("linear."): it.float() for key, it in weights.items()}, assign=True)
        return nn.Sequential(linear, _ACTIVATIONS[activation]())

    def _json(self, file: str) -> Any:
        return json.loads(self._file(file).read_bytes())

    def _file(self, file: str) -> Path:
        if not (found := self._find(file)):
            raise ValueError(f"its {file} is missing")
        return found

    def _find(self, file: str) -> Path | None:
        options: dict[str, Any] = {"revision": self._revision, "_raise_exceptions_for_missing_entries": False}
        if is_inside(file) and (found := cached_file(str(self._name), file, **options)):
            self.files[file] = Path(found)
        return self.files.get(file)


def _modes(config: dict[str, Any]) -> list[str]:
    """Newer files name them. Older ones have a switch for each, such as `pooling_mode_cls_token`."""
    switched = {key.removeprefix("pooling_mode_") for key, is_on in config.items() if is_on is True}
    named = config.get("pooling_mode") or [it for it in _MODES if switched & {it, f"{it}_token", f"{it}_tokens"}]
    modes = [named] if isinstance(named, str) else named or ["mean"]
    if unknown := [mode for mode in modes if mode not in _MODES]:
        raise ValueError(f"its pooling mode {unknown[0]} is not supported")
    return modes
