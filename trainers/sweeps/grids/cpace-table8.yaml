# It needs no reader, so sweep the generator alone.
title: CPACE, Table 8
recipe: generator-cpace
fields: {generator.use_concepts: true, generator.use_definitions: true, generator.use_prompt: true}
rows:
  BART:
    generator.use_concepts: false
    generator.use_prompt: false
    generator.use_knowledge: false
    paper: {rouge1: 25.7, rouge2: 10.7, rougeL: 20.9, rougeLsum: 23.1, bleu1: 53.6}
  BART + Concept:
    generator.use_prompt: false
    generator.use_knowledge: false
    paper: {rouge1: 27.1, rouge2: 13.4, rougeL: 21.8, rougeLsum: 24.7, bleu1: 60.2}
  BART + Explanation Prompt:
    generator.use_concepts: false
    generator.use_knowledge: false
    paper: {rouge1: 28.7, rouge2: 14.6, rougeL: 22.3, rougeLsum: 25.1, bleu1: 59.7}
  BART + Concept-centric Knowledge:
    generator.use_concepts: false
    generator.use_prompt: false
    paper: {rouge1: 48.6, rouge2: 23.7, rougeL: 34.0, rougeLsum: 43.1, bleu1: 45.1}
  BART + All:
    paper: {rouge1: 50.6, rouge2: 24.6, rougeL: 35.8, rougeLsum: 45.5, bleu1: 47.1}
