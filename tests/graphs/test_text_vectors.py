import zlib

import numpy as np
import pytest

from tellapart.graphs import text_vectors
from tellapart.graphs.text_vectors import StoredVectors, write_vectors

TEXTS = [f"name {number}" for number in range(50)]


class Encoder:
    """A fixed random vector for each text. It notes what it encodes, and stops the run after `most` texts."""

    def __init__(self, most=1000):
        self.seen, self._most = [], most

    def __call__(self, texts):
        if len(self.seen) >= self._most:
            raise KeyboardInterrupt
        self.seen += texts
        vectors = np.array(
            [np.random.default_rng(zlib.crc32(it.encode())).normal(size=384) for it in texts], np.float32
        )
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def written(folder, texts, encoder, identity="one", **options):
    folder.mkdir(exist_ok=True)
    write_vectors(folder, "names", texts, encoder, identity=identity, work=folder / "work", **options)
    return StoredVectors(folder, "names")


def test_a_stopped_run_goes_on_where_it_was_and_its_bar_does_too(tmp_path, monkeypatch):
    bars, stock = [], text_vectors.progress
    monkeypatch.setattr(text_vectors, "_TEXTS_BETWEEN_SAVES", 10)
    monkeypatch.setattr(text_vectors, "progress", lambda *args, **kw: bars.append(stock(*args, **kw)) or bars[-1])
    with pytest.raises(KeyboardInterrupt):
        written(tmp_path / "stopped", TEXTS, Encoder(most=30))
    resumed = written(tmp_path / "stopped", TEXTS, second := Encoder())
    assert second.seen == TEXTS[30:] and (bars[1].initial, bars[1].n, bars[1].total) == (30, 50, 50)
    assert np.array_equal(resumed.of(range(50)), written(tmp_path / "whole", TEXTS, Encoder()).of(range(50)))


def test_only_texts_that_this_encoder_has_not_seen_are_encoded(tmp_path):
    first, changed = written(tmp_path / "first", TEXTS, Encoder()), ["new", *TEXTS[:9:-1], "new"]
    second = written(tmp_path / "second", changed, encoder := Encoder(), earlier=[tmp_path / "first"])
    assert encoder.seen == ["new"] and np.array_equal(second.of([1, 0]), [first.of(49), second.of(41)])
    written(tmp_path / "third", TEXTS, encoder := Encoder(), identity="other", earlier=[tmp_path / "first"])
    assert encoder.seen == TEXTS


@pytest.mark.parametrize("kept", [0, 100])
def test_the_search_finds_what_comparing_with_every_float_vector_finds(tmp_path, monkeypatch, kept):
    for name, value in (("_ROWS_AT_A_TIME", 16), ("_QUERIES_AT_A_TIME", 3), ("_MOST_ROWS_KEPT", kept)):
        monkeypatch.setattr(text_vectors, name, value)
    exact = Encoder()(TEXTS)
    queries = 0.8 * exact[[49, 3, 20, 33]] + 0.5 * exact[[1, 48, 17, 5]] + 0.3 * exact[[16, 15, 47, 32]]
    found = written(tmp_path, TEXTS, Encoder()).nearest(queries, 3)
    assert found.rows.tolist() == np.argsort(-queries @ exact.T)[:, :3].tolist()
    assert np.allclose(found.cosines, np.take_along_axis(queries @ exact.T, found.rows, 1), atol=0.002)
