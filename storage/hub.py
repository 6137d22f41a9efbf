"""Stored folders by path or by Hub id, and what to say when the Hub fails."""

import logging
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from tellapart.storage.errors import InputError
from tellapart.storage.manifests import Kind

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

RETRY_WAITS = (2.0, 10.0, 30.0)  # seconds
_LONGEST_WAIT = 300.0
_ADVICE = {
    401: "The Hub did not accept the token, or there is none (401). Run `hf auth login`, or set HF_TOKEN.",
    402: (
        "The Hub asks for a paid plan (402), as it does to host a Gradio Space. Take one for the repository's owner at "
        "https://huggingface.co/pricing. In place of a Space, you can push the model alone and run `tellapart serve`."
    ),
    403: "The token lacks the right to do this (403). Check the owner's name, and that the token may write there.",
    404: "The Hub has no such repository (404). Check the name; for a private repository, run `hf auth login`.",
    412: "Another commit reached the repository meanwhile (412).",
    429: "The Hub is limiting requests (429). Wait a few minutes.",
}


class HubFailure(NamedTuple):
    advice: str
    may_pass: bool = False
    asked_wait: float = 0.0


def is_hub_id(name: object) -> bool:
    """Whether `name` has the form owner/name. A name with no owner cannot be told from a folder's."""
    return re.fullmatch(r"\w[\w.-]*/[\w.-]+", str(name), re.ASCII) is not None


def locate_folder(name: str | Path, kind: Kind, revision: str | None = None) -> Path:
    """`name` itself if it exists, else a copy of the Hub repository of that name."""
    path = Path(name)
    # A missing folder inside one that exists is a mistyped path, which the Hub has no business hearing of.
    if path.exists() or not is_hub_id(name) or path.parent.exists():
        return path
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(str(name), repo_type=kind, revision=revision))
    except _hub_errors() as error:
        raise InputError(
            f"{name} is not a folder here, and no {kind} of that name could be fetched from the Hub. "
            f"{_failure_of(error).advice}"
        ) from error


def with_retries(action: Callable[[], Result], failed: str) -> Result:
    """Run `action`, which must be safe to repeat, until it works or cannot. `failed` starts the error's message."""
    waits = list(RETRY_WAITS)
    while True:
        try:
            return action()
        except InputError:
            raise
        except _hub_errors() as error:
            failure = _failure_of(error)
            if not (failure.may_pass and waits) or failure.asked_wait > _LONGEST_WAIT:
                raise InputError(f"{failed} {failure.advice}") from error
            wait = max(waits.pop(0), failure.asked_wait)
            logger.warning(f"{failure.advice.partition('. ')[0]}. Trying again in {wait:g} s.")
            time.sleep(wait)


def _hub_errors() -> tuple[type[Exception], ...]:
    from huggingface_hub.utils import httpx

    # The client reports a failed upload of a large file as a RuntimeError, and a refused card as a ValueError.
    return httpx.HTTPError, OSError, RuntimeError, ValueError


def _failure_of(error: BaseException) -> HubFailure:
    from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled
    from huggingface_hub.utils import httpx, parse_ratelimit_headers

    if isinstance(error, OfflineModeIsEnabled):
        return HubFailure("HF_HUB_OFFLINE is set. Unset it to reach the Hub.")
    if isinstance(error, httpx.TransportError | ConnectionError | TimeoutError):
        return HubFailure(f"The connection to the Hub failed ({type(error).__name__}). Check the network.", True)
    if isinstance(error, HfHubHTTPError):
        status, asked = error.response.status_code, error.response.headers.get("Retry-After", "")
        if status >= 500:
            return HubFailure(f"The Hub has a fault ({status}). Wait a few minutes.", True)
        if status in _ADVICE:
            limit = parse_ratelimit_headers(error.response.headers) if status == 429 else None
            wait = max(int(asked) if asked.isdecimal() else 0, limit.reset_in_seconds if limit else 0)
            advice = _ADVICE[status] + f" It asks for {wait:,} seconds." * bool(wait)
            return HubFailure(advice, status == 429, wait)
    elif error.__cause__ and not isinstance(error, ValueError):
        return _failure_of(error.__cause__)
    return HubFailure(f"{type(error).__name__}: {' '.join(str(error).split())}")
