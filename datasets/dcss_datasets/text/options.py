"""The settings for reading documents."""

from dataclasses import dataclass, field

from dcss_datasets.tables.options import TableOptions


@dataclass(frozen=True)
class TextOptions(TableOptions):
    clean: bool = True
    stop_words: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.clean or not self.stop_words, "stop_words", "left out with clean=false")
