"""Training settings, their presets, and the checks that every table of settings shares."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from dcss.errors import InputError, unknown_name


def conforms(value: Any, kind: Any) -> bool:
    origin, members = get_origin(kind), get_args(kind)
    if origin is Literal:
        return isinstance(value, str) and value in members
    if origin in (Union, UnionType):
        return any(conforms(value, member) for member in members)
    if origin is list:
        return isinstance(value, list | tuple) and all(conforms(entry, members[0]) for entry in value)
    if origin is dict:
        return isinstance(value, dict) and all(conforms(entry, members[1]) for entry in value.values())
    if kind in (int, float):
        number = Integral if kind is int else Real
        return not isinstance(value, bool) and isinstance(value, number) and math.isfinite(value)
    return isinstance(value, kind)


def _in_words(kind: Any) -> str:
    if get_origin(kind) in (Literal, Union, UnionType):
        return " or ".join(_in_words(member) for member in get_args(kind) if member is not type(None))
    if get_origin(kind) is dict:
        return f"a table of names, each with {_in_words(get_args(kind)[1])}"
    words = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
    return 'a list such as ["a", "b"]' if get_origin(kind) is list else words.get(kind, repr(kind))


@dataclass(frozen=True)
class Checked:
    """Base of every table of settings: values must have the declared types."""

    def __post_init__(self) -> None:
        kinds = get_type_hints(type(self))
        for name in self.names():
            self.require(conforms(getattr(self, name), kinds[name]), name, _in_words(kinds[name]))

    def require(self, holds: bool, name: str, rule: str) -> None:
        if not holds:
            raise InputError(f"The setting {name} must be {rule}, not {getattr(self, name)!r}.")

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in fields(cls)]


@dataclass(frozen=True)
class Settings(Checked):
    """The `default` preset. docs/settings.md explains each field."""

    alpha: float = 0.1
    m: float = 1.5
    t1: int = 1
    t2: int = 2
    zeta: float = 0.8
    gamma: float = 0.2

    batch_size: int = 256
    epoch_batches: int | Literal["auto", "all"] = "auto"
    pretrain_epochs: int = 8
    phase1_epochs: int = 6
    phase2_epochs: int = 8
    pretrain_lr: float = 3e-3
    phase1_lr: float = 2e-3
    phase2_lr: float = 1e-3
    phase2_encoder_lr: float = 1e-3
    lr_schedule: Literal["trapezoid", "constant"] = "trapezoid"

    latent_dim: int = 32
    neighbours: int = 15
    neighbour_weight: float = 1.0
    start: Literal["search", "kmeans"] = "search"
    phase1_steps: Literal["joint", "per_cluster"] = "joint"
    mnet_start: Literal["memberships", "random"] = "memberships"
    pair_reduction: Literal["sum", "count"] = "sum"
    phase2_moves_centres: bool = True
    balance: float = 0.5
    adapt_thresholds: bool = True
    guard: bool = True
    max_train_items: int | None = 30_000
    checkpoint_seconds: float = 30.0
    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        rates = ("pretrain_lr", "phase1_lr", "phase2_lr")
        for name in ("t1", "latent_dim", "epoch_batches", "max_train_items", *rates):
            value = getattr(self, name)
            self.require(not isinstance(value, Real) or float(value) > 0, name, "above 0")
        epochs = ("pretrain_epochs", "phase1_epochs", "phase2_epochs")
        for name in (
            "alpha",
            "t2",
            "phase2_encoder_lr",
            "neighbours",
            "checkpoint_seconds",
            "neighbour_weight",
            *epochs,
        ):
            self.require(getattr(self, name) >= 0, name, "at least 0")
        self.require(self.m > 1, "m", "above 1")
        self.require(self.batch_size >= 2, "batch_size", "at least 2, to form a pair")
        self.require(0 <= self.balance <= 1, "balance", "from 0 to 1")
        self.require(
            2 / 3 < self.zeta < 1, "zeta", "above 2/3 (so that a similar pair shares its cluster) and below 1"
        )
        self.require(
            0 < self.gamma < self.zeta**2,
            "gamma",
            f"above 0 and below zeta² = {self.zeta**2:.3g} "
            "(so that two items similar to a third are never dissimilar)",
        )
        self.require(self.neighbours > 0 or self.start == "kmeans", "start", "'kmeans' when neighbours is 0")


# With more clusters than these, soft memberships drown in the crowd, and then u needs more room.
MEDIUM_K, LARGE_K = 50, 120
MEDIUM_K_DEFAULTS: dict[str, Any] = {"m": 1.1}
LARGE_K_DEFAULTS: dict[str, Any] = {"m": 1.07, "latent_dim": 64, "phase2_epochs": 4}

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {
        "alpha": 0.1,
        "m": 1.5,
        "t1": 2,
        "t2": 5,
        "zeta": 0.8,
        "gamma": 0.2,
        "batch_size": 256,
        "epoch_batches": "all",
        "pretrain_epochs": 40,
        "phase1_epochs": 50,
        "phase2_epochs": 100,
        "pretrain_lr": 1e-3,
        "phase1_lr": 1e-3,
        "phase2_lr": 5e-4,
        "phase2_encoder_lr": 1e-5,
        "lr_schedule": "constant",
        "latent_dim": 10,
        "neighbours": 0,
        "start": "kmeans",
        "phase1_steps": "per_cluster",
        "mnet_start": "random",
        "pair_reduction": "sum",
        "phase2_moves_centres": True,
        "balance": 0.0,
        "adapt_thresholds": False,
        "guard": False,
        "max_train_items": None,
    },
}


def resolve(recipe_settings: Mapping[str, Any], preset: str, chosen: Mapping[str, Any]) -> Settings:
    """Defaults, then the recipe's settings, then the preset's, then the user's."""
    if preset not in PRESETS:
        raise unknown_name("preset", preset, PRESETS)
    return Settings(**{**recipe_settings, **PRESETS[preset], **chosen})


def take(chosen: Mapping[str, Any], *tables: list[str]) -> list[dict[str, Any]]:
    """Deal the user's settings out, each to the first table that has its name."""
    dealt: list[dict[str, Any]] = [{} for _ in tables]
    for key, value in chosen.items():
        owner = next((part for part, names in zip(dealt, tables, strict=True) if key in names), None)
        if owner is None:
            raise unknown_name("setting", key, {name for names in tables for name in names})
        owner[key] = value
    return dealt


def nested(chosen: Mapping[str, Any]) -> dict[str, Any]:
    """Keys such as `roles.age` gathered into tables. An encoder's keep their prefix."""
    gathered: dict[str, Any] = {}
    for key, value in chosen.items():
        table, dot, name = key.partition(".")
        entries = {name: value} if dot and table != "encoder" else value
        if isinstance(entries, dict) and table != "encoder":
            gathered[table] = {**gathered.get(table, {}), **entries}
        else:
            gathered[key] = value
    return gathered


def from_file_and_flags(config: Path | None, assignments: list[str]) -> dict[str, Any]:
    """The settings in a TOML file, overridden by KEY=VALUE words."""
    chosen: dict[str, Any] = {}
    if config is not None:
        try:
            document = tomllib.loads(config.read_text(encoding="utf-8-sig"))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{config} is not valid TOML: {error}") from None
        for key, value in document.items():
            chosen |= {f"{key}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {key: value}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"A setting is written KEY=VALUE, not {assignment!r}.")
        chosen[key] = _flag_value(text)
    return nested({key: None if value == "none" else value for key, value in chosen.items()})


def _flag_value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
