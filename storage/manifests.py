"""What a graph, dataset or model folder says about itself in its `tellapart.json`."""

from typing import Any, ClassVar, Final, Literal, Self

from pydantic import BaseModel, ConfigDict

Kind = Literal["graph", "dataset", "model"]
LINKER_VERSION: Final = 2

# In `training_data`, these stand beside the names of files and public sets.
OWN_CONCEPTS, OWN_REFERENCES = "the dataset's question concepts", "the dataset's reference explanations"
GRAPHS_REASONS = "the graph's reasons"


class Record(BaseModel):
    """Fields that it does not know are kept. A new field needs a default that is true of older folders."""

    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True, protected_namespaces=())

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)

    def changed(self, **fields: Any) -> Self:
        return type(self)(**self.as_json() | fields)


class Inventory(Record):
    """The part that every kind of folder has. `files` gives the size of each file that tellapart wrote.

    `hub_ids` is there only in a pushed copy: the start of each digest by which the Hub may know a file.
    """

    kind: str
    format_version: int
    files: dict[str, int]
    checksums: dict[str, str] = {}
    hub_ids: dict[str, list[str]] = {}


class Manifest(Record):
    kind: ClassVar[Kind]
    digest: str


class NodeVectors(Record):
    method: str
    encoder: str
    size: int
    inputs: str
    digest: str
    identity: str | None = None  # The encoder's Hub id, or the digest of its folder.
    kept_from: str | None = None  # In an edited graph, the digest of the first table, whose rows it has kept.

    @property
    def first_table(self) -> str:
        return self.kept_from or self.digest


class Corpus(Record):
    file: str
    passages: int


class FactEdges(Record):
    """The edges that facts in text come from, where subgraphs use fewer or merge their relations."""

    relations: list[str]
    relation_counts: list[int]


class LinkEncoder(Record):
    """`digest` is of its weights. One that came from a folder is `stored` in the graph's."""

    name: str
    revision: str | None
    digest: str
    stored: bool


class Linking(Record):
    """How a graph links. A dataset's `version` says which linker made its rows."""

    version: Literal[1, 2] = 1
    encoder: LinkEncoder | None = None
    never_link: list[str] = []

    def works_as(self, other: "Linking") -> bool:
        """Whether rows that `other` linked suit a model that was trained with this one."""
        return self.version <= other.version and self.means_as(other)

    def means_as(self, other: "Linking") -> bool:
        """Whether both have the same encoder, or none."""
        return (self.encoder and self.encoder.digest) == (other.encoder and other.encoder.digest)


class GraphOrigin(Record):
    """A file or published graph that a graph was made of. `source` is its title."""

    source: str
    file: str | None
    preset: str | None
    license: str
    credit: str
    redistributable: bool


class GraphManifest(GraphOrigin, Manifest):
    kind: ClassVar[Kind] = "graph"
    nodes: int
    triples: int
    relations: list[str]
    relation_counts: list[int]
    definitions: int
    dictionary_credit: str
    corpus: Corpus | None = None
    node_vectors: NodeVectors | None = None
    fact_edges: FactEdges | None = None
    linker: Linking = Linking()
    # From 3 on, retrieval reads a relation's name without its prefix. From 4 on, it takes the forms of a word for one
    # concept, and weighs a definition's senses by the graph.
    retrieval_version: int = 1
    origins: list[GraphOrigin] = []  # Where there are several, the inherited fields sum them up.
    citation: str | None = None  # What all its facts cite, if they cite the same.
    described: int | None = None  # How many nodes have a description.

    @property
    def parts(self) -> list[GraphOrigin]:
        return self.origins or [GraphOrigin(**self.model_dump(include=set(GraphOrigin.model_fields)))]


class QuestionSource(Record):
    title: str
    license: str
    credit: str
    redistributable: bool
    benchmark: str | None = None
    hub_id: str | None = None
    generated: bool = False
    files: dict[str, str] = {}


class ModelSummary(Record):
    """What a dataset says about a model that helped to make it."""

    backbone: str
    digest: str
    results: dict[str, Any]
    training_data: list[str] | None = None


class DatasetOrigin(Record):
    """What a dataset is made of. `build` holds its retrieval settings, and each `*_from` the digests of its inputs."""

    questions: QuestionSource
    graph: GraphManifest
    build: dict[str, Any]
    references: list[str] = []
    oracle: str | None = None
    versions: dict[str, str] = {}
    recognizer: ModelSummary | None = None
    generator: ModelSummary | None = None
    explanation_protocol: str | None = None
    recognized_from: list[str] | None = None
    explained_from: str | None = None
    folded_from: str | None = None
    without_graph: bool = False


class Split(Record):
    file: str
    rows: int


class DatasetManifest(DatasetOrigin, Manifest):
    kind: ClassVar[Kind] = "dataset"
    splits: dict[str, Split]


class StartingModel(Record):
    digest: str
    dataset: DatasetManifest


class TrainingRun(Record):
    examples: int
    steps: int
    epochs: float | None
    effective_batch_size: int
    world_size: int
    device: str
    precision: str


class LearntFrom(Record):
    """How many generated and real questions a path model trained on."""

    generated: int
    real: int


class ModelManifest(ModelSummary, Manifest):
    """`model` names its kind. `run` and `stage_inputs` are digests of its inputs, by which a finished run is known.

    `dataset` describes what it trained on. If the graph that it holds was changed later, `edited_graph` describes that.
    """

    kind: ClassVar[Kind] = "model"
    model: str
    recipe: str
    settings: dict[str, Any]
    dataset: DatasetManifest
    training: TrainingRun
    versions: dict[str, str]
    knowledge: list[str] | None = None
    oracle: str | None = None
    explanation_protocol: str | None = None
    model_class: str | None = None
    init_from: StartingModel | None = None
    learnt_from: LearntFrom | None = None
    example: str | None = None
    command: str | None = None
    dataset_id: str | None = None
    run: str | None = None
    stage_inputs: str | None = None
    staged: bool = False
    own_rows: bool = False
    edited_graph: GraphManifest | None = None
    without_graph: bool = False


SharedManifest = DatasetManifest | ModelManifest


def dataset_of(manifest: SharedManifest) -> DatasetManifest:
    """For a model, with the graph that it holds now."""
    if not isinstance(manifest, ModelManifest):
        return manifest
    return manifest.dataset.changed(graph=manifest.edited_graph) if manifest.edited_graph else manifest.dataset
