"""What watches and steers a run."""

import logging
import math
import time
from typing import Any

from accelerate.utils import broadcast_object_list
from torch import nn
from tqdm.auto import tqdm
from transformers import TrainerCallback, TrainerControl, TrainerState

from tellapart.storage.errors import InputError
from tellapart.storage.progress import progress
from tellapart.trainers.arguments import TellapartArguments

logger = logging.getLogger(__name__)

_STEPS_BEFORE_ESTIMATE = 10
_STEPS_BETWEEN_CLOCK_READINGS = 10  # Agreeing on the time makes every process wait for its device.


def validation_scores(args: TellapartArguments, state: TrainerState) -> list[float]:
    """Each evaluation so far, by the metric that picks the best checkpoint."""
    name = "eval_" + (args.metric_for_best_model or "").removeprefix("eval_")
    return [entry[name] for entry in state.log_history if name in entry]


class FreezeEncoder(TrainerCallback):
    """Freezes the backbone for the first epochs. Done before training, it would never be synchronised among ranks."""

    def __init__(self, parameters: list[nn.Parameter]) -> None:
        self._parameters = parameters

    def on_epoch_begin(self, args: TellapartArguments, state: TrainerState, *_: Any, **__: Any) -> None:
        self.set_trainable((state.epoch or 0) >= args.freeze_encoder_epochs)

    def set_trainable(self, trainable: bool) -> None:
        for parameter in self._parameters:
            parameter.requires_grad_(trainable)


class SaveAndStop(TrainerCallback):
    """Checkpoints at every evaluation and by the clock; stops early, and on a loss that is not finite."""

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self._last_save = time.monotonic()

    on_save = on_train_begin

    def on_step_end(self, args: TellapartArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        # An epoch's last step is saved with its evaluation, which a resumed run would otherwise skip.
        ends_epoch = float(state.epoch).is_integer() or control.should_training_stop
        if args.save_strategy in ("epoch", "steps") and not ends_epoch:
            control.should_save |= self._is_time(args, state) or state.global_step % state.save_steps == 0
        # Logging checks the loss, so no ruined weights are saved.
        control.should_log |= control.should_save or control.should_evaluate

    def _is_time(self, args: TellapartArguments, state: TrainerState) -> bool:
        if state.global_step % _STEPS_BETWEEN_CLOCK_READINGS:
            return False
        # The main process's clock decides, since a process that saved alone would wait for ever.
        return broadcast_object_list([time.monotonic() - self._last_save >= 60 * args.save_minutes])[0]

    def on_epoch_end(self, args: TellapartArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        control.should_log = True

    def on_evaluate(
        self, args: TellapartArguments, state: TrainerState, control: TrainerControl, metrics: Any, **_: Any
    ) -> None:
        control.should_save |= args.save_strategy != "no"
        if args.early_stopping_patience and args.metric_for_best_model:
            scores = validation_scores(args, state)
            best = scores.index(max(scores) if args.greater_is_better else min(scores))
            if len(scores) - 1 - best >= args.early_stopping_patience:
                logger.info(f"Stopping early: the last {args.early_stopping_patience} evaluations were no better.")
                control.should_training_stop = True

    def on_log(self, args: TellapartArguments, state: TrainerState, *_: Any, logs: Any, **__: Any) -> None:
        if not math.isfinite(logs.get("loss", 0.0)):
            raise InputError(
                f"The loss is {logs['loss']} at step {state.global_step}, so training stopped. Lower --learning_rate "
                "and --new_layers_learning_rate, or train in full precision with --bf16 false --fp16 false."
            )


class Progress(TrainerCallback):
    """A bar and a line for each evaluation, on standard error. The stock callbacks write to standard output."""

    def on_train_begin(self, args: TellapartArguments, state: TrainerState, *_: Any, **__: Any) -> None:
        self._bar = progress("Training", total=state.max_steps, initial=state.global_step)
        if args.disable_tqdm:
            self._bar.close()
        self._first_step, self._started = state.global_step, time.monotonic()

    def on_step_end(self, args: TellapartArguments, state: TrainerState, *_: Any, **__: Any) -> None:
        self._bar.update()
        if state.global_step - self._first_step == _STEPS_BEFORE_ESTIMATE:
            pace = (time.monotonic() - self._started) / _STEPS_BEFORE_ESTIMATE
            left = state.max_steps - state.global_step
            logger.info(f"At this pace the other {left:,} steps take {tqdm.format_interval(left * pace)}.")

    def on_log(self, args: TellapartArguments, state: TrainerState, *_: Any, logs: Any, **__: Any) -> None:
        if "loss" in logs:
            self._bar.set_postfix(loss=f"{logs['loss']:.3f}", refresh=False)
        if "eval_loss" in logs:
            shown = [name for name in ("accuracy", "loss") if logs.get(f"eval_{name}") is not None]
            scores = ", ".join(f"{name} {logs[f'eval_{name}']:.4f}" for name in shown)
            logger.info(f"Epoch {state.epoch or 0:.3g}, validation: {scores}")

    def on_train_end(self, *_: Any, **__: Any) -> None:
        self._bar.close()
