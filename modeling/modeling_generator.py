"""CPACE's contrastive explanation generator (3.2)."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, cast

import torch
from torch import Tensor, nn
from transformers import (
    AutoModelForSeq2SeqLM,
    DynamicCache,
    EncoderDecoderCache,
    GenerationConfig,
    GenerationMixin,
    LogitsProcessorList,
    NoRepeatNGramLogitsProcessor,
    RepetitionPenaltyLogitsProcessor,
)
from transformers.modeling_outputs import BaseModelOutput, Seq2SeqLMOutput

from .backbone import BackboneModel
from .choice_scoring import ChoiceOutput, answer_losses
from .configuration_generator import GeneratorConfig
from .onednn import fast_products
from .processing_generator import ANY_BUT, NO_TOKEN, GeneratorProcessor, Written
from .row_processor import Row
from .stock_calls import takes_stock_arguments

# What one token of a statement counts beside the verdict. As one token among the others, a verdict is never learnt.
_TOKEN_WEIGHT = 0.1
_MOST_TOKENS = 48  # Of a statement, until training sets max_new_tokens.
_WORTH_COPYING = 0.85  # Finished statements leave the cache when this share or less goes on.


class GeneratorModel(BackboneModel, GenerationMixin):
    """BART or T5, unchanged. Its inputs come from `GeneratorProcessor`.

    >>> processor.batch_decode(model.generate(**processor(rows)), skip_special_tokens=True)

    If that has `verdict`, the model ranks the choices by how likely it is to write each, and then gives its reasons:

    >>> model.explain(rows, processor)
    """

    config_class = GeneratorConfig
    _backbone_class = AutoModelForSeq2SeqLM

    def __init__(self, config: GeneratorConfig) -> None:
        super().__init__(config)
        self.generation_config = copy.deepcopy(self.backbone.generation_config)
        self.post_init()

    @classmethod
    def from_backbone(cls, name: str | Path, **settings: Any) -> Self:
        model = super().from_backbone(name, **settings)
        model.generation_config = copy.deepcopy(model.backbone.generation_config)
        return model

    @takes_stock_arguments
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        labels: Tensor | None = None,
        choice_ids: Tensor | None = None,
        statement_ids: Tensor | None = None,
        statement_labels: Tensor | None = None,
        **kwargs: Any,
    ) -> Seq2SeqLMOutput | ChoiceOutput:
        """With `choice_ids`, the logits are those of the choices, and `labels` are the right ones."""
        with fast_products(self.backbone):
            if choice_ids is not None:
                states = self.backbone.get_encoder()(input_ids=input_ids, attention_mask=attention_mask)[0]
                return self._judge(states, attention_mask, choice_ids, statement_ids, statement_labels, labels)
            return self.backbone(
                input_ids=input_ids,
                attention_mask=attention_mask,
                decoder_input_ids=decoder_input_ids,
                labels=labels,
                **{"use_cache": False, **self._asked, **kwargs},
            )

    def _judge(
        self,
        states: Tensor,
        mask: Tensor | None,
        choice_ids: Tensor,
        statement_ids: Tensor | None = None,
        statement_labels: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> ChoiceOutput:
        texts = targets = choice_ids
        if statement_ids is not None and statement_labels is not None:
            texts, targets = _joined(choice_ids, statement_ids), _joined(choice_ids, statement_labels)
        scores, count = self._log_likelihoods(states, mask, texts, targets), choice_ids.shape[1]
        logits = scores[:, :count].masked_fill(choice_ids[..., 0] == NO_TOKEN, torch.finfo(torch.float32).min)
        if labels is None:
            return ChoiceOutput(logits=logits)
        losses = answer_losses(logits, labels) - _TOKEN_WEIGHT * scores[:, count:].sum(1)
        return ChoiceOutput(loss=losses.mean(), logits=logits)

    def _log_likelihoods(self, states: Tensor, mask: Tensor | None, texts: Tensor, targets: Tensor) -> Tensor:
        """[questions, texts, tokens] to [questions, texts]. No text sees another."""
        config, (questions, count, width) = self.backbone.config, texts.shape
        is_token = texts != NO_TOKEN
        inputs = nn.functional.pad(texts[..., :-1].clamp(min=0), (1, 0), value=config.decoder_start_token_id)
        owners = torch.arange(count, device=texts.device)[:, None].expand_as(texts)
        if hasattr(config, "relative_attention_num_buckets"):
            # Where only distances count, a question's texts can share one sequence, and one reading of the input.
            is_token = is_token.flatten(1)
            order = (~is_token).int().argsort(dim=1, stable=True)[:, : int(is_token.sum(1).max())]
            inputs, targets, owners = (it.flatten(1).gather(1, order) for it in (inputs, targets, owners))
            parts = owners.masked_fill(~is_token.gather(1, order), -1)
            sees = (parts[:, None, :, None] == parts[:, None, None, :]).tril()
            dtype = self.get_input_embeddings().weight.dtype
            apart = {"decoder_attention_mask": (~sees).to(dtype) * torch.finfo(dtype).min}
        else:
            states, apart = states.repeat_interleave(count, 0), {}
            mask = mask if mask is None else mask.repeat_interleave(count, 0)
            inputs = inputs.view(-1, width)
        logits = self.backbone(
            encoder_outputs=(states,), attention_mask=mask, decoder_input_ids=inputs, use_cache=False, **apart
        ).logits
        losses = nn.functional.cross_entropy(logits.flatten(0, 1).float(), targets.flatten(), reduction="none")
        return losses.new_zeros(questions, count).scatter_add(1, owners.flatten(1), -losses.view(questions, -1))

    def explain(self, rows: Sequence[Row], processor: GeneratorProcessor, **decoding: Any) -> list[str]:
        """With a verdict, an explanation for each row. A faulty statement gets a second try."""
        inputs = processor(rows).to(self.device)
        written = self.write(**inputs, fresh_start=lambda at, *own: processor.fresh_start(rows[at], *own), **decoding)
        return processor.explanations(rows, written)

    @torch.no_grad()
    def write(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        choice_ids: Tensor,
        fitting_cues: Tensor,
        rival_cues: Tensor,
        fresh_start: Callable[[int, int, list[int]], list[int]] | None = None,
        **decoding: Any,
    ) -> Written:
        """Rank the choices, then write a statement for the best and one against each of the next `rivals`.

        `fresh_start` takes a question's position, a choice's and its statement, and may ask for a second try.
        `decoding` overrides the generation config, and `max_new_tokens` holds for each statement.
        """
        settings = copy.deepcopy(self.generation_config)
        rivals = decoding.pop("rivals", getattr(settings, "rivals", 1))
        if unknown := settings.update(**decoding):
            raise ValueError(f"{next(iter(unknown))} is no setting of a generation config.")
        with fast_products(self.backbone):
            states = self.backbone.get_encoder()(input_ids=input_ids, attention_mask=attention_mask)[0]
            logits = cast(Tensor, self._judge(states, attention_mask, choice_ids).logits)
        order = logits.argsort(dim=1, descending=True, stable=True)[:, : 1 + rivals]
        questions, count = torch.arange(len(order), device=order.device)[:, None], fitting_cues.shape[1]
        is_rival = torch.arange(order.shape[1], device=order.device) > 0
        cues = _joined(fitting_cues, rival_cues)[questions, order + count * is_rival]
        is_choice = choice_ids[questions, order, 0] != NO_TOKEN
        owners = questions.expand_as(order)[is_choice]
        cue_lengths, cues = (cues != NO_TOKEN).sum(2), cues[is_choice]
        states, mask, lengths = states[owners], attention_mask[owners], cue_lengths[is_choice]
        room, end = settings.max_new_tokens or _MOST_TOKENS, self.backbone.config.eos_token_id
        # Each ends by its own length, so that the batch does not change a text.
        cues = nn.functional.pad(cues, (0, room + 1), value=NO_TOKEN).scatter(1, lengths[:, None] + room, end)
        with self._writing():
            tokens, again = self._go_on_from(cues, states, mask, settings), []
            drafts = zip(*(it.tolist() for it in (owners, order[is_choice], lengths, tokens)), strict=True)
            for at, (owner, choice, length, draft) in enumerate(drafts):
                if fresh_start and (start := fresh_start(owner, choice, draft[length:])[:room]):
                    cues[at, length : length + len(start)] = cues.new_tensor(start)
                    again.append(at)
            if again:
                tokens[again] = self._go_on_from(cues[again], states[again], mask[again], settings)
        texts = tokens.new_full((*order.shape, tokens.shape[1]), self.backbone.config.pad_token_id)
        texts[is_choice] = tokens
        return Written(logits, order.masked_fill(~is_choice, -1), texts, cue_lengths)

    def _go_on_from(self, cues: Tensor, states: Tensor, mask: Tensor, settings: GenerationConfig) -> Tensor:
        """The cues with their free steps filled in."""
        config = self.backbone.config
        if (settings.num_beams or 1) > 1 or settings.do_sample:
            settings.update(max_new_tokens=cues.shape[1], num_return_sequences=1)
            found = self.backbone.generate(
                encoder_outputs=BaseModelOutput(states),
                attention_mask=mask,
                generation_config=settings,
                logits_processor=[lambda ids, it: _cued(it, cues[:, ids.shape[1] - 1])],
            )[:, 1:]
            return nn.functional.pad(found, (0, cues.shape[1] - found.shape[1]), value=config.pad_token_id)
        # The stock search would take twice as long, since it works on each statement until the longest has ended.
        rules = LogitsProcessorList()
        if settings.no_repeat_ngram_size:
            rules.append(NoRepeatNGramLogitsProcessor(settings.no_repeat_ngram_size))
        if settings.repetition_penalty not in (None, 1):
            rules.append(RepetitionPenaltyLogitsProcessor(settings.repetition_penalty))
        tokens = cues.new_full((len(cues), cues.shape[1] + 1), config.pad_token_id)
        tokens[:, 0] = config.decoder_start_token_id
        rows = torch.arange(len(cues), device=cues.device)
        goes_on, cache = torch.ones_like(rows, dtype=torch.bool), EncoderDecoderCache(DynamicCache(), DynamicCache())
        for step in range(cues.shape[1]):
            past = tokens[rows, : step + 1]
            scores = self.backbone(
                encoder_outputs=(states,),
                attention_mask=mask,
                decoder_input_ids=past[:, -1:],
                cache=cache,
                use_cache=True,
            ).logits[:, 0]
            picked = _cued(rules(past, scores.float()), cues[rows, step]).argmax(1)
            tokens[rows, step + 1] = picked.masked_fill(~goes_on, config.pad_token_id)
            goes_on &= picked != config.eos_token_id
            if not (left := int(goes_on.sum())):
                break
            if left <= _WORTH_COPYING * len(rows):
                cache.batch_select_indices(goes_on.nonzero()[:, 0])
                rows, states, mask, goes_on = rows[goes_on], states[goes_on], mask[goes_on], goes_on[goes_on]
        return tokens[:, 1:]

    def generate(self, *args: Any, **kwargs: Any) -> Any:
        """With a verdict, a question's cues and statements follow one another, with padding between them."""
        if "choice_ids" in kwargs:
            return self.write(*args, **kwargs).texts.flatten(1)
        with self._writing():
            return self.backbone.generate(*args, **kwargs)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        # The backbone fills unset values from its own settings, which are not the ones that were saved.
        self.backbone.generation_config = self.generation_config
        self.backbone._reorder_cache = _reorder_written_tokens
        attention = self.backbone.config._attn_implementation
        if self.device.type == "cpu":  # Its fused kernel is slower for one token at a time.
            self.backbone.set_attn_implementation("eager")
        try:
            with fast_products(self.backbone):
                yield
        finally:
            self.backbone.set_attn_implementation(attention)


def _cued(scores: Tensor, tokens: Tensor) -> Tensor:
    """Only its cue's token is left to a text whose cue has not ended. `scores` has a row for each of its beams."""
    tokens = tokens.repeat_interleave(len(scores) // len(tokens))[:, None]
    only = torch.full_like(scores, -torch.inf).scatter(1, tokens.clamp(min=0), 0.0)
    is_barred = torch.arange(scores.shape[1], device=scores.device) == ANY_BUT - tokens
    return torch.where(tokens < 0, scores.masked_fill(is_barred, -torch.inf), only)


def _joined(first: Tensor, second: Tensor) -> Tensor:
    width = max(first.shape[2], second.shape[2])
    return torch.cat([nn.functional.pad(it, (0, width - it.shape[2]), value=NO_TOKEN) for it in (first, second)], 1)


def _reorder_written_tokens(cache: Any, beams: Tensor) -> Any:
    """A question's beams all hold the same input, so only what they wrote needs reordering."""
    cache.self_attention_cache.reorder_cache(beams)
    return cache
