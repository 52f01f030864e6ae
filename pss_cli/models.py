"""Commands that train and score models."""

import json
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from pss_cli import options

app = typer.Typer()

Folders = Annotated[
    list[Path], typer.Argument(help="Documents, one file each. Each (sub)folder is one source.")
]


@app.command()
def train(
    folders: Folders,
    out: Annotated[Path, typer.Option(envvar="PSS_OUT", help="The folder for the model.")],
    recipe: Annotated[
        Literal["default", "paper", "svm"], typer.Option(envvar="PSS_RECIPE")
    ] = "default",
    from_scratch: Annotated[
        bool,
        typer.Option("--from-scratch", envvar="PSS_FROM_SCRATCH", help="Do not adapt a model."),
    ] = False,
    model: Annotated[
        Path | None,
        typer.Option(envvar="PSS_MODEL", help="The model to adapt. Default: the shipped one."),
    ] = None,
    svm_steps: Annotated[
        int, typer.Option(envvar="PSS_SVM_STEPS", min=1, max=4, help="The SVM's feature steps.")
    ] = 4,
    seed: Annotated[int, typer.Option(envvar="PSS_SEED", min=0, max=2**31)] = 0,
    cache: Annotated[
        Path | None, typer.Option(envvar="PSS_CACHE", help="Keep what is read of each page here.")
    ] = None,
    device: options.Device = "auto",
) -> None:
    """Learn from documents that are already separated."""
    from training import recipes

    job = recipes.Job(folders, out, seed, cache, device)
    if recipe == "svm":
        recipes.svm(job, svm_steps)
    elif recipe == "paper":
        recipes.paper(job)
    elif from_scratch:
        recipes.from_scratch(job)
    else:
        print(recipes.adapt(job, model))
    print(f"The model is in {out}")


@app.command()
def evaluate(
    folders: Folders,
    model: options.Model = None,
    as_json: Annotated[
        bool, typer.Option("--json", envvar="PSS_JSON", help="Print one JSON object.")
    ] = False,
    report: Annotated[
        Path | None,
        typer.Option(envvar="PSS_REPORT", help="Write an HTML page with plots and each mistake."),
    ] = None,
    device: options.Device = "auto",
    processes: options.Processes = None,
) -> None:
    """Score a model on documents that are already separated."""
    from pss_cli.printing import print_table
    from pss_inference.encoder import Encoder
    from training import scores
    from training.decisions import decide_folders

    with closing(Encoder(model, device, processes)) as encoder:
        streams = decide_folders(encoder, folders)
    if as_json:
        print(json.dumps(scores.summary(streams)))
    else:
        print_table(scores.table(streams))
    if report:
        from training.report import write_report

        write_report(report, streams, encoder.manifest.id)
