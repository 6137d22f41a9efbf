import json
from pathlib import Path

import pytest
from huggingface_hub import DatasetCard, ModelCard
from markdown_it import MarkdownIt

from support.running import run_python
from tellapart.hub_cards.cards import card_text
from tellapart.storage.manifests import DatasetManifest, ModelManifest

CONCEPTNET = {
    "source": "ConceptNet",
    "preset": "conceptnet",
    "license": "cc-by-sa-4.0",
    "credit": "Modified from ConceptNet 5.",
    "dictionary_credit": "Definitions from WordNet.",
}
CSQA = {
    "benchmark": "csqa",
    "title": "CommonsenseQA",
    "hub_id": "tau/commonsense_qa",
    "license": "mit",
    "credit": "Talmor et al. 2019.",
    "redistributable": True,
}


def manifest_of(folder):
    return json.loads((folder / "tellapart.json").read_text())


def dataset_card(fields):
    return card_text(DatasetManifest(**fields))


def model_card(fields):
    return card_text(ModelManifest(**fields))


def card_of(folder):
    return (folder / "README.md").read_text()


def changed(dataset, graph=(), questions=()):
    return dataset | {"graph": dataset["graph"] | dict(graph), "questions": dataset["questions"] | dict(questions)}


def rendered(card):
    """The text that a reader sees outside code blocks, and the kinds of inline markup in it."""
    blocks = MarkdownIt("commonmark").enable("table").parse(card.text)
    assert "html_block" not in {block.type for block in blocks}
    inline = [token for block in blocks for token in block.children or ()]
    return "".join(token.content for token in inline), {token.type for token in inline}


def test_a_dataset_card_lists_the_digest_named_files_and_counts_rows_and_triples(world):
    manifest, card = manifest_of(world / "dataset"), DatasetCard(card_of(world / "dataset"))
    (config,) = card.data["configs"]
    assert {it["split"]: it["path"] for it in config["data_files"]} == {
        name: split["file"] for name, split in manifest["splits"].items()
    }
    assert card.data.license == "other"
    for part in ("| train | 40 |", f"{manifest['graph']['triples']:,} triples", "--train train.jsonl", "spacy "):
        assert part in card.text


def test_a_dataset_card_needs_neither_torch_nor_transformers(world):
    code = (
        "import json; from tellapart.hub_cards.cards import DatasetManifest, card_text\n"
        "print(card_text(DatasetManifest(**json.load(open(sys.argv[1])))), end='')"
    )
    card = run_python(code, world / "dataset" / "tellapart.json", without=["torch", "transformers"])
    assert card == card_of(world / "dataset")


@pytest.mark.parametrize("name", ["dcrn", "reader", "cpace"])
def test_a_model_card_gives_the_measured_accuracy_with_its_interval_and_says_what_validation_picked(trained, name):
    manifest, card = manifest_of(trained(name)), ModelCard(card_of(trained(name)))
    results = manifest["results"]
    (result,) = card.data.eval_results
    assert (result.metric_value, result.dataset_split) == (round(results["accuracy"], 4), "validation")
    assert "{:.1%} to {:.1%}".format(*results["interval"]) in card.text
    picked = "set the temperature, and may have picked the checkpoint"
    for part in ("7 validation questions", picked, manifest["command"], "torch "):
        assert part in card.text


def test_the_cards_of_a_cpace_run_name_the_protocol_and_say_that_a_model_wrote_the_explanations(trained):
    cpace = trained("cpace")
    for folder in (cpace, cpace / "dataset"):
        assert "explanations are generated" in card_of(folder) and "`disjoint`" in card_of(folder)
    assert 'load_dataset("./dataset"' in card_of(cpace)
    generator = ModelCard(card_of(cpace / "generator"))
    rouge = {it.metric_type: it.metric_value for it in generator.data.eval_results}["rougeL"]
    assert rouge == round(manifest_of(cpace / "generator")["results"]["rougeL"], 4)
    assert "model-written" in generator.text
    assert "top three concepts" in ModelCard(card_of(cpace / "recognizer")).text
    assert "explanations are generated" not in card_of(trained("reader"))


def test_a_run_that_measured_nothing_gives_no_figure(trained):
    card = ModelCard(model_card(manifest_of(trained("dcrn")) | {"results": {}}))
    assert card.data.eval_results is None
    assert "measured none" in card.text and "%" not in card.text


