"""The date and title for a document's PDF, where the usual reading has not found them."""

from collections.abc import Sequence

from pss_inference.errors import PssError
from pss_inference.filing.heading import read_heading
from pss_inference.pdf.builder import PageFile
from pss_inference.segmentation.events import DocumentCompleted
from pss_inference.segmentation.reasons import UNANALYSED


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
