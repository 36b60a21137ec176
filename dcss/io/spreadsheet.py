"""Tables for spreadsheets, in which text stays text."""

import io
import math
import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from dcss.errors import InputError

MOST_ROWS, MOST_CHARACTERS = 1_048_575, 32_767  # Excel's limits


def check_size(rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"A spreadsheet holds {MOST_ROWS:,} rows, but there are {rows:,}.")


def xml_text(text: str) -> str:
    """Without the characters that XML cannot hold."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", " ", text)


def _is_native(value: Any) -> bool:
    """Whether a cell holds it as it is."""
    if isinstance(value, date):
        return getattr(value, "tzinfo", None) is None and value.year >= 1900
    return isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15)


def xlsx_bytes(sheets: Mapping[str, Mapping[str, Sequence[Any]]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import WriteOnlyCell

    def cell(value: Any) -> Any:
        if value is None or (isinstance(value, float) and not math.isfinite(value)):
            return None
        if _is_native(value):
            return value
        text = xml_text(str(value))
        written = WriteOnlyCell(
            sheet, text if len(text) <= MOST_CHARACTERS else text[: MOST_CHARACTERS - 1] + "…"
        )
        written.data_type = "s"  # or "=SUM(…)" would become a formula
        return written

    book, content = Workbook(write_only=True), io.BytesIO()
    for title, columns in sheets.items():
        sheet = book.create_sheet(title)
        sheet.freeze_panes = "A2"
        for row in [columns, *zip(*columns.values(), strict=True)]:
            sheet.append(list(map(cell, row)))
    book.save(content)
    return content.getvalue()
