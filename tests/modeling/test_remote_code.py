import json
import shutil

import torch
from datasets import load_dataset

from support.running import QUICK, run_python
from tellapart import train
from tellapart.inference.model_folder import ModelFolder

OUTSIDE = """
import json, torch
from datasets import load_dataset
from transformers import AutoModel, AutoModelForMultipleChoice, AutoModelForSeq2SeqLM, AutoProcessor, pipeline

rows, results = load_dataset(sys.argv[1], split="validation"), {}
for path in sys.argv[2:]:
    model = AutoModel.from_pretrained(path, trust_remote_code=True)
    processor = AutoProcessor.from_pretrained(path, trust_remote_code=True)
    assert type(model).__module__.startswith("transformers_modules.")
    inputs = processor([rows[0], rows[1]])
    if path.endswith("generator"):
        output = AutoModelForSeq2SeqLM.from_pretrained(path, trust_remote_code=True).generate(**inputs)
        assert torch.equal(output, model.generate(**inputs))
    elif path.endswith("recognizer"):
        output = model(**inputs).span_probabilities
    else:
        output = model(**inputs).logits
        other = AutoModelForMultipleChoice.from_pretrained(path, trust_remote_code=True)
        assert torch.equal(output, other(**inputs).logits)
    results[path] = output.tolist()
try:
    pipeline("multiple-choice", model=sys.argv[2], trust_remote_code=True)
except ImportError as error:
    results["pipeline"] = str(error)
print(json.dumps(results))
"""


def test_every_model_gives_the_same_output_without_tellapart_or_peft(trained, world, backbone, tmp_path):
    cpace = shutil.copytree(trained("cpace"), tmp_path / "moved")
    folders = [trained("dcrn"), cpace, cpace / "recognizer", cpace / "generator"]
    for family in ("roberta", "albert", "deberta-v2"):
        fields = QUICK | {"backbone": backbone(family), "max_steps": 1, "lora_rank": 2 * (family == "roberta")}
        fields["shared_question"] = family == "roberta"
        folders.append(train("dcrn-small", world / "dataset", tmp_path / family, **fields))
    printed = run_python(
        OUTSIDE, cpace / "dataset", *folders, without=["tellapart", "peft"], env={"HF_HUB_OFFLINE": "1"}
    )
    outside, rows = json.loads(printed), load_dataset(str(cpace / "dataset"), split="validation")
    assert "tellapart package, which is not installed" in outside["pipeline"]
    for folder in folders:
        model, processor = ModelFolder(folder).load()
        inputs = processor([rows[0], rows[1]])
        here = model.generate(**inputs) if folder.name == "generator" else model(**inputs)
        here = here.span_probabilities if folder.name == "recognizer" else getattr(here, "logits", here)
        torch.testing.assert_close(torch.tensor(outside[str(folder)]), here)
