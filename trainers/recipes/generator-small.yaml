# CPACE's explanation generator: it ranks the choices, then says why one fits and its rivals do not. Suits a CPU.
model: generator
backbone: google-t5/t5-base
verdict: true
max_length: auto
max_target_length: 48
max_new_tokens: 48  # For each statement.
max_validation_questions: 64
# Each of these would add a fifth or more to the time.
use_concepts: false
use_definitions: false
use_prompt: false

max_train_questions: 4096
batch_size: 16
num_train_epochs: 1
min_steps: 100
eval_strategy: "no"
learning_rate: 3e-4
adam_beta2: 0.98
weight_decay: 0.01
warmup_steps: 0.06
freeze_embeddings: true
freeze_layers: 4
backbone_dropout: 0
