"""Tells when a model is loaded under other code than it was saved with."""

import ast
import hashlib
import io
import sys
import tokenize
import warnings
from collections.abc import Mapping
from functools import cache
from pathlib import Path

# Files of earlier releases. Tests hold today's code to their models' scores, so those models need no warning.
_RELEASED = """
041de7edc5c84c45 0bb316bd3390e727 179658408ee84b57 1a36dbbf86897a38 2e3e76cb9a449690 2f397fa571f74597 32794522d1285c9f
32d1459786efe5cf 347a25b94e752c75 393ed3fbfa66b269 404954e22d11a4d8 42336dca7a1dadbf 6608bab9e15feff1 6699e888a947024e
87f4baa1c233c87d 992d86fc086ac8a4 a4821b2e96ca43ff a8722f1d0e2829a5 b18e57ee0d059789 b1b9d1be5ff93145 b7e24530e3b0500c
c19c2ee88692db03 c20b48a8e28a22df ca8ba3eb4c0265b6 d0d79236e14e5d59 d0da2065b0476d50 d1307cd65a80fe4f d143cbde4d9fabf2
d17d45c4eb1ca402 d5259adad3b6b2ba d8b4ccd3176d2b34 e1be75123e015aa4 ee9b1ec1e565cabe fe5316c69452c76c ffea586f060abcc8
"""


@cache
def digest_code(source: str) -> str:
    """Blind to comments, docstrings and blank lines. It digests text, as syntax trees differ between Pythons."""
    lines = source.split("\n")
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT:
            lines[token.start[0] - 1] = lines[token.start[0] - 1][: token.start[1]]
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str):
            lines[node.lineno - 1 : node.end_lineno] = [""] * len(lines[node.lineno - 1 : node.end_lineno])
    return _digest("\n".join(filter(None, map(str.rstrip, lines))))


def warn_of_other_code(recorded: Mapping[str, str], model_name: str) -> None:
    """`recorded` maps each file's name to its digest. The running files are those beside this one."""
    unreleased = [name for name, digest in recorded.items() if digest not in _RELEASED.split()]
    running = {name: sys.modules.get(f"{__package__}.{name.removesuffix('.py')}") for name in unreleased}
    sources = {name: source_of(module) for name, module in running.items() if module}
    # The first release digested a file as it stood.
    changed = [name for name, text in sources.items() if recorded[name] not in (_digest(text), digest_code(text))]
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


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
