"""A PDF that pages are copied from, each with what belongs to it and nothing of the others."""

from collections.abc import Sequence
from functools import cached_property

import pikepdf
from pikepdf import Array, Dictionary, OutlineItem

from pss_inference.scans.pdf_bookmarks import Bookmarks
from pss_inference.scans.pdf_forms import Form
from pss_inference.scans.pdf_links import Destinations, remove_dead_links
from pss_inference.scans.pdf_metadata import archive_standard
from pss_inference.scans.pdf_objects import ObjectId, dictionaries, dictionary, named, remove, text
from pss_inference.scans.pdf_resources import narrow_resources

# Through these, a page refers to other pages' articles, colour plates or editing data.
_SHARED_KEYS = ("/B", "/DPart", "/PieceInfo", "/SeparationInfo")


class PdfSource:
    """An open PDF, changed in memory so that qpdf's copy of a page stops at that page.

    All that takes time in proportion to the file is done here, once.
    """

    def __init__(self, pdf: pikepdf.Pdf) -> None:
        self.pdf, pages = pdf, list(pdf.pages)
        self.pages, destinations = pages, Destinations(pdf, pages)
        self.links: dict[int, list[int]] = {}  # The other pages that each page leads to.
        on_pages: set[ObjectId] = set()
        for index, page in enumerate(pages):
            remove(page.obj, *_SHARED_KEYS)
            destinations.detach(page.obj)
            annotations = dictionaries(page.obj.get("/Annots"))
            if not all(one.is_indirect for one in annotations):  # Fields go by their numbers.
                annotations = [
                    one if one.is_indirect else pdf.make_indirect(one) for one in annotations
                ]
                page.obj.Annots = Array(annotations)
            _keep_relations_within(annotations)
            targets = {target.page for one in annotations if (target := destinations.detach(one))}
            if others := sorted(targets - {index}):
                self.links[index] = others
            files = [dictionary(one.get("/FS")) for one in annotations]
            on_pages |= {file.objgen for file in files + dictionaries(page.obj.get("/AF"))}
        self._form, self._destinations = Form(pdf, pages, destinations), destinations
        self.has_xfa = self._form.has_xfa
        self.is_signed = self._form.is_signed or "/Perms" in pdf.Root
        self.is_tagged = "/StructTreeRoot" in pdf.Root
        # Those of the whole file. One that belongs to a page is copied with that page.
        self.attachments = [
            (name, file) for name, file in _embedded_files(pdf) if file.objgen not in on_pages
        ]

    @cached_property
    def archive_standard(self) -> object:
        return archive_standard(self.pdf)

    @cached_property
    def _bookmarks(self) -> Bookmarks:
        return Bookmarks(self.pdf, self._destinations)

    def copy_pages(self, pdf: pikepdf.Pdf, indexes: Sequence[int]) -> list[OutlineItem]:
        """Append the pages to `pdf`, with their links and fields. Returns their bookmarks."""
        for index in indexes:
            narrow_resources(self.pages[index])
        first = len(pdf.pages)
        pdf.add_pages_from(self.pdf, indexes, outlines="ignore")
        copies = list(pdf.pages)[first:]
        for page in copies:
            remove_dead_links(page)
        self._form.rebuild(pdf, copies)
        return self._bookmarks.of(dict(zip(indexes, copies, strict=True)))

    def copy_attachments(self, pdf: pikepdf.Pdf) -> None:
        for name, file in self.attachments:
            copy = pdf.copy_foreign(file)
            if "/Names" not in pdf.Root:
                pdf.Root.Names = Dictionary(EmbeddedFiles=pikepdf.NameTree.new(pdf).obj)
                pdf.Root.AF = Array()
            tree = pikepdf.NameTree(pdf.Root.Names.EmbeddedFiles)
            tree[f"{name} ({len(pdf.Root.AF)})" if name in tree else name] = copy
            pdf.Root.AF.append(copy)


def _keep_relations_within(annotations: Sequence[Dictionary]) -> None:
    """A reply to a note on another page would bring that note along."""
    own = {annotation.objgen for annotation in annotations}
    for annotation in annotations:
        for key in ("/IRT", "/Popup"):
            if dictionary(annotation.get(key)).objgen not in own:
                remove(annotation, key)


def _embedded_files(pdf: pikepdf.Pdf) -> list[tuple[str, pikepdf.Object]]:
    """Those that a viewer lists, and those that are only associated with the file."""
    found = [*named(dictionary(pdf.Root.get("/Names")).get("/EmbeddedFiles"))]
    found += [("", file) for file in dictionaries(pdf.Root.get("/AF"))]
    unique: dict[ObjectId, tuple[str, pikepdf.Object]] = {}
    for key, file in found:
        if (stream := embedded_stream(file)) is not None:
            name = text(file.get("/UF")) or text(file.get("/F")) or key
            unique.setdefault(
                stream.objgen, (name, file if file.is_indirect else pdf.make_indirect(file))
            )
    return list(unique.values())


def embedded_stream(file: object) -> pikepdf.Stream | None:
    streams = dictionary(dictionary(file).get("/EF")).values()
    return next((one for one in streams if isinstance(one, pikepdf.Stream)), None)
