# The baseline on a base-size encoder: the question and the choice, and no knowledge. Suits a CPU or a small GPU.
extends: text-small
backbone: sentence-transformers/all-mpnet-base-v2
num_train_epochs: 1
learning_rate: 5e-5
freeze_layers: 4
backbone_dropout: 0
