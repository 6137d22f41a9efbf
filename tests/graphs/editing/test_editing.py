import json
import os
import random
import signal
from itertools import permutations
from pathlib import Path

import pandas as pd
import pytest

from support.files import aliases_of, descriptions_of, facts_of, save
from support.plain_retrieval import random_triples
from support.running import QUICK, run_cli
from tellapart import (
    Answerer,
    InputError,
    KnowledgeGraph,
    QuestionsBuilder,
    compile_graph,
    export_graph,
    link,
    look_up,
    predict,
    train,
)
from tellapart.graphs import node_vectors
from tellapart.graphs.editing.stored import stored_triples
from tellapart.graphs.encoder import SentenceEncoder
from tellapart.modeling.node_table import NODE_TABLE, NodeTable

FACTS = [("aspirin", "treats", "fever"), ("ASA", "causes", "ulcer"), ("PET", "is a", "scan"), ("pet", "is a", "animal")]
CONCEPTNET = "HasA\tcar\twheel\t2\nSynonym\tcar\tauto\t1\nDesires\tperson\tcar\t1\n"


def table(folder, name, rows, header="head,relation,tail"):
    return save(
        folder, name, "".join(f"{line}\n" for line in [header, *(",".join(map(str, it)) for it in rows)] if line)
    )


