# The baseline on a large encoder: the question and the choice, and no knowledge. Suits a fast CPU or a small GPU.
extends: text-base
backbone: sentence-transformers/all-roberta-large-v1
shared_question: true
num_train_epochs: 2
freeze_layers: 8
lora_rank: 16
new_layers_learning_rate: 1e-4  # LoRA's too. Twice this rate, with half the batch, was unstable.
