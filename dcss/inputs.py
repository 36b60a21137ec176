"""Forms of input that readers share. It imports no torch, so that reading a table need not wait for it."""

from typing import Any, NamedTuple


class WithSideTable(NamedTuple):
    """An input together with a second table about its items."""

    data: Any
    table: Any
