"""Writing outputs: one writer at a time, whole or not at all, and never over an input."""

import json
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from safetensors import SafetensorError

from tellapart.storage.errors import InputError, WriteError
from tellapart.storage.progress import is_main_process

MANIFEST = "tellapart.json"
_held: set[tuple[int, Path]] = set()  # Each lock of this process, with its thread.


def check_output(path: str | Path | None, flag: str, inputs: Iterable[object] = ()) -> None:
    """Refuse, before the work, a file that cannot or must not be written. Of `inputs`, only paths count."""
    if not path:
        return
    path = Path(path)
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is {'a folder' if path.is_dir() else 'not a plain file'}. Give {flag} a file's name.")
    for other in (Path(it) for it in inputs if isinstance(it, str | Path)):
        if other.resolve() == path.resolve() or (other.exists() and path.exists() and other.samefile(path)):
            raise InputError(f"{flag} would overwrite {other}, which this command also uses. Give it another name.")
    if holder := holder_of(path):
        raise InputError(f"{flag} would overwrite {path}, which is a part of {holder}. Give it another name.")
    with only_writer(path, wait=True):
        pass  # Taking the lock shows that its folder can be written to.


def holder_of(path: Path) -> Path | None:
    """The outermost graph, dataset or model folder that counts this file as its own."""
    for file in (Path(os.path.normpath(path.absolute())), path.resolve()):
        for folder in reversed(file.parents):
            with suppress(OSError, ValueError, LookupError, TypeError):
                listed = json.loads((folder / MANIFEST).read_bytes())["files"]
                if file.relative_to(folder).as_posix() in (MANIFEST, *listed):
                    return folder
    return None


@contextmanager
def only_writer(out: str | Path, wait: bool = False) -> Iterator[None]:
    """Keep other runs from writing this file or folder. Calls may nest.

    The processes of one launch write an output together, so the main one locks for all. With `wait`, they take turns.
    """
    target = Path(out).resolve()
    key = threading.get_ident(), target
    if key in _held or not (wait or is_main_process()):
        yield
        return
    path = beside(target, "lock")
    with writing(out):
        target.parent.mkdir(parents=True, exist_ok=True)
        lock = _acquired(path, wait)
    if lock is None:
        raise InputError(f"Another run is writing {out}. Wait for it, or give --out another name.")
    _held.add(key)
    try:
        yield
    finally:
        _held.remove(key)
        with suppress(OSError):
            path.unlink()
        lock.release()


@contextmanager
def writing(out: str | Path, *also: type[Exception]) -> Iterator[None]:
    """Name `out` in a failed write. Tokenizers and torch raise no `OSError` for one, so name theirs in `also`."""
    faults: tuple[type[Exception], ...] = (OSError, SafetensorError, *also)
    try:
        yield
    except InputError:
        raise
    except faults as error:
        reason = getattr(error, "strerror", None) or " ".join(str(error).split())
        failure = WriteError(
            f"{out} could not be written ({reason}). Nothing was replaced. Check the free space, the path and its "
            "permissions, then run the command again."
        )
        failure.errno = getattr(error, "errno", None)
        raise failure from error


@contextmanager
def replacing_file(out: Path) -> Iterator[Path]:
    """Yield a path beside `out`, whose file takes its place if the block ends without error. Hard links keep theirs."""
    partial = beside(target := out.resolve(), "partial")
    with only_writer(target, wait=True), writing(out):
        try:
            yield partial
            flush_to_disk(partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing_file(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def flush_to_disk(path: Path) -> None:
    """A network disk may report that it is full only now, and after a power cut a renamed file could be empty."""
    if os.name == "posix":  # Windows flushes only what is open for writing.
        with path.open("rb") as file:
            os.fsync(file.fileno())


def beside(target: Path, purpose: str) -> Path:
    return target.with_name(f".{target.name}.tellapart-{purpose}")


def _acquired(path: Path, wait: bool) -> FileLock | None:
    while True:
        lock = FileLock(path)
        try:
            lock.acquire(blocking=wait)
        except Timeout:
            return None
        if path.exists():
            return lock
        lock.release()  # Its last holder deleted the file that was locked here.
