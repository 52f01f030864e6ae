"""Synthetic scanned mail, for the demo, for tests and as training data."""

from training.synthetic.mail import Document, generate
from training.synthetic.tiff import write_documents, write_stack

__all__ = ["Document", "generate", "write_documents", "write_stack"]
