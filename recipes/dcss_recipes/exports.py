"""The user's own table, written back with the results beside it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from dcss.io.files import Content
from dcss.io.spreadsheet import xlsx_bytes

if TYPE_CHECKING:
    import pandas as pd


def with_results(
    kind: str,
    stem: str,
    own: "pd.DataFrame",
    results: Mapping[str, Sequence[Any]],
    results_first: bool = False,
) -> dict[str, Content]:
    """As .xlsx or .parquet. Where a column of the user's has the name of one of ours, both are kept."""
    import pandas as pd

    table = own.rename(columns=str)
    for place, (name, values) in enumerate(results.items()):
        if name == "id" and name in table and table[name].astype("str").tolist() == values:
            del table[name]
        while name in table:
            name = f"dcss_{name}"
        table.insert(place if results_first else table.shape[1], name, list(values))
    if kind == "xlsx":
        cells = {
            name: column.astype(object).where(column.notna(), None).tolist() for name, column in table.items()
        }
        return {f"{stem}.xlsx": xlsx_bytes(cells)}
    mixed = [name for name in table if pd.api.types.infer_dtype(table[name]) in ("mixed", "mixed-integer")]
    return {f"{stem}.parquet": table.astype(dict.fromkeys(mixed, "str")).to_parquet()}
