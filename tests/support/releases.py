"""The folders that releases stored, and what was recorded of them."""

import json
import tarfile
from pathlib import Path

import pytest

_STORED = Path(__file__).parents[1] / "released"


def unpack(commit, folder):
    with tarfile.open(_STORED / f"{commit}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder, json.loads((_STORED / f"{commit}.json").read_text())


def assert_holds(now, recorded, place, tolerance=2e-4):
    """A later release may add keys."""
    if isinstance(recorded, dict):
        for key, value in recorded.items():
            assert key in now, f"{place} lacks {key}"
            assert_holds(now[key], value, f"{place}.{key}", tolerance)
    elif isinstance(recorded, list):
        assert len(now) == len(recorded), place
        for index, (new, old) in enumerate(zip(now, recorded, strict=True)):
            assert_holds(new, old, f"{place}[{index}]", tolerance)
    else:
        assert now == (pytest.approx(recorded, abs=tolerance) if isinstance(recorded, float) else recorded), place
