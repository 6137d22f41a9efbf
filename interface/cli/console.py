"""How every command meets the terminal: results on standard output, the rest on standard error, bad input as exit 2."""

import ctypes
import gc
import logging
import os
import platform
import sys
import threading
import warnings
from collections.abc import Callable
from typing import Any

from tqdm import tqdm

from tellapart.storage.errors import InputError, WriteError, printable
from tellapart.storage.progress import is_main_process

logger = logging.getLogger("tellapart")

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
# At the default of 700, Python walks every module and row again and again: 0.7 s more just to import the trainer.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def run_command(command: Callable[[], None]) -> int:
    handler, level = _StandardError(), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO if is_main_process() else logging.ERROR)
    # Loading reports and a bar for each file saved would bury what tellapart has to say.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    keep_freed_memory()
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    streams = sys.stdout, sys.stderr
    sys.stdout, sys.stderr = _Outlet(sys.stdout, holds_results=True), _Outlet(sys.stderr, holds_results=False)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)  # What libraries tell their callers, users cannot act on.
            warnings.showwarning = _show_warning
            command()
        sys.stdout.flush()
    except InputError as error:
        logger.error(str(error))
        return 2
    except OSError as error:
        if not error.strerror:
            raise
        logger.error(
            f"{error.filename or 'A file'}: {error.strerror}. Check the path, its permissions and the free space."
        )
        return 2
    except KeyboardInterrupt:
        logger.error("Interrupted.")
        return 130
    finally:
        sys.stdout, sys.stderr = streams
        gc.set_threshold(*thresholds)
        logger.removeHandler(handler)
        logger.setLevel(level)
    return 0


def keep_freed_memory() -> None:
    """glibc returns each large tensor's pages and faults them in again, which costs a CPU run a sixth of its time.

    Neither Python nor torch has a call for this, and glibc reads its variables only as the process starts.
    """
    if platform.libc_ver()[0] == "glibc":
        for option in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 2**30)


class _Outlet:
    """A stream whose reader may leave early, as `head` does. The command still finishes its work and its files.

    No command can pass users' control characters on to a terminal among its results.
    """

    def __init__(self, stream: Any, holds_results: bool) -> None:
        self._stream, self._holds_results = stream, holds_results

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, printable(text) if self._holds_results else text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())  # Or Python would try again as it exits.
            if self._holds_results and not isinstance(error, BrokenPipeError):
                raise WriteError(
                    f"Standard output could not be written ({error.strerror}). Check the free space."
                ) from error


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        # tqdm.write walks all bars, and fails if the Hub's threads, which have a lock of their own, add one meanwhile.
        write = tqdm.write if threading.current_thread() is threading.main_thread() else print
        write(prefix + printable(record.getMessage()), file=sys.stderr)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    logger.warning(str(message))
