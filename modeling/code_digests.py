"""Tells when a model is loaded under other code than it was saved with."""

import hashlib
import sys
import warnings
from collections.abc import Mapping
from functools import cache
from pathlib import Path


def digest_code(source: str) -> str:
    return hashlib.sha256(source.encode()).hexdigest()[:16]


def warn_of_other_code(recorded: Mapping[str, str], model_name: str) -> None:
    """`recorded` maps each file's name to its digest. The running files are those beside this one."""
    running = {name: sys.modules.get(f"{__package__}.{name.removesuffix('.py')}") for name in recorded}
    changed = [name for name, module in running.items() if module and digest_code(source_of(module)) != recorded[name]]
    if changed:
        warnings.warn(
            f"{model_name} was saved with other code than is running now ({', '.join(changed)}), so its results may "
            "differ. To change a layer for one model only, undo the edit and give its recipe a `model_class`.",
            stacklevel=3,
        )


@cache
def source_of(module: object) -> str:
    """A module's text when it was first asked for, which a later edit of its file does not change."""
    return vars(module).get("__source__") or Path(vars(module)["__file__"]).read_text("utf-8")
