from tellapart import QuestionsBuilder
from tellapart.data_builders.dataset_folder import DatasetFolder
from tellapart.trainers.tasks.path_task import _as_open


def test_a_question_with_a_negation_outside_a_name_teaches_no_path(rivers, tmp_path):
    kept = ["What does Avrel flow through?", "Where does Never Say Never play?"]
    dropped = ["Which town, in your view, doesnt border Ivrith?", "Which town lacks a mayor?"]
    rows = [{"question": it, "choices": ["Galdor", "Hestin"], "label": 0} for it in kept + dropped]
    dataset = DatasetFolder(
        QuestionsBuilder(train=rows, validation=[rows[0] | {"question": "What is near Ivrith?"}], graph=rivers).save(
            tmp_path / "data"
        )
    )
    assert sorted(it.question for it in _as_open(dataset)) == kept
