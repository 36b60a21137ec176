"""A user's answers: items with their clusters, or pairs that are the same or different."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from dcss.errors import InputError, listing
from dcss.io.frames import OURS
from dcss_datasets.tables import cells, headings
from dcss_datasets.tables.options import TableOptions
from dcss_datasets.tables.table import Table

VERDICTS = {
    True: ("same", "yes", "y", "true", "t", "1", "ja", "oui", "si", "sí", "wahr", "vrai"),
    False: ("different", "no", "n", "false", "f", "0", "nein", "non", "falsch", "faux"),
}
UNSURE = ("", "?", "-", "skip", "unsure", "n/a", "na", "nan")
CLUSTERS = ("cluster", "label", "class", "topic", "segment", "category", "community", "group")


def _text(column: pd.Series) -> pd.Series:
    """A spreadsheet may have added a point and a zero to a whole number."""
    text = cells.as_text(column).str.split().str.join(" ")
    return text.str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)


def _column(table: pd.DataFrame, *names: str) -> object | None:
    """Ours has a prefix where the user's own table had the name already."""
    spellings = (spelling for name in names for spelling in (OURS * 2 + name, OURS + name, name))
    return next((found for name in spellings if (found := headings.find_column(table.columns, name))), None)


def _ids(column: pd.Series, ids: Sequence[str]) -> pd.Series:
    """Stray spaces, and the leading zeros that a spreadsheet drops, do not make another item."""
    typed, known = cells.as_text(column), pd.Series(list(ids), dtype="str")

    def loose(names: pd.Series) -> pd.Series:
        return _text(names).str.normalize("NFC").str.replace(r"^0+(?=\d+$)", "", regex=True)

    if (is_known := cells.are_among(typed, known)).all():
        return typed
    spelling = known.set_axis(loose(known))
    spelling = spelling[~spelling.index.duplicated(keep=False)]
    return typed.where(is_known, loose(typed).map(spelling).fillna(typed.str.strip()))


def _verdicts(column: pd.Series, path: Path) -> pd.Series:
    text = _text(column).str.casefold()
    for row in (~text.isin([*VERDICTS[True], *VERDICTS[False], *UNSURE])).to_numpy().nonzero()[0][:1]:
        raise InputError(f"{path}, row {row + 1}: same must be yes, no or empty, not {text.iloc[row]!r}.")
    return text


def read_answers(path: Path, ids: Sequence[str], encoding: str = "utf-8") -> pd.DataFrame:
    """The columns id, cluster, name, other and same, with "" for an empty cell."""
    # A decimal comma keeps all the cells as they were typed.
    table = Table(path, TableOptions(encoding=encoding, decimal=",")).frame
    other, same = _column(table, "other", "other_id", "id2"), _column(table, "same")
    cluster, name = _column(table, *CLUSTERS), _column(table, "cluster_name", "name")
    is_export = _column(table, "confidence") is not None and _column(table, "runner_up") is not None
    if is_export:
        other = same = None
    if (other is None or same is None) and cluster is None and name is None:
        raise InputError(
            f"{path} needs the columns id,cluster or id,other,same. It has {listing(table.columns)}."
        )
    options = [column for column in table.columns[:50] if column not in (other, same, cluster, name)]
    if not options:
        raise InputError(f"{path} has no column of ids.")
    key = _column(table, "id") or max(
        options, key=lambda column: cells.are_among(_ids(table[column].head(200), ids), list(ids)).sum()
    )

    found = pd.DataFrame({"id": _ids(table[key], ids), "other": "", "same": False, "cluster": "", "name": ""})
    if other is not None and same is not None:
        verdicts = _verdicts(table[same], path)
        found["other"] = _ids(table[other], ids).where(~verdicts.isin(UNSURE), "")
        found["same"] = verdicts.isin(VERDICTS[True])
    for ours, column in (("cluster", cluster), ("name", name if is_export or cluster is None else None)):
        if column is not None:
            found[ours] = _text(table[column])
    labelled = found[(found["cluster"] != "") | (found["name"] != "")]
    labelled = labelled.assign(label=(labelled["cluster"] + labelled["name"]).str.casefold()).drop_duplicates(
        ["id", "label"]
    )
    for id_ in labelled["id"][labelled["id"].duplicated()][:1]:
        given = labelled[labelled["id"] == id_]
        raise InputError(
            f"{path} contradicts itself: it puts {id_!r} in {listing(given['cluster'] + given['name'])}."
        )
    found.attrs["is_export"] = is_export
    return found
