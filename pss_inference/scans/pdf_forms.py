"""A PDF's form fields, each given only to the documents that show it.

pikepdf would copy a field with all its relatives, and so with other documents' values.
"""

from collections.abc import Iterable, Sequence

import pikepdf
from pikepdf import Array, Dictionary, Name

from pss_inference.scans.pdf_links import Destinations
from pss_inference.scans.pdf_objects import (
    ObjectId,
    dictionaries,
    dictionary,
    is_first_visit,
    remove,
    text,
)


class Form:
    """The form of one PDF, taken apart so that a field refers to its parent but to no child."""

    def __init__(
        self, pdf: pikepdf.Pdf, pages: Sequence[pikepdf.Page], destinations: Destinations
    ) -> None:
        form = dictionary(pdf.Root.get("/AcroForm"))
        remove(pdf.Root, "/AcroForm")  # Or pikepdf reads every field for each document.
        self.has_xfa, self.is_signed = "/XFA" in form, False
        defaults = {key: form[key] for key in ("/DA", "/Q", "/NeedAppearances") if key in form}
        self._defaults = pdf.make_indirect(Dictionary(defaults))
        if fonts := dictionary(dictionary(form.get("/DR")).get("/Font")):
            self._defaults.DR = Dictionary(Font=fonts)
        seen: set[ObjectId] = set()
        waiting = [*_widgets(pages), *dictionaries(form.get("/Fields"))]
        while waiting:
            if not is_first_visit(field := waiting.pop(), seen):
                continue
            for child in dictionaries(field.get("/Kids")):
                if field.is_indirect:
                    child.Parent = field
                waiting.append(child)
            if parent := dictionary(field.get("/Parent")):
                waiting.append(parent)
            remove(field, "/Kids")
            destinations.detach(field)
            if "/ByteRange" in dictionary(field.get("/V")):  # It is of no use in a copy.
                self.is_signed = True
                del field.V

    def rebuild(self, pdf: pikepdf.Pdf, copies: Sequence[pikepdf.Page]) -> None:
        """Give `pdf` the fields of these pages, which have been copied into it."""
        seen: set[ObjectId] = set()
        roots = []
        for field in _widgets(copies):
            while is_first_visit(field, seen):
                if not (parent := dictionary(field.get("/Parent"))):
                    roots.append(field)
                    break
                if "/Kids" not in parent:
                    parent.Kids = Array()
                parent.Kids.append(field)
                field = parent
        if not roots:
            return
        if "/AcroForm" not in pdf.Root:
            pdf.Root.AcroForm = pdf.copy_foreign(self._defaults)
            pdf.Root.AcroForm.Fields = Array()
        fields = pdf.Root.AcroForm.Fields
        taken = {text(field.get("/T")) for field in dictionaries(fields)}
        for root in roots:
            # Two files may use one name, and fields of one name would show one value.
            if "/T" in root and text(root.T) in taken:
                root.T = f"{text(root.T)}+{len(fields)}"
            fields.append(root)


def _widgets(pages: Iterable[pikepdf.Page]) -> list[Dictionary]:
    annotations = (one for page in pages for one in dictionaries(page.obj.get("/Annots")))
    return [one for one in annotations if one.get("/Subtype") == Name.Widget]
