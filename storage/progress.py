"""Progress bars."""

import os
import sys
from collections.abc import Iterable
from typing import Any

from tqdm.auto import tqdm

from tellapart.storage.errors import printable


class _DelayedBar(tqdm):
    """Around a logged line, tqdm redraws even a bar that it has not shown yet, and then never clears that one."""

    def clear(self, nolock: bool = False) -> None:
        if self._is_shown:
            super().clear(nolock)

    def refresh(self, nolock: bool = False, lock_args: Any = None) -> None:
        if self._is_shown or not nolock:  # Only `tqdm.write` holds the lock already.
            super().refresh(nolock, lock_args)

    @property
    def _is_shown(self) -> bool:
        return not self.disable and self.last_print_t >= self.start_t + self.delay


def progress(title: str, items: Iterable[Any] | None = None, **options: Any) -> tqdm:
    """A bar on standard error for a step that turns out to be long. In a log file it moves once a minute."""
    pace = {"delay": 2} if sys.stderr.isatty() else {"delay": 60, "mininterval": 60, "maxinterval": 120}
    return _DelayedBar(items, printable(title), leave=False, disable=not is_main_process(), **pace, **options)


def is_main_process() -> bool:
    return os.environ.get("RANK", "0") == "0"
