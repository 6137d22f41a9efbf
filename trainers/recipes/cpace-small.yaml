# Every stage of CPACE. Suits any dataset on a CPU.
model: cpace
explanation_protocol: disjoint
recognizer:
  extends: recognizer-small
  num_train_epochs: 1
  max_train_questions: 4000
  max_validation_questions: 300
generator: generator-small
reader:
  extends: reader-small
  knowledge: [concepts, triples, definitions, explanation]
  max_train_questions: 800  # Only these are explained. It needs few, since it mostly learns to heed the verdict.
  batch_size: 8
  num_train_epochs: 1
  min_steps: 100
  # With the usual rate and weight, it overrules the verdict in too many questions.
  learning_rate: 4e-4
  similarity_weight: 3
  similarity_over: choice
  eval_strategy: "no"
  freeze_layers: 3
  backbone_dropout: 0
