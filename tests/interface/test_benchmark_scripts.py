import subprocess
import sys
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
