# DCRN's baseline on RiddleSense (Table 3), with the settings of Table 10. The official test answers are hidden.
extends: text-csqa
build: tellapart build riddlesense-inhouse --graph conceptnet-vectors --prune random --out riddlesense-inhouse
paper: {test: 52.6}

max_length: 128  # not given
num_train_epochs: 36
early_stopping_patience: 10
learning_rate: 3e-5
new_layers_learning_rate: 3e-4
