"""Writes documents as a scanner would: Group 4 TIFF."""

from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from pss_inference.errors import PssError
from training.synthetic.mail import Document


def write_documents(documents: Iterable[Document], folder: Path) -> list[Path]:
    """Write one file per document, named so that sorted order is stack order."""
    paths = []
    for number, document in enumerate(documents, 1):
        paths.append(folder / f"{number:06d}-{document.kind}-{document.language}.tif")
        _save(document.pages, paths[-1])
    return paths


def write_stack(documents: Iterable[Document], path: Path) -> list[int]:
    """Write all pages to one file and return the 1-based first page of each document."""
    pages: list[Image.Image] = []
    starts = []
    for document in documents:
        starts.append(len(pages) + 1)
        pages += document.pages
    _save(pages, path)
    return starts


def _save(pages: list[Image.Image], path: Path) -> None:
    if not pages:
        raise PssError(f"Cannot write {path}: a TIFF needs at least one page")
    path.parent.mkdir(parents=True, exist_ok=True)
    first, *rest = pages
    first.save(
        path, "TIFF", compression="group4", dpi=first.info["dpi"], save_all=True, append_images=rest
    )
