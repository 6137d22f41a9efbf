"""The file of node vectors (DCRN, B.2): a half-precision table and the name of each of its rows."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

NODE_TABLE = "node_vectors.safetensors"
_FORMAT_VERSION = "1"
_NAMES_SHOWN = 3


def write_node_table(path: Path, names: Sequence[str], vectors: Tensor) -> None:
    # The names are a tensor too, because a safetensors header has a size limit.
    spelt = torch.frombuffer(bytearray(json.dumps(list(names)).encode()), dtype=torch.uint8)
    save_file({"vectors": vectors.half().contiguous(), "names": spelt}, path, {"format_version": _FORMAT_VERSION})


class NodeTable:
    """The table is memory-mapped, so only the rows that are used are read."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).absolute()
        tensors = load_file(self.path)
        self.vectors = tensors["vectors"]
        self._row_of = {name: row for row, name in enumerate(json.loads(tensors["names"].numpy().tobytes()))}

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return type(self), (self.path,)  # Data loaders' workers map the file again.

    def __deepcopy__(self, _: object) -> "NodeTable":
        return self

    def rows(self, names: Sequence[str]) -> Tensor:
        """Each name's row in `vectors`, or -1."""
        return torch.tensor([self._row_of.get(name, -1) for name in names], dtype=torch.int64)

    def __getitem__(self, names: Sequence[str]) -> Tensor:
        """[names, size]. The empty name, which is the central node's, has zeros."""
        rows = self.rows(names)
        if missing := [name for name in names if name and name not in self._row_of]:
            warnings.warn(
                f"The model has no node vector for some names, such as {missing[:_NAMES_SHOWN]}, so they get zeros. "
                "Use the graph that it trained with, or fine-tune with `tellapart train --init-from`.",
                stacklevel=2,
            )
        return self.vectors[rows.clamp(min=0)].float() * (rows >= 0)[:, None]
