"""Models from the Hugging Face hub or from a local folder."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from dcss.errors import InputError


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turns the many errors of downloading and reading a model into one message."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"Cannot load the model {name}: {cause} Check the name. Without a network, download the model "
            "elsewhere and give its folder or file as the features."
        ) from error


def revision_of(name: str, file: str = "config.json") -> str:
    """The commit that the name stands for now. For a local folder, a digest of its files."""
    if Path(name).is_dir():
        digest = hashlib.sha256()
        for path in sorted(path for path in Path(name).iterdir() if path.is_file() and path.name[0] != "."):
            with path.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
        return digest.hexdigest()
    return download(name, file).parent.name


def pinned(name: str) -> tuple[str, str]:
    """The name, made absolute if it is a folder, and the revision."""
    name = str(Path(name).resolve()) if Path(name).is_dir() else name
    return name, revision_of(name)


def safely(revision: str | None) -> dict[str, Any]:
    """The arguments with which transformers loads one revision, and runs no code from it."""
    return {"revision": revision, "trust_remote_code": False}


def load_model(name: str, revision: str | None) -> tuple[Any, bool]:
    """A transformers model, and whether its pooler has weights, which a classifier's checkpoint lacks."""
    import transformers

    with loading(name):
        model, report = transformers.AutoModel.from_pretrained(
            name, dtype=torch.float32, output_loading_info=True, **safely(revision)
        )
    absent = set(report["missing_keys"])
    if unloaded := sorted(key for key in absent if "pooler" not in key and "mask_token" not in key):
        raise InputError(f"{name} has no weights for {unloaded[0]} and {len(unloaded) - 1} more.")
    return model, not any("pooler" in key for key in absent)


def optional_file(name: str, file: str, revision: str | None) -> Path | None:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    if Path(name).is_dir():
        return Path(name, file) if Path(name, file).is_file() else None
    # The cache also remembers which files a revision lacks, so that a model works offline.
    if (cached := try_to_load_from_cache(name, file, revision=revision)) is not None:
        return Path(cached) if isinstance(cached, str) else None
    with loading(name):
        try:
            return Path(hf_hub_download(name, file, revision=revision))
        except EntryNotFoundError as error:
            # A mirror's plain 404 comes wrapped, as a lost connection does, which must not pass for absence.
            response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
            if response is None or response.status_code != 404:
                raise
    return None


def download(name: str, file: str, revision: str | None = None) -> Path:
    from huggingface_hub import hf_hub_download

    with loading(name):
        return Path(hf_hub_download(name, file, revision=revision))


def check_unchanged(name: str, revision: str | None) -> None:
    if Path(name).is_absolute() and not (Path(name).is_dir() and revision_of(name) == revision):
        raise InputError(f"The pretrained model in {name} is gone, or has changed since the fit.")
