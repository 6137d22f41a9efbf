"""What a graph folder holds for its linker, and the same graph under another linker."""

import logging
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from tellapart.graphs.encoder import DEFAULT_ENCODER, SentenceEncoder, load_encoder, stored_encoder
from tellapart.graphs.knowledge_graph import ENCODER_FOLDER, KnowledgeGraph
from tellapart.graphs.text_vectors import write_vectors
from tellapart.storage.arrays import Strings
from tellapart.storage.digests import digest_value
from tellapart.storage.errors import InputError
from tellapart.storage.folders import intact_manifest
from tellapart.storage.manifests import LINKER_VERSION, GraphManifest, LinkEncoder, Linking
from tellapart.storage.outputs import beside, writing
from tellapart.storage.replacing import cached_copy
from tellapart.storage.tables.cells import excerpt
from tellapart.storage.tables.contents import Contents

logger = logging.getLogger(__name__)

LinkEncoderLike = str | Path | bool | None
NeverLinkLike = str | Path | Iterable[str] | None
_VECTOR_FILES = (f"{ENCODER_FOLDER}/", "names.keys.", "names.vectors.", "passages.keys.", "passages.vectors.")


@dataclass(frozen=True)
class LinkPlan:
    """A linker's settings with its encoder, loaded before any long work so that a wrong name is reported at once."""

    linking: Linking
    encoder: SentenceEncoder | None

    def write_vectors(self, folder: Path, out: Path, earlier: Iterable[Path] = ()) -> None:
        """Encode the names, aliases and passages in `folder`, which is to replace `out`. `earlier` may have some."""
        if not (self.encoder and (record := self.linking.encoder)):
            return
        earlier = [it for it in (out, *earlier) if intact_manifest(it, GraphManifest)]
        for name, parts in (("names", ("names", "aliases")), ("passages", ("passages",))):
            if (folder / f"{name}.offsets.npy").is_file():
                texts = [text for part in parts for text in Strings(folder, part)]
                write_vectors(
                    folder, name, texts, self.encoder, identity=record.digest, work=work_folder(out), earlier=earlier
                )
        if record.stored:
            with writing(out, Exception):  # Tokenizers raise nothing narrower.
                self.encoder.save(folder / ENCODER_FOLDER)


def plan_linking(
    link_encoder: LinkEncoderLike,
    never_link: NeverLinkLike,
    encoding: str | None = None,
    stored: Sequence[KnowledgeGraph] = (),
) -> LinkPlan:
    """A graph that is made of `stored` ones keeps their linker's settings, besides those that the flags give."""
    earlier = [graph.manifest.linker for graph in stored]
    blocked = {*_read_phrases(never_link, encoding), *(phrase for it in earlier for phrase in it.never_link)}
    linking = Linking(version=LINKER_VERSION, never_link=sorted(blocked))
    having = {it.encoder.digest: (it.encoder, graph) for it, graph in zip(earlier, stored, strict=True) if it.encoder}
    if link_encoder:
        name = DEFAULT_ENCODER if link_encoder is True else str(link_encoder)
        encoder = SentenceEncoder(name) if Path(name).is_dir() else load_encoder(name)
        # Others could not find a local encoder, so the graph holds a copy of it.
        record = LinkEncoder(
            name=encoder.name, revision=encoder.revision, digest=encoder.digest, stored=encoder.is_local
        )
    elif len(having) > 1:
        names = " and ".join(it.name for it, _ in having.values())
        raise InputError(f"The graphs link with different encoders, {names}. Pick one with --link-encoder.")
    elif having:
        record, graph = having.popitem()[1]
        encoder = stored_encoder(record, graph.folder / ENCODER_FOLDER)
    else:
        return LinkPlan(linking, None)
    return LinkPlan(linking.changed(encoder=record), encoder)


def with_link_flags(graph: KnowledgeGraph, link_encoder: LinkEncoderLike, never_link: NeverLinkLike) -> KnowledgeGraph:
    """The graph with this encoder, and these words blocked besides its own. Its folder is left as it is."""
    if not link_encoder and never_link is None:
        return graph
    own, plan = graph.manifest.linker, plan_linking(link_encoder, never_link)
    linking = own.changed(never_link=sorted({*own.never_link, *plan.linking.never_link}))
    if plan.encoder:
        linking = linking.changed(encoder=plan.linking.encoder)
    return graph if linking == own else _relinked(graph, LinkPlan(linking, plan.encoder))


def linked_as_trained(graph: KnowledgeGraph, trained: Linking, own: Path) -> KnowledgeGraph:
    """The graph under the linker that a model was trained with, whose `own` graph folder may be absent.

    Blocking words is a correction of the graph, so the graph's own list counts, if it has one.
    """
    has = graph.manifest.linker
    linking = trained.changed(version=has.version, never_link=has.never_link or trained.never_link)
    if has.encoder and not linking.encoder:
        logger.info("The model was trained without --link-encoder, so it does not use that of this graph.")
    if not linking.encoder or linking.means_as(has):
        return graph._under(linking.changed(encoder=linking.encoder and has.encoder))
    encoder = stored_encoder(linking.encoder, own / ENCODER_FOLDER)
    return _relinked(graph, LinkPlan(linking, encoder), [own])


def _relinked(graph: KnowledgeGraph, plan: LinkPlan, earlier: Sequence[Path] = ()) -> KnowledgeGraph:
    """A copy in the cache, which shares the graph's files and adds those that the other linker needs."""
    source, digest = graph._unchanged(), digest_value([graph.digest, plan.linking.as_json()])

    def add(copy: Path, out: Path) -> GraphManifest:
        plan.write_vectors(copy, out, [source, *earlier])
        return graph.manifest.changed(linker=plan.linking, digest=digest)

    out = cached_copy(source, digest, add, without=_VECTOR_FILES * bool(plan.encoder))
    shutil.rmtree(work_folder(out), ignore_errors=True)
    return graph._with_own_changes(KnowledgeGraph(out))


def _read_phrases(source: NeverLinkLike, encoding: str | None) -> list[str]:
    if isinstance(source, str | PathLike):
        if not Path(source).exists():
            raise InputError(f"{source} does not exist. Give --never-link a file with one word or phrase a line.")
        if Path(source).is_file() and not Path(source).stat().st_size:
            return []
        contents = Contents(Path(source), encoding)
        if not contents.is_text:
            raise InputError(f"{source} is not text. Give --never-link a file with one word or phrase a line.")
        source = list(contents.lines())
        if listed := [line.strip() for line in source if re.search(r"\w\s*(?!(?<=\d),\d)[,;\t]\s*\w", line)]:
            raise InputError(
                f"{contents.name}: {excerpt(listed[0])} could be a list or one phrase. Give each word or phrase a line "
                "of its own, and leave out the commas of a phrase."
            )
    return sorted({phrase for line in source or () if (phrase := " ".join(line.split()))})


def work_folder(out: Path) -> Path:
    """Where vectors are kept as they are made, so that a stopped run goes on. It goes once the graph is in place."""
    return beside(out.resolve(), "encoded")
