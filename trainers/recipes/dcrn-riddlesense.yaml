# DCRN on RiddleSense (Tables 3 and 10). The official test answers are hidden, so dev is cut in two.
extends: text-riddlesense
graph: tellapart graph conceptnet --node-vectors mentions --encoder google-bert/bert-large-uncased --out conceptnet-vectors
build: tellapart build riddlesense-inhouse --graph conceptnet-vectors --prune random --out riddlesense-inhouse
paper: {test: 70.6}

model: dcrn
use_node_vectors: true
num_layers: 3
graph_heads: 4
text_heads: 8
cross_heads: 8
embedding_dropout: 0.2
reconstruction_dropout: 0.2
routing_coefficient: 0.1
sdc_negative_weight: 50
sdc_weight: 0.01  # not given
