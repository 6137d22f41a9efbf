"""DCRN, the Discrepancy-driven Consistency Reasoning Network. Equation numbers are the paper's."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from transformers import initialization
from transformers.utils import ModelOutput

from .backbone import BackboneModel
from .choice_scoring import (
    ScoringHead,
    answer_losses,
    by_question,
    choice_logits,
    masked_mean,
    mean_over_labelled,
    pool_text,
    side_similarity,
)
from .configuration_dcrn import DcrnConfig
from .fusion import GraphPooling, SemanticFusionMapping
from .graph_batch import CENTRAL_NODE, NODE_TYPES, GraphBatch
from .reconstruction import DiscrepancyReconstructionLayer, RoutingMix
from .stock_calls import takes_stock_arguments


@dataclass
class DcrnOutput(ModelOutput):
    """
    Attributes:
        logits: [questions, most choices]; a choice that a question lacks has the lowest possible value.
        sdc_loss: Eq. 12, before `sdc_weight`.
        token_attention: [pairs, tokens], the discrepancy attention of Figure 2.
        node_attention: [pairs, most nodes], the pooling weights of Figure 3, the central node's first.
        hidden_states, attentions: The backbone's, by layer and pair, if `forward` is asked for them.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    sdc_loss: Tensor | None = None
    token_attention: Tensor | None = None
    node_attention: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None


class Reasoning(NamedTuple):
    scores: Tensor  # [pairs]
    text_discrepancy: Tensor  # [pairs], the mean squared distance of final from original tokens
    graph_discrepancy: Tensor  # [pairs], the same for nodes
    token_attention: Tensor | None
    node_attention: Tensor


class DcrnReasoner(nn.Module):
    """Everything in Figure 1 after the language model."""

    def __init__(self, config: DcrnConfig, node_feature_size: int) -> None:
        super().__init__()
        width, text_width = config.hidden_size, config.text_config.hidden_size
        self.pooling = config.pooling
        # In a shared question, the first token is the same for every choice.
        self.anchor = "mean" if config.shared_question else "cls"
        self.token_input = nn.Sequential(nn.Linear(text_width, width), nn.LayerNorm(width))
        self.node_input = nn.Linear(node_feature_size, width)
        self.node_types = nn.Embedding(NODE_TYPES, width)
        self.node_norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(config.embedding_dropout)
        self.layers = nn.ModuleList(DiscrepancyReconstructionLayer(config) for _ in range(config.num_layers))
        self.fuses = config.use_fusion_mapping
        if self.fuses:
            self.text_fusion, self.graph_fusion = SemanticFusionMapping(width), SemanticFusionMapping(width)
        self.graph_pooling = GraphPooling(text_width, width)
        self.head = ScoringHead(text_width + (4 if self.fuses else 2) * width, width, config.mlp_dropout)

    def forward(
        self, encoded: Tensor, token_mask: Tensor, node_features: Tensor, node_types: Tensor, graphs: GraphBatch
    ) -> Reasoning:
        first_tokens = self.token_input(encoded)
        cls_of_node = pool_text(first_tokens, token_mask, self.anchor).index_select(0, graphs.graph_of_node)
        named = torch.where(node_types[:, None] == CENTRAL_NODE, cls_of_node, self.node_input(node_features))
        first_nodes = self.node_norm(named + self.node_types(node_types))

        tokens, nodes = self.dropout(first_tokens), self.dropout(first_nodes)
        for layer in self.layers:
            tokens, nodes = layer(tokens, nodes, token_mask, graphs)
        padded_first_nodes, padded_nodes = graphs.pad(first_nodes), graphs.pad(nodes)

        s, token_attention = [], None
        if self.fuses:
            over_tokens = self.text_fusion(padded_nodes[:, 0], first_tokens, tokens, token_mask)
            over_nodes = self.graph_fusion(tokens[:, 0], padded_first_nodes, padded_nodes, graphs.mask)
            s, token_attention = [over_tokens.vector, over_nodes.vector], over_tokens.weights
        text_vector = pool_text(encoded, token_mask, self.pooling)
        g = self.graph_pooling(text_vector, nodes, graphs)
        t = [text_vector, pool_text(tokens, token_mask, self.pooling)]
        return Reasoning(
            scores=self.head(torch.cat([*s, g.vector, *t], dim=-1)),  # Eq. 13
            text_discrepancy=_discrepancy(tokens, first_tokens, token_mask),
            graph_discrepancy=_discrepancy(padded_nodes, padded_first_nodes, graphs.mask),
            token_attention=token_attention,
            node_attention=g.weights,
        )


