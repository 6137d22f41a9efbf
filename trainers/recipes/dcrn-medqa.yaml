# DCRN on MedQA-USMLE (Tables 4 and 11). ddb-files is the folder data/ddb of the QA-GNN repository.
extends: text-medqa
graph: tellapart graph ddb-files --preset ddb --node-vectors names --encoder cambridgeltl/SapBERT-from-PubMedBERT-fulltext --out ddb
build: tellapart build medqa --graph ddb --prune random --out medqa
paper: {test: 40.8}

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
