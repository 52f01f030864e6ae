"""The public names, described in docs/python.md. All others may change."""

from pss_inference.assembly import PdfOptions
from pss_inference.encoder import Encoder, Encoding
from pss_inference.errors import PssError
from pss_inference.events import parse_event
from pss_inference.output import Problem, Written, split_to_folder
from pss_inference.retrieval.library import Library
from pss_inference.split import open_stacks, split

__all__ = [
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
