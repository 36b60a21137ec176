"""Models from the Hugging Face hub or from a local folder."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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


def download(name: str, file: str, revision: str | None = None) -> Path:
    from huggingface_hub import hf_hub_download

    with loading(name):
        return Path(hf_hub_download(name, file, revision=revision))


def check_unchanged(name: str, revision: str | None) -> None:
    if Path(name).is_absolute() and not (Path(name).is_dir() and revision_of(name) == revision):
        raise InputError(f"The pretrained model in {name} is gone, or has changed since the fit.")
