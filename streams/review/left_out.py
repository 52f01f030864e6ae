"""Finding a page that is in no document, such as a separator sheet.

No event says where such a page lies, so it is counted off from the nearest page that has a place.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from pss_inference.errors import PssError
from pss_inference.segmentation.documents import Place
from pss_inference.segmentation.events import DocumentCompleted
from streams.review.store import ReviewStore

Found = tuple[DocumentCompleted, Place]  # A document of the page's stream, and the page's place.
# Counts the pages at an offset. It raises PssError if that is gone, or is another stream's.
Length = Callable[[DocumentCompleted, int], Awaitable[int]]


async def find_left_out(
    store: ReviewStore, stream_id: str, page: int, length: Length
) -> Found | None:
    left_out = store.left_out(stream_id)
    for way in (-1, 1) if page in left_out else ():
        number = page
        while number in left_out:
            number += way
        if (document := store.holder(stream_id, number)) and (beside := document.page(number)):
            offset, index = beside.source[0], beside.source[1] + page - number
            with suppress(PssError):
                while index < 0:
                    offset -= 1
                    index += await length(document, offset)
                while index >= (pages := await length(document, offset)):
                    offset, index = offset + 1, index - pages
                return document, (offset, index)
    return None
