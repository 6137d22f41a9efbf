from copy import deepcopy

import pytest

from tellapart import ChoiceTrainer, TellapartArguments
from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.inference.controls import without_edges
from tellapart.inference.model_folder import ModelFolder
from tellapart.modeling.graph_batch import QUESTION_NODE
from tellapart.trainers.tasks.choice_task import Withholding


@pytest.fixture
def rows(world):
    return DatasetFolder(world / "dataset").split("train").to_list()


def test_right_and_wrong_choices_lose_their_knowledge_alike(rows):
    before, lost = deepcopy(rows), {True: [], False: []}
    for epoch in range(30):
        for old, new in zip(rows, Withholding(list, 0.4, 0, epoch)(rows), strict=True):
            for index, facts in enumerate(new["triples"]):
                lost[index == old["label"]].append(not facts)
                is_unlinked = set(new["node_types"][index]) == {QUESTION_NODE} and not new["facts"][index]
                assert facts == old["triples"][index] or is_unlinked or new == without_edges(old)
    assert rows == before
    assert [sum(it) / len(it) for it in lost.values()] == pytest.approx([0.3, 0.3], abs=0.04)


def test_an_explanation_goes_only_with_all_of_the_facts(rows):
    withheld = Withholding(list, 0.5, 0)([row | {"explanation": "It is so."} for row in rows])
    assert (lost := [row for row in withheld if not row["explanation"]]) and not any(any(it["triples"]) for it in lost)


def test_the_draw_ignores_the_batch_and_the_label(rows):
    withhold = Withholding(list, 0.5, 0)
    alone = [withhold([row | {"label": -1}])[0]["triples"] for row in rows]
    assert [row["triples"] for row in withhold(rows)] == alone
    assert [row["triples"] for row in Withholding(list, 0.5, 1)(rows)] != alone


def test_training_withholds_anew_in_each_epoch_and_validation_never(rows, trained, tmp_path):
    model, processor = ModelFolder(trained("dcrn")).load()
    seen = []

    def collate(batch):
        seen.append(sorted(batch, key=lambda row: row["question"]))
        return processor(batch)

    args = TellapartArguments(tmp_path, num_train_epochs=2, withhold_knowledge=1, save_strategy="no", use_cpu=True)
    trainer = ChoiceTrainer(model, args, processing_class=processor, data_collator=collate, train_dataset=rows[:8])
    trainer.train()
    trainer.evaluate(rows[:8])
    first, second, validated = seen
    assert validated == sorted(rows[:8], key=lambda row: row["question"]) and validated != first != second


def test_workers_that_outlive_an_epoch_withhold_what_one_process_would(rows, trained, tmp_path):
    def edges_by_epoch(**loading):
        (model, processor), seen = ModelFolder(trained("dcrn")).load(), []
        model.register_forward_pre_hook(lambda _, __, it: seen.append(it["edge_types"].tolist()), with_kwargs=True)
        fields = {"num_train_epochs": 3, "withhold_knowledge": 1, "train_sampling_strategy": "sequential"}
        args = TellapartArguments(tmp_path, save_strategy="no", use_cpu=True, **fields, **loading)
        ChoiceTrainer(model, args, processing_class=processor, train_dataset=rows[:8]).train()
        return seen

    first, second, third = edges_by_epoch(dataloader_num_workers=1, dataloader_persistent_workers=True)
    assert first != second != third
    assert [first, second, third] == edges_by_epoch()
