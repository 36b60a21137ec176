"""The ids of items that have none of their own."""

from collections.abc import Iterator, Sequence
from typing import Any


class RowNumbers(Sequence[str]):
    """From "0" up, as a list would have them, but without taking its memory."""

    def __init__(self, count: int) -> None:
        self.rows = range(count)

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[str]:
        return map(str, self.rows)

    def __getitem__(self, place: Any) -> Any:
        return list(map(str, self.rows[place])) if isinstance(place, slice) else str(self.rows[place])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)
