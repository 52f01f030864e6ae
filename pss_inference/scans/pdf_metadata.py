"""A PDF's title, dates and standards, kept as far as they are true of a document."""

import datetime
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import pikepdf
from pikepdf import Name, Stream
from pikepdf.models import PdfMetadata

from pss_inference.scans.pdf_objects import dictionaries, dictionary

_PDF_A = "{http://www.aiim.org/pdfa/ns/id/}"
# These need the tags or the job data of the whole file.
_OF_THE_WHOLE = ("{http://www.aiim.org/pdfua/ns/id/}", "{http://www.npes.org/pdfvt/ns/id/}")
_THUMBNAILS = "{http://ns.adobe.com/xap/1.0/}Thumbnails"
_INVOICE = ("{urn:factur-x:", "{urn:ferd:", "{urn:zugferd:")


def has_metadata(pdf: pikepdf.Pdf) -> bool:
    return bool(dictionary(pdf.trailer.get("/Info"))) or "/Metadata" in pdf.Root


def archive_standard(pdf: pikepdf.Pdf) -> tuple[str, list[bytes]] | None:
    """The part of PDF/A that it claims to follow, with the colour profiles that this rests on."""
    if not (_has_xmp(pdf) and (part := pdf.open_metadata().get(f"{_PDF_A}part"))):
        return None
    profiles = (
        one.get("/DestOutputProfile") for one in dictionaries(pdf.Root.get("/OutputIntents"))
    )
    return part, [profile.read_bytes() for profile in profiles if isinstance(profile, Stream)]


def copy_metadata(source: pikepdf.Pdf, pdf: pikepdf.Pdf) -> None:
    for key, value in dictionary(source.trailer.get("/Info")).items():
        if isinstance(value, pikepdf.String | Name):
            pdf.docinfo[key] = value
    for key in ("/Metadata", "/OutputIntents", "/Lang"):
        if key in source.Root:
            holder = source.make_indirect(pikepdf.Array([source.Root[key]]))
            pdf.Root[key] = pdf.copy_foreign(holder)[0]


def withdraw_claims(pdf: pikepdf.Pdf, is_archival: bool, has_attachments: bool) -> None:
    """Remove what is no longer true of a PDF whose pages have changed."""
    untrue = (*_OF_THE_WHOLE, _THUMBNAILS)
    with _editing(pdf) as xmp:
        for key in list(xmp):
            is_lost = key.startswith(_INVOICE) and not has_attachments
            if is_lost or key.startswith(untrue) or (key.startswith(_PDF_A) and not is_archival):
                del xmp[key]
        if xmp.get(f"{_PDF_A}conformance") == "A":  # That level has tags for all of its text.
            xmp[f"{_PDF_A}conformance"] = "B"


def set_heading(pdf: pikepdf.Pdf, date: datetime.date | None, title: str | None) -> None:
    """In both places that hold metadata, which must agree in a PDF/A."""
    with _editing(pdf) as xmp:
        if title:
            pdf.docinfo["/Title"] = xmp["dc:title"] = title
        if date:  # Noon is on the same day in nearly every time zone.
            pdf.docinfo["/CreationDate"] = f"D:{date:%Y%m%d}120000Z"
            xmp["xmp:CreateDate"] = f"{date}T12:00:00Z"


def _has_xmp(pdf: pikepdf.Pdf) -> bool:
    return isinstance(pdf.Root.get("/Metadata"), Stream)


@contextmanager
def _editing(pdf: pikepdf.Pdf) -> Iterator[PdfMetadata | dict[str, str]]:
    if not _has_xmp(pdf):
        yield {}
        return
    # As the editor, pikepdf would add the time, and the same pages would give other bytes.
    with (
        warnings.catch_warnings(action="ignore"),
        pdf.open_metadata(set_pikepdf_as_editor=False, update_docinfo=False) as xmp,
    ):
        yield xmp