@pytest.fixture
def graph(tmp_path):
    return compile_graph(table(tmp_path, "facts.csv", FACTS), tmp_path / "graph").folder


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_sources_does_not_matter_and_removing_undoes_adding(tmp_path, seed):
    chance, triples = random.Random(seed), random_triples(seed)
    parts = [chance.sample(triples, len(triples) // 3) for _ in range(3)]
    first = compile_graph(table(tmp_path, "0.csv", parts[0], "head,relation,tail,weight"), tmp_path / "first")
    sources = [first.folder, table(tmp_path, "1.csv", parts[1], "head,relation,tail,weight"), parts[2]]
    joined = [compile_graph(list(it), tmp_path / f"joined{n}") for n, it in enumerate(permutations(sources))]
    assert len({(it.folder / "tellapart.json").read_text() for it in joined}) == 1
    own = [facts_of(compile_graph(part, tmp_path / "part")).keys() for part in parts]
    cited = {fact: "; ".join(f"{n}.csv" for n in (0, 1) if fact in own[n]) for fact in own[0] | own[1] | own[2]}
    assert facts_of(joined[0]) == cited and "0.csv; 1.csv" in cited.values()

    added = [*(own[1] - own[0]), ("brand new", "new relation", "newer")]
    longer = compile_graph([first, added], tmp_path / "edited")
    assert facts_of(longer).keys() == own[0] | set(added)
    assert compile_graph(longer, longer.folder, remove=added).digest == first.digest


def test_an_edit_says_what_changed_and_names_each_line_that_matched_nothing(graph, tmp_path, capsys):
    more = table(tmp_path, "more.csv", [FACTS[0], ("Aspirin", "prevents", "stroke")])
    wrong = [("asa", "Causes", "Ulcer"), ("fever", "treats", "aspirin"), ("pet", "is a", "scan"), ("x", "is a", "scan")]
    done = run_cli(capsys, "graph", graph, "--remove", table(tmp_path, "wrong.csv", wrong), more, "--out", graph)
    for said in [
        f"Added 1 fact and 2 nodes to {graph}. It already had 1 of the facts given.",
        'New relations: "prevents"',
        'only in case: "aspirin, Aspirin"',
        'Removed 1 fact, and 2 nodes that had no others.\n  "ASA, causes, ulcer"',
        'wrong.csv, row 3 matched nothing: "fever, treats, aspirin", but the graph has "aspirin, treats, fever".',
        'wrong.csv, row 4 matched nothing: "pet, is a, scan", but no fact joins these nodes.',
        'wrong.csv, row 5 matched nothing: "x, is a, scan", but no node is called "x".',
    ]:
        assert said in done.err
    assert facts_of(KnowledgeGraph(graph)) == {
        FACTS[0]: "facts.csv; more.csv",
        ("Aspirin", "prevents", "stroke"): "more.csv",
        **dict.fromkeys(FACTS[2:], "facts.csv"),
    }
    many = table(tmp_path, "many.csv", [(f"x{n}", "r", "y") for n in range(23)])
    assert "many.csv, row 22, 23, 24." in run_cli(capsys, "graph", graph, "--remove", many, "--out", graph).err


def test_the_lines_that_facts_prints_can_be_removed_but_not_the_whole_graph(graph, tmp_path, capsys):
    lines = save(tmp_path, "wrong.jsonl", run_cli(capsys, "facts", graph, "PET", "--json").out)
    assert facts_of(compile_graph(graph, graph, remove=lines)).keys() == {*FACTS[:2], FACTS[3]}
    with pytest.raises(InputError, match="would have no triples"):
        compile_graph(graph, graph, remove=FACTS)
    assert len(facts_of(KnowledgeGraph(graph))) == 3


def test_every_file_of_corrections_counts_and_a_short_one_needs_no_header(graph, tmp_path, capsys):
    files = {
        "--remove": [[FACTS[0], ("aspirin", "causes", "fever")], [FACTS[1]]],
        "--same": [[("scan", "image")], [("animal", "beast")]],
    }
    words = [
        word
        for flag, tables in files.items()
        for number, rows in enumerate(tables)
        for word in (flag, table(tmp_path, f"{flag[2:]}{number}.csv", rows, header=""))
    ]
    assert "remove0.csv, row 2 matched nothing" in run_cli(capsys, "graph", graph, *words, "--out", graph).err
    assert facts_of(KnowledgeGraph(graph)).keys() == set(FACTS[2:])
    assert aliases_of(stored_triples(KnowledgeGraph(graph))) == [("animal", "beast"), ("scan", "image")]


@pytest.mark.parametrize("header", ["", "name,other name"])
def test_merged_names_share_their_facts_and_become_aliases(graph, tmp_path, capsys, header):
    more = table(tmp_path, "more.csv", [("ASA", "same as", "aspirin"), ("asprin", "treats", "fever")])
    same = table(
        tmp_path, "same.csv", [("ASA", "asprin"), ("aspirin", "ASA"), ("pyrexia", "fever"), ("x", "y")], header
    )
    done = run_cli(capsys, "graph", graph, more, "--same", same, "--out", graph)
    assert "Merged 2 nodes into others. Dropped 1 fact that joined two of them." in done.err
    assert f'same.csv, row {4 + bool(header)} matched nothing: no node is called "x", "y".' in done.err
    (entry,) = look_up(graph, "asprin")
    assert (entry.name, entry.aliases) == ("aspirin", ["ASA", "asprin"])
    assert [(it["tail"], it["source"]) for it in entry.facts] == [
        ("ulcer", "facts.csv"),
        ("pyrexia", "facts.csv; more.csv"),
    ]
    assert [it.node for it in link(graph, ["Is ASA safe?"])[0]] == ["aspirin"]
    assert KnowledgeGraph(graph).digest == compile_graph(graph, graph, same=same).digest


def test_a_new_alias_merges_no_node_that_only_resembles_it(tmp_path):
    facts = [("pet", "is a", "animal"), ("tomography", "is a", "scan"), ("cat", "is a", "animal")]
    graph = compile_graph(facts, tmp_path / "graph", same=[("tomography", "PET"), ("cat", "CT")])
    graph = compile_graph(graph, graph.folder, same=[("Tomography", "CT")])
    assert facts_of(graph).keys() == set(facts)
    assert aliases_of(stored_triples(graph)) == [("cat", "CT"), ("tomography", "CT"), ("tomography", "PET")]
    for same, message in [
        ([("CT", "x")], 'could be "cat", "tomography"'),
        ([("a", "b", "c")], "item 1: found 3 names"),
    ]:
        with pytest.raises(InputError, match=message):
            compile_graph(graph, graph.folder, same=same)


def test_nodes_of_one_name_stay_apart_until_they_are_merged_on_purpose(tmp_path, caplog):
    nodes = table(tmp_path, "nodes.csv", [(1, "Mercury"), (2, "Mercury"), (3, "planet"), (4, "metal")], "id,name")
    edges = [table(tmp_path, "a.csv", [(1, "is a", 3), (1, "near", 3)]), table(tmp_path, "b.csv", [(2, "is a", 4)])]
    graph = compile_graph(edges, tmp_path / "graph", nodes=nodes)
    for new in ([("Mercury", "boils at", "357")], [("Mercury", "orbits", "Sun"), ("Mercury", "near", "planet")]) * 2:
        graph = compile_graph([graph, new], graph.folder)
    graph = compile_graph([graph, export_graph(graph, tmp_path / "all.graphml")], graph.folder)
    tails = sorted(sorted({it["tail"] for it in node.facts}) for node in look_up(graph, "Mercury"))
    assert tails == [["357"], ["Sun", "planet"], ["metal"]]
    assert 'Several nodes of one source are called "Mercury"' in caplog.text
    with pytest.raises(InputError, match='3 nodes are called "Mercury"'):
        compile_graph(graph, graph.folder, same=[("Mercury", "quicksilver")])
    assert len(look_up(compile_graph(graph, graph.folder, same=[("Mercury", "Mercury")]), "Mercury")) == 1


def test_an_edit_keeps_all_that_a_graph_holds_and_encodes_only_new_names(tmp_path, backbone, monkeypatch):
    edges = [("fish", "RelatedTo", "river", 2.5, "Fish swim in rivers."), ("PET", "is a", "pet", 1, "")]
    first = compile_graph(
        table(tmp_path, "edges.csv", edges, "head,relation,tail,weight,sentence"),
        tmp_path / "first",
        nodes=table(tmp_path, "nodes.csv", [("fish", "Trout", "It swims."), ("PET", "", "A scan.")], "name,alias,desc"),
        dictionary=table(tmp_path, "terms.csv", [("bee", "An insect."), ("bee", "A contest.")], "term,definition"),
        corpus=save(tmp_path, "book.txt", "Bees make honey.\n"),
        node_vectors="mentions",
        encoder=backbone(),
        link_encoder=backbone(),
        never_link=["river"],
        license="mit",
    )
    encoded, encode, add = [], SentenceEncoder.__call__, node_vectors.NodeEncoder._add
    monkeypatch.setattr(SentenceEncoder, "__call__", lambda self, texts: encoded.extend(texts) or encode(self, texts))
    monkeypatch.setattr(
        node_vectors.NodeEncoder,
        "_add",
        lambda self, it, *sums: encoded.extend(s.text for s in it) or add(self, it, *sums),
    )
    new = [("bee", "fears", "fish")]
    for encoder, message in [(None, "Give that model with --encoder"), (backbone(dropout=True), "is not the encoder")]:
        with pytest.raises(InputError, match=message):
            compile_graph([first, new], tmp_path / "edited", encoder=encoder)
    edited = compile_graph([first, new], tmp_path / "edited", encoder=backbone())
    assert encoded == ["bee", "bee fears fish"] and look_up(edited, "bee")[0].definition == "An insect."
    assert NodeTable(edited.folder / NODE_TABLE)[["bee"]].any()

    back = compile_graph(edited, edited.folder, remove=new)
    files = [json.loads((it.folder / "tellapart.json").read_text()) for it in (first, back)]
    for it in files:
        del it["checksums"]["link_encoder/tokenizer_config.json"]  # It notes how it was loaded.
        it["checksums"] = {name: value for name, value in it["checksums"].items() if "corrections/" not in name}
    for key in ("checksums", "linker", "corpus", "definitions", "license", "retrieval_version"):
        assert files[0][key] == files[1][key], key
    assert len(encoded) == 2


def test_flags_add_to_what_a_graph_holds(graph, tmp_path):
    for number, word in enumerate(["fever", "ulcer"]):
        edited = compile_graph(
            graph,
            graph,
            nodes=table(tmp_path, "nodes.csv", [("aspirin", f"drug {number}", f"Text {number}.")], "name,alias,desc"),
            dictionary=table(tmp_path, "terms.csv", [(word, "Bad."), ("scan", f"Sense {number}.")], "term,definition"),
            corpus=save(tmp_path, f"{word}.txt", f"A {word} hurts.\n"),
            never_link=[word],
        )
    triples, manifest = stored_triples(edited), edited.manifest
    assert aliases_of(triples) == [("aspirin", "drug 0"), ("aspirin", "drug 1")]
    assert descriptions_of(triples) == {"aspirin": "Text 1."}
    assert [look_up(edited, it)[0].definition for it in ("fever", "ulcer", "scan")] == ["Bad.", "Bad.", "Sense 1."]
    assert (manifest.corpus.file, manifest.corpus.passages) == ("fever.txt, ulcer.txt", 2)
    assert manifest.linker.never_link == ["fever", "ulcer"]
    with pytest.raises(InputError, match="names no node"):
        compile_graph(graph, graph, nodes=table(tmp_path, "nodes.csv", [("nothing", "x")], "name,alias"))


def test_a_preset_reads_only_its_own_files_and_lasts_through_edits(tmp_path):
    sources = [table(tmp_path, "mine.csv", [("bike", "HasA", "wheel")]), save(tmp_path, "cn.tsv", CONCEPTNET)]
    nodes = table(tmp_path, "nodes.csv", [("car", "motorcar")], "name,aliases")
    graph = compile_graph(sources, tmp_path / "graph", preset="conceptnet", nodes=nodes, license="mit")
    graph = compile_graph(graph, graph.folder, remove=[("car", "RelatedTo", "auto")])
    assert facts_of(graph) == {
        ("car", "HasA", "wheel"): "cn.tsv",
        ("person", "Desires", "car"): "cn.tsv",
        ("bike", "HasA", "wheel"): "mine.csv",
    }
    assert graph.subgraphs("What is part of a motorcar?", ["wheel"])[0].triples == [("wheel", "PartOf", "car")]
    assert graph.source("wheel", "PartOf", "bike") == "mine.csv"
    terms = [(it.source, it.license) for it in graph.manifest.parts]
    assert terms == [("ConceptNet", "cc-by-sa-4.0"), ("mine.csv", "mit")] and "Speer" in graph.manifest.credit
    with pytest.raises(InputError, match="no source is one of them"):
        compile_graph([graph, sources[0]], graph.folder, preset="ddb")


def test_nodes_go_with_the_medical_preset_whose_terms_pass_to_a_joined_graph(graph, tmp_path):
    (folder := tmp_path / "ddb").mkdir()
    save(folder, "ddb_names.json", {"Flu": ["1", "1"], "Fever": ["2", "1"]})
    save(folder, "ddb_relas.json", {"9": ["1", "2", "2"]})
    nodes = table(tmp_path, "nodes.csv", [(1, "Influenza", "grippe"), ("x", "Fever", "pyrexia")], "id,name,aliases")
    medical = compile_graph(folder, tmp_path / "medical", preset="ddb", nodes=nodes)
    assert aliases_of(stored_triples(medical)) == [("Fever", "pyrexia"), ("Influenza", "Flu"), ("Influenza", "grippe")]
    assert not compile_graph([graph, medical], graph).manifest.redistributable


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("renames", [0, 1])
def test_a_kill_part_way_leaves_the_old_graph(graph, renames):
    if not (child := os.fork()):
        rename, done = Path.rename, []
        Path.rename = lambda *it: (
            os.kill(os.getpid(), signal.SIGKILL) if len(done) == renames else done.append(rename(*it))
        )
        try:
            compile_graph(graph, graph, remove=FACTS[:1])
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    assert look_up(graph, "aspirin")[0].facts and facts_of(KnowledgeGraph(graph)).keys() == set(FACTS)
    assert facts_of(compile_graph(graph, graph, remove=FACTS[:1])).keys() == set(FACTS[1:])


def test_a_graph_that_was_opened_before_an_edit_does_not_mix_old_and_new_files(graph):
    opened = KnowledgeGraph(graph)
    compile_graph(graph, graph, remove=FACTS[:1])
    with pytest.raises(InputError, match="has been changed since it was opened"):
        opened.subgraphs("What does aspirin treat?", ["fever"])


def test_a_list_of_triples_serves_wherever_a_path_does(world, trained, tmp_path):
    frame, model = pd.read_csv(world / "facts.csv"), trained("dcrn")
    triples = list(frame.itertuples(index=False, name=None))
    question = json.loads((world / "test.jsonl").read_text().splitlines()[0])
    expected, answerer = Answerer(model)(question, evidence=False), Answerer(model, triples)
    assert answerer(question, evidence=False) == expected != answerer.with_graph(FACTS)(question, evidence=False)
    for given in (iter(triples), frame):
        assert predict(model, [question], graph=given)[0]["probabilities"] == expected["probabilities"]
    dataset = QuestionsBuilder(train=world / "train.jsonl", graph=triples).save(tmp_path / "dataset")
    assert KnowledgeGraph(dataset / "graph").digest == KnowledgeGraph(world / "graph").digest
    for given, message in [([], "is empty"), ([world / "facts.csv"], "one path or a list of triples")]:
        with pytest.raises(InputError, match=message):
            predict(model, [question], graph=given)


@pytest.mark.filterwarnings("error:The model has no node vector")
def test_a_model_with_node_vectors_reads_those_of_an_edited_graphs_new_names(world, backbone, tmp_path):
    graph = compile_graph(world / "facts.csv", tmp_path / "graph", node_vectors="names", encoder=backbone())
    dataset = QuestionsBuilder(train=world / "train.jsonl", graph=graph).save(tmp_path / "dataset")
    model = train("dcrn-small", dataset, tmp_path / "model", **QUICK, backbone=backbone(), use_node_vectors=True)
    edited = compile_graph([model, [("Quux", graph.relations[0], "Zork")]], tmp_path / "edited", encoder=backbone())
    old, answerer = json.loads((world / "test.jsonl").read_text().splitlines()[0]), Answerer(model)
    assert answerer.with_graph(edited)(old, evidence=False) == answerer(old, evidence=False)
    answered = answerer.with_graph(edited)({"question": "What about Quux?", "choices": ["Zork", "none"]})
    assert answered["evidence"]["concepts"]["question"] == ["Quux"]
    compile_graph([model, [("Quux", graph.relations[0], "Zork")]], model, encoder=backbone())
    assert Answerer(model)({"question": "What about Quux?", "choices": ["Zork", "none"]}) == answered
