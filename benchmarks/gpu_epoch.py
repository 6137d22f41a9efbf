"""Time epochs of the DCRN paper's CommonsenseQA setting, with random weights, so that no model is downloaded.

    python benchmarks/gpu_epoch.py [DATASET] [--torch_compile] [--per_device_train_batch_size 64]

It trains as `tellapart train dcrn-csqa` does once the encoder has thawed, and any field of that recipe is a flag.
DATASET is csqa-inhouse built at 200 nodes. Without it, the questions and the graph are random, and nearly every choice
has all 200 nodes. The first epoch also pays for warming up and compiling, so read the second.
"""

import argparse
import random
import resource
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
from tokenizers.implementations import ByteLevelBPETokenizer
from tokenizers.processors import RobertaProcessing
from transformers import AutoModel, PreTrainedTokenizerFast, RobertaConfig, TrainerCallback

from tellapart import QuestionsBuilder, RetrievalSettings, compile_graph
from tellapart.cli.console import keep_freed_memory
from tellapart.data_builders.dataset_folder import DatasetFolder, column
from tellapart.trainers.recipes.flags import parse_overrides
from tellapart.trainers.run import _new_trainer
from tellapart.trainers.schedule import make_arguments
from tellapart.trainers.tasks.choice_task import ChoiceTask
from tellapart.trainers.tasks.task import Sources
from tellapart.trainers.training import plan_training

ROBERTA_LARGE = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16, "intermediate_size": 4096}
TINY = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
VOCABULARY = 50_265


class EpochClock(TrainerCallback):
    def on_epoch_begin(self, args: Any, state: Any, *_: Any, **__: Any) -> None:
        self._start, self._first_step = time.perf_counter(), state.global_step

    def on_epoch_end(self, args: Any, state: Any, *_: Any, **__: Any) -> None:
        if args.device.type == "cuda":
            torch.cuda.synchronize()
            device, peak = torch.cuda.get_device_name(), torch.cuda.max_memory_allocated()
        else:
            device, peak = "the CPU", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        seconds = time.perf_counter() - self._start
        pace = f"{seconds:.1f} s, or {seconds / (state.global_step - self._first_step):.2f} s a step"
        print(f"Epoch {state.epoch:.3g}: {pace}, and at most {peak / 1e9:.1f} GB, on {device}", flush=True)


def write_backbone(folder: Path, texts: list[str], shape: dict[str, int]) -> None:
    """Its tokenizer is learnt from the questions, so sequences come out slightly shorter than RoBERTa's own."""
    special = ["<s>", "<pad>", "</s>"]
    learnt = ByteLevelBPETokenizer()
    learnt.train_from_iterator(texts, VOCABULARY, show_progress=False, special_tokens=special)
    learnt.post_processor = RobertaProcessing(("</s>", 2), ("<s>", 0))
    names = {"pad_token": "<pad>", "model_max_length": 512, "model_input_names": ["input_ids", "attention_mask"]}
    PreTrainedTokenizerFast(tokenizer_object=learnt._tokenizer, **names).save_pretrained(folder)
    config = RobertaConfig(vocab_size=VOCABULARY, max_position_embeddings=514, type_vocab_size=1, **shape)
    AutoModel.from_config(config).save_pretrained(folder)


def random_dataset(work: Path, size: int, shape: dict[str, int]) -> DatasetFolder:
    """Any two names have about six neighbours in common, so the nine names of a question and choice fill a subgraph."""
    chance = random.Random(0)
    names = sorted({"".join(chance.choices("bdfgklmnprtvz", k=7)) for _ in range(4000)})
    facts = [(chance.choice(names), f"relation {chance.randrange(17)}", chance.choice(names)) for _ in range(320_000)]
    rows = [
        {"question": f"Which of these is the {' '.join(picked[5:])}?", "choices": picked[:5], "label": number % 5}
        for number, picked in enumerate(chance.sample(names, 13) for _ in range(size + 1))
    ]
    write_backbone(work / "backbone", [f"Which of these is the {name}?" for name in names], shape)
    graph = compile_graph(facts, work / "graph", node_vectors="names", encoder=work / "backbone")
    settings, held_out = RetrievalSettings(prune="random"), rows.pop()
    builder = QuestionsBuilder(rows, [held_out], graph=graph, settings=settings, cache_dir=work / "cache")
    return DatasetFolder(builder.save(work / "dataset"))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--tiny", action="store_true", help="a tiny encoder and 2 questions, to try the script")
    args, further = parser.parse_known_args()
    given = further.pop(0) if further and not further[0].startswith("--") else None
    keep_freed_memory()
    shape = TINY if args.tiny else ROBERTA_LARGE
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        if given:
            dataset = DatasetFolder(given)
            if (nodes := dataset.settings.max_nodes) != 200 and not args.tiny:
                parser.error(f"{given} was built at {nodes} nodes. Build it with --max-nodes 200, as in the paper.")
            rows = dataset.stored("train")
            texts = [*column(rows, "question"), *(f" {it}" for choices in column(rows, "choices") for it in choices)]
            write_backbone(work / "backbone", texts, shape)
        else:
            dataset = random_dataset(work, 2 if args.tiny else 20 * 128, shape)
        fields = {"backbone": work / "backbone", "num_train_epochs": 2, "freeze_encoder_epochs": 0}
        fields |= {"save_strategy": "no", "use_node_vectors": bool(dataset.manifest.graph.node_vectors)}
        fields |= {"max_train_questions": 2} if args.tiny else {}
        recipe = plan_training("dcrn-csqa", Sources(), fields | parse_overrides(further)).final
        task = ChoiceTask.prepare(recipe, dataset, Sources())
        task.validation = None
        trainer = _new_trainer(task, make_arguments(recipe, work / "run", len(task.train), None), None)
        sizes = [len(nodes) for graphs in task.train[:100]["nodes"] for nodes in graphs]
        print(
            f"{len(task.train):,} questions with {statistics.mean(sizes):.0f} nodes for each choice, "
            f"{trainer.args.train_batch_size} at a time; {trainer.args.dataloader_num_workers} workers; "
            f"{trainer.precision}; node vectors: {recipe.fields['use_node_vectors']}",
            flush=True,
        )
        trainer.add_callback(EpochClock())
        trainer.train()


if __name__ == "__main__":
    main()
