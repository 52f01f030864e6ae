"""Writes documents as a scanner would: Group 4 TIFF."""

from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path

from PIL import Image
from PIL.TiffImagePlugin import AppendingTiffWriter

from pss_inference.storage.files import replacing
from training.synthetic.mail import Document
from training.synthetic.sheet import DPI


def write_documents(documents: Iterable[Document], folder: Path) -> list[Path]:
    """Write one file per document, named so that sorted order is stack order."""
    paths = []
    for number, document in enumerate(documents, 1):
        paths.append(folder / f"{number:06d}-{document.kind}-{document.language}.tif")
        write_group4(document.pages, paths[-1])
    return paths


def write_stack(documents: Iterable[Document], path: Path) -> list[int]:
    """Write all pages to one file and return the 1-based first page of each document."""
    lengths = []

    def pages() -> Iterator[Image.Image]:
        for document in documents:
            lengths.append(len(document.pages))
            yield from document.pages

    write_group4(pages(), path)
    return list(accumulate(lengths[:-1], initial=1))


def write_group4(pages: Iterable[Image.Image], path: Path, dpi: int = DPI) -> None:
    """A page at a time, so that a stack of any length fits in memory."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial, AppendingTiffWriter(partial, new=True) as tiff:
        for page in pages:
            page.save(tiff, "TIFF", compression="group4", dpi=(dpi, dpi))
            tiff.newFrame()
