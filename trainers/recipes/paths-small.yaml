# The path model of `tellapart learn`, which answers open questions too. Suits any graph on a CPU.
model: paths
backbone: sentence-transformers/all-MiniLM-L6-v2
max_train_questions: 20000
guess_by_meaning: 10
guess_by_edges: 3

batch_size: 16
num_train_epochs: 1
optimizer: adamw
learning_rate: 1.5e-4
new_layers_learning_rate: 1e-3
adam_beta2: 0.98
warmup_steps: 0.06
lr_scheduler_type: linear
max_grad_norm: 1.0
freeze_layers: 2
freeze_embeddings: true
backbone_dropout: 0
logging_steps: 100
