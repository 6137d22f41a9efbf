"""A reader's encoder on one core, under each library that could speed it up.

It needs onnx, onnxruntime and openvino, which tellapart does not install, and a C++ compiler.
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

from measuring import keep_to_one_core, machine, spread, timed

keep_to_one_core()
sys.modules["openvino_telemetry"] = None  # OpenVINO would report its use.

import onnxruntime  # noqa: E402
import openvino  # noqa: E402
import torch  # noqa: E402
from onnxruntime.quantization import quantize_dynamic  # noqa: E402
from torch import Tensor, nn  # noqa: E402

from tellapart.data_builders.dataset_folder import DatasetFolder  # noqa: E402
from tellapart.inference.model_folder import ModelFolder  # noqa: E402
from tellapart.trainers.tasks.task import sample_rows  # noqa: E402

Inputs = dict[str, Tensor]
_NAMES = ["input_ids", "attention_mask"]


class Encoder(nn.Module):
    def __init__(self, backbone: nn.Module) -> None:
        super().__init__()
        self.backbone = deepcopy(backbone).requires_grad_(False)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        return self.backbone(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state


def runtimes(backbone: nn.Module, sample: Inputs, work: Path) -> Iterator[tuple[str, Callable[..., Any]]]:
    plain, in_bf16 = (Encoder(backbone).eval() for _ in range(2))
    for layer in in_bf16.modules():
        if type(layer) is nn.Linear:
            layer.bfloat16()
    autocast = torch.autocast("cpu", torch.bfloat16)
    yield "torch, fp32", plain
    yield "torch, `--bf16`", autocast(in_bf16.forward)
    yield "torch, dynamic int8", torch.ao.quantization.quantize_dynamic(plain, {nn.Linear})
    yield "`torch.compile`, bf16", autocast(torch.compile(in_bf16.forward, dynamic=True))

    exported, rounded = work / "fp32.onnx", work / "int8.onnx"
    axes = {name: {0: "pairs", 1: "tokens"} for name in _NAMES}
    torch.onnx.export(plain, tuple(sample.values()), exported, input_names=_NAMES, dynamic_axes=axes, dynamo=False)
    quantize_dynamic(exported, rounded, op_types_to_quantize=["MatMul"], per_channel=True)
    yield "ONNX Runtime, fp32", _in_onnx_runtime(exported)
    yield "ONNX Runtime, dynamic int8", _in_onnx_runtime(rounded)
    yield "OpenVINO, its default precision", _in_openvino(exported)


def _in_onnx_runtime(path: Path) -> Callable[..., Any]:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    return lambda **inputs: session.run(None, {name: it.numpy() for name, it in inputs.items()})[0]


def _in_openvino(path: Path) -> Callable[..., Any]:
    compiled = openvino.Core().compile_model(path, "CPU", {"INFERENCE_NUM_THREADS": 1})
    return lambda **inputs: compiled({name: it.numpy() for name, it in inputs.items()})[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("dataset", metavar="DATASET", type=Path)
    parser.add_argument("--questions", type=int, default=12)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    loaded = ModelFolder(args.model).load()
    rows = sample_rows(DatasetFolder(args.dataset).stored("validation"), args.questions).to_list()
    pairs = (loaded.processor(rows[at : at + 2]) for at in range(0, len(rows), 2))
    batches = [{name: it[name] for name in _NAMES} for it in pairs]

    def states(run: Callable[..., Any]) -> Tensor:
        return torch.cat([torch.as_tensor(run(**it))[it["attention_mask"].bool()].float() for it in batches])

    print(machine(), "\n\n| Runtime | A question | Times as fast | Error of the states |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as work, torch.no_grad():
        runs = dict(runtimes(loaded.model.backbone, batches[0], Path(work)))
        outputs = [states(run) for run in runs.values()]  # Which also compiles.
        turns = [[timed(lambda run=run: states(run)) / len(rows) for run in runs.values()] for _ in range(args.repeats)]
    for at, name in enumerate(runs):
        gain = statistics.median(turn[0] / turn[at] for turn in turns)
        error = (outputs[at] - outputs[0]).norm() / outputs[0].norm()
        print(f"| {name} | {spread([turn[at] for turn in turns], ' ms')} | {gain:.1f} | {error:.1%} |")


if __name__ == "__main__":
    main()
