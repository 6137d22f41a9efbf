import re
import shlex
from pathlib import Path

from support.docs import section
from support.running import flags, run_cli

PAGE = section("graphs.md", "Correct a graph")
TINY = {"max_train_questions": 640, "learning_rate": 3e-3, "new_layers_learning_rate": 5e-3, "freeze_layers": 0}
TINY |= {"hidden_size": 16, "max_validation_questions": 8, "bf16": False}


def shown(text):
    """A tiny backbone gives other probabilities than the page's."""
    return re.sub(r" *[\d.]+%", "", text)


def test_the_page_goes_from_a_wrong_answer_to_the_right_one_with_no_training(backbone, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, rows in re.findall(r"`(\w+\.csv)`[^`]*```csv\n(.*?)```", PAGE, re.DOTALL):
        Path(name).write_text(rows)

    answers, weights = [], set()
    for line, expected in re.findall(r"^(?:\$ )?tellapart (.*)\n((?:(?!```|tellapart).*\n)*)", PAGE, re.M):
        words = shlex.split(line)
        done = run_cli(capsys, *words, *(flags(TINY | {"backbone": backbone()}) if words[0] == "learn" else []))
        assert done.code == 0, done.err
        assert shown(expected).replace("...\n", "") in shown(done.out + done.err)
        if words[0] == "ask":
            answers.append(done.out.splitlines()[1])
            weights.add(Path("model/model.safetensors").read_bytes())
    assert answers == ["Answer: malaria", "Answer: diabetes"] and len(weights) == 1

    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1])
    assert "acetaminophen" in Path("drugs.graphml").read_text() and "ASA" in Path("drugs.ttl").read_text()
