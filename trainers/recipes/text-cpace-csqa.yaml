# CPACE's baseline on CommonsenseQA (Table 6): ALBERT-xxlarge with no knowledge, and the settings of 4.2.
# For the paper's other reader, give --backbone microsoft/deberta-v3-large.
graph: tellapart graph conceptnet --dictionary wordnet --out conceptnet
build: tellapart build csqa --graph conceptnet --max-nodes 32 --max-triples 1 --rank-facts structure --out csqa-cpace
paper: {validation: 73.8}

model: reader
backbone: albert/albert-xxlarge-v2
max_length: 384  # not given
pooling: cls  # not given
hidden_size: 200  # not given
mlp_dropout: 0.1  # not given

batch_size: 32
per_device_train_batch_size: 4  # not given; it changes only memory and speed
dataloader_num_workers: 2  # They prepare the next batch while the GPU works.
num_train_epochs: 10
optimizer: adamw
learning_rate: 1e-5  # one of the three that the paper searches; its pick is not given
new_layers_learning_rate: 1e-4  # not given
weight_decay: 0.01
warmup_steps: 0.1
