"""A page's own drawings and fonts, out of a list that it may share with every other page."""

import re
from contextlib import suppress
from copy import copy
from typing import cast

import pikepdf
from pikepdf import Dictionary, Name, Stream

from pss_inference.scans.pdf_objects import dictionary, items

_DRAWINGS = ("/XObject", "/Pattern", "/Shading", "/Font")
_NAME = re.compile(rb"/[^\s\0/\[\]()<>{}%]+")


def narrow_resources(page: pikepdf.Page) -> None:
    """Give the page a list of only the drawings that it names, before it is copied.

    qpdf can prune a copy, but only after it has copied the whole list, and it leaves patterns in.
    """
    shared = dictionary(page.obj.get("/Resources"))
    lists = {kind: dictionary(shared[kind]) for kind in _DRAWINGS if kind in shared}
    own: dict[str, Dictionary] = {kind: Dictionary() for kind in lists}
    contents = page.obj.get("/Contents")
    waiting: list[pikepdf.Object] = [
        one for one in items(contents) or [contents] if isinstance(one, Stream)
    ]
    # If a page's content is damaged, nobody can tell what it names, so it keeps everything.
    with suppress(pikepdf.PdfError, pikepdf.DataDecodingError):
        while waiting:
            for text in set(_NAME.findall(waiting.pop().read_bytes())):
                name = cast(Name, pikepdf.Object.parse(text))
                for kind in [one for one in lists if name in lists[one] and name not in own[one]]:
                    own[kind][name] = drawing = lists[kind][name]
                    if _uses_the_pages_list(drawing):
                        waiting.append(drawing)
        page.obj.Resources = copy(shared)
        for kind, drawings in own.items():
            page.obj.Resources[kind] = drawings


def _uses_the_pages_list(drawing: object) -> bool:
    if not isinstance(drawing, Stream):
        return False
    return drawing.get("/Subtype") == Name.Form and "/Resources" not in drawing
