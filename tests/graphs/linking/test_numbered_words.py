import random

import pyarrow as pa

from tellapart.graphs.linking.english import lemma_key, lemma_keys
from tellapart.graphs.linking.form_index import surface_keys
from tellapart.graphs.linking.numbered_words import NumberedWords
from tellapart.graphs.linking.words import bag_hash, counted, words_of
from tellapart.modeling.names import surface_key

WORDS = ["a", "A", "The", "the", "of", "2", "3.5", "1,000", "II", "Café", "α", "C++", "A-", "e-mail", "U.S.", "(x)"]
WORDS += ["it's", "b12", "...", "", "\n", "anaemia", "LUNG", "cancers", "ﬁ", "１２", "_", "🙂", "don't", "ôf"]


def texts():
    draw = random.Random(0)
    codes = ("".join(draw.choices([*"aAi12 @()_:/.,-", "dogs"], k=draw.randint(1, 7))) for _ in range(5000))
    return [*WORDS, *codes, *(" ".join(draw.choices(WORDS, k=draw.randint(2, 6))) for _ in range(2000))]


def test_names_read_all_at_once_have_the_hashes_that_a_question_looks_up():
    words, one_by_one = NumberedWords(texts()), list(map(words_of, texts()))
    assert words.bag_hashes().tolist() == [bag_hash(counted(it)) for it in one_by_one]
    assert words.hashes[words.numbers].tolist() == [word.hash for it in one_by_one for word in it]


def test_lemmas_read_all_at_once_are_those_of_each_key():
    keys = list(map(surface_key, texts()))
    assert lemma_keys(keys) == list(map(lemma_key, keys))


def test_keys_made_all_at_once_are_those_of_each_name():
    assert surface_keys(pa.array(texts(), pa.large_string())).to_pylist() == list(map(surface_key, texts()))