def test_only_hub_ids_are_linked_in_the_metadata(trained):
    manifest = manifest_of(trained("dcrn"))
    local = ModelCard(model_card(manifest)).data
    assert (local.base_model, local.datasets) == (None, None)
    manifest |= {"backbone": "FacebookAI/roberta-base", "dataset": changed(manifest["dataset"], questions=CSQA)}
    public = ModelCard(model_card(manifest)).data
    assert (public.base_model, public.datasets) == ("FacebookAI/roberta-base", ["tau/commonsense_qa"])


@pytest.mark.parametrize(
    ("graph", "questions", "license"),
    [
        (CONCEPTNET, CSQA, "cc-by-sa-4.0"),
        (CONCEPTNET, {}, "cc-by-sa-4.0"),
        (CONCEPTNET, CSQA | {"license": "other"}, ["cc-by-sa-4.0", "other"]),
        ({"license": "CC-BY-4.0"}, {}, "cc-by-4.0"),
        ({"license": "cc0-1.0"}, CSQA, ["cc0-1.0", "mit"]),
        ({"license": "our own terms"}, CSQA, "other"),
        ({"license": "mit", "dictionary_credit": "Wiktionary, CC BY-SA 4.0."}, CSQA, "cc-by-sa-4.0"),
    ],
)
def test_the_strictest_licence_is_passed_on(trained, graph, questions, license):
    manifest = manifest_of(trained("dcrn"))
    dataset = changed(manifest["dataset"], graph, questions)
    assert DatasetCard(dataset_card(dataset)).data.license == license
    assert ModelCard(model_card(manifest | {"dataset": dataset})).data.license == license


def test_credit_reaches_a_model_from_its_dataset_its_generator_and_the_model_it_started_from(trained):
    manifest = manifest_of(trained("cpace"))
    manifest["init_from"] = {"digest": "0", "dataset": changed(manifest["dataset"], CONCEPTNET, CSQA)}
    manifest["dataset"]["generator"]["training_data"] = ["ecqa"]
    card = model_card(manifest)
    for credit in (CONCEPTNET["credit"], CONCEPTNET["dictionary_credit"], CSQA["credit"], "Aggarwal et al. 2021"):
        assert credit in card


def test_a_conceptnet_graph_smaller_than_the_papers_is_said_to_be(trained):
    manifest = manifest_of(trained("dcrn"))
    small = changed(manifest["dataset"], CONCEPTNET)
    whole = changed(small, {"nodes": 799_273, "triples": 2_000_000})  # Pruning leaves fewer edges.
    for card in (dataset_card(small), model_card(manifest | {"dataset": small})):
        assert "smaller than the papers'** (799,273 nodes, 2,487,810 edges)" in card
    for card in (dataset_card(whole), model_card(manifest | {"dataset": whole}), model_card(manifest)):
        assert "smaller" not in card


def test_an_oracle_and_a_dcrn_that_reads_knowledge_as_text_say_so(odd, trained):
    card = ModelCard(card_of(odd / "model"))
    assert "is an oracle" in card.text and "oracle" in card.data.eval_results[0].metric_name
    assert "also reads knowledge in its text: triples" in card.text
    assert "held out from the training split" in card.text
    assert "oracle" not in card_of(trained("dcrn")) and "also reads" not in card_of(trained("dcrn"))


def test_names_with_quotes_colons_markdown_html_and_template_tags_stay_text(odd, odd_text):
    dataset = changed(manifest_of(odd / "dataset"), {"source": f"graph {odd_text}\x1b[2J"})
    model = manifest_of(odd / "model") | {"dataset": dataset, "recipe": f"dcrn {odd_text}"}
    cards = DatasetCard(dataset_card(dataset)), ModelCard(model_card(model))
    assert odd_text in cards[0].data.pretty_name and cards[1].data.model_name == f"dcrn {odd_text}"
    assert f"bert {odd_text}" in rendered(cards[1])[0]
    for card in cards:
        text, markup = rendered(card)
        assert card.data.license == "other"
        for shown in (f"graph {odd_text}", f"in {odd_text}", f"{odd_text} --- license: mit", "keeps their terms"):
            assert shown in text
        assert markup <= {"text", "softbreak", "code_inline", "strong_open", "strong_close"}
        assert "\x1b" not in card.content


def test_no_card_holds_a_local_path(trained, odd, world, tmp_path_factory):
    cards = [card for folder in (trained("cpace"), odd, world) for card in folder.rglob("README.md")]
    assert len(cards) > 5
    for card in cards:
        for path in (tmp_path_factory.getbasetemp(), Path.home(), Path.cwd()):
            assert f"{path}/" not in card.read_text(), card
