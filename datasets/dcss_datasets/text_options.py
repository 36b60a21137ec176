"""Settings for reading documents. They stand apart so that other recipes' runs need not import the reader."""

from dataclasses import dataclass

from dcss_datasets.vectors import TableOptions


@dataclass(frozen=True)
class TextOptions(TableOptions):
    columns: list[str] | None = None
