"""The public names, described in docs/python.md. All others may change."""

from pss_inference.encoding.encoder import Encoder, Encoding
from pss_inference.errors import PssError
from pss_inference.pdf.builder import PdfOptions
from pss_inference.retrieval.archive import Archive
from pss_inference.retrieval.library import Library
from pss_inference.segmentation.events import parse_event
from pss_inference.splitting.output import Problem, Written, split_to_folder
from pss_inference.splitting.stacks import open_stacks, split

__all__ = [
    "Archive",
    "Encoder",
    "Encoding",
    "Library",
    "PdfOptions",
    "Problem",
    "PssError",
    "Written",
    "open_stacks",
    "parse_event",
    "split",
    "split_to_folder",
]
