# CPACE's reader on retrieved triples, with no generator, on the encoder and schedule of text-base.
extends: text-base
knowledge: [triples, passages]  # Passages only where the dataset has some.
withhold_knowledge: 0.3
similarity_over: choice_and_knowledge
split_explanation: true  # Where it reads one.
