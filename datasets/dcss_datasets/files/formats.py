"""Formats that are not delimited text, by how they begin, so that none is taken for a CSV file."""

import gzip
import re
import zlib
from pathlib import Path

MATRIX_MARKET = "Matrix Market"
_GRAPH, _EXPORT = "Use --recipe graph.", "Export it as CSV or Parquet."
# Each has its opening, and what to do about a file that our readers cannot take under its present name.
FORMATS = {
    MATRIX_MARKET: (rb"%%MatrixMarket", "Use --recipe vectors."),
    "GraphML": (rb"(?s)<(\?xml.*<)?graphml", _GRAPH),
    "GEXF": (rb"(?s)<(\?xml.*<)?gexf", _GRAPH),
    "Pajek": (rb"(%.*\s+)*\*(vertices\s+\d|network\s)", _GRAPH),
    "GML": (rb"(creator .*\s+)?(version .*\s+)?graph\s*\[", _GRAPH),
    "HTML": (rb"<(!doctype html|html|table)\b", _EXPORT),
    "XML": (rb"<\?xml|<\w+[^<>\n]*>\s*<\w", _EXPORT),
    "JSON": (rb'(\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*\[', "Save one record a line, with the suffix .jsonl."),
    "ARFF": (rb"(%.*\s+)*@relation\s", _EXPORT),
    "a workbook or zip archive": (rb"PK\x03\x04", "Give it its own suffix, such as .xlsx, or unpack it."),
    "an old Office document": (rb"\xd0\xcf\x11\xe0", "If it is a workbook, give it the suffix .xls."),
    "Parquet": (rb"PAR1\x15", "Give it the suffix .parquet."),
    "gzip": (rb"\x1f\x8b", "Add .gz to its name."),
    "HDF5": (rb"\x89HDF", "Of that family, dcss reads .h5ad and 10x's .h5."),
    "SQLite": (rb"SQLite format 3", _EXPORT),
    "PDF": (rb"%PDF-", _EXPORT),
}


def format_of(path: Path) -> str | None:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            opening = file.read(2048).removeprefix(b"\xef\xbb\xbf").lstrip()
    except (OSError, EOFError, zlib.error):
        return None  # reading it will name the cause
    return next((name for name, (start, _) in FORMATS.items() if re.match(start, opening, re.I)), None)


def refusal(name: str) -> str:
    return f"this is {name}, not a table of delimited text. {FORMATS[name][1]}"
