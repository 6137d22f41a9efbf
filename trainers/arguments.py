"""What tellapart adds to `TrainingArguments`, and the stock fields that it refuses since they would do nothing."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, NamedTuple

from transformers import TrainingArguments
from transformers.training_args import trainer_log_levels

from tellapart.storage.errors import InputError

logger = logging.getLogger(__name__)


@dataclass
class TellapartArguments(TrainingArguments):
    """
    Args:
        learning_rate: The backbone's.
        new_layers_learning_rate: That of the layers on top of it, and of LoRA's matrices.
        optimizer: "adamw" or "radam". Weight decay is decoupled in both. With "adamw", `optim` may name another.
        freeze_encoder_epochs: The first epochs, in which only the new layers train.
        freeze_embeddings: The word embeddings never train.
        freeze_layers: Nor do this many of the lowest layers, and all that lies below them.
        backbone_dropout: Replaces the backbone's own rates while it trains. At 0, a CPU step is an eighth faster.
        withhold_knowledge: The share of training questions in which some or all choices lose their knowledge.
        early_stopping_patience: Stop after this many evaluations without a better one; 0 never does.
        save_minutes: A checkpoint is written at each evaluation, and whenever the last one is this old.
        save_steps: Steps between further checkpoints.
    """

    new_layers_learning_rate: float = 1e-3
    optimizer: str = "adamw"
    freeze_encoder_epochs: int = 0
    freeze_embeddings: bool = False
    freeze_layers: int = 0
    backbone_dropout: float | None = None
    early_stopping_patience: int = 0
    withhold_knowledge: float = 0.0
    save_minutes: float = 15.0

    if TYPE_CHECKING:  # Stock fields that are read and then set below.
        train_sampling_strategy: str = "random"
        disable_tqdm: bool | None = None
        ddp_find_unused_parameters: bool | None = None

    def __post_init__(self) -> None:
        if self.optimizer not in ("adamw", "radam"):
            raise ValueError(f'optimizer is "{self.optimizer}". Give adamw or radam.')
        if self.optimizer == "radam" and self.optim != TrainingArguments.optim:
            raise ValueError("optim cannot act while optimizer is radam. Leave it out, or give --optimizer adamw too.")
        if not 0 <= self.label_smoothing_factor < 1:
            raise ValueError(f"label_smoothing_factor is {self.label_smoothing_factor}. Give at least 0 and under 1.")
        if not 0 <= (self.backbone_dropout or 0) < 1:
            raise ValueError(f"backbone_dropout is {self.backbone_dropout}. Give at least 0 and less than 1.")
        if not 0 <= self.withhold_knowledge <= 1:
            raise ValueError(f"withhold_knowledge is {self.withhold_knowledge}. Give a share from 0 to 1.")
        if not self.save_minutes > 0:
            raise ValueError(f"save_minutes is {self.save_minutes}. Give a number above 0, or --save_strategy no.")
        refuse_unusable(vars(self), IN_ANY_TRAINER)
        if self.train_sampling_strategy == "group_by_length":  # Ours does that, and the stock one cannot measure rows.
            self.train_sampling_strategy = "random"
        self.disable_tqdm = bool(self.disable_tqdm)  # Unset, it would follow how much transformers logs.
        self.remove_unused_columns = False  # The processor reads the columns; the model's arguments name none.
        self.label_names = ["labels"]
        self.logging_nan_inf_filter = False  # It would hide the very losses that must stop the run.
        if self.freeze_encoder_epochs:
            if self.ddp_find_unused_parameters is False:
                raise ValueError("freeze_encoder_epochs needs ddp_find_unused_parameters. Leave that out.")
            self.ddp_find_unused_parameters = True
        elif self.ddp_find_unused_parameters is None:
            self.ddp_find_unused_parameters = False
        super().__post_init__()
        # Inputs are ragged, so DataParallel cannot split them; several GPUs take `accelerate launch`.
        self._n_gpu = min(self.n_gpu, 1)

    @classmethod
    def from_stock(cls, args: TrainingArguments) -> "TellapartArguments":
        """Stock arguments have one learning rate, which then holds for the new layers too."""
        if isinstance(args, cls):
            return args
        stock = {it.name: getattr(args, it.name) for it in fields(TrainingArguments) if it.init}
        return cls(**stock, new_layers_learning_rate=args.learning_rate)

    @property
    def effective_batch_size(self) -> int:
        """The examples behind one step of the optimizer, over all processes."""
        return self.train_batch_size * self.gradient_accumulation_steps * self.world_size


class Only(NamedTuple):
    """The values that say what happens anyway, and why no other can work."""

    values: tuple[Any, ...]
    reason: str


_BY_LENGTH = "Batches are random groups of like length, or in the dataset's order with sequential."
_LEVELS = tuple(trainer_log_levels)
_LIGER = "Liger has no kernels for these models."
_METRICS = "A run computes its own metrics."
_FULL_EVAL = "Validation runs in the precision of training. Give --bf16 or --fp16."
_SHARDED = "A run exports the weights of one process, so it cannot shard them. To save memory, give --lora_rank."

IN_ANY_TRAINER = {
    "average_tokens_across_devices": Only((True,), "The loss is always the mean over the whole batch."),
    "debug": Only(("", [], None), "It cannot read the masks of these models. A loss that is not finite stops the run."),
    "hub_always_push": Only((False,), "The model is pushed once, when training ends."),
    "hub_strategy": Only(("end", "every_save"), "The model is pushed once, when training ends."),
    "label_names": Only((None, ["labels"]), "The processor names the labels."),
    "length_column_name": Only(("length",), "The processor measures the rows."),
    "liger_kernel_config": Only((None,), _LIGER),
    **dict.fromkeys(("log_level", "log_level_replica"), Only(_LEVELS, f"Give one of {', '.join(_LEVELS)}.")),
    "optim_target_modules": Only((None,), "Optimizers that pick their own modules are not supported."),
    "train_sampling_strategy": Only(("random", "group_by_length", "sequential"), _BY_LENGTH),
    "use_cache": Only((False,), "No model keeps a cache while it trains."),
    "use_liger_kernel": Only((False,), _LIGER),
}
# These serve a script that drives a trainer itself, or their default cannot be told from a request there.
IN_A_RECIPE = IN_ANY_TRAINER | {
    "auto_find_batch_size": Only((True,), "A run always takes fewer questions at a time when memory runs out."),
    "batch_eval_metrics": Only((False,), _METRICS),
    "bf16_full_eval": Only((False,), _FULL_EVAL),
    "deepspeed": Only((None,), _SHARDED),
    "do_eval": Only((True,), "To train without validation, give --eval_strategy no."),
    "do_predict": Only((False,), "Run `tellapart evaluate --split test` or `tellapart predict` afterwards."),
    "do_train": Only((True,), "To score a model without training, run `tellapart evaluate`."),
    "eval_do_concat_batches": Only((True,), _METRICS),
    "eval_use_gather_object": Only((False,), _METRICS),
    "fp16_full_eval": Only((False,), _FULL_EVAL),
    "fsdp": Only((None, False, ""), _SHARDED),
    "fsdp_config": Only((None,), _SHARDED),
    "hub_strategy": Only(("end",), "The model is pushed once, when training ends."),
    "include_for_metrics": Only(([],), _METRICS),
    "load_best_model_at_end": Only((True,), "The best checkpoint is kept. For the last one, give --eval_strategy no."),
    "logging_nan_inf_filter": Only((False,), "A loss that is not finite stops the run."),
    "parallelism_config": Only((None,), _SHARDED),
    "prediction_loss_only": Only((False,), _METRICS),
    "remove_unused_columns": Only((False,), "The processor reads the columns."),
    "restore_callback_states_from_checkpoint": Only((True,), "A run always goes on where it stopped."),
    "resume_from_checkpoint": Only(
        (None, "true", "True"), "The same command goes on by itself. To start from another model, give --init-from."
    ),
}
# Each of these acts only if the other field is set.
_NEEDS = {
    "activation_checkpointing_kwargs": "activation_checkpointing",
    "save_adapter": "lora_rank",
    **dict.fromkeys(("hub_model_id", "hub_private_repo", "hub_revision", "hub_token"), "push_to_hub"),
    **dict.fromkeys(("run_name", "project"), "report_to"),
    **dict.fromkeys(("trackio_space_id", "trackio_bucket_id", "trackio_static_space_id"), "report_to"),
}


def refuse_unusable(fields: Mapping[str, Any], limits: Mapping[str, Only]) -> None:
    for name, (values, reason) in limits.items():
        if name in fields and fields[name] not in values:
            raise InputError(f"{name} cannot be {getattr(fields[name], 'value', fields[name])}. {reason}")


def warn_of_idle(given: Mapping[str, Any], fields: Mapping[str, Any]) -> None:
    """Not an error, so that a script can switch pushing or tracking off with one flag."""
    for name, needed in _NEEDS.items():
        if given.get(name) and fields.get(needed, "none") in (None, 0, "none", ["none"], []):
            logger.warning(f"--{name} has no effect without --{needed}.")
