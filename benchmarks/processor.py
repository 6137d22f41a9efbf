"""How fully `reader-base` uses the processor, while it answers and while it trains."""

import json
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from measuring import Row, Setup, faster, in_turns, on_two_cores, run_python, spread, timed
from models import _dev, step_seconds, trainer_of
from torch import nn

from tellapart.inference.scoring import is_fast_at_bf16
from tellapart.modeling import onednn

_QUESTIONS, _STEPS = 96, 5
_WITHOUT_ONEDNN = (
    "import runpy, tellapart.modeling.onednn as it; it.ONEDNN_LEADS = False; runpy.run_module('tellapart')"
)


def predicting(setup: Setup) -> Iterator[Row]:
    """The baseline's Python makes the model, so that both sides can open it. Its weights do not change the time."""
    python, work = setup.against or sys.executable, setup.work / "predicting"
    work.mkdir()
    rows = [{name: row[name] for name in ("question", "choices", "label")} for row in _dev(setup, _QUESTIONS + 1)]
    for name, taken in (("one", rows[:1]), ("all", rows)):
        (work / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in taken))
    retrieval = ["--max-nodes", 32, "--facts", "contrastive", "--max-triples", 3]
    for out, words in (
        ("graph", ["graph", setup.conceptnet, "--preset", "conceptnet"]),
        ("dataset", ["build", "--train", work / "all.jsonl", "--graph", work / "graph", *retrieval]),
        ("model", ["train", "reader-base", "--dataset", work / "dataset", "--max_steps", 1, "--batch_size", 2]),
    ):
        run_python(["-m", "tellapart", *map(str, words), "--out", str(work / out)], python)
    answers: list[np.ndarray] = []

    def side(python: str, *start: str) -> Callable[[], float]:
        def predict(name: str) -> Any:
            return run_python([*start, "predict", str(work / "model"), str(work / f"{name}.jsonl")], python)

        def seconds() -> float:
            done = predict("all")
            answers.append(np.concatenate([json.loads(it)["probabilities"] for it in done.output.splitlines()]))
            return (done.seconds - loading) / _QUESTIONS

        loading = min(predict("one").seconds for _ in range(2))  # The first may fill a cache.
        return seconds

    theirs = side(python, "-m", "tellapart") if setup.against else side(python, "-c", _WITHOUT_ONEDNN)
    times = in_turns(setup, side(sys.executable, "-m", "tellapart"), theirs)
    against = "The earlier release" if setup.against else "The same without oneDNN"
    least = 2 if onednn.ONEDNN_LEADS else 0.95  # No slower, within the noise of a clock.
    yield faster("A question in `predict` with `reader-base`, loading aside", against, times, " ms", least)
    apart = float(np.ptp(answers, axis=0).max())
    yield Row("Its probabilities", "The same", "", "", f"at most {apart:.0e} apart", "0.0001", apart <= 1e-4)


def training_rate(setup: Setup) -> Iterator[Row]:
    """Only the linear layers' work on real tokens counts, so padding and attention are part of the loss."""
    turns = []
    for _ in range(setup.repeats):
        products = _product_rates()
        operations, seconds = _reader_step(setup)
        with on_two_cores() as has_two:
            turns.append((products, operations / seconds / 1e9, seconds, _reader_step(setup)[1] if has_two else 0))
    products, rates, one, two = map(list, zip(*turns, strict=True))
    ways = {way: [it[way] for it in products] for way in products[0]}
    for way, own in ways.items():
        yield Row(f"A layer's matrix product {way}", "", spread(own, " GFLOPS"), "", "")
    best = max(ways, key=lambda way: statistics.median(ways[way]))
    shares = [100 * rate / most for rate, most in zip(rates, ways[best], strict=True)]
    shown = spread(rates, " GFLOPS"), spread(ways[best], " GFLOPS"), spread(shares, "%")
    yield Row(
        "A `reader-base` step, with loading", f"The product {best}", *shown, "65%", statistics.median(shares) >= 65
    )
    if all(two):
        yield faster("The same step on two cores", "One core", (two, one), " s", 1.7)


def _reader_step(setup: Setup) -> tuple[float, float]:
    """The operations and the seconds of a mean step."""
    trainer, tokens = trainer_of(setup, "reader-base", steps=_STEPS), []
    trainer.model.register_forward_pre_hook(
        lambda _, __, inputs: tokens.append(int(inputs["attention_mask"].sum())), with_kwargs=True
    )
    weights = [it.weight for it in trainer.model.backbone.modules() if isinstance(it, nn.Linear)]
    for_a_token = sum((6 if it.requires_grad else 2) * it.numel() for it in weights)  # The frozen layers lie lowest.
    seconds = step_seconds(trainer, warm_steps=1)
    return for_a_token * statistics.mean(tokens[1:]), seconds


def _product_rates() -> dict[str, float]:
    """GFLOPS of the best of 20 products each way, for 512 tokens in a base encoder's widest layer."""
    states, weight = torch.randn(512, 768), torch.randn(3072, 768)
    ways = {"in fp32": partial(nn.functional.linear, states, weight)}
    if torch.backends.mkldnn.is_available():
        ways["in fp32 through oneDNN"] = partial(onednn._Product.forward, states, weight, None)
    if is_fast_at_bf16(on_cpu=True):
        ways["in bf16"] = partial(nn.functional.linear, states.bfloat16(), weight.bfloat16())
    operations = 2 * len(states) * weight.numel()
    return {name: operations / min(timed(way) for _ in range(20)) / 1e9 for name, way in ways.items()}
