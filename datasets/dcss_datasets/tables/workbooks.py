"""Spreadsheets. Their numbers are numbers already, however the text beside them is spelled."""

from pathlib import Path
from typing import Any

import pandas as pd

from dcss.errors import InputError, listing, unknown_name
from dcss_datasets.files import compressed
from dcss_datasets.tables import blocks, headings
from dcss_datasets.tables.header import find_header

PEEK = 5000


def _is_number(cell: Any) -> bool:
    return isinstance(cell, int | float) and not isinstance(cell, bool)


def _text(cell: Any) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _sheet(path: Path, wanted: str | None) -> tuple[list[list[Any]], list[str]]:
    """The rows of the named sheet, or of the first visible one that has a table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    compressed.check_archive(path)
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
            if wanted is not None:
                found = headings.find_column(book.sheet_names, wanted)
                if found is None:
                    raise unknown_name("sheet", wanted, book.sheet_names)
                names = [str(found)]
            opened = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            filled = (sheet for sheet in opened if sheet.height > 1)
            if (sheet := next(filled, None)) is None:
                return [], []
            others = [name for name in names if name != sheet.name]
            note = f"Read the sheet {sheet.name!r}; the setting sheet names another ({listing(others)})."
            return sheet.to_python(), [note] if others else []
    except CalamineError as error:
        raise InputError(f"this is damaged, or is not a workbook: {error}") from None


def read_workbook(path: Path, sheet: str | None, has_header: bool | None) -> pd.DataFrame:
    rows, notes = _sheet(path, sheet)
    text = [list(map(_text, row)) for row in rows]
    header = find_header(text[:PEEK], has_header)
    header.notes += notes
    grid = blocks.Grid(text, lambda first: iter([blocks.block_of(text[first:])]))
    table = blocks.frame_of(grid, header, None)
    kept = [rows[header.first + number] for number in table.index]
    for place, column in enumerate(zip(*kept, strict=True)):
        if any(map(_is_number, column)):
            mixed = [cell if _is_number(cell) else _text(cell) or None for cell in column]
            table[place] = pd.Series(mixed, table.index)
    return blocks.named(table, header)
