# A generator for each prompt. The paper lists the prompts and gives no figures.
title: CPACE, Table 9
fields: {generator.use_prompt: true}
rows:
  Prompt 0: {generator.prompt: 0}
  Prompt 1: {generator.prompt: 1}
  Prompt 2: {generator.prompt: 2}
  Prompt 3: {generator.prompt: 3}
  Prompt 4: {generator.prompt: 4}
  Prompt 5: {generator.prompt: 5}
  Prompt 6: {generator.prompt: 6}
