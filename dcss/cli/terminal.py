"""Text for the terminal."""

import re
from collections.abc import Sequence


def plain(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def table(rows: Sequence[Sequence[str]], left: Sequence[int]) -> str:
    """Aligned columns: those numbered in `left` to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligned = (
        [f"{cell:{'<' if number in left else '>'}{widths[number]}}" for number, cell in enumerate(row)]
        for row in rows
    )
    return "\n".join(plain("  ".join(row)).rstrip() for row in aligned)
