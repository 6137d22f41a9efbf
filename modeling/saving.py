"""What the stock ways to save and push would lose: the retrieval settings, the credit, and a repository's privacy."""

import json
import os
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from huggingface_hub import HfApi, ModelCard
from transformers.utils import cached_file
from yaml import YAMLError

ORIGIN, MANIFEST, CARD = "origin.json", "tellapart.json", "README.md"
TRAINED_QUESTIONS = "trained_questions.json"
_CREDIT = "## Licence and credit"
_HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "subfolder", "token")


@dataclass(frozen=True)
class Origin:
    """What a model took from the folder that it came from. It stays true when the weights change.

    `dataset` is the manifest of the rows' dataset, and `credits` are the sections of cards that give credit.
    """

    dataset: dict[str, Any] | None = None
    model_class: str | None = None
    licenses: list[str] = field(default_factory=list)
    credits: list[str] = field(default_factory=list)
    trained_questions: list[str] = field(default_factory=list)  # Digests of those that it had trained on by then.

    @classmethod
    def read(cls, name: str | Path, **options: Any) -> Self:
        """Of a model or dataset folder, or of a model's Hub id."""
        if saved := find_file(name, ORIGIN, **options):
            fields = json.loads(saved.read_bytes())
            return cls(**{key: fields[key] for key in asdict(cls()) if key in fields})
        if not (stored := find_file(name, MANIFEST, **options)):
            return cls()
        manifest, card = json.loads(stored.read_bytes()), find_file(name, CARD, **options)
        dataset = manifest.get("dataset") or {
            key: value for key, value in manifest.items() if key not in ("files", "checksums", "hub_ids")
        }
        text = card.read_text("utf-8", errors="replace") if card else ""
        licenses = [] if _CREDIT not in text else _licenses(text)
        credits = [text[text.index(_CREDIT) :].strip()] if _CREDIT in text else []
        seen = find_file(name, TRAINED_QUESTIONS, **options)
        digests = json.loads(seen.read_bytes())["digests"] if seen else []
        return cls(dataset, manifest.get("model_class"), licenses, credits, digests)

    def then(self, later: Self) -> Self:
        """For a model that goes on training with another dataset."""
        licenses, credits = self.licenses + later.licenses, self.credits + later.credits
        return replace(
            self, dataset=later.dataset, licenses=[*dict.fromkeys(licenses)], credits=[*dict.fromkeys(credits)]
        )

    def write(self, folder: Path) -> None:
        (folder / ORIGIN).write_text(json.dumps(asdict(self), indent=2), "utf-8")

    def add_to_card(self, path: Path) -> None:
        card = ModelCard.load(path)
        if self.licenses and not card.data.license:
            card.data.license = self.licenses[0] if len(self.licenses) == 1 else self.licenses
        card.text += "".join(f"\n\n{credit}\n" for credit in self.credits if credit not in card.text)
        card.save(path)


class PrivateByDefault:
    """Before the stock class in a list of bases. As with `tellapart push`, only `private=False` publishes."""

    def push_to_hub(self, repo_id: str, *, private: bool | None = None, **kwargs: Any) -> Any:
        """The stock method, but the repository is private unless you give `private=False`."""
        stock: Any = super()
        return stock.push_to_hub(repo_id, private=_checked_privacy(repo_id, private, kwargs.get("token")), **kwargs)

    def save_pretrained(self, save_directory: str | Path, *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("push_to_hub"):
            repo_id = kwargs.setdefault("repo_id", Path(save_directory).name)
            kwargs["private"] = _checked_privacy(repo_id, kwargs.get("private"), kwargs.get("token"))
        stock: Any = super()
        return stock.save_pretrained(os.fspath(save_directory), *args, **kwargs)


def hub_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those options of `from_pretrained` that say how to fetch a file."""
    return {key: options[key] for key in _HUB_OPTIONS if options.get(key) is not None}


def find_file(name: str | Path, file: str, **options: Any) -> Path | None:
    """A file of a folder or a Hub repository, if it has one."""
    if_any = {"_raise_exceptions_for_missing_entries": False, "_raise_exceptions_for_connection_errors": False}
    found = cached_file(name, file, **if_any, **hub_options(options))
    return Path(found) if found else None


def copy_part(source: Path | None, target: Path, part: str) -> None:
    """Give `target` the graph, recognizer or generator that the folder `source` holds, if it holds one."""
    if source is None or not (manifest := source / part / MANIFEST).is_file():
        return
    if (there := target / part / MANIFEST).is_file() and there.read_bytes() == manifest.read_bytes():
        return
    if there.is_file():
        raise FileExistsError(f"{target} holds the {part} of another model. Save to a new folder.")
    for name in [*json.loads(manifest.read_bytes())["files"], MANIFEST]:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise ValueError(f"{manifest} is damaged: it lists {name}, which is outside its folder.")
        if (file := source / part / name).is_file():  # A card may have been deleted.
            link_over(file, target / part / name)


def link_over(file: Path, target: Path) -> None:
    """Put `file` at `target` too, as a copy where it cannot be linked."""
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)  # It may be linked into another folder, which must not change.
    try:
        os.link(file.resolve(), target)
    except OSError:
        shutil.copyfile(file, target)


def class_reference(instance: object) -> str:
    """Its class as an `auto_map` names it."""
    return f"{type(instance).__module__.rpartition('.')[2]}.{type(instance).__name__}"


def _checked_privacy(repo_id: str, private: bool | None, token: str | bool | None) -> bool:
    if private is False:
        return False
    api = HfApi(token=token)
    repo_id = api.create_repo(repo_id, private=True, exist_ok=True).repo_id
    if not api.repo_info(repo_id).private:
        raise ValueError(f"{repo_id} is already public, and this push is private. Give another name, or private=False.")
    return True


def _licenses(card: str) -> list[str]:
    try:
        given = ModelCard(card, ignore_metadata_errors=True).data.get("license")
    except (ValueError, YAMLError):  # A card that was edited badly must not stop the model from loading.
        return []
    return [given] if isinstance(given, str) else list(given or ())
