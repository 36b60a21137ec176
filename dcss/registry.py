"""Recipes, encoder pairs, features, pretrainers, readers and samples, found by name.

A plug-in declares an entry point in the group `dcss.plugins`. It points at a table
`{kind: {name: "module:attribute"}}`, whose targets are imported only when they are used.
"""

from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

from dcss.errors import InputError, unknown_name

KINDS = ("recipe", "encoder", "features", "pretrainer", "reader", "sample")


@cache
def _targets() -> dict[str, dict[str, str]]:
    tables: dict[str, dict[str, str]] = {kind: {} for kind in KINDS}
    for plugin in entry_points(group="dcss.plugins"):
        for kind, entries in plugin.load().items():
            if kind not in tables:
                raise unknown_name(f"kind in the plug-in {plugin.value}:", kind, KINDS)
            for name, target in entries.items():
                if (other := tables[kind].setdefault(name, target)) != target:
                    raise InputError(f"Two plug-ins register the {kind} {name!r}: {other} and {target}.")
    return tables


def names(kind: str) -> list[str]:
    return sorted(_targets()[kind])


def get(kind: str, name: str) -> Any:
    if name not in _targets()[kind]:
        raise unknown_name(kind, name, names(kind))
    return resolve_name(_targets()[kind][name])


def name_of(kind: str, registered: type) -> str:
    target = f"{registered.__module__}:{registered.__qualname__}"
    for name, candidate in _targets()[kind].items():
        if candidate == target:
            return name
    raise LookupError(f"{target} is not registered as {kind}")
