"""The kinds of model, made known to the Auto classes so that the installed package needs no trust_remote_code."""

import sys
from typing import Any, NamedTuple

from transformers import AutoConfig, AutoModel, AutoModelForMultipleChoice, AutoModelForSeq2SeqLM, AutoProcessor

from .code_digests import source_of
from .configuration_dcrn import DcrnConfig
from .configuration_generator import GeneratorConfig
from .configuration_reader import ReaderConfig
from .configuration_recognizer import RecognizerConfig
from .modeling_dcrn import DcrnModel
from .modeling_generator import GeneratorModel
from .modeling_reader import ReaderModel
from .modeling_recognizer import RecognizerModel
from .processing_dcrn import DcrnProcessor
from .processing_generator import GeneratorProcessor
from .processing_reader import ReaderProcessor
from .processing_recognizer import RecognizerProcessor


class ModelKind(NamedTuple):
    config: Any
    model: Any
    processor: Any
    auto_classes: tuple[Any, ...]


KINDS = {
    "dcrn": ModelKind(DcrnConfig, DcrnModel, DcrnProcessor, (AutoModel, AutoModelForMultipleChoice)),
    "reader": ModelKind(ReaderConfig, ReaderModel, ReaderProcessor, (AutoModel, AutoModelForMultipleChoice)),
    "recognizer": ModelKind(RecognizerConfig, RecognizerModel, RecognizerProcessor, (AutoModel,)),
    "generator": ModelKind(GeneratorConfig, GeneratorModel, GeneratorProcessor, (AutoModel, AutoModelForSeq2SeqLM)),
}


def kind_of(model: Any) -> str:
    return model.config.model_type.split("-")[1]


for _kind in KINDS.values():
    AutoConfig.register(_kind.config.model_type, _kind.config, exist_ok=True)
    AutoProcessor.register(_kind.config, _kind.processor, exist_ok=True)
    for _auto_class in _kind.auto_classes:
        _auto_class.register(_kind.config, _kind.model, exist_ok=True)
    # So that saving also writes the code.
    _kind.config.register_for_auto_class()
    _kind.model.register_for_auto_class("AutoModel")
    _kind.processor.register_for_auto_class()

# Read now, so that a file edited during a long run does not ship as the code that trained.
for _name, _module in list(sys.modules.items()):
    if _name.startswith(f"{__package__}."):
        source_of(_module)
