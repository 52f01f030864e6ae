"""A folder as the target: each PDF appears whole, after its JSON sidecar."""

import shutil
from pathlib import Path

from pss_inference.pdf.folder import PdfFolder
from pss_inference.storage.files import replacing
from streams.delivery.target import OutgoingDocument, Target


class FolderTarget(Target):
    """A folder that a DMS, or anyone else, takes the PDFs from."""

    def __init__(self, path: Path) -> None:
        self._folder = PdfFolder(path)
        self._folder.create()

    def send(self, outgoing: OutgoingDocument) -> str:
        """A staged file that is gone was delivered, even if a reader has since taken it away."""
        staged = self._folder.hidden / f"{outgoing.document.document}.staged"
        staged.parent.stat()  # A share that is not mounted must not pass for that.
        if outgoing.note and not staged.exists():
            return outgoing.note
        if not outgoing.note:
            with replacing(staged) as partial:
                shutil.copyfile(outgoing.pdf, partial)
        return self._folder.file(staged, outgoing.name, outgoing.details, outgoing.remember)

    def withdraw(self, document: str, receipt: str) -> None:
        if self._folder.owner(receipt) == document:
            self._folder.withdraw(receipt, document)
