"""What each column of a table is, and whether it is clustered."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from dcss.errors import listing
from dcss_datasets.tables import headings
from dcss_datasets.tables.options import Role

NUMERIC: tuple[Role, ...] = ("number", "yes/no", "vector")
BY_THE_USER = "as you set it"  # the remark on a weight
NAMELESS = "(no name)"
EMBEDDING = "an embedding"  # the remark on its parts


@dataclass(frozen=True)
class Column:
    role: Role = "number"
    weight: float = 1.0  # 0 if it only describes the clusters
    remark: str = ""  # why it has this role or weight
    levels: Sequence[str] = ()  # categories, the commonest first; or ordered answers, the lowest first
    spelling: str = ""  # the decimal mark, or whether the day or the month comes first
    unit: str = ""
    width: int = 1  # of a vector

    def facts(self) -> dict[str, Any]:
        """What differs from a plain number."""
        return {} if self == NUMBER else {k: v for k, v in asdict(self).items() if v != getattr(NUMBER, k)}


NUMBER = Column()
Schema = dict[Any, Column]  # by the table's own labels of its columns


def having(schema: Schema, *roles: Role) -> list[Any]:
    return [name for name, column in schema.items() if column.role in roles]


def clustered(schema: Schema) -> Schema:
    return {name: column for name, column in schema.items() if column.weight}


def listed(schema: Schema) -> list[dict[str, Any]]:
    """As a Dataset has it."""
    return [
        {
            "column": NAMELESS if headings.is_unnamed(name) else str(name),
            "role": column.role,
            "weight": column.weight,
            **column.facts(),
        }
        for name, column in schema.items()
    ]


def left_out(schema: Schema, names: Sequence[object]) -> list[str]:
    """Notes on these columns, for a recipe that does not use them."""
    by_reason = defaultdict(list)
    for name in names:
        by_reason[schema[name].remark or schema[name].role].append(name)
    return [f"Left out {listing(left)} ({reason})." for reason, left in by_reason.items()]
