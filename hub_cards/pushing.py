"""`tellapart push`: a dataset or model folder to a Hub repository, in one commit."""

import logging
import re
import tempfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, RepoFile, get_token
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id

from tellapart.hub_cards.upload import Content, Upload, hub_ids, manifest_digest, plan_upload
from tellapart.storage.errors import InputError, first_few
from tellapart.storage.folders import CARD, read_progress
from tellapart.storage.hub import with_retries
from tellapart.storage.manifests import Kind
from tellapart.storage.outputs import MANIFEST

logger = logging.getLogger(__name__)

_ATTRIBUTES = ".gitattributes"
# What a repository made on the Hub's web page may start with.
_STARTER_FILES = {_ATTRIBUTES, CARD, "LICENSE", "LICENSE.md"}
_STARTER_CARD = re.compile(rb"\s*(---\s+license: \S+\s+---\s*)?")


@dataclass(frozen=True)
class _Repository:
    """`files` gives each file's id on the Hub.

    `listed` are the files of the earlier push, and `pushed` those that nobody has changed or deleted since.
    """

    id: str
    url: str
    private: bool
    commit: str | None
    files: Mapping[str, str]
    listed: frozenset[str]
    pushed: frozenset[str]

    def undone_by(self, sent: Mapping[str, Content]) -> list[str]:
        """The files that someone added, edited or deleted on the Hub, and that would not stay so."""
        changed = (self.files.keys() | self.listed) - self.pushed
        return [it for it in changed & sent.keys() if not self.files.get(it, "").startswith(tuple(hub_ids(sent[it])))]


def push(
    folder: str | Path,
    repo_id: str,
    *,
    public: bool = False,
    without_graph: bool = False,
    space: bool = False,
    overwrite: bool = False,
    dry_run: bool = False,
    token: str | None = None,
) -> str:
    """Upload a dataset or model folder, and return the repository's address. A failed push can be repeated.

    With `space`, the repository is a Space that serves the model.
    Without `overwrite`, a push that would undo a change made on the Hub is refused.
    With `dry_run`, return the list of what would be uploaded, without using the network.

    >>> push("runs/dcrn", "my-team/dcrn")
    'https://huggingface.co/my-team/dcrn'
    """
    check_repo_id(repo_id)
    upload = plan_upload(folder, public=public, without_graph=without_graph, space=space)
    if dry_run:
        return upload.listing(repo_id)
    logger.info(upload.listing(repo_id))
    return send(upload, repo_id, token=token, overwrite=overwrite)


def check_access(repo_id: str, kind: Kind, *, public: bool = False, token: str | None = None) -> str:
    """Refuse now what a push would refuse later, and return the repository's full id.

    It creates the repository if there is none, since nothing else shows that the token may do so.
    """
    api = _api(repo_id, token)

    def check() -> str:
        repository = _open(api, repo_id, kind, public)
        api.auth_check(repository.id, repo_type=kind, write=True)
        if changed := (repository.listed | (repository.files.keys() & {CARD})) - repository.pushed:
            raise _would_undo(repository, changed)
        return repository.id

    return with_retries(check, f"{repo_id} cannot be pushed to.")


def send(
    upload: Upload, repo_id: str, *, token: str | None = None, message: str | None = None, overwrite: bool = False
) -> str:
    """Make the repository hold `upload` in place of what an earlier push left, and return its address."""
    api, kind = _api(repo_id, token), upload.repo_type

    # Each attempt starts from the repository as it then is, since a commit may land though its answer is lost.
    def attempt() -> _Repository:
        repository = _open(api, repo_id, kind, upload.public)
        files = upload.files(repository.id, with_hub_ids=True)
        if (undone := repository.undone_by(files)) and not overwrite:
            raise _would_undo(repository, undone)
        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationAdd(name, content) for name, content in files.items()),
            *(CommitOperationDelete(name) for name in sorted(repository.pushed - files.keys())),
        ]
        api.create_commit(
            repository.id,
            operations,
            commit_message=message or f"Push a {kind} with tellapart",
            repo_type=kind,
            parent_commit=repository.commit,
        )
        _report(repository, upload, files.keys(), undone)
        return repository

    return with_retries(attempt, f"The push to {repo_id} failed. Nothing is lost, and it can be repeated.").url


