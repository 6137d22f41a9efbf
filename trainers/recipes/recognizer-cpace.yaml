# CPACE's concept recognizer (3.1.1). The paper gives no schedule for it, so it has that of 4.2.
concept_data: [csqa, commongen, esnli]

model: recognizer
backbone: FacebookAI/roberta-large
max_length: 256  # not given
max_validation_questions: 2000  # not given

batch_size: 32
per_device_train_batch_size: 32  # not given; it changes only memory and speed
dataloader_num_workers: 2  # They prepare the next batch while the GPU works.
num_train_epochs: 10
optimizer: adamw
learning_rate: 1e-5  # one of the three that the paper searches; its pick is not given
new_layers_learning_rate: 1e-3  # not given
weight_decay: 0.01
warmup_steps: 0.1
