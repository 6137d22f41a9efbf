import ast
import subprocess
import sys
from importlib import import_module
from pathlib import Path

SCRIPTS = Path(__file__).parents[2] / "benchmarks"


def test_every_benchmark_imports():
    """They use private names, so a refactoring can break them unseen."""
    names = sorted({path.stem for path in SCRIPTS.glob("*.py")} - {"runtimes"})  # Its packages are not installed.
    assert "baseline" in names
    done = subprocess.run(
        [sys.executable, "-c", f"import {', '.join(names)}"], cwd=SCRIPTS, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_names_that_benchmarks_import_inside_functions_exist():
    nodes = [node for path in SCRIPTS.glob("*.py") for node in ast.walk(ast.parse(path.read_text()))]
    imports = [it for it in nodes if isinstance(it, ast.ImportFrom) and it.module.startswith("tellapart")]
    wanted = {(it.module, alias.name) for it in imports for alias in it.names}
    assert wanted
    assert [(module, name) for module, name in wanted if not hasattr(import_module(module), name)] == []
