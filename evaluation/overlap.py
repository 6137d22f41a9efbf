"""Which questions a model trained on, and so must not be scored on."""

import logging
from collections.abc import Sequence

from tellapart.inference.model_folder import ModelFolder
from tellapart.storage.digests import question_digest

logger = logging.getLogger(__name__)


def trained_on(
    folder: ModelFolder, questions: Sequence[str], digests: Sequence[str] = (), which: str = ""
) -> list[bool]:
    """A model that takes open questions knows them by their text, and any other by their `digests`.

    `which` names the questions in a warning.
    """
    if folder.kind.follows_paths:
        digests = [question_digest(it, ()) for it in questions]
    if any(seen := [digest in folder.trained_questions for digest in digests]) and which:
        logger.warning(f"{folder.name} trained on {sum(seen):,} of the {len(seen):,} questions {which}.")
    return seen
