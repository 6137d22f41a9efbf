# DCRN's baseline on OpenBookQA (Table 2), with the settings of Table 9.
extends: text-csqa
build: tellapart build obqa --graph conceptnet-vectors --prune random --out obqa
paper: {test: 64.80 ± 2.37}

num_train_epochs: 100
early_stopping_patience: 30
learning_rate: 3e-5
warmup_steps: 150
