"""Models from the Hugging Face hub or from a local folder."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
        from huggingface_hub.errors import GatedRepoError

        if any(isinstance(link, GatedRepoError) for link in (error, error.__cause__)):
            raise InputError(
                f"The model {name} is gated. Accept its terms on its page, and log in with `hf auth login`."
            ) from error
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"Cannot load the model {name}: {cause}. Check the name. Without a network, download the model "
            "elsewhere and give its folder or file as the features."
        ) from error


def _digest(folder: Path, pattern: str = "**/*") -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.glob(pattern)):
        if path.is_file() and not any(part[0] == "." for part in path.relative_to(folder).parts):
            with path.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()


def revision_of(name: str, file: str = "config.json") -> str:
    """The commit that the name stands for now. For a local folder, a digest of its files."""
    return _digest(Path(name)) if Path(name).is_dir() else download(name, file).parent.name


def pinned(name: str) -> tuple[str, str]:
    """Of a text model: the name, made absolute if it is a folder, and the revision."""
    if Path(name).is_dir():
        return str(Path(name).resolve()), _digest(Path(name))
    try:
        return name, revision_of(name)
    except InputError:
        with suppress(InputError):
            return name, revision_of(name, "modules.json")  # static embeddings have no configuration
        raise


def safely(revision: str | None) -> dict[str, Any]:
    """The arguments with which transformers loads one revision, and runs no code from it."""
    return {"revision": revision, "trust_remote_code": False}


def load_model(name: str, revision: str | None, with_projection: bool = True) -> tuple[Any, bool]:
    """A transformers model, and whether its pooler has weights, which a classifier's checkpoint lacks."""
    import transformers

    with loading(name):
        saved = next(
            iter(transformers.AutoConfig.from_pretrained(name, **safely(revision)).architectures or ()), ""
        )
        # AutoModel would add a decoder to a lone encoder, and drop a lone tower's projection.
        is_special = saved.endswith("EncoderModel") or (with_projection and saved.endswith("WithProjection"))
        kind = getattr(transformers, saved if is_special else "AutoModel", transformers.AutoModel)
        model, report = kind.from_pretrained(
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
    """Models of format 1 have the digest of a folder's top level only."""
    if Path(name).is_absolute() and all(_digest(Path(name), files) != revision for files in ("**/*", "*")):
        raise InputError(f"The pretrained model in {name} is gone, or has changed since the fit.")
