"""accelerate launch train_with_accelerate.py DATASET BACKBONE --output_dir OUT [any flag of TrainingArguments]"""

from datasets import load_dataset
from transformers import AutoModel, AutoProcessor, AutoTokenizer, HfArgumentParser, set_seed

from tellapart import ChoiceTrainer, DcrnModel, DcrnProcessor, TellapartArguments

parser = HfArgumentParser(TellapartArguments)
parser.add_argument("dataset", help="a folder from `tellapart build`, or its Hub id")
parser.add_argument("backbone", help="a BERT-like encoder")
args, given = parser.parse_args_into_dataclasses()
set_seed(args.seed)

rows = load_dataset(given.dataset)
relations = sorted({name for names in rows["train"]["relations"] for name in names})
trainer = ChoiceTrainer(
    DcrnModel.from_backbone(given.backbone, relations=relations, num_layers=2),
    args,
    processing_class=DcrnProcessor(AutoTokenizer.from_pretrained(given.backbone), relations),
    train_dataset=rows["train"],
    eval_dataset=rows["validation"],
    dataset_folder=given.dataset,  # Its graph, retrieval settings and credit are saved with the model.
)
trainer.train()
trainer.save_model()

if trainer.is_world_process_zero():
    model = AutoModel.from_pretrained(args.output_dir, trust_remote_code=True)
    processor = AutoProcessor.from_pretrained(args.output_dir, trust_remote_code=True)
    row = rows["validation"][0]
    print(row["question"], row["choices"][model(**processor([row])).logits.argmax()])
