"""The error that users can mend themselves."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The data, a setting or a path cannot be used. The message names the cause."""


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> InputError:
    names = sorted(valid)
    hint = "".join(f" Did you mean {close!r}?" for close in get_close_matches(name, names, n=1))
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names) or 'none'}.")


def listing(names: Iterable[object], most: int = 8) -> str:
    """The first few names, and how many more there are."""
    words = [str(name) for name in names]
    return ", ".join(words[:most]) + (f" and {len(words) - most:,} more" if len(words) > most else "")
