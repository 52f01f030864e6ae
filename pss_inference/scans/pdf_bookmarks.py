"""A PDF's bookmarks, each given to the document that holds its page.

pikepdf can copy bookmarks too, but it reads all of the file's for each document.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import pikepdf
from pikepdf import Array, Dictionary, OutlineItem

from pss_inference.scans.pdf_links import Destinations, Target
from pss_inference.scans.pdf_objects import ObjectId, dictionary, is_first_visit, text

DEEPEST = 50  # Bookmarks below this level are moved up to it.


@dataclass(frozen=True, eq=False)
class _Bookmark:
    number: int
    title: str
    above: tuple["_Bookmark", ...]
    target: Target | None
    address: bytes | None  # On the web.
    is_closed: bool


class Bookmarks:
    """The bookmarks of one PDF, by page."""

    def __init__(self, pdf: pikepdf.Pdf, destinations: Destinations) -> None:
        self._by_page: defaultdict[int, list[_Bookmark]] = defaultdict(list)
        seen: set[ObjectId] = set()
        page, number = 0, 0
        waiting: list[tuple[object, tuple[_Bookmark, ...]]]
        waiting = [(dictionary(pdf.Root.get("/Outlines")).get("/First"), ())]
        while waiting:
            node, above = waiting.pop()
            if not (isinstance(node, Dictionary) and is_first_visit(node, seen)):
                continue
            number += 1
            address, count = dictionary(node.get("/A")).get("/URI"), node.get("/Count")
            bookmark = _Bookmark(
                number,
                text(node.get("/Title")),
                above,
                destinations.target(node),
                bytes(address) if isinstance(address, pikepdf.String) else None,
                isinstance(count, int) and count < 0,
            )
            # One that leads to no page goes with those below it, or else with the one before.
            page = bookmark.target.page if bookmark.target else page
            if bookmark.target or "/First" not in node:
                self._by_page[page].append(bookmark)
            waiting += [
                (node.get("/Next"), above),
                (node.get("/First"), (*above, bookmark)[:DEEPEST]),
            ]

    def of(self, copies: Mapping[int, pikepdf.Page]) -> list[OutlineItem]:
        """The outline for some of the file's pages, given each one's copy by its index."""
        own = [bookmark for page in copies for bookmark in self._by_page.get(page, ())]
        headings = {one for bookmark in own for one in bookmark.above if one.target is None}
        made: dict[_Bookmark, OutlineItem] = {}
        top: list[OutlineItem] = []
        for bookmark in sorted({*own, *headings}, key=lambda one: one.number):
            parent = next((made[one] for one in reversed(bookmark.above) if one in made), None)
            made[bookmark] = _item(bookmark, copies)
            (parent.children if parent else top).append(made[bookmark])
        return top


def _item(bookmark: _Bookmark, copies: Mapping[int, pikepdf.Page]) -> OutlineItem:
    item = OutlineItem(bookmark.title)
    item.is_closed = bookmark.is_closed
    if bookmark.target:
        item.destination = Array([copies[bookmark.target.page].obj, *bookmark.target.view])
    elif bookmark.address:
        item.action = Dictionary(S=pikepdf.Name.URI, URI=pikepdf.String(bookmark.address))
    return item
