"""Commands that work on files, with no broker."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from pss_cli import options
from pss_cli.printing import Problems

app = typer.Typer()


@app.command()
def split(
    inputs: Annotated[
        list[Path], typer.Argument(help="Each file, or folder of single pages, is one stream.")
    ],
    out: Annotated[Path, typer.Option(envvar="PSS_OUT", help="The folder for the PDFs.")],
    events: Annotated[
        bool, typer.Option("--events", envvar="PSS_EVENTS", help="Print events as JSON Lines.")
    ] = False,
    model: options.Model = None,
    device: options.Device = "auto",
    processes: options.Processes = None,
) -> None:
    """Cut scans into one PDF per document."""
    from pss_inference.encoder import Encoder
    from pss_inference.events import Event
    from pss_inference.progress import progress_bar
    from pss_inference.split import Problem, Written, open_stacks, split_to_folder

    with Problems() as problems, closing(Encoder(model, device, processes)) as encoder:
        stacks = open_stacks(inputs, encoder.count)
        with progress_bar() as bar:
            task = bar.add_task("Splitting", total=sum(len(stack.pages) for stack in stacks))
            for result in split_to_folder(encoder, stacks, out, lambda: bar.advance(task)):
                if isinstance(result, Problem):
                    problems.report(result.message)
                elif isinstance(result, Event) and events:
                    print(result.to_json(), flush=True)
                elif isinstance(result, Written) and not events:
                    print(result, flush=True)


@app.command()
def sample(
    out: Annotated[Path, typer.Argument(help="A .tif for one stack, or a folder for a file each.")],
    documents: Annotated[int, typer.Option(envvar="PSS_DOCUMENTS", min=1)] = 10,
    seed: Annotated[int, typer.Option(envvar="PSS_SEED")] = 0,
) -> None:
    """Make synthetic scanned mail to try pss on."""
    from training import synthetic

    mail = synthetic.generate(documents, seed)
    if out.suffix.lower() in (".tif", ".tiff"):
        print(f"{out}\tdocuments start on pages", *synthetic.write_stack(mail, out))
    else:
        print(*synthetic.write_documents(mail, out), sep="\n")
