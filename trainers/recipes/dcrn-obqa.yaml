# DCRN on OpenBookQA (Tables 2 and 9).
extends: text-obqa
graph: tellapart graph conceptnet --node-vectors mentions --encoder google-bert/bert-large-uncased --out conceptnet-vectors
build: tellapart build obqa --graph conceptnet-vectors --prune random --out obqa
paper: {test: 72.80 ± 0.60}

model: dcrn
use_node_vectors: true
num_layers: 5
graph_heads: 4
text_heads: 8
cross_heads: 8
embedding_dropout: 0.2
reconstruction_dropout: 0.2
routing_coefficient: 0.1
sdc_negative_weight: 50
sdc_weight: 0.01  # not given
