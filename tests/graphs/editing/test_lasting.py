"""A folder keeps its corrections, a model's own graph can be corrected, and each correction can be undone."""

import json
import shutil

import pytest

from support.files import FILES, aliases_of, descriptions_of, facts_of, save
from support.running import run_cli
from tellapart import Answerer, InputError, KnowledgeGraph, compile_graph, export_graph, look_up
from tellapart.graphs.editing.stored import stored_triples
from tellapart.hub_cards.upload import plan_upload
from tellapart.storage.folders import read_manifest, write_manifest
from tellapart.storage.manifests import ModelManifest
from tellapart.storage.replacing import WORK_FOLDERS, replacing_folder

WRONG, SAME = ("aspirin", "treats", "malaria"), ("aspirin", "ASA")
RIGHT = {("aspirin", "treats", "fever"), ("aspirin", "causes", "ulcer")}
ROWS = "aspirin,treats,malaria,2,notes\naspirin,treats,fever,1,book\nASA,causes,ulcer,3,sheet\nASA,is,aspirin,1,book\n"


@pytest.fixture
def facts(tmp_path):
    return save(tmp_path, "facts.csv", f"head,relation,tail,weight,source\n{ROWS}")


@pytest.fixture
def graph(facts, tmp_path):
    return compile_graph(facts, tmp_path / "graph", remove=[WRONG], same=[SAME]).folder


def test_corrections_outlast_a_later_source_a_join_and_compiling_again(graph, facts, tmp_path, caplog):
    assert facts_of(compile_graph(graph, tmp_path / "copy")).keys() == RIGHT and "Left out" not in caplog.text
    assert facts_of(compile_graph([graph, [("ASA", "treats", "malaria")]], graph)).keys() == RIGHT
    assert "Left out 1 fact that an earlier edit removed" in caplog.text
    larger = compile_graph([WRONG, *(("ASA", "has code", str(n)) for n in range(9))], tmp_path / "larger")
    joined = facts_of(compile_graph([larger, graph], tmp_path / "joined"))
    assert WRONG not in joined and {head for head, _, _ in joined} == {"aspirin"} and len(joined) == 11
    assert facts_of(compile_graph(facts, graph)).keys() == RIGHT


def test_undoing_gives_the_graph_as_it_was(facts, tmp_path, capsys):
    nodes = save(tmp_path, "nodes.csv", "name,aliases,description\nASA,acid,An acid.\naspirin,,\n")
    graph = compile_graph(facts, tmp_path / "graph", nodes=nodes)
    compile_graph(graph, graph.folder, same=[SAME, ("pyrexia", "fever"), ("ulcer", "sore")])
    compile_graph(graph, graph.folder, remove=[WRONG])
    wrong = save(tmp_path, "wrong.csv", "head,relation,tail\nasa,Treats,malaria\nx,y,z\n")
    same = save(tmp_path, "same.csv", "name,other name\naspirin,asa\nfever,pyrexia\nulcer,sore\nx,y\n")
    done = run_cli(capsys, "graph", graph.folder, "--restore", wrong, "--out", graph.folder)
    assert "Restored 1 fact" in done.err and "wrong.csv, row 3 matched nothing" in done.err
    done = run_cli(capsys, "graph", graph.folder, "--split", same, "--out", graph.folder)
    assert "same.csv, row 5 matched nothing" in done.err
    assert KnowledgeGraph(graph.folder).digest == graph.digest and not (graph.folder / "corrections").exists()


def test_corrections_follow_a_node_through_its_new_names(graph, facts, tmp_path):
    compile_graph(graph, graph, same=[("ASA", "aspirin"), ("pyrexia", "fever"), ("ulcer", "sore")])
    nodes = save(tmp_path, "nodes.csv", "id,name,description\nmalaria,ague,\npyrexia,pyrexia,Heat.\n")
    compile_graph(graph, graph, nodes=nodes)
    edited = compile_graph([graph, [("sore", "is a", "wound")]], graph)
    assert facts_of(edited).keys() == {
        ("ASA", "treats", "pyrexia"),
        ("ASA", "causes", "ulcer"),
        ("ulcer", "is a", "wound"),
    }
    assert descriptions_of(stored_triples(edited)) == {"pyrexia": "Heat."}


def test_a_fact_stays_removed_when_a_merge_is_undone(graph):
    compile_graph(graph, graph, remove=[("aspirin", "causes", "ulcer")])
    left = facts_of(compile_graph(graph, graph, split=[SAME])).keys()
    assert left == {("aspirin", "treats", "fever"), ("ASA", "is", "aspirin")}


def test_graphs_that_merged_one_name_differently_are_not_joined(graph, tmp_path):
    other = compile_graph([("ASA", "is a", "society")], tmp_path / "other", same=[("association", "ASA")])
    with pytest.raises(InputError, match="Undo one of these with --split"):
        compile_graph([graph, other], tmp_path / "joined")


@pytest.fixture
def model(learnt, tmp_path):
    return shutil.copytree(learnt, tmp_path / "model")


