"""The settings of every recipe that reads tables."""

from dataclasses import dataclass, field
from typing import Literal

from dcss.settings import Checked

Role = Literal["id", "number", "yes/no", "ordered", "category", "date", "text", "vector", "unused"]
DateOrder = Literal["auto", "day_first", "month_first"]


@dataclass(frozen=True)
class TableOptions(Checked):
    id_column: str | None = None
    columns: list[str] | None = None
    roles: dict[str, Role | list[str]] = field(default_factory=dict)  # a list gives answers in their order
    missing: list[str | float] = field(default_factory=list)
    encoding: str = "utf-8"
    header: bool | None = None
    sheet: str | None = None
    decimal: Literal["auto", ".", ","] = "auto"
    dates: DateOrder = "auto"


@dataclass(frozen=True)
class VectorOptions(TableOptions):
    weights: dict[str, float] = field(default_factory=dict)
    array: str | None = None
    counts: bool | None = None
    items: Literal["auto", "rows", "columns"] = "auto"
    keep_wild: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(all(weight >= 0 for weight in self.weights.values()), "weights", "at least 0")
