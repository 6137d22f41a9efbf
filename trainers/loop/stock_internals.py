"""All use of the stock Trainer's private parts. After an upgrade of transformers, check this file."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import Sampler
from transformers import Trainer, TrainerState
from transformers.trainer import SCHEDULER_NAME, TRAINER_STATE_NAME
from transformers.trainer_callback import ExportableState
from transformers.trainer_utils import rotate_checkpoints

from tellapart.inference.batching import token_counts
from tellapart.storage.outputs import writing
from tellapart.trainers.exporting import save_trainer
from tellapart.trainers.loop import checkpoints

_BATCHES_PER_POOL = 32


class PatchedTrainer(Trainer):
    """The stock trainer with its own order of examples, exact counts for the loss, and whole checkpoints."""

    _saved_step: int | None = None

    def count_items(self, labels: Tensor) -> Tensor:
        """How many terms the model's loss is the mean of."""
        return (labels >= 0).sum()

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """Write a folder that tellapart's commands can use, and `from_pretrained` too."""
        if _internal_call or not save_trainer(self, Path(output_dir or self.args.output_dir)):
            super().save_model(output_dir, _internal_call)
        elif self.args.push_to_hub:
            self.push_to_hub("Model save")

    def _load_weights(self, checkpoint: Path) -> None:
        self._load_from_checkpoint(str(checkpoint))

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        """Checkpoints stay here: only the exported model is pushed, when training ends."""

    def _get_num_items_in_batch(self, batch_samples: list[Any], device: torch.device) -> Tensor | None:
        if not batch_samples:
            return None
        count = torch.stack([self.count_items(batch["labels"]) for batch in batch_samples]).sum().to(device)
        return self.accelerator.reduce(count, "sum").clamp(min=1)

    def _get_train_sampler(self, train_dataset: Any = None) -> Sampler[int]:
        if self.args.train_sampling_strategy == "sequential":
            return super()._get_train_sampler(train_dataset)
        lengths = token_counts(self.processing_class, self.train_dataset if train_dataset is None else train_dataset)
        seed = self.args.seed if self.args.data_seed is None else self.args.data_seed
        return LengthGroupedOrder(lengths, self.args.effective_batch_size, seed, lambda: int(self.state.epoch or 0))

    def _evaluate(self, trial: Any, *args: Any, **kwargs: Any) -> dict[str, float]:
        # The stock loop saves afterwards, so a failure here would cost every step since the last checkpoint.
        if self.control.should_evaluate and self.args.save_strategy in ("epoch", "steps"):
            self._save_checkpoint(self.model_wrapped, trial)
        return super()._evaluate(trial, *args, **kwargs)

    def _score_checkpoint(self, checkpoint: checkpoints.Checkpoint) -> None:
        """Make up for the evaluation that was cut off. The stock loop would go on without it."""
        self.state = TrainerState.load_from_json(checkpoint.path / TRAINER_STATE_NAME)
        self._load_weights(checkpoint.path)
        self._load_rng_state(str(checkpoint.path))
        self.control.should_training_stop, self._saved_step = checkpoint.is_last, checkpoint.step
        self._determine_best_metric(self.evaluate(), None)
        self._save_checkpoint(self.model_wrapped, None)

    def _save_checkpoint(self, model: nn.Module, trial: Any) -> None:
        path = Path(self.args.output_dir) / f"checkpoint-{self.state.global_step}"
        if self.args.should_save:
            checkpoints.mark_cut_off(path)
        # Older checkpoints may go only once this one is known to be whole.
        limit, self.args.save_total_limit = self.args.save_total_limit, None
        try:
            with writing(path, Exception):
                if self._saved_step == self.state.global_step:
                    self._save_all_but_weights(path)
                else:
                    super()._save_checkpoint(model, trial)
        finally:
            self.args.save_total_limit = limit
        self._saved_step = self.state.global_step
        self.accelerator.wait_for_everyone()  # Each rank saves its own random state.
        if self.args.should_save:
            checkpoints.mark_whole(path, self.control.should_training_stop, is_unscored=self.control.should_evaluate)
            if not self.control.should_evaluate:
                best = self.state.best_model_checkpoint
                rotate_checkpoints(output_dir=self.args.output_dir, save_total_limit=limit, best_model_checkpoint=best)

    def _save_all_but_weights(self, path: Path) -> None:
        """What an evaluation can have changed since the same step was saved."""
        if self.state.best_global_step == self.state.global_step:
            self.state.best_model_checkpoint = str(path)
        if not self.args.save_only_model:
            self._save_rng_state(str(path))
            if self.args.should_save and self.lr_scheduler:
                torch.save(self.lr_scheduler.state_dict(), path / SCHEDULER_NAME)
        if self.args.should_save:
            for it in (*self.callback_handler.callbacks, self.control):
                if isinstance(it, ExportableState):
                    self.state.stateful_callbacks[type(it).__name__] = it.state()
            self.state.save_to_json(str(path / TRAINER_STATE_NAME))


class LengthGroupedOrder(Sampler[int]):
    """Random batches of examples of like length, which need little padding.

    The order depends on the seed, the epoch and the effective batch alone. So it is the same after a resume, and
    however that batch is shared among processes and accumulation steps.
    """

    def __init__(self, lengths: Sequence[int], batch_size: int, seed: int, current_epoch: Callable[[], int]) -> None:
        self._lengths = np.asarray(lengths)
        self._batch_size = batch_size
        self._seed = seed
        self._current_epoch = current_epoch

    def __len__(self) -> int:
        return len(self._lengths)

    def __iter__(self) -> Iterator[int]:
        random = np.random.default_rng([self._seed, self._current_epoch()])
        order = random.permutation(len(self))
        order, remainder = np.split(order, [len(order) - len(order) % self._batch_size])
        # In a small dataset, pools stay small too: sorting it whole would repeat the same batches every epoch.
        pool_size = self._batch_size * min(_BATCHES_PER_POOL, max(len(order) // self._batch_size // 8, 1))
        pools = np.arange(len(order)) // pool_size
        batches = order[np.lexsort((self._lengths[order], pools))].reshape(-1, self._batch_size)
        return iter(np.concatenate([random.permutation(batches).ravel(), remainder]).tolist())
