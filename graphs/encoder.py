"""The sentence encoder that links names and ranks facts, passages and definitions by meaning."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64

from tellapart.storage.errors import InputError
from tellapart.storage.manifests import LinkEncoder

Vectors = NDArray[np.float32]
Encode = Callable[[Sequence[str]], Vectors]
"""Texts to unit vectors, `[texts, size]`, so that a dot product is a cosine."""

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_MOST_TOKENS = 256
_TOKENS_IN_A_BATCH = 2048
_MOST_REMEMBERED = 2**16  # 100 MB of MiniLM's vectors.
_LOADED: dict[tuple[str, str | None, bool], "SentenceEncoder"] = {}


def own_device() -> str:
    """The accelerator, if any. Under a launcher it is this process's own card, even before a trainer selects that."""
    import torch

    accelerator, rank = torch.accelerator.current_accelerator(check_available=True), int(os.getenv("LOCAL_RANK", "-1"))
    if accelerator is None:
        return "cpu"
    return accelerator.type if rank < 0 else f"{accelerator.type}:{rank % torch.accelerator.device_count()}"


@contextmanager
def without_loading_bars() -> Iterator[None]:
    """Weights load in a moment, and the bar would stay among the results."""
    from transformers.utils.logging import set_tqdm_hook

    before = set_tqdm_hook(lambda make, args, options: make(*args, **options | {"disable": True}))
    try:
        yield
    finally:
        set_tqdm_hook(before)


class SentenceEncoder:
    """An encoder that pools its last states as it was trained to, or with `by_mean` by their mean.

    Its `name` is a Hub id or only a folder's own name, since a path would mean nothing elsewhere.
    """

    def __init__(
        self, name: str | Path, revision: str | None = None, by_mean: bool = False, flag: str = "--link-encoder"
    ) -> None:
        import torch  # Slow to import, and a graph without an encoder does without it.
        from transformers import AutoModel, AutoTokenizer
        from transformers.utils import cached_file

        from tellapart.graphs.pooling import Pooling

        self.is_local = Path(name).is_dir()
        self.name = Path(name).resolve().name if self.is_local else str(name)
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
            with without_loading_bars():
                model = AutoModel.from_pretrained(name, revision=revision, dtype=torch.float32, use_kernels=False)
            snapshot = None if self.is_local else cached_file(name, "config.json", revision=revision)
            self.revision: str | None = Path(snapshot).parent.name if snapshot else None
            pooling = Pooling() if by_mean else Pooling(name, self.revision)
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(
                f"The encoder {name} could not be loaded. Give {flag} a Hub id or a model's folder. "
                f"({str(error).splitlines()[0]})"
            ) from error
        if model.config.is_encoder_decoder or self._tokenizer.pad_token is None:
            raise InputError(f"{name} is not an encoder. Give {flag} a model such as {DEFAULT_ENCODER}.")
        self._model = model.to(own_device()).eval()
        self._longest = min(_MOST_TOKENS, self._tokenizer.model_max_length, model.config.max_position_embeddings - 2)
        self._pooling = pooling.to(self._model.device)
        widths = [layer.out_features for layer in pooling.layers if isinstance(layer, torch.nn.Linear)]
        self.size: int = widths[-1] if widths else model.config.hidden_size * len(pooling.modes)

    def __call__(self, texts: Sequence[str]) -> Vectors:
        """Each distinct text is encoded once, beside others of its length."""
        row_of = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        vectors = np.zeros((len(row_of), self.size), np.float32)
        if not row_of:
            return vectors
        options = {"truncation": True, "max_length": self._longest, "split_special_tokens": True}
        tokens = self._tokenizer(list(row_of), **options)["input_ids"]
        waiting = sorted(range(len(tokens)), key=lambda row: len(tokens[row]))
        while waiting:
            count = max(_TOKENS_IN_A_BATCH // max(len(tokens[waiting[-1]]), 1), 1)
            rows, waiting[-count:] = waiting[-count:], []
            vectors[rows] = self._pooled([tokens[row] for row in rows])
        return vectors[[row_of[text] for text in texts]]

    @cached_property
    def digest(self) -> str:
        """Of the weights that it uses (a pooler that the checkpoint lacks is random), and of any other pooling."""
        digest = xxh3_64()
        for name, weights in (*self._model.named_parameters(), *self._pooling.named_parameters()):
            if not name.startswith("pooler"):
                digest.update(weights.detach().cpu().contiguous().numpy().data)
        if not self._pooling.is_plain_mean:
            digest.update(repr([self._pooling.modes, [type(it).__name__ for it in self._pooling.layers]]).encode())
        return digest.hexdigest()

    def save(self, folder: Path) -> None:
        self._model.should_save_on_this_rank = lambda _: True  # Any process may be the one that fills the cache.
        self._model.save_pretrained(folder)
        self._tokenizer.save_pretrained(folder)
        for weights in folder.glob("*.safetensors"):  # They are written for their owner's eyes only.
            weights.chmod((folder / "config.json").stat().st_mode)
        for name, file in self._pooling.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / name)

    def _pooled(self, tokens: list[list[int]]) -> Vectors:
        import torch

        from tellapart.modeling.onednn import fast_products

        lengths = torch.tensor([len(ids) for ids in tokens], device=self._model.device)
        width, padding = max(1, *map(len, tokens)), self._tokenizer.pad_token_id
        ids = torch.tensor([[*ids, *[padding] * (width - len(ids))] for ids in tokens], device=lengths.device)
        mask = torch.arange(width, device=lengths.device) < lengths[:, None]
        with torch.inference_mode(), fast_products(self._model):
            states = self._model(input_ids=ids, attention_mask=mask.long()).last_hidden_state
            return self._pooling(states, mask).cpu().numpy()


def remembering(encode: Encode) -> Encode:
    """For texts that recur from one batch to the next, such as choices and definitions, which it encodes once."""
    known: dict[str, Vectors] = {}

    def encode_new(texts: Sequence[str]) -> Vectors:
        if len(known) >= _MOST_REMEMBERED:
            known.clear()
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, encode(new), strict=True))
        return np.array([known[text] for text in texts], np.float32)

    return encode_new


def load_encoder(name: str = DEFAULT_ENCODER, revision: str | None = None, by_mean: bool = False) -> SentenceEncoder:
    """One copy of a Hub model in memory, however many graphs use it."""
    if (name, revision, by_mean) not in _LOADED:
        encoder = SentenceEncoder(name, revision, by_mean)
        _LOADED[name, revision, by_mean] = _LOADED[name, encoder.revision, by_mean] = encoder
        _LOADED[name, encoder.revision, encoder._pooling.is_plain_mean] = encoder
    return _LOADED[name, revision, by_mean]


def stored_encoder(record: LinkEncoder, copy: Path) -> SentenceEncoder:
    """The very encoder that a graph was made with. `copy` is where the graph holds it, if it does."""
    if record.stored and not copy.is_dir():
        raise InputError(f"The encoder {record.name} is not in {copy}. Give a graph made with that --link-encoder.")
    encoder = SentenceEncoder(copy) if record.stored else load_encoder(record.name, record.revision, by_mean=True)
    if encoder.digest != record.digest and not record.stored:  # Older graphs took the mean of any encoder's states.
        encoder = load_encoder(record.name, record.revision)
    if encoder.digest != record.digest:
        raise InputError(
            f"The weights of {copy if record.stored else record.name} are not those that encoded the graph's names. "
            "Copy them again, or make the graph again with `tellapart graph --link-encoder`."
        )
    return encoder
