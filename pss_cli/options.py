"""Options that several commands share. Every option is also a PSS_* environment variable."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Model = Annotated[
    Path | None,
    typer.Option(envvar="PSS_MODEL", help="A folder from `pss train`. Default: the shipped model."),
]
Device = Annotated[
    Literal["auto", "cpu", "cuda"],
    typer.Option(envvar="PSS_DEVICE", help="Where the networks run; auto takes CUDA if present."),
]
Processes = Annotated[
    int | None,
    typer.Option(envvar="PSS_PROCESSES", min=1, help="Reading processes. Default: one per core."),
]
