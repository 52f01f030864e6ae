"""A document's PDF with its date and title in the metadata."""

from collections.abc import Sequence
from pathlib import Path

import pikepdf

from pss_inference.errors import PssError
from pss_inference.filing.heading import Heading, read_heading
from pss_inference.pdf.builder import PageFile, PdfOptions, write_pdf
from pss_inference.scans.originals import Draft, whole_pdf
from pss_inference.scans.pdf_metadata import set_heading
from pss_inference.segmentation.corrections import is_from_correction
from pss_inference.segmentation.events import DocumentCompleted
from pss_inference.segmentation.reasons import UNANALYSED
from pss_inference.storage.files import replacing


def with_heading(
    files: Sequence[PageFile], document: DocumentCompleted, languages: str
) -> DocumentCompleted:
    """The document, with what it lacks of a date and a title read from its whole first page.

    It is a task for the pool, and works for any pages, such as those of a correction.
    """
    # A page that could not be analysed may crash its reader again, and must still be written.
    is_unanalysed = any(UNANALYSED in own for own in document.review_reasons.values())
    if is_unanalysed or (document.date and document.title):
        return document
    try:
        date, title = read_heading([(page.file, page.page_index) for page in files], languages)
    except PssError:  # The page does not decode, or the installation is at fault.
        raise
    except Exception:
        return document
    return document.model_copy(
        update={"date": document.date or date, "title": document.title or title}
    )


def write_described_pdf(
    files: Sequence[PageFile],
    path: Path,
    options: PdfOptions,
    document: DocumentCompleted,
    needs_heading: bool = False,
) -> tuple[DocumentCompleted, list[str]]:
    """As `write_pdf`, and also gives the document with the date and title that it ends up with."""
    if not document.described and (needs_heading or is_from_correction(document)):
        document = with_heading(files, document, options.languages)
    return document, write_with_heading(
        files, path, options, Heading(document.date, document.title)
    )


def write_with_heading(
    files: Sequence[PageFile], path: Path, options: PdfOptions, heading: Heading
) -> list[str]:
    """As `write_pdf`. A PDF that was one whole document keeps the metadata that it came with."""
    if not any(heading) or whole_pdf([(page.file, page.page_index) for page in files]):
        return write_pdf(files, path, options)
    with replacing(path) as partial:
        shortcomings = write_pdf(files, partial, options)
        with replacing(partial) as final, pikepdf.open(partial) as pdf, final.open("wb") as file:
            set_heading(pdf, *heading)
            Draft(pdf, pdf.pdf_version).save(file)
    return shortcomings
