# DCRN's baseline on MedQA-USMLE (Table 4), with the settings of Table 11.
extends: text-csqa
graph: tellapart graph ddb-files --preset ddb --node-vectors names --encoder cambridgeltl/SapBERT-from-PubMedBERT-fulltext --out ddb
build: tellapart build medqa --graph ddb --prune random --out medqa
paper: {test: 37.2}

backbone: cambridgeltl/SapBERT-from-PubMedBERT-fulltext
max_length: 512  # not given
per_device_train_batch_size: 8  # not given
num_train_epochs: 34
freeze_encoder_epochs: 0
early_stopping_patience: 10
learning_rate: 5e-5
new_layers_learning_rate: 4e-5
warmup_steps: 500
