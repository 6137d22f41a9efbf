"""What every trainer here adds to the stock one."""

import copy
import logging
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PrinterCallback, ProgressCallback, Trainer, TrainerState, TrainingArguments

from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.inference.batching import measure_rows
from tellapart.modeling.choice_scoring import mean_over_labelled
from tellapart.modeling.saving import Origin
from tellapart.storage.errors import InputError
from tellapart.storage.migrations import migrate_stored_code
from tellapart.trainers.arguments import Only, TellapartArguments, refuse_unusable
from tellapart.trainers.exporting import exported_in
from tellapart.trainers.loop import checkpoints
from tellapart.trainers.loop.backbone_settings import in_backbone, prepare_backbone, saving_cpu_time
from tellapart.trainers.loop.callbacks import FreezeEncoder, Progress, SaveAndStop, validation_scores
from tellapart.trainers.loop.stock_internals import PatchedTrainer
from tellapart.trainers.publishing import Destination, check_before_training

logger = logging.getLogger(__name__)

# With these settings, an optimizer replaces the groups of parameters, and with them the two learning rates.
_OWN_GROUPS = {"params", "model", "optimizer_dict"}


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
        args = TellapartArguments.from_stock(args)
        refuse_unusable(vars(args), self.limits)
        self.dataset_folder = dataset_folder
        prepare_backbone(model, args)
        kwargs.setdefault("data_collator", processing_class)
        super().__init__(model, args, processing_class=processing_class, **kwargs)
        self.model_accepts_loss_kwargs = False
        migrate_stored_code(model, processing_class, Origin())
        trainable = [value for name, value in model.named_parameters() if value.requires_grad and in_backbone(name)]
        self._freezer = FreezeEncoder(trainable)
        for stock in (PrinterCallback, ProgressCallback):
            self.remove_callback(stock)
        for callback in (self._freezer, SaveAndStop(), Progress()):
            self.add_callback(callback)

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
            f"effective batch {self.args.effective_batch_size} ({self.args.train_batch_size} at a time on each device)"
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
        _warn_of_cuts(self.processing_class, self.train_dataset)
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
        if self.args.device.type != "cpu" or self.args.torch_compile or self.precision != "bf16":
            return nullcontext()
        return saving_cpu_time(self.model, getattr(self.processing_class, "max_length", None))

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
        out, dataset = Path(self.args.output_dir), self._dataset_to_push(dataset_folder)
        destination = Destination(vars(self.args) | {name: it for name, it in given.items() if it is not None}, out)
        with exported_in(out, self, dataset) as folder:
            return destination.push(folder, without_graph, commit_message) if self.is_world_process_zero() else None

    def init_hf_repo(self, *_: Any, **__: Any) -> None:  # The stock one would create a public repository.
        check_before_training(vars(self.args), self._dataset_to_push().manifest, Path(self.args.output_dir))

    def _dataset_to_push(self, given: str | Path | None = None) -> DatasetFolder:
        if not (name := given or self.dataset_folder):
            raise InputError(
                "A pushed model holds the graph, settings and credit of its dataset, which this trainer was not told. "
                "Give it dataset_folder=DIR."
            )
        return DatasetFolder(name)

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        if self.optimizer is None:
            model = model or self.model
            chosen, settings = self.optimizer_cls_and_kwargs or _optimizer_and_settings(model, self.args)
            self.optimizer = chosen(_parameter_groups(model, self.args), **settings)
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


def _warn_of_cuts(processor: Any, rows: Any) -> None:
    lengths, limit = measure_rows(processor.whole_lengths, rows), processor.max_length
    if cut := sum(length > limit for length in lengths):
        more = min(max(lengths), processor.token_limit)
        advice = f"--max_length {more} keeps more." if more > limit else "The backbone reads no more than that."
        logger.warning(
            f"{cut:,} of the {len(lengths):,} training examples are cut to fit {limit} tokens (the longest has "
            f"{max(lengths):,}). Each loses knowledge first, then the start of its passage or question. {advice}"
        )


def _parameter_groups(model: nn.Module, args: TellapartArguments) -> list[dict[str, Any]]:
    groups = dict[tuple[float, float], list[nn.Parameter]]()
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            pretrained = in_backbone(name) and "lora_" not in name
            rate = args.learning_rate if pretrained else args.new_layers_learning_rate
            groups.setdefault((rate, args.weight_decay * (parameter.ndim > 1)), []).append(parameter)
    return [{"params": group, "lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()]


def _optimizer_and_settings(model: nn.Module, args: TellapartArguments) -> tuple[Any, dict[str, Any]]:
    """The class that `optimizer` or `optim` names, and its keyword arguments."""
    name, plain = args.optim.value, copy.copy(args)
    plain.optim_args = None
    try:
        (chosen, settings), (_, without) = (Trainer.get_optimizer_cls_and_kwargs(it, model) for it in (args, plain))
    except (ImportError, ValueError) as error:
        raise InputError(f"optim {name} cannot be used: {' '.join(str(error).split())}") from error
    if _OWN_GROUPS & settings.keys():
        raise InputError(f"optim {name} cannot give the new layers their own learning rate. Give another.")
    if args.optim_args and settings == without:
        raise InputError(f'optim {name} takes nothing from optim_args "{args.optim_args}". Leave it out.')
    if args.optimizer == "radam":
        return torch.optim.RAdam, {"betas": settings["betas"], "eps": settings["eps"], "decoupled_weight_decay": True}
    return chosen, settings