def check_repo_id(repo_id: str) -> None:
    try:
        validate_repo_id(repo_id)
    except HFValidationError as error:
        raise InputError(
            f'"{repo_id}" is not a repository id. Give OWNER/NAME, of letters, digits, "-", "_" and ".".'
        ) from error


def _api(repo_id: str, token: str | None) -> HfApi:
    check_repo_id(repo_id)
    if not (token := token or get_token()):
        raise InputError(f"Pushing to {repo_id} needs a token that may write. Run `hf auth login`, or set HF_TOKEN.")
    return HfApi(token=token)


def _open(api: HfApi, repo_id: str, kind: str, public: bool) -> _Repository:
    """The repository, new or old, if it is fit to push to."""
    sdk = "gradio" if kind == "space" else None
    url = api.create_repo(repo_id, repo_type=kind, private=not public, exist_ok=True, space_sdk=sdk)
    info: Any = api.repo_info(url.repo_id, repo_type=kind)
    if not public and not info.private:
        raise InputError(
            f"{url.repo_id} is already public, and this push is private. Give another name, or allow it with --public "
            "(in training, --hub_private_repo false)."
        )
    tree = api.list_repo_tree(url.repo_id, recursive=True, repo_type=kind, revision=info.sha)
    files = {it.path: it for it in tree if isinstance(it, RepoFile)}
    listed, pushed = set[str](), set[str]()
    with tempfile.TemporaryDirectory() as cache:

        def fetched(name: str) -> Path:
            return Path(api.hf_hub_download(url.repo_id, name, repo_type=kind, revision=info.sha, cache_dir=cache))

        if MANIFEST in files:
            earlier = read_progress(fetched(MANIFEST))
            listed = {MANIFEST, *earlier.get("files", ())}
            pushed = {name for name, file in files.items() if _is_as_pushed(file, earlier)}
        elif others := files.keys() - _STARTER_FILES:
            raise InputError(
                f"{url.repo_id} holds files that tellapart did not push ({first_few(others)}). Give a new or empty "
                "repository."
            )
        elif CARD in files and _STARTER_CARD.fullmatch(fetched(CARD).read_bytes()):
            pushed = {CARD}  # The Hub wrote it, so nobody's words are lost with it.
    ids = {name: _id_of(file) for name, file in files.items()}
    return _Repository(url.repo_id, str(url), bool(info.private), info.sha, ids, frozenset(listed), frozenset(pushed))


def _id_of(file: RepoFile) -> str:
    return file.lfs.sha256 if file.lfs else file.blob_id


def _is_as_pushed(file: RepoFile, manifest: Mapping[str, Any]) -> bool:
    ids = manifest.get("hub_ids", {}).get(file.path)
    if file.path == MANIFEST:
        return not ids or manifest_digest(manifest) in ids
    if ids:
        return _id_of(file).startswith(tuple(ids))
    return manifest.get("files", {}).get(file.path) == file.size  # Without an id, only its size can tell.


def _would_undo(repository: _Repository, names: Collection[str]) -> InputError:
    return InputError(
        f"A push to {repository.id} would undo changes that were made on the Hub to {first_few(names)}, so nothing was "
        f"uploaded. To keep an edited card, copy it over the folder's {CARD}. To replace the files, push the folder "
        "with `tellapart push --overwrite`. Or give another repository."
    )


def _report(before: _Repository, upload: Upload, sent: Collection[str], undone: Collection[str]) -> None:
    stale = before.pushed.difference(sent)
    if stale:
        logger.info(f"Removed what only the earlier push had: {first_few(stale)}.")
    if f"graph/{MANIFEST}" in stale:
        logger.warning(f"Earlier commits of {before.id} still hold a graph. Only a new repository is free of it.")
    if undone:
        logger.info(f"Overwrote changes that were made on the Hub, which stay in the history: {first_few(undone)}.")
    if kept := before.files.keys() - {*before.pushed, *sent, _ATTRIBUTES}:
        logger.info(f"Kept files that were added or edited on the Hub: {first_few(kept)}.")
    if upload.public and before.private:
        logger.warning(
            f"{before.id} was private and stays so, since its history would be published too. Change that in its "
            "settings on the Hub, or push to a new name."
        )
