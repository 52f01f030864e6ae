"""The `pss` command. Each subcommand imports what it needs when it runs, so help is quick."""

import gc
import os
import sys

import typer

from pss_cli import files, mailroom, models, retrieval, service
from pss_cli.printing import set_up_logging
from pss_inference.errors import PssError

app = typer.Typer(
    help="Cut a run of scanned pages into documents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (files, service, mailroom, retrieval, models):
    app.add_typer(commands.app)


def main() -> None:
    # Work is spread over processes; threads within each would only fight for the same cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.stdout.reconfigure(errors="surrogateescape")  # type: ignore[union-attr]
    gc.set_threshold(50_000)  # Loading the libraries otherwise spends much time collecting.
    set_up_logging()
    try:
        app()
    except (PssError, OSError) as error:
        print(f"pss: {error}", file=sys.stderr)
        sys.exit(1)
