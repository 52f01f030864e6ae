"""Commands that train and score models."""

import json
from pathlib import Path
from typing import Annotated

import typer

from pss_cli import options
from pss_cli.options import grouped, option
from pss_inference.models.registry import RecipeName
from pss_inference.reading.settings import LANGUAGES

app = typer.Typer()

Folders = Annotated[
    list[Path], typer.Argument(help="Documents, one file each. Each (sub)folder is one source.")
]


@app.command()
def train(
    folders: Folders,
    out: Annotated[Path, option("out", "The folder for the model.")],
    recipe: Annotated[RecipeName, option("recipe")] = "default",
    from_scratch: Annotated[bool, option("from-scratch", "Do not adapt a model.")] = False,
    model: Annotated[
        Path | None, option("model", "The model to adapt. Default: the shipped one.")
    ] = None,
    svm_steps: Annotated[int, option("svm-steps", "The SVM's feature steps.", min=1, max=4)] = 4,
    seed: Annotated[int, option("seed", min=0, max=2**31)] = 0,
    cache: Annotated[Path | None, option("cache", "Keep what is read of each page here.")] = None,
    languages: options.Languages = LANGUAGES,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Learn from documents that are already separated."""
    from training.recipes.job import Job, run_job

    job = Job(folders, out, seed, cache, device, languages, from_scratch, model, svm_steps)
    trained = run_job(recipe, job)
    if as_json:
        print(json.dumps(trained.figures))
        return
    if trained.report:
        print(trained.report)
    print(f"The model is in {out}")


@app.command()
@grouped
def evaluate(
    folders: Folders,
    model_options: options.ModelOptions,
    as_json: options.Json = False,
    report: Annotated[
        Path | None, option("report", "Write an HTML page with plots and each mistake.")
    ] = None,
) -> None:
    """Score a model on documents that are already separated."""
    from pss_cli.printing import print_table
    from training.evaluation import scores
    from training.evaluation.decisions import decide_folders

    # In filed documents, but not on a scanner, a text layer comes and goes with the document.
    with model_options.encoder(text_layer=False) as encoder:
        streams = decide_folders(encoder, folders)
    if as_json:
        print(json.dumps(scores.summary(streams)))
    else:
        print_table(scores.table(streams))
    if report:
        from training.evaluation.report import write_report

        write_report(report, streams, encoder.manifest.id)
