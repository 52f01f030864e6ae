"""A folder as the target: each PDF appears whole, after its JSON sidecar."""

import shutil
from pathlib import Path

from pss_inference.pdf.folder import PdfFolder
from pss_inference.storage.files import replacing
from streams.delivery.target import DocumentUpdate, OutgoingDocument, Target, UnavailableError


class FolderTarget(Target):
    """A folder that a DMS, or anyone else, takes the PDFs from."""

    def __init__(self, path: Path) -> None:
        self._folder = PdfFolder(path)
        # While this holds, a staged file that is gone was renamed, and not deleted.
        self._trusts_staging = self._folder.hidden.exists() or not path.exists()
        self._folder.create()
        self._device = path.stat().st_dev

    def _check_folder(self) -> None:
        if not self._folder.hidden.exists():
            if self._folder.path.stat().st_dev != self._device:
                raise UnavailableError(f"{self._folder.path} is no longer mounted")
            self._trusts_staging = False
            self._folder.create()

    def send(self, outgoing: OutgoingDocument) -> str:
        """A staged file that is gone was delivered, even if a reader has since taken it away."""
        staged = self._folder.hidden / f"{outgoing.document.document}.staged"
        self._check_folder()
        if outgoing.note and self._trusts_staging and not staged.exists():
            return outgoing.note
        if not (outgoing.note and staged.exists()):
            with replacing(staged) as partial:
                shutil.copyfile(outgoing.pdf, partial)
        return self._folder.file(
            staged, outgoing.name, outgoing.details, outgoing.remember, outgoing.supersedes
        )

    def update(self, update: DocumentUpdate) -> str:
        name = self._name_now(update.document.document, update.receipt, update.note)
        if name != update.receipt:  # The next move takes the note, so this one is recorded first.
            update.set_receipt(name)
        new_name = update.name if update.changed else None
        return self._folder.revise(name, update.details, new_name, update.remember)

    def withdraw(self, document: str, receipt: str, note: str | None) -> None:
        name = self._name_now(document, receipt, note)
        if self._folder.owner(name) == document:
            self._folder.withdraw(name, document)

    def _name_now(self, document: str, receipt: str, note: str | None) -> str:
        """The note is the name that the PDF was about to get, perhaps just before a crash."""
        self._check_folder()
        return self._folder.finish_move(receipt, note or receipt, document)
