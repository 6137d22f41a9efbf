"""Use the installed wheel from end to end, in the current folder, with a tiny backbone."""

import re
import subprocess
import sys
from pathlib import Path

import tellapart
from tellapart.cli.main import main
from tellapart.demo.world import invent_world
from tellapart.inference.understanding.reader import QuestionReader

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.backbones import make_backbone  # noqa: E402

assert Path(tellapart.__file__).is_relative_to(sys.prefix), tellapart.__file__
assert all(getattr(tellapart, name) for name in tellapart.__all__)
# What mypy makes of the installed files. Other packages are skipped, as reading them would take minutes.
Path("mypy.ini").write_text("[mypy]\nfollow_imports = skip\n[mypy-tellapart.*]\nfollow_imports = silent\n")
program = "import tellapart\n" + "".join(f"reveal_type(tellapart.{name})\n" for name in tellapart.__all__)
checked = subprocess.run([sys.executable, "-m", "mypy", "-c", program], capture_output=True, text=True)
signatures = re.findall(r'Revealed type is "(?:Overload\()?def \(', checked.stdout)
assert checked.returncode == 0 and len(signatures) == len(tellapart.__all__), checked.stdout + checked.stderr
invent_world({"train": 40}).write(Path())
make_backbone("backbone")
for command in (
    "graph facts.csv --out graph",
    "build --train train.jsonl --graph graph --out dataset",
    "train dcrn-small --dataset dataset --out model --backbone backbone --max_steps 2",
    "evaluate model --dataset dataset",
    "ask model Why? this that --report report.html",
):
    assert main(command.split()) == 0, command
assert "<h1>Why?</h1>" in Path("report.html").read_text("utf-8")
reader = QuestionReader(tellapart.KnowledgeGraph("graph"), {}, {})  # It needs the wheel's files of English.
assert not reader.read("How many things own nothing?").unknown
print("The wheel works.")
