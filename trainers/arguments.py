"""What tellapart adds to `TrainingArguments`."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

from transformers import TrainingArguments

from tellapart.trainers.stock_fields import IN_ANY_TRAINER, refuse_unusable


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
        int8_frozen_layers: The backbone's frozen weights multiply in int8 while it trains in fp32 on a CPU with VNNI.
            It pays with LoRA, where most weights are frozen. The stored weights are not rounded.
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
    int8_frozen_layers: bool = False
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
    def _of(cls, args: TrainingArguments) -> "TellapartArguments":
        """Stock arguments have one learning rate, which then holds for the new layers too."""
        if isinstance(args, cls):
            return args
        stock = {it.name: getattr(args, it.name) for it in fields(TrainingArguments) if it.init}
        return cls(**stock, new_layers_learning_rate=args.learning_rate)

    @property
    def effective_batch_size(self) -> int:
        """The examples behind one step of the optimizer, over all processes."""
        return self.train_batch_size * self.gradient_accumulation_steps * self.world_size
