"""Commands that work on files, with no broker."""

import logging
import sys
from dataclasses import asdict
from pathlib import Path
from shlex import quote
from typing import Annotated

import typer

from pss_cli import options
from pss_cli.options import grouped, option
from pss_cli.printing import Problems

log = logging.getLogger(__name__)
app = typer.Typer()


@app.command()
@grouped
def split(
    inputs: Annotated[
        list[Path], typer.Argument(help="Each file, or folder of single pages, is one stream.")
    ],
    out: Annotated[Path, option("out", "The folder for the PDFs.")],
    segmentation: options.SegmentationOptions,
    output: options.OutputOptions,
    events: Annotated[bool, option("events", "Print events as JSON Lines.")] = False,
) -> None:
    """Cut scans into one PDF per document."""
    with Problems() as problems, segmentation.encoder() as encoder:
        from pss_inference.pdf.builder import PdfOptions
        from pss_inference.progress import progress_bar
        from pss_inference.segmentation.events import Event
        from pss_inference.splitting.output import Problem, Written, split_to_folder
        from pss_inference.splitting.stacks import open_stacks

        stacks = open_stacks(inputs, encoder)
        doubtful = 0
        with progress_bar() as bar:
            task = bar.add_task("Splitting", total=sum(len(stack.pages) for stack in stacks))
            form = PdfOptions(**asdict(output))
            for result in split_to_folder(encoder, stacks, out, form, lambda: bar.advance(task)):
                if isinstance(result, Problem):
                    problems.report(result.message)
                elif isinstance(result, Event) and events:
                    print(result.to_json(), flush=True)
                elif isinstance(result, Written) and not events:
                    print(result.line(out), flush=True)
                    doubtful += result.document.needs_review
        if doubtful and sys.stderr.isatty():
            log.info("%d of the documents need review: pss review %s", doubtful, quote(str(out)))


@app.command()
def sample(
    out: Annotated[Path, typer.Argument(help="A .tif for one stack, or a folder for a file each.")],
    documents: Annotated[int, option("documents", min=1)] = 10,
    seed: Annotated[int, option("seed")] = 0,
) -> None:
    """Make synthetic scanned mail to try pss on."""
    from training import synthetic

    mail = synthetic.generate(documents, seed)
    if out.suffix.lower() in (".tif", ".tiff"):
        print(f"{out}\tdocuments start on pages", *synthetic.write_stack(mail, out))
    else:
        print(*synthetic.write_documents(mail, out), sep="\n")
