"""A folder as the target: each PDF appears whole, after its JSON sidecar."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from pss_inference.pdf.folder import PdfFolder
from pss_inference.storage.files import locked, replacing, write_whole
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
        """A sidecar that a reader has taken away is not written again."""
        self._check_folder()
        sidecar = (self._folder.path / update.receipt).with_suffix(".json")
        with locked(self._folder.hidden / "lock"), suppress(FileNotFoundError):
            if self._folder.owner(update.receipt) == update.document.document:
                details = json.loads(sidecar.read_bytes()) | update.details
                write_whole(sidecar, json.dumps(details, indent=1) + "\n")
        return update.receipt

    def withdraw(self, document: str, receipt: str) -> None:
        self._check_folder()
        if self._folder.owner(receipt) == document:
            self._folder.withdraw(receipt, document)
