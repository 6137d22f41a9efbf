import ast
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "benchmarks"


def test_every_benchmark_imports():
    """They use private names, so a refactoring can break them unseen."""
    names = sorted({path.stem for path in SCRIPTS.glob("*.py")} - {"runtimes"})  # Its packages are not installed.
    assert "baseline" in names
    done = subprocess.run(
        [sys.executable, "-c", f"import {', '.join(names)}"], cwd=SCRIPTS, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_the_gpu_benchmark_times_the_recipes_own_settings_with_no_download():
    command, offline = [sys.executable, SCRIPTS / "gpu_epoch.py", "--tiny"], os.environ | {"HF_HUB_OFFLINE": "1"}
    done = subprocess.run(command, capture_output=True, text=True, env=offline)
    assert done.returncode == 0, done.stderr
    assert "16 at a time; 2 workers" in done.stdout and "Epoch 2:" in done.stdout


def test_names_that_benchmarks_import_inside_functions_exist():
    nodes = [node for path in SCRIPTS.glob("*.py") for node in ast.walk(ast.parse(path.read_text()))]
    imports = [it for it in nodes if isinstance(it, ast.ImportFrom) and it.module.startswith("tellapart")]
    wanted = {(it.module, alias.name) for it in imports for alias in it.names}
    assert wanted
    assert [(module, name) for module, name in wanted if not hasattr(import_module(module), name)] == []
