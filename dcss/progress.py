"""Progress bars on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from dcss.training.loop import Metrics, Progress, no_progress
from dcss.training.trainer import TITLES


@contextmanager
def progress_bars(shown: bool) -> Iterator[Progress]:
    if not shown:
        yield no_progress
        return
    columns = ("{task.description:12}", bars.BarColumn(), bars.MofNCompleteColumn(), "{task.fields[loss]}")
    tasks: dict[str, bars.TaskID] = {}
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as display:
        waiting = display.add_task("Preparing", total=None, loss="")

        def report(stage: str, done: int, total: int, metrics: Metrics) -> None:
            display.update(waiting, visible=False)
            if stage not in tasks:
                tasks[stage] = display.add_task(TITLES.get(stage, stage.capitalize()), total=total, loss="")
            display.update(
                tasks[stage], completed=done, loss=f"loss {metrics['loss']:.4g}" if metrics else ""
            )

        yield report
