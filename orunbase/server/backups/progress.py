"""Progress bars on standard error, if that is a terminal."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from rich import progress
from rich.console import Console

from orunbase.server.backups.archive import Advance


@contextmanager
def bar(title: str, total: int, *, in_bytes: bool = False) -> Iterator[Advance]:
    console = Console(stderr=True)
    with progress.Progress(
        progress.TextColumn("{task.description:<18}"),
        progress.BarColumn(),
        progress.DownloadColumn() if in_bytes else progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
        disable=not (total and console.is_terminal),
        redirect_stdout=False,
    ) as bars:
        yield partial(bars.advance, bars.add_task(title, total=total))
