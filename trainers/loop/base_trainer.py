"""What every trainer here adds to the stock one."""

import logging
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PrinterCallback, ProgressCallback, TrainerState, TrainingArguments

from tellapart.inference.int8_layers import is_fast_at_int8
from tellapart.modeling.choice_scoring import mean_over_labelled
from tellapart.storage.errors import InputError
from tellapart.trainers import publishing
from tellapart.trainers.arguments import TellapartArguments
from tellapart.trainers.loop import checkpoints
from tellapart.trainers.loop.backbone_settings import in_backbone, prepare_backbone
from tellapart.trainers.loop.callbacks import FreezeEncoder, Progress, SaveAndStop, validation_scores
from tellapart.trainers.loop.cpu_savings import frozen_in_int8, saving_cpu_time
from tellapart.trainers.loop.input_lengths import warn_of_cuts
from tellapart.trainers.loop.optimizers import optimizer_and_settings, parameter_groups
from tellapart.trainers.loop.stock_internals import PatchedTrainer
from tellapart.trainers.stock_fields import Only, refuse_unusable
from tellapart.trainers.trainer_export import save_trainer

logger = logging.getLogger(__name__)


class TellapartTrainer(PatchedTrainer):
    """Two learning rates, freezing, exact accumulation and complete checkpoints. `processing_class` also collates.

    `dataset_folder` is the folder or Hub id that the rows came from, whose graph, settings and credit go with a saved
    or pushed model. Pushing needs it, and a model that is saved without it holds no graph.
    """

    args: TellapartArguments
    optimizer: torch.optim.Optimizer | None
    limits: Mapping[str, Only] = {}  # The arguments that cannot act on this trainer's kind of model.

    def __init__(
        self,
        model: nn.Module,
        args: TrainingArguments,
        *,
        processing_class: Any,
        dataset_folder: str | Path | None = None,
        **kwargs: Any,
    ) -> None:
        args = TellapartArguments._of(args)
        refuse_unusable(vars(args), self.limits)
        self.dataset_folder = dataset_folder
        prepare_backbone(model, args)
        kwargs.setdefault("data_collator", processing_class)
        super().__init__(model, args, processing_class=processing_class, **kwargs)
        self.model_accepts_loss_kwargs = False
        for part in model.modules():  # Code that an earlier release stored asks the Hub for kernels.
            if getattr(part, "use_kernels", False):
                part.use_kernels = False  # type: ignore[assignment]
        trainable = [value for name, value in model.named_parameters() if value.requires_grad and in_backbone(name)]
        self._freezer = FreezeEncoder(trainable)
        for stock in (PrinterCallback, ProgressCallback):
            self.remove_callback(stock)
        for callback in (self._freezer, SaveAndStop(), Progress()):
            self.add_callback(callback)

    @property
    def effective_batch_size(self) -> int:
        return self.args.effective_batch_size

    @property
    def precision(self) -> str:
        return "fp32" if self.accelerator.mixed_precision == "no" else self.accelerator.mixed_precision

    def train_to_best(self) -> None:
        """Go on from the last complete checkpoint, if there is one, and end with the best checkpoint's weights."""
        folder = Path(self.args.output_dir)
        if self.args.should_save:
            checkpoints.remove_cut_off(folder)
        self.accelerator.wait_for_everyone()
        last = checkpoints.last_checkpoint(folder)
        logger.info(
            f"world size {self.args.world_size}, device {self.args.device}, {self.precision}, "
            f"effective batch {self.effective_batch_size} ({self.args.train_batch_size} at a time on each device)"
        )
        if last and last.is_unscored and self.args.eval_strategy != "no":
            with self._saving_time():
                self._score_checkpoint(last)
            last = last._replace(is_last=self.control.should_training_stop)
        if last and last.is_last:
            logger.info(f"Training had already finished, at step {last.step}.")
            self.state = TrainerState.load_from_json(last.path / "trainer_state.json")
            self._load_weights(last.path)
        else:
            if last:
                logger.info(f"resuming from step {last.step}")
                if self.args.save_only_model:
                    logger.warning("With save_only_model, the optimizer and its schedule start again.")
            self.train(resume_from_checkpoint=str(last.path) if last else None)
        best = folder / f"checkpoint-{self.state.best_global_step}"
        # A small validation set ties often, and then the longer-trained weights are the safer ones.
        if best.is_dir() and validation_scores(self.args, self.state)[-1] != self.state.best_metric:
            logger.info(f"Keeping the weights of step {self.state.best_global_step}, the best on validation.")
            self._load_weights(best)

    def train(self, *args: Any, **kwargs: Any) -> Any:
        if hasattr(self.processing_class, "whole_lengths"):  # The first release's stored code has none.
            warn_of_cuts(self.processing_class, self.train_dataset)
        self._saved_step = None
        try:
            with self._saving_time():
                output = super().train(*args, **kwargs)
        finally:
            self._freezer.set_trainable(True)
        if self.args.push_to_hub:
            self.push_to_hub()
        return output

    def _saving_time(self) -> AbstractContextManager[None]:
        if self.args.device.type != "cpu" or self.args.torch_compile:
            return nullcontext()
        if self.precision == "bf16":
            return saving_cpu_time(self.model, getattr(self.processing_class, "max_length", None))
        if self.args.int8_frozen_layers and self.precision == "fp32" and is_fast_at_int8(self.args.device):
            logger.info("The frozen layers multiply in int8.")
            return frozen_in_int8(self.model)
        return nullcontext()

    def push_to_hub(
        self,
        commit_message: str | None = None,
        *,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
        dataset_folder: str | Path | None = None,
        without_graph: bool = False,
    ) -> str | None:
        """Push what `tellapart push` would. Every process must call it, and the main one gets the address."""
        given = {"hub_token": token, "hub_revision": revision, "hub_private_repo": private}
        return publishing.push_trainer(self, given, dataset_folder, without_graph, commit_message)

    def _export_into(self, out: Path) -> bool:
        return save_trainer(self, out)

    def init_hf_repo(self, *_: Any, **__: Any) -> None:
        publishing.check_trainer(self)  # The stock one would create a public repository.

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        if self.optimizer is None:
            model = model or self.model
            chosen, settings = self.optimizer_cls_and_kwargs or optimizer_and_settings(model, self.args)
            self.optimizer = chosen(parameter_groups(model, self.args), **settings)
        return self.optimizer

    def create_scheduler(self, num_training_steps: int, optimizer: torch.optim.Optimizer | None = None) -> Any:
        try:
            return super().create_scheduler(num_training_steps, optimizer)
        except (TypeError, ValueError) as error:
            name = self.args.lr_scheduler_type.value
            raise InputError(f"lr_scheduler_type {name} does not fit lr_scheduler_kwargs: {error}") from error

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        # The stock one would leave the last, partial batch of questions unscored too.
        drop_last, self.args.dataloader_drop_last = self.args.dataloader_drop_last, False
        try:
            return super().get_eval_dataloader(eval_dataset)
        finally:
            self.args.dataloader_drop_last = drop_last

    def compute_loss(
        self, model: nn.Module, inputs: Any, return_outputs: bool = False, num_items_in_batch: Tensor | None = None
    ) -> Any:
        outputs = model(**inputs)
        loss = outputs.loss
        if model.training and self.args.label_smoothing_factor:
            loss = loss + self.args.label_smoothing_factor * _smoothing_term(outputs.logits, inputs["labels"])
        if model.training and num_items_in_batch is not None:
            # The stock loop averages the parts of a batch equally, which is wrong when their sizes differ.
            parts = self.current_gradient_accumulation_steps * self.args.world_size
            loss = loss * parts * self.count_items(inputs["labels"]) / num_items_in_batch
        return (loss, outputs) if return_outputs else loss


def _smoothing_term(logits: Tensor, labels: Tensor) -> Tensor:
    """How much the cross-entropy grows if the target is uniform. Choices that a question lacks take no share of it."""
    logits = logits.float()
    real = logits > torch.finfo(torch.float32).min
    right = logits.gather(-1, labels.clamp(min=0)[..., None]).squeeze(-1)
    return mean_over_labelled(right - (logits * real).sum(-1) / real.sum(-1), labels)
