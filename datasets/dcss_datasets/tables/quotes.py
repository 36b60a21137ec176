"""Quoted cells, and quotation marks that only look as if they opened one."""

import re
from collections.abc import Iterator

MOST_QUOTED = 2**24  # characters in a cell; a quote that stays open for longer opened none


class Quoting:
    """A quote opens a cell only if another closes it, right before a separator or the end of a line."""

    def __init__(self, separator: str) -> None:
        self.separator, mark = separator, re.escape(separator)
        start, end = rf"(?:(?<![^{mark}\n])|(?<={mark} ))", rf'"(?= *[{mark}\n])'
        self.within_lines = re.compile(rf'(?:[^"]++|{start}"(?:[^"\n]++|"")*+{end}|(?!{start})")*+')
        self.quoted = re.compile(rf'"(?:[^"]++|"")*+({end})?')
        self.bare = re.compile(rf"[^{mark}\n]*")

    def _spans_rows(self, text: str, start: int, end: int) -> bool:
        """Programs that write tabs often quote nothing, and then two stray quotes can enclose whole rows."""
        if self.separator != "\t":
            return False
        lines = text[text.rfind("\n", 0, start) + 1 : text.index("\n", end)].split("\n")
        tabs = {line.count("\t") for line in lines if line}
        return len(tabs) == 1 and tabs != {0} and not any(line.startswith("\t") for line in lines[1:])

    def mended(self, text: str, is_last: bool) -> str | None:
        """The text with its stray quotes escaped, or None if it ends within a quoted cell."""
        parts, copied, position = [], 0, text.find('"')
        while position >= 0 and (position := _end(self.within_lines, text, position)) < len(text):
            cell = self.quoted.match(text, position)
            assert cell is not None
            if cell.end() == len(text) and not is_last and len(text) - position < MOST_QUOTED:
                return None
            if cell[1] and not self._spans_rows(text, position, cell.end()):
                position = cell.end()
                continue
            end = _end(self.bare, text, position)
            parts += [text[copied:position], '"', text[position:end].replace('"', '""'), '"']
            copied = position = end
        return "".join([*parts, text[copied:]])

    def whole_rows(self, chunks: Iterator[str]) -> Iterator[str]:
        """The chunks, mended, and joined where a quoted cell runs from one into the next."""
        pending = ""
        for chunk in chunks:
            pending += chunk
            if (text := self.mended(pending, is_last=False)) is not None:
                pending = ""
                yield text
        if pending:
            yield self.mended(pending, is_last=True) or ""


def _end(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position
