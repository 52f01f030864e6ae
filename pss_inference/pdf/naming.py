"""The name of a document's PDF."""

import re

from pss_inference.segmentation.events import DocumentCompleted


def file_name(document: DocumentCompleted) -> str:
    """From its stream and first page. Whatever the stream's name, it is a plain file name."""
    return f"{stem_of(document.stream)}-{document.first_page:05}.pdf"


def stem_of(stream: str) -> str:
    name = re.sub(r'[\x00-\x1f\x7f/\\:*?"<>|]', "_", stream)
    name = re.sub(r"(?i)\.(tiff?|jpe?g|png|pdf|hei[cf]|webp|bmp|gif|zip|eml)$", "", name)
    stem = name.encode()[:180].decode(errors="ignore").lstrip(". ")
    return stem or "scan"
