"""Commands that work on files, with no broker."""

import logging
import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from functools import partial
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Annotated

import typer

from pss_cli import options
from pss_cli.options import grouped, option
from pss_cli.printing import Problems
from pss_inference.errors import PssError
from pss_inference.pdf import DEFAULT_NAME

if TYPE_CHECKING:
    from pss_inference.retrieval.archive import Archive

log = logging.getLogger(__name__)
app = typer.Typer()


def _archive(
    filed: Path | None, ocr: options.OcrOptions
) -> AbstractContextManager["Archive | None"]:
    if not filed:
        return nullcontext()
    from pss_inference.encoding.encoder import Encoding
    from pss_inference.retrieval.archive import Archive

    return Archive(filed, Encoding(**asdict(ocr)))


@app.command()
@grouped
def split(
    inputs: Annotated[
        list[Path], typer.Argument(help="Each file, or folder of single pages, is one stream.")
    ],
    out: Annotated[Path, option("out", "The folder for the PDFs.")],
    segmentation: options.SegmentationOptions,
    output: options.OutputOptions,
    name: options.Name = DEFAULT_NAME,
    filed: options.Filed = None,
    collate: Annotated[
        bool, option("collate", "Interleave each pair of inputs: fronts, and reversed backs.")
    ] = False,
    events: Annotated[bool, option("events", "Print events as JSON Lines.")] = False,
) -> None:
    """Cut scans into one PDF per document."""
    with (
        Problems() as problems,
        segmentation.encoder() as encoder,
        _archive(filed, segmentation) as archive,
    ):
        from pss_inference.pdf.builder import PdfOptions
        from pss_inference.pdf.naming import NameTemplate
        from pss_inference.progress import progress_bar
        from pss_inference.segmentation.events import Event
        from pss_inference.splitting.output import Problem, Written, split_to_folder
        from pss_inference.splitting.stacks import open_stacks

        if NameTemplate(name).uses("type") and not archive:
            raise PssError("a name with {type} needs --filed, the archive to take types from")
        stacks = open_stacks(inputs, encoder, collate)
        if archive:
            archive.refresh()
        doubtful = 0
        with progress_bar() as bar:
            task = bar.add_task("Splitting", total=sum(len(stack.pages) for stack in stacks))
            form = PdfOptions(**asdict(output))
            advance, type_of = partial(bar.advance, task), archive.type_of if archive else None
            for result in split_to_folder(encoder, stacks, out, form, advance, name, type_of):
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
