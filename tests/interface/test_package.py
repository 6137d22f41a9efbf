import tomllib
from pathlib import Path

import tellapart
from support.running import run_python

ROOT = Path(__file__).parents[2]
LAYERS = [it.parent.name for it in ROOT.glob("*/__init__.py")]


def test_every_export_exists():
    assert all(getattr(tellapart, name).__name__ == name for name in tellapart.__all__)


def test_help_and_check_import_neither_torch_nor_transformers(world):
    code = """
import contextlib
from tellapart.cli.main import main
with contextlib.suppress(SystemExit):
    main(["--help"])
assert main(["check", sys.argv[1]]) == 0
"""
    printed = run_python(code, world / "test.jsonl", without=["torch", "transformers"])
    assert "usage: tellapart" in printed and '"test-8"' in printed


def test_every_source_folder_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {path.parent.relative_to(ROOT).parts for layer in LAYERS for path in (ROOT / layer).rglob("*.py")}
    assert set(listed) == {".".join(["tellapart", *parts]).replace(".interface", "") for parts in folders}
