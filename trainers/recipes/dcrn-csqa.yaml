# DCRN on CommonsenseQA's in-house split (Tables 1 and 9). BERT-large's casing is not given.
extends: text-csqa
graph: tellapart graph conceptnet --node-vectors mentions --encoder google-bert/bert-large-uncased --out conceptnet-vectors
build: tellapart build csqa-inhouse --graph conceptnet-vectors --prune random --out csqa-inhouse
paper: {validation: 80.29 ± 0.20, test: 76.48 ± 0.35}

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
