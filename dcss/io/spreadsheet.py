"""Tables for spreadsheets, in which text stays text."""

import io
import math
from collections.abc import Mapping, Sequence
from typing import Any

from dcss.errors import InputError

MOST_ROWS, MOST_CHARACTERS = 1_048_575, 32_767  # Excel's limits


def check_size(rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"A spreadsheet holds {MOST_ROWS:,} rows, but there are {rows:,}.")


def xlsx_bytes(columns: Mapping[str, Sequence[Any]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("clusters")
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if value is None or isinstance(value, float):
            return value if value is not None and math.isfinite(value) else None
        if isinstance(value, int) and abs(value) < 10**15:
            return value
        text = ILLEGAL_CHARACTERS_RE.sub(" ", str(value))
        written = WriteOnlyCell(
            sheet, text if len(text) <= MOST_CHARACTERS else text[: MOST_CHARACTERS - 1] + "…"
        )
        written.data_type = "s"  # or "=SUM(…)" would become a formula
        return written

    for row in [columns, *zip(*columns.values(), strict=True)]:
        sheet.append(list(map(cell, row)))
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
