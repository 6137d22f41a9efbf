"""`--push_to_hub` and `Trainer.push_to_hub`: checking access before a run, and pushing the exported model after it."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tellapart.hub_cards.pushing import check_access, send
from tellapart.hub_cards.upload import plan_upload, refuse_forbidden
from tellapart.storage.errors import InputError
from tellapart.storage.manifests import DatasetManifest
from tellapart.storage.progress import is_main_process

logger = logging.getLogger(__name__)


class Destination:
    """Where the `hub_` fields of `TrainingArguments` send the model of a run in `out`."""

    def __init__(self, fields: Mapping[str, Any], out: Path) -> None:
        if (revision := fields.get("hub_revision")) not in (None, "main"):
            raise InputError(f'hub_revision is "{revision}", and tellapart pushes to main. Leave it out.')
        self.repo_id, self.token = fields.get("hub_model_id") or out.resolve().name, fields.get("hub_token")
        # Unset, it would follow an organisation's default, which may be public.
        self.public = fields.get("hub_private_repo") is False

    def push(self, folder: Path, without_graph: bool = False, message: str | None = None) -> str:
        upload = plan_upload(folder, public=self.public, without_graph=without_graph)
        logger.info(upload.listing(self.repo_id))
        url = send(upload, self.repo_id, token=self.token, message=message)
        logger.info(f"Pushed to {url}.")
        return url


def check_before_training(fields: Mapping[str, Any], dataset: DatasetManifest, out: Path) -> None:
    """If `fields` ask for a push, refuse now what would make it fail hours later."""
    if not fields.get("push_to_hub"):
        return
    destination = Destination(fields, out)
    if destination.public:
        refuse_forbidden(dataset, "model", with_graph=not dataset.without_graph)
    if is_main_process():
        repo_id = check_access(destination.repo_id, "model", public=destination.public, token=destination.token)
        logger.info(f"The model will be pushed to {repo_id}, with the graph that its folder holds.")


def push_after_training(fields: Mapping[str, Any], out: Path) -> None:
    """If `fields` ask for a push, push the model folder `out`."""
    if fields.get("push_to_hub") and is_main_process():
        try:
            Destination(fields, out).push(out)
        except InputError as error:
            raise InputError(f"{error} The model is in {out}: the same command pushes it without training.") from error
