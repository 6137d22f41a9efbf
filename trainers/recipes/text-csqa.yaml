# DCRN's baseline on CommonsenseQA (Table 1): RoBERTa-large with no graph. The paper gives no settings for it, so it has
# those of Table 9. In the papers' recipes, "not given" marks a value that is ours.
graph: tellapart graph conceptnet --node-vectors mentions --encoder google-bert/bert-large-uncased --out conceptnet-vectors
build: tellapart build csqa-inhouse --graph conceptnet-vectors --prune random --out csqa-inhouse
paper: {validation: 73.07 ± 0.45, test: 68.69 ± 0.56}

model: reader
backbone: FacebookAI/roberta-large
max_length: 100  # not given
pooling: cls  # not given
hidden_size: 200
mlp_dropout: 0.2

batch_size: 128
per_device_train_batch_size: 16  # not given; it changes only memory and speed
dataloader_num_workers: 2  # They prepare the next batch while the GPU works.
num_train_epochs: 22
freeze_encoder_epochs: 2
early_stopping_patience: 8
optimizer: radam
learning_rate: 1e-5
new_layers_learning_rate: 1e-3
weight_decay: 0.01
warmup_steps: 100
lr_scheduler_type: linear
max_grad_norm: 1.0
