# CPACE's explanation generator (3.2 and 4.2). QASC's own facts stand in for eQASC, which has no download by name.
explanations: [ecqa, qasc, esnli]

model: generator
backbone: facebook/bart-base
max_length: 512  # not given
max_target_length: 256
max_new_tokens: 256
num_beams: 4  # not given
no_repeat_ngram_size: 8  # not given

batch_size: 32
per_device_train_batch_size: 32  # not given; it changes only memory and speed
dataloader_num_workers: 2  # They prepare the next batch while the GPU works.
num_train_epochs: 10
optimizer: adamw
learning_rate: 5e-5  # one of the three that the paper searches; its pick is not given
weight_decay: 0.01
warmup_steps: 0.1
