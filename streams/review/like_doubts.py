"""After each split or join, doubts are raised on the like cuts of its stream, in the background."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import suppress

from aiokafka.errors import KafkaError

from pss_inference.arrays import Array
from pss_inference.errors import PssError
from pss_inference.segmentation.documents import Page
from pss_inference.segmentation.events import DocumentCompleted
from streams.review.backend import ReviewBackend
from streams.review.like_cuts import REACH, most_alike
from streams.review.like_searches import LikeSearches, Search

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_KEPT_PAGES = 8 * REACH  # Each takes 3 kB.


class LikeDoubts:
    """The search for like cuts. It reads one page at a time, so that the page stays responsive."""

    def __init__(self, backend: ReviewBackend) -> None:
        self._backend, self._store = backend, backend.store
        self._searches = LikeSearches(backend.store)
        self._appearances: dict[tuple[str, int], Array] = {}

    async def run(self) -> None:
        while True:
            with suppress(KafkaError, TimeoutError):  # The next round tries again.
                await self.catch_up()
            await asyncio.sleep(_POLL_SECONDS)

    async def catch_up(self) -> None:
        for search in self._searches.unfinished():
            self._searches.record(search, await self._find(search))

    async def _find(self, search: Search) -> list[int]:
        holder = self._store.holder(search.stream_id, search.page)
        page = holder.page(search.page) if holder else None
        if not (holder and page) or (own := await self._appearance(holder, page)) is None:
            return []
        others = {}
        for document, other in self._candidates(search):
            if (seen := await self._appearance(document, other)) is not None:
                others[other.number] = seen
        # The clerk may have decided on some of them meanwhile.
        taken = self._store.doubted_or_decided(search.stream_id)
        return most_alike(own, {number: others[number] for number in others if number not in taken})

    def _candidates(self, search: Search) -> Iterator[tuple[DocumentCompleted, Page]]:
        """The pages that are now cut, or left uncut, as the corrected one wrongly was."""
        separators = self._store.left_out(search.stream_id)
        documents = self._store.documents(search.stream_id, search.first_page, search.last_page)
        for document in documents:
            first, *later = document.pages
            for page in later if search.action == "split" else [first]:
                is_near = search.first_page <= page.number <= search.last_page
                is_certain_cut = page is first and page.number - 1 in separators
                if is_near and not is_certain_cut:
                    yield document, page

    async def _appearance(self, document: DocumentCompleted, page: Page) -> Array | None:
        """None if it is blank, or has been moved, or has expired."""
        key = document.stream_id, page.number
        if not (page.blank or key in self._appearances):
            try:
                self._appearances[key] = await self._backend.appearance(document, page)
            except (KafkaError, TimeoutError):
                raise
            except PssError:
                return None
            except Exception:  # It would end the server again at each start.
                log.exception("%r, page %d is not compared", document.stream, page.number)
            if len(self._appearances) > _KEPT_PAGES:
                del self._appearances[next(iter(self._appearances))]
        return self._appearances.get(key)
