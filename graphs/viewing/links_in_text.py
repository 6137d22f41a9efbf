"""`tellapart link`: the nodes that texts link to."""

from collections.abc import Sequence
from typing import overload

from tellapart.graphs.linking.links import Link
from tellapart.graphs.linking_files import LinkEncoderLike, NeverLinkLike, with_link_flags
from tellapart.graphs.opening import GraphLike, open_graph
from tellapart.storage.errors import InputError
from tellapart.storage.tables.reader import TableOptions


@overload
def link(  # type: ignore[overload-overlap]
    graph: GraphLike,
    texts: str,
    *,
    link_encoder: LinkEncoderLike = None,
    never_link: NeverLinkLike = None,
    options: TableOptions | None = None,
) -> list[Link]: ...


@overload
def link(
    graph: GraphLike,
    texts: Sequence[str],
    *,
    link_encoder: LinkEncoderLike = None,
    never_link: NeverLinkLike = None,
    options: TableOptions | None = None,
) -> list[list[Link]]: ...


def link(
    graph: GraphLike,
    texts: str | Sequence[str],
    *,
    link_encoder: LinkEncoderLike = None,
    never_link: NeverLinkLike = None,
    options: TableOptions | None = None,
) -> list[Link] | list[list[Link]]:
    """The links of one text, the surest first, or a list of them for each of several texts.

    Args:
        graph: A graph, dataset or model folder, or a file of triples. A model links as it did in training.
        texts: Sentences, or short phrases, which are linked as choices are.
        link_encoder: Try another encoder than the graph's own, as for `compile_graph`.
        never_link: Try blocking these words too.
        options: How to read a file of triples.

    >>> [(it.span, it.node) for it in link("runs/graph", "Is type 2 diabetes curable?")]
    [('type 2 diabetes', 'Diabetes mellitus type 2')]
    """
    listed = [texts] if isinstance(texts, str) else list(texts)
    for number, text in enumerate(listed, 1):
        if not isinstance(text, str):
            raise InputError(f"Text {number} is {type(text).__name__}. Give a string, or a list of strings.")
    opened = open_graph(graph, options, for_questions=False)
    found = with_link_flags(opened, link_encoder, never_link).linker.find(listed)
    return found[0] if isinstance(texts, str) else found
