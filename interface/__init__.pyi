# To export a name, import it here and add it to the list.
from tellapart._builders import BenchmarkBuilder, QuestionsBuilder
from tellapart.data_builders.quiz.quizzing import quiz
from tellapart.evaluation.evaluating import evaluate
from tellapart.graphs.compiler import compile_graph
from tellapart.graphs.knowledge_graph import KnowledgeGraph
from tellapart.graphs.linking.links import Link
from tellapart.graphs.searching.settings import RetrievalSettings
from tellapart.graphs.viewing.exporting import export_graph
from tellapart.graphs.viewing.lookup import NodeEntry, link, look_up
from tellapart.hub_cards.pushing import push
from tellapart.inference.answering import Answerer, predict
from tellapart.inference.explanation_builder import ExplanationBuilder
from tellapart.modeling.configuration_dcrn import DcrnConfig
from tellapart.modeling.configuration_generator import GeneratorConfig
from tellapart.modeling.configuration_paths import PathsConfig
from tellapart.modeling.configuration_reader import ReaderConfig
from tellapart.modeling.configuration_recognizer import RecognizerConfig
from tellapart.modeling.modeling_dcrn import DcrnModel
from tellapart.modeling.modeling_generator import GeneratorModel
from tellapart.modeling.modeling_paths import PathsModel
from tellapart.modeling.modeling_reader import ReaderModel
from tellapart.modeling.modeling_recognizer import RecognizerModel
from tellapart.modeling.processing_dcrn import DcrnProcessor
from tellapart.modeling.processing_generator import GeneratorProcessor
from tellapart.modeling.processing_paths import PathsProcessor
from tellapart.modeling.processing_reader import ReaderProcessor
from tellapart.modeling.processing_recognizer import RecognizerProcessor
from tellapart.server.serving import serve
from tellapart.storage.errors import InputError
from tellapart.storage.tables.reader import TableOptions
from tellapart.trainers.arguments import TellapartArguments
from tellapart.trainers.learning import learn
from tellapart.trainers.sweeps.sweeping import sweep
from tellapart.trainers.tasks.choice_task import ChoiceTrainer
from tellapart.trainers.tasks.stage_trainers import GeneratorTrainer, RecognizerTrainer
from tellapart.trainers.training import train

__all__ = [
    "Answerer",
    "BenchmarkBuilder",
    "ChoiceTrainer",
    "DcrnConfig",
    "DcrnModel",
    "DcrnProcessor",
    "ExplanationBuilder",
    "GeneratorConfig",
    "GeneratorModel",
    "GeneratorProcessor",
    "GeneratorTrainer",
    "InputError",
    "KnowledgeGraph",
    "Link",
    "NodeEntry",
    "PathsConfig",
    "PathsModel",
    "PathsProcessor",
    "QuestionsBuilder",
    "ReaderConfig",
    "ReaderModel",
    "ReaderProcessor",
    "RecognizerConfig",
    "RecognizerModel",
    "RecognizerProcessor",
    "RecognizerTrainer",
    "RetrievalSettings",
    "TableOptions",
    "TellapartArguments",
    "compile_graph",
    "evaluate",
    "export_graph",
    "learn",
    "link",
    "look_up",
    "predict",
    "push",
    "quiz",
    "serve",
    "sweep",
    "train",
]
