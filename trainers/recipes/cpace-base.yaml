# CPACE with reader-base, which keeps every training question. Suits a CPU with bf16, in hours, or a small GPU.
model: cpace
explanation_protocol: folds
explanation_folds: 2
recognizer:
  extends: recognizer-small
  num_train_epochs: 1
  max_train_questions: 4000
  max_validation_questions: 300
generator: generator-small
reader:
  extends: reader-base
  knowledge: [triples, definitions, explanation]