def test_a_models_own_graph_is_corrected_and_its_copies_are_not(model, learnt, tmp_path):
    before = facts_of(KnowledgeGraph(model / "graph")).keys()
    wrong, new = min(before), ("Quux", "flows through", "Zork")
    with pytest.raises(InputError, match="as a source too"):
        compile_graph([new], model)
    compile_graph([model, [new]], model, remove=[wrong], license="cc-by-nc-4.0")
    compile_graph([model, [wrong]], model)
    assert facts_of(Answerer(model)._core.graph).keys() == before - {wrong} | {new}
    assert facts_of(KnowledgeGraph(model / "dataset/graph")).keys() == before
    assert (model / "model.safetensors").read_bytes() == (learnt / "model.safetensors").read_bytes()
    assert (model / "checkpoints").is_dir()
    card = (model / "README.md").read_text()
    assert "edited after training" in card and "cc-by-nc-4.0" in card
    with pytest.raises(InputError, match="would be lost"), replacing_folder(model, "model", WORK_FOLDERS) as staging:
        write_manifest(staging, read_manifest(learnt, ModelManifest))


def test_a_model_keeps_the_linker_that_it_trained_with(model, backbone):
    with pytest.raises(InputError, match="changes the graph's linker"):
        compile_graph(model, model, link_encoder=backbone())


def test_a_shared_model_holds_nothing_that_was_removed(model, tmp_path):
    secret = ("Quux", "hides", "Zorkmid")
    compile_graph([model, [secret]], model, remove=[secret])
    for name, content in plan_upload(model).files("someone/model").items():
        (copy := tmp_path / "copy" / name).parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content if isinstance(content, bytes) else content.read_bytes())
        assert b"Zorkmid" not in copy.read_bytes(), name
    edited = compile_graph(tmp_path / "copy", tmp_path / "copy", never_link=["river"])
    assert facts_of(edited) == facts_of(KnowledgeGraph(model / "graph"))


def test_two_things_that_share_an_alias_stay_two(tmp_path):
    graph = compile_graph(FILES / "shared-alias.csv", tmp_path / "graph", same=FILES / "shared-alias-same.csv")
    for nothing in ("n/a", "None"):
        graph = compile_graph(graph, graph.folder, same=[("brain", nothing), ("heart", nothing)])
    graph = compile_graph(graph, graph.folder, nodes=save(tmp_path, "nodes.csv", "name,aliases\nbrain,N/A\n"))
    assert facts_of(graph).keys() == {
        ("multiple sclerosis", "affects", "brain"),
        ("mitral stenosis", "affects", "heart"),
    }
    assert aliases_of(stored_triples(graph)) == [("mitral stenosis", "MS"), ("multiple sclerosis", "MS")]
    sources = [FILES / "shared-alias.csv", [("MS", "causes", "fatigue")]]
    with pytest.raises(InputError, match="unclear which gets its facts"):
        compile_graph(sources, tmp_path / "other", same=FILES / "shared-alias-same.csv")
    assert ("MS", "causes", "fatigue") in facts_of(compile_graph([graph, sources[1]], graph.folder))


@pytest.mark.parametrize("suffix", ["csv", "graphml"])
def test_joining_an_export_back_changes_no_citation_or_definition(tmp_path, suffix):
    terms = save(tmp_path, "terms.csv", "term,definition\nc,A note.\nc,A letter.\n")
    graph = compile_graph(FILES / "cited.csv", tmp_path / "graph", dictionary=terms)
    for _ in range(2):
        graph = compile_graph([graph, export_graph(graph, tmp_path / f"out.{suffix}")], graph.folder)
    alone = compile_graph(
        [tmp_path / f"out.{suffix}", [{"head": "a", "relation": "r", "tail": "b", "source": "Other"}]],
        tmp_path / "alone",
    )
    for it in (graph, alone):
        assert list(facts_of(it).values()) == ["Other; Smith; Jones 2020", "=cmd", "cited.csv"]
    assert graph._definitions.senses("c") == ["c: A note.", "c: A letter."]


def test_a_description_that_is_given_again_is_not_repeated(tmp_path):
    def described(name, text):
        nodes = [{"id": "a", "description": text}, {"id": "b"}]
        edges = [{"source": "a", "target": "b", "relation": "r"}]
        return save(tmp_path, name, {"directed": True, "nodes": nodes, "links": edges})

    files = [described("first.json", "One  line.\nAnother."), described("second.json", "Two.")]
    graph = compile_graph(files, tmp_path / "graph")
    assert look_up(compile_graph([graph, *files], graph.folder), "a")[0].definition == "One line. Another. Two."


@pytest.mark.parametrize("damage", ["{", json.dumps({"kind": "graph", "format_version": 1})])
def test_a_damaged_folder_that_is_also_an_input_stays_where_it_is(graph, facts, tmp_path, capsys, damage):
    save(graph, "tellapart.json", damage)
    for words in (["graph", graph, facts], ["build", "--train", facts, "--graph", graph]):
        done = run_cli(capsys, *words, "--out", graph)
        assert done.code == 2 and graph.is_dir() and not list(tmp_path.glob("*.damaged-*"))
        assert words[0] == "build" or "tellapart.json is damaged" in done.err
