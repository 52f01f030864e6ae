"""The pool's task of writing a document's PDF. Each process loads this, so it imports little."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pss_inference.pdf.builder import DateAndTitle, PageFile, PdfOptions, write_pdf

if TYPE_CHECKING:
    from pss_inference.segmentation.events import DocumentCompleted


def write_with_heading(
    files: Sequence[PageFile],
    path: Path,
    options: PdfOptions,
    heading: DateAndTitle,
    to_read: "DocumentCompleted | None",
) -> tuple[DateAndTitle, list[str]]:
    """Gives the heading and the PDF's shortcomings. What `to_read` lacks of one is read first."""
    if to_read:
        from pss_inference.pdf.described import with_heading

        read = with_heading(files, to_read, options.languages)
        heading = read.date, read.title
    return heading, write_pdf(files, path, options, heading)
