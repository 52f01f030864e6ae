"""Progress on standard error, where it stays clear of results."""

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

console = Console(stderr=True)


def progress_bar() -> Progress:
    return Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        disable=not console.is_terminal,
        redirect_stdout=False,
        refresh_per_second=4,
    )
