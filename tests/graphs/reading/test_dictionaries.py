import json
import tarfile

import pytest

from tellapart import InputError, compile_graph
from tellapart.graphs.reading import dictionaries


def define_with(dictionary, tmp_path):
    graph = compile_graph([("fish", "in", "river")], tmp_path / "graph", dictionary=dictionary)
    return lambda term: "".join(graph._definitions.senses(term)[:1])


def write_wordnet(folder):
    """Model-written entries in WordNet's layout."""
    files = {
        f"{kind}.{part}": "  1 A licence line.\n"
        for kind in ("index", "data")
        for part in ("noun", "verb", "adj", "adv")
    }
    files["index.noun"] += "ice_rink n 2 1 @ 2 0 00000020 00000010  \nrun n 1 0 1 1 00000010  \n"
    files["data.noun"] += (
        '00000010 06 n 01 run 0 000 | a score  \n00000020 06 n 01 ice_rink 0 000 | a frozen floor; "we met there"  \n'
    )
    files["index.verb"] += "run v 1 0 1 5 00000010  \n"
    files["data.verb"] += "00000010 38 v 01 run 0 000 | move fast  \n"
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ("yell at", "yell: to shout"),
        ("Yell At", "yell: to shout"),
        ("surprise us", ""),
        ("eastern US", "US: a country"),
        ("musk ox", "ox: a bovine"),
        ("At", "at: astatine"),
    ],
)
def test_a_little_word_that_ends_a_choice_is_not_taken_for_a_symbol(tmp_path, choice, expected):
    rows = ["term,definition", "At,astatine", "US,a country", "ox,a bovine", "yell,to shout"]
    (tmp_path / "terms.csv").write_text("\n".join(rows))
    graph = compile_graph([("yell", "is", "loud")], tmp_path / "graph", dictionary=tmp_path / "terms.csv")
    assert "".join(graph.choice(choice).senses) == expected


def test_definitions_fall_back_from_the_term_to_its_lemma_to_its_last_word(tmp_path):
    rows = [
        "Word;Meaning",
        "glasses;worn to see",
        "glass;a clear solid",
        "glass;a cup",
        "mouse;a rodent",
        "station;a stop",
    ]
    (tmp_path / "terms.csv").write_text("\n".join(rows))
    define = define_with(tmp_path / "terms.csv", tmp_path)
    assert [define(term) for term in ("Glasses", "glass", "mice", "train stations", "unicorn")] == [
        "glasses: worn to see",
        "glass: a clear solid",
        "mouse: a rodent",
        "station: a stop",
        "",
    ]


def test_wordnet_gives_the_first_sense_without_its_examples(tmp_path):
    define = define_with(write_wordnet(tmp_path / "dict"), tmp_path)
    assert (define("ice rink"), define("run")) == ("ice rink: a frozen floor", "run: move fast")


def test_the_word_wordnet_reads_the_downloaded_archive(tmp_path, monkeypatch):
    with tarfile.open(tmp_path / "WNdb-3.0.tar.gz", "w:gz") as archive:
        archive.add(write_wordnet(tmp_path / "dict"), "dict")
    monkeypatch.setattr(dictionaries, "download", {dictionaries.WORDNET_URL: tmp_path / "WNdb-3.0.tar.gz"}.get)
    assert define_with("wordnet", tmp_path)("runs") == "run: move fast"


def test_an_incomplete_wordnet_folder_names_the_file(tmp_path):
    (write_wordnet(tmp_path / "dict") / "data.verb").unlink()
    with pytest.raises(InputError, match="data.verb"):
        define_with(tmp_path / "dict", tmp_path)


def test_wiktionary_skips_other_languages_and_bare_inflections(tmp_path):
    entries = [
        {"word": "cats", "lang_code": "en", "senses": [{"glosses": ["plural of cat"], "form_of": [{"word": "cat"}]}]},
        {"word": "cat", "lang_code": "id", "senses": [{"glosses": ["paint"]}]},
        {"word": "cat", "lang_code": "en", "senses": [{"tags": ["no-gloss"]}, {"glosses": ["A feline."]}]},
    ]
    path = tmp_path / "kaikki.jsonl"
    path.write_text("\n".join(map(json.dumps, entries)))
    assert define_with(path, tmp_path)("cats") == "cat: A feline."
    path.write_text(path.read_text()[:-9])
    with pytest.raises(InputError, match="line 3"):
        define_with(path, tmp_path)


def test_a_real_wiktionary_sample_reads(real_data, tmp_path):
    assert define_with(real_data / "wiktionary/kaikki-sample.jsonl", tmp_path)("falcons").startswith("falcon: Any bird")
