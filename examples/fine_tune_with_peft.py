"""python fine_tune_with_peft.py MODEL DATASET OUT"""

import sys

from datasets import load_dataset
from peft import LoraConfig, get_peft_model
from transformers import AutoModel, AutoProcessor, Trainer, TrainingArguments

stored, dataset, out = sys.argv[1:]
rows = load_dataset(dataset)
processor = AutoProcessor.from_pretrained(stored, trust_remote_code=True)
model = AutoModel.from_pretrained(stored, trust_remote_code=True)
model = get_peft_model(model, LoraConfig(modules_to_save=["task_layers"]))

trainer = Trainer(
    model,
    TrainingArguments(out, num_train_epochs=1, learning_rate=1e-4, remove_unused_columns=False, save_strategy="no"),
    data_collator=processor,
    train_dataset=rows["train"],
    eval_dataset=rows["validation"],
    compute_metrics=lambda it: {"accuracy": (it.predictions.argmax(1) == it.label_ids).mean()},
)
trainer.train()
print(f"Validation accuracy: {trainer.evaluate()['eval_accuracy']:.1%}")

model.merge_and_unload().save_pretrained(out)
processor.save_pretrained(out)
