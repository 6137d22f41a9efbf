title: CPACE, Table 5
recipe: cpace-csqa
fields:
  reader.knowledge: explanation
  generator.use_concepts: true
  generator.use_definitions: true
  generator.use_prompt: true
rows:
  BART:
    generator.use_concepts: false
    generator.use_prompt: false
    generator.use_knowledge: false
    paper: {validation: 78.3}
  BART + Concept:
    generator.use_prompt: false
    generator.use_knowledge: false
    paper: {validation: 79.1}
  BART + Explanation Prompt:
    generator.use_concepts: false
    generator.use_knowledge: false
    paper: {validation: 82.4}
  BART + Concept-centric Knowledge:
    generator.use_concepts: false
    generator.use_prompt: false
    paper: {validation: 83.5}
  BART + All:
    paper: {validation: 85.2}
