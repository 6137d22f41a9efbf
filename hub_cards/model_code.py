"""The code that ships in a model folder: tellapart's own, and perhaps a user's subclass (`model_class`)."""

import ast
import keyword
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from importlib.resources import files
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any

from tellapart.modeling.kinds import ModelKind, source_of
from tellapart.storage.errors import InputError

_PACKAGE = "tellapart.modeling"
_OWN_FILES = Path(str(files(_PACKAGE)))
_SHIM = "modeling_custom"
# The Auto classes prefer an installed class to a folder's, so a subclass needs a model type that none has.
_SHIM_SOURCE = '''"""{name} under a model type of its own."""

from .{module} import {name} as Subclass


class CustomConfig(Subclass.config_class):
    model_type = "tellapart-{kind}-custom"

    def __init__(self, **kwargs):  # Without one, transformers writes its own, which skips the base's.
        super().__init__(**kwargs)


class CustomModel(Subclass):
    config_class = CustomConfig
    model_class = "{module}.py:{name}"
'''


def read_model_class(reference: str) -> tuple[Path, str, str]:
    """The file of `FILE.py:Class`, its text, and the class's name."""
    file, _, name = reference.rpartition(":")
    path = Path(file)
    if path.suffix != ".py" or not name.isidentifier():
        raise InputError(f'model_class is "{reference}". Write it as FILE.py:Class.')
    if not path.is_file():
        raise InputError(f"model_class names {path}, which does not exist. Check the path.")
    taken = path.stem == _SHIM or (_OWN_FILES / path.name).exists()
    if taken or not path.stem.isidentifier() or keyword.iskeyword(path.stem):
        raise InputError(f"{path} cannot ship beside tellapart's files under that name. Rename it, as my_layer.py.")
    try:
        source = decode_source(path.read_bytes())
        _check_imports(ast.parse(source), path)
    except (SyntaxError, UnicodeError) as error:
        raise InputError(f"{path} is not valid Python ({error}). Mend it.") from error
    return path, source, name


def load_model_class(reference: str, kind: ModelKind) -> Any:
    """Run the user's file as a sibling of tellapart's modelling files, which is what it will be in the folder."""
    path, source, name = read_model_class(reference)
    module, base = _run(path.stem, source, str(path)), kind.model
    subclass = getattr(module, name, None)
    if not (isinstance(subclass, type) and issubclass(subclass, base)):
        raise InputError(f"{path} has no class {name} that extends {base.__name__}. Check model_class.")
    shim = _run(_SHIM, _SHIM_SOURCE.format(module=path.stem, name=name, kind=kind.name), f"{_SHIM}.py")
    model = shim.CustomModel
    model.own_modules = (module, shim)
    # Stock saving looks for siblings beside the file.
    model._auto_class = model.config_class._auto_class = None  # noqa: SLF001
    return model


def shipped_code(model: Any, processor: Any) -> dict[str, str]:
    """The text of each file that the model needs, as it was when it was imported."""
    if not type(model).__module__.startswith((f"{_PACKAGE}.", "transformers_modules.")):
        raise InputError(f"The code of {type(model).__name__} cannot ship. Train it through a recipe's model_class.")
    own = getattr(model, "own_modules", ())
    waiting = [*own, sys.modules[type(processor).__module__]]
    waiting += [] if own else [sys.modules[type(model).__module__]]
    code: dict[str, str] = {}
    while waiting:
        module = waiting.pop()
        if (name := f"{module.__name__.rpartition('.')[2]}.py") not in code:
            code[name] = source_of(module)
            siblings = _relative_imports(ast.parse(code[name]))
            own_names = {it.__name__ for it in own}
            wanted = (f"{module.__package__}.{node.module}" for node in siblings)
            waiting += [sys.modules[it] for it in wanted if it not in own_names]
    return dict(sorted(code.items()))


def differing_code(models: Iterable[Mapping[str, str]]) -> list[str]:
    """The files that some of these models, each given as its digests by file, have in another version."""
    versions = Counter(name for name, _ in {pair for digests in models for pair in digests.items()})
    return sorted(name for name, count in versions.items() if count > 1 and name != f"{_SHIM}.py")


def _run(name: str, source: str, file: str) -> ModuleType:
    module = sys.modules[f"{_PACKAGE}.{name}"] = ModuleType(f"{_PACKAGE}.{name}")
    vars(module).update(__package__=_PACKAGE, __file__=file, __source__=source)
    exec(compile(source, file, "exec"), vars(module))
    return module


def _relative_imports(tree: ast.AST) -> list[ast.ImportFrom]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.level]


def _check_imports(tree: ast.AST, path: Path) -> None:
    """What would train well and then fail to load elsewhere."""
    fix = "Keep your code in this one file, and import ours as in `from .modeling_dcrn import DcrnModel`."
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.level:
            lost = node.level > 1 or not (_OWN_FILES / f"{node.module}.py").is_file()
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module or ""] if isinstance(node, ast.ImportFrom) else [it.name for it in node.names]
            tops = {name.partition(".")[0] for name in names}
            lost = "tellapart" in tops or any(path.with_name(f"{top}.py").exists() for top in tops)
        else:
            continue
        if lost:
            raise InputError(f"{path}, line {node.lineno}: this import would fail where the model is loaded. {fix}")