class DcrnModel(BackboneModel):
    """DCRN over any BERT-like encoder. Its inputs come from `DcrnProcessor`.

    >>> model = DcrnModel.from_backbone("FacebookAI/roberta-large", relations=graph.relations)
    >>> model(**processor([rows[0], rows[1]])).logits
    """

    config_class = DcrnConfig
    _has_pipeline = True

    def __init__(self, config: DcrnConfig) -> None:
        super().__init__(config)
        self.task_layers = DcrnReasoner(config, config.node_vector_size or self.get_input_embeddings().weight.shape[1])
        self.post_init()

    @takes_stock_arguments
    def forward(
        self,
        choice_mask: Tensor,
        input_ids: Tensor,
        attention_mask: Tensor,
        choice_starts: Tensor,
        name_token_ids: Tensor,
        name_offsets: Tensor,
        node_names: Tensor,
        node_types: Tensor,
        node_mask: Tensor,
        node_slots: Tensor,
        edge_index: Tensor,
        edge_types: Tensor,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        encoded: Tensor | None = None,
        edge_bias: Tensor | None = None,
        node_vectors: Tensor | None = None,
    ) -> DcrnOutput:
        """`encoded` stands in for the backbone's output, so that one text can be tried against many graphs."""
        if encoded is None:
            encoded = self._encode_pairs(input_ids, attention_mask, token_type_ids, choice_starts)  # Eq. 1
        node_features = self.name_vectors(name_token_ids, name_offsets, node_vectors)[node_names]
        graphs = GraphBatch(node_mask, node_slots, edge_index, edge_types, edge_bias)
        reasoning = self.task_layers(encoded, attention_mask.bool(), node_features, node_types, graphs)
        scores = reasoning.scores
        if self.config.similarity_weight:
            ids = input_ids if self.config.similarity_over == "choice" else None
            cosine = side_similarity(encoded, attention_mask, choice_starts, ids)
            scores = scores + self.config.similarity_weight * cosine
        logits = choice_logits(scores, choice_mask)

        loss = sdc_loss = None
        if labels is not None:
            loss = mean_over_labelled(answer_losses(logits, labels), labels)
            if self.config.use_sdc_loss:
                sdc_loss = mean_over_labelled(self.sdc_losses(reasoning, choice_mask, labels), labels)
                loss = loss + self.config.sdc_weight * sdc_loss  # Eq. 14
        return DcrnOutput(loss, logits, sdc_loss, reasoning.token_attention, reasoning.node_attention)

    def name_vectors(self, token_ids: Tensor, offsets: Tensor, from_table: Tensor | None = None) -> Tensor:
        """[names, size], at unit variance: the table's, or the mean of the backbone's word embeddings over a name."""
        embeddings = self.get_input_embeddings().weight.detach()
        if not self.config.node_vector_size:
            vectors = nn.functional.embedding_bag(token_ids, embeddings, offsets)
        elif from_table is None:
            raise ValueError("This model reads node vectors. Make its inputs with its own processor.")
        else:
            vectors = from_table.to(embeddings.dtype)
        return nn.functional.layer_norm(vectors, vectors.shape[-1:])

    def sdc_losses(self, reasoning: Reasoning, choice_mask: Tensor, labels: Tensor) -> Tensor:
        """Eq. 12 for each question: the graph's discrepancy on the right choice, and the text's on the wrong ones."""
        right = torch.arange(choice_mask.shape[1], device=labels.device) == labels[:, None]
        wrong = choice_mask & ~right
        text = reasoning.text_discrepancy
        if self.config.sdc_loss == "margin":
            text = torch.relu(self.config.sdc_margin - text)
        positive = (by_question(reasoning.graph_discrepancy, choice_mask, absent=0.0) * right).sum(1)
        negative = (by_question(text, choice_mask, absent=0.0) * wrong).sum(1) / wrong.sum(1).clamp(min=1)
        return positive + self.config.sdc_negative_weight * negative

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, RoutingMix):
            initialization.ones_(module.own)
            initialization.constant_(module.reconstructed, self.config.routing_coefficient)


def _discrepancy(final: Tensor, original: Tensor, mask: Tensor) -> Tensor:
    return masked_mean((final.float() - original.detach().float()).square(), mask).mean(-1)
