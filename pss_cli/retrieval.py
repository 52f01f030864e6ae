"""Commands that find similar documents."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pss_cli import options
from pss_cli.options import grouped, option
from pss_cli.printing import Problems
from pss_cli.service import run_service
from pss_inference.errors import PssError, UnreadableError

if TYPE_CHECKING:
    from pss_inference.retrieval.library import Library
    from pss_inference.retrieval.search import Answer

app = typer.Typer()

Index = Annotated[Path, option("index", "The index's folder.")]
_SHOWN_PAGES = 6


def _library(index: Path, create: bool, ocr: options.OcrOptions) -> "Library":
    from pss_inference.encoding.encoder import Encoding
    from pss_inference.retrieval.library import Library

    return Library(index, create, Encoding(**asdict(ocr)))


@app.command()
@grouped
def index(
    context: typer.Context,
    index: Index,
    kafka: options.KafkaOptions,
    ocr: options.OcrOptions,
    metrics: options.MetricsOptions,
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Documents, one file each, in folders by type.")
    ] = None,
    remove: Annotated[bool, option("remove", "Remove these files, folders or ids.")] = False,
) -> None:
    """Add folders to an index, and with --broker go on to add every completed document."""
    # PSS_BROKER is set for other commands' sake, and must not keep this one from ending.
    asked = getattr(context.get_parameter_source("broker"), "name", "") == "COMMANDLINE"
    follows = bool(kafka.broker) and not remove and (asked or not paths)
    if not (paths or follows):
        raise PssError("give files or folders, or --broker")
    if follows:
        os.nice(19)  # On one machine, splitting goes first.
    with Problems() as problems, _library(index, not remove, ocr) as library:
        if remove:
            for path in paths or ():
                try:
                    print(*library.remove(path), sep="\n")
                except PssError as error:
                    problems.report(str(error))
            return
        for added in library.add(*paths or (), report=problems.report):
            print(added, flush=True)
        if follows:
            from streams.indexing import follow

            run_service(follow(kafka.connection, library, metrics.address))


def _print(query: str, answer: "Answer", as_json: bool) -> None:
    suggestion = {"suggested_type": answer.suggested_type, "confidence": answer.confidence}
    if not as_json:
        kind = f"\ttype {answer.suggested_type} ({answer.confidence:.0%})"
        print(query + kind if answer.suggested_type else query)
    for match in answer.matches:
        if as_json:
            print(json.dumps({"query": query, **asdict(match), **suggestion}))
            continue
        best = sorted(match.pages, key=lambda pair: -pair.score)[:_SHOWN_PAGES]
        pages = " ".join(f"{pair.query_page}→{pair.page}" for pair in match.pages if pair in best)
        notes = f"pages {pages}" if pages else "", "rescan" if match.rescan else ""
        print(f"  {match.score:.3f}", match.document, *filter(None, notes), sep="\t")


@app.command()
@grouped
def similar(
    documents: Annotated[list[str], typer.Argument(help="Files, or indexed documents.")],
    index: Index,
    ocr: options.OcrOptions,
    top: Annotated[int, option("top", min=1)] = 10,
    as_json: options.Json = False,
    method: Annotated[
        Literal["default", "text", "visual", "both"], option("method", "Or one of the paper's.")
    ] = "default",
    fusion: Annotated[
        Literal["early", "combmax", "borda"], option("fusion", "For the paper's methods.")
    ] = "combmax",
    size: Annotated[int, option("size", "Their topics or visual words.", min=2, max=4096)] = 128,
) -> None:
    """Find the indexed documents that are most like each of these."""
    from pss_inference.retrieval.baseline import Method

    papers = None if method == "default" else Method(method, fusion, size)
    with Problems() as problems, _library(index, False, ocr) as library:
        for document, answer in zip(
            documents, library.answers(documents, top, papers), strict=True
        ):
            if isinstance(answer, UnreadableError):
                problems.report(str(answer))
            else:
                _print(document, answer, as_json)
