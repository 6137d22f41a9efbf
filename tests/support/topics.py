"""A stand-in for a sentence encoder, whose sense of meaning a test writes down."""

import re
import zlib

import numpy as np

from tellapart.graphs.encoder import SentenceEncoder

SIZE = 256


def topic_encoder(monkeypatch, backbone, *topics):
    """A folder for `link_encoder`. The words of each topic mean the same, and any other word means only itself."""
    axis_of = {word: axis for axis, topic in enumerate(topics) for word in topic.split()}

    def encode(_, texts):
        vectors = np.full((len(texts), SIZE), 1e-3, np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in re.findall(r"\w+", text.lower()):
                own = len(topics) + zlib.crc32(word.encode()) % (SIZE - len(topics))
                vector[axis_of.get(word, own)] += 3 if word in axis_of else 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    monkeypatch.setattr(SentenceEncoder, "__call__", encode)
    return backbone()
