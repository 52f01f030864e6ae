"""Messages and tables."""

import logging
import os
import re
import sys
from collections.abc import Sequence
from typing import Self

import typer
from rich.console import Console
from rich.table import Table


class _CurrentStderr(logging.Handler):
    """A progress bar swaps standard error while it shows, to keep lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


def set_up_logging() -> None:
    logging.basicConfig(format="pss: %(message)s", level=logging.ERROR, handlers=[_CurrentStderr()])
    for package in ("pss_inference", "streams", "training", "pss_cli"):
        logging.getLogger(package).setLevel(logging.INFO)
    # It logs each failed try; the one that matters is raised.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)


class Problems:
    """A block that reports bad input as it is met, goes on, and then exits with status 1."""

    def __enter__(self) -> Self:
        self._any = False
        return self

    def report(self, message: str) -> None:
        self._any = True
        logging.error("%s", message)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._any and kind is None:
            raise typer.Exit(1)


def print_fields(*fields: str) -> None:
    """One line, with tabs between its fields, whatever bytes a file's name holds."""
    texts = (os.fsencode(field).decode(errors="backslashreplace") for field in fields)
    print(*(re.sub(r"[\x00-\x1f]", " ", text) for text in texts), sep="\t")


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """On standard output, with the first row as headings. No cell is ever cut short."""
    table = Table(box=None, pad_edge=False)
    for number, heading in enumerate(rows[0]):
        table.add_column(heading, justify="right" if number else "left")
    for row in rows[1:]:
        table.add_row(*row)
    Console(width=1000, markup=False, emoji=False).print(table)
