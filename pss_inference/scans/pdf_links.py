"""A PDF's links and actions, made independent of the pages that they do not lead to."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pikepdf
from pikepdf import Array, Dictionary, Name, String

from pss_inference.scans.pdf_objects import dictionaries, dictionary, items, named, remove, text

# Actions of other kinds refer to fields or annotations, which would be copied along with them.
_SELF_CONTAINED = ("/URI", "/GoToR", "/Launch", "/Named", "/JavaScript")


class Target(NamedTuple):
    """A page of the file, from 0, and how to show it."""

    page: int
    view: list[Any]


class Destinations:
    """The places in one PDF that its links and bookmarks lead to."""

    def __init__(self, pdf: pikepdf.Pdf, pages: Sequence[pikepdf.Page]) -> None:
        self._pages = pages
        self._indexes = {page.obj.objgen: index for index, page in enumerate(pages)}
        self._named: dict[str, Any] = dict(dictionary(pdf.Root.get("/Dests")).items())
        self._named |= named(dictionary(pdf.Root.get("/Names")).get("/Dests"))

    def target(self, holder: Dictionary) -> Target | None:
        """Where a link or a bookmark leads, if that is in this file."""
        action = dictionary(holder.get("/A"))
        found: object = action.get("/D") if action.get("/S") == Name.GoTo else holder.get("/Dest")
        if isinstance(found, Name | String):
            found = self._named.get(text(found))
        page, *view = items(found.get("/D") if isinstance(found, Dictionary) else found) or [None]
        index = self._indexes.get(page.objgen) if isinstance(page, Dictionary) else page
        if isinstance(index, int) and 0 <= index < len(self._pages):
            return Target(index, [one for one in view if not isinstance(one, Dictionary | Array)])
        return None

    def detach(self, holder: Dictionary) -> Target | None:
        """Leave it no reference into the file but that to its target page, which is returned."""
        target = self.target(holder)
        remove(holder, "/Dest")
        for actions, keys in ((holder, ["/A"]), (more := dictionary(holder.get("/AA")), [*more])):
            for key in map(str, keys):
                action = dictionary(actions.get(key))
                remove(action, "/Next")
                if text(action.get("/S")) not in _SELF_CONTAINED:
                    remove(actions, key)
        if target:
            destination = Array([self._pages[target.page].obj, *target.view])
            if holder.get("/Subtype") == Name.Link:
                holder.Dest = destination
            else:
                holder.A = Dictionary(S=Name.GoTo, D=destination)
        return target


def remove_dead_links(page: pikepdf.Page) -> None:
    """On a copied page. qpdf has put null in the place of each page that it did not copy."""
    annotations, kept = dictionaries(page.obj.get("/Annots")), []
    for annotation in annotations:
        if _is_dead(dictionary(annotation.get("/A")).get("/D")):
            del annotation.A
        if not _is_dead(annotation.get("/Dest")):
            kept.append(annotation)
    if len(kept) < len(annotations):
        page.obj.Annots = Array(kept)


def _is_dead(destination: object) -> bool:
    return items(destination)[:1] == [None]
